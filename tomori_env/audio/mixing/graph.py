"""A render as a graph of computations, each named by a digest of all that decides its result.

A plane is one channel of one node's result. A channel of the project is a weighted sum of planes,
kept as its weights. Faders, pans, sends, folders and wet and dry levels only change weights, so
they cost nothing until an effect or the listener needs samples. Both sides of a mono signal name
the same plane, which is therefore processed once.
"""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from cachetools import LRUCache

from tomori_env.audio.mixing import kernels
from tomori_env.audio.mixing.kernels import BLOCK, Control, Doubles
from tomori_env.audio.tap import RenderError

LIMITS = {
    "tracks": 2_000,
    "sends": 5_000,
    "effects": 1_000,
    "items": 20_000,
    "envelopes": 2_000,
    "envelope points": 500_000,
    "automation values": 100_000_000,
    "passes over the audio": 20_000,
}
"""The most that one render takes of each."""

Plane: TypeAlias = tuple[bytes, int]
Channel: TypeAlias = dict[Plane, float]
"""Weights by plane; empty for silence. Never changed once made."""
Signal: TypeAlias = list[Channel]
Matrix: TypeAlias = Sequence[Sequence[Control]]
"""For each output, the gain of each input."""

_GROUP = 8  # Signals in each cached part of a large sum.
_LONG = 2**23  # Frames, beyond which a mix has too many bytes to stay cached.
_MOST_TERMS = 32
_INAUDIBLE = 1e-18
_PLAN_BYTES = 32 * 2**20
_NODE_BYTES, _BYTES_PER_CHARACTER = 2048, 16  # Estimates: a key keeps its parsed track alive.


class Node(NamedTuple):
    """`kernel(out, *inputs, *arguments)` fills `out`. Without outputs it returns its audio."""

    kernel: Callable[..., Any]
    inputs: tuple[Plane, ...]
    arguments: tuple[Any, ...]
    outputs: int
    keep: bool
    look_ahead: int
    """How many frames past its output it needs of its inputs."""
    passes: float
    """Its cost, in rough passes over one plane."""


class Graph:
    """The nodes for `frames` frames from frame `start`."""

    def __init__(self, start: int, frames: int, rate: int, *, skip_unrenderable: bool) -> None:
        self.start, self.frames, self.rate = start, frames, rate
        self.nodes: dict[bytes, Node] = {}
        self.causes: dict[bytes, str] = {}
        self._skip_unrenderable = skip_unrenderable
        self._counts = Counter[str]()
        self._lacking: dict[str, None] = {}

    def block_times(self) -> Doubles:
        """When each block starts, in seconds."""
        return (self.start + np.arange(0, self.frames, BLOCK, dtype=np.float64)) / self.rate

    def count(self, what: str, number: int = 1) -> None:
        """Refuse once the render needs more of something than `LIMITS` allows."""
        self._counts[what] += number
        if self._counts[what] > LIMITS[what]:
            raise RenderError(f"Cannot render more than {LIMITS[what]:,} {what}.")

    def planned(
        self, build: Callable[["Graph"], list[Signal]], inputs: Hashable, text_size: int
    ) -> list[Signal]:
        """What `build` adds and returns, remembered by `inputs`, which must be all that it reads.

        Planning a track takes a good part of the time that processing it does.
        """
        key = inputs, self.start, self.frames, self.rate, self._skip_unrenderable
        with _PLANS_LOCK:
            plan = _PLANS.get(key)
        if plan is None:
            part = Graph(*key[1:4], skip_unrenderable=self._skip_unrenderable)
            plan = _Plan(build(part), part, _BYTES_PER_CHARACTER * text_size + part._size())
            with _PLANS_LOCK, suppress(ValueError):  # Raised for one that is too large to keep.
                _PLANS[key] = plan
        self.nodes |= plan.part.nodes
        self.causes |= plan.part.causes
        for what, number in plan.part._counts.items():
            self.count(what, number)
        return plan.signals

    def _size(self) -> int:
        arguments = (argument for node in self.nodes.values() for argument in node.arguments)
        arrays = sum(argument.nbytes for argument in arguments if isinstance(argument, np.ndarray))
        return arrays + _NODE_BYTES * (len(self.nodes) + 2)

    def add(
        self,
        kernel: Callable[..., Any],
        inputs: Signal,
        *arguments: Any,
        outputs: int = 1,
        keep: bool = True,
        look_ahead: int = 0,
        passes: float = 1,
    ) -> Signal:
        """A node's outputs. Arguments are arrays, or values that their `repr` identifies."""
        planes = tuple(next(iter(channel)) for channel in self.settled(inputs, unweighted=True))
        digest = hashlib.blake2b(digest_size=16)
        arrays = [argument for argument in arguments if isinstance(argument, np.ndarray)]
        plain = [a.shape if isinstance(a, np.ndarray) else a for a in arguments]
        name = kernel.__module__, kernel.__name__
        digest.update(ascii((name, self.frames, outputs, planes, plain)).encode())
        for array in arrays:
            digest.update(array.tobytes())
        key = digest.digest()
        if key not in self.nodes:
            self.count("passes over the audio", max(round(passes), 1))
            self.count("automation values", sum(array.size for array in arrays))
            self.nodes[key] = Node(kernel, planes, arguments, outputs, keep, look_ahead, passes)
        return [{(key, row): 1.0} for row in range(outputs or 1)]

    def lacks(self, what: str) -> None:
        """Note something that is being left out, worded to follow "X has". See `blamed`."""
        self._lacking[what] = None

    def blamed(self, signal: Signal, name: str, *, is_heard: bool = True) -> Signal:
        """A signal marked with what has been left out since the last call, by what `name` names.

        The mark is a plane, so it fades where the signal does. One that reaches the tap refuses.
        """
        lacking, self._lacking = self._lacking, {}
        if self._skip_unrenderable or not (lacking and is_heard):
            return signal
        cause = f"{name} has {' and '.join(lacking)}"
        (mark,) = self.add(_refuse, [], cause)
        self.causes.update({key: cause for key, _ in mark})
        return [added([channel, mark]) for channel in signal]

    def settled(self, signal: Signal, *, unweighted: bool = False) -> Signal:
        """The same signal with one plane a channel; at weight 1, if `unweighted`."""
        sums: Signal = []
        for channel in signal:
            is_plane = len(channel) == 1 and (not unweighted or 1.0 in channel.values())
            if not is_plane and (channel or unweighted) and channel not in sums:
                sums.append(channel)
        if not sums:
            return signal
        planes, gains = weights(sums)
        inputs: Signal = [{plane: 1.0} for plane in planes]
        passes = len(planes) * len(sums) / 8
        made = self.add(kernels.mix, inputs, gains, outputs=len(sums), passes=passes)
        return [made[sums.index(channel)] if channel in sums else channel for channel in signal]

    def filtered(
        self, kernel: Callable[..., Any], signal: Signal, *arguments: Any, **options: Any
    ) -> Signal:
        """A linear kernel on each channel. Weights pass around it, so they do not redo it."""
        return [
            {
                result: gain
                for plane, gain in channel.items()
                for result in self.add(kernel, [{plane: 1.0}], *arguments, **options)[0]
            }
            for channel in self.settled(signal)
        ]

    def scaled(self, signal: Signal, gain: Control | Channel) -> Signal:
        """A signal times a fixed gain, a gain for each block, or a gain for each frame."""
        if isinstance(gain, np.ndarray):
            if gain.min() == gain.max():
                return self.scaled(signal, float(gain[0]))
            (gain,) = self.add(kernels.ramp, [], gain, keep=False)
        if not isinstance(gain, dict):
            return signal if gain == 1 else [_times(channel, float(gain)) for channel in signal]
        return [
            {
                result: weight
                for plane, weight in channel.items()
                for result in self.add(kernels.multiply, [{plane: 1.0}, gain])[0]
            }
            for channel in self.settled(signal)
        ]

    def through(self, matrix: Matrix, signal: Signal) -> Signal:
        """A signal whose first channels have gone through a matrix. The others pass."""
        mixed = []
        for row in matrix:
            terms = zip(signal, row, strict=False)
            mixed.append(added([self.scaled([channel], gain)[0] for channel, gain in terms]))
        return mixed + signal[len(mixed) :]

    def summed(self, signals: Sequence[Signal], channels: int = 2) -> Signal:
        """The sum of signals. A large one is cached in parts, so that an edit redoes one part."""
        if self.frames > _LONG and len(signals) > 2:  # A running total holds the fewest planes.
            running: Signal = []
            for at in range(0, len(signals), 2):
                pair = self.summed(signals[at : at + 2], channels)
                running = self.settled(self.summed([running, pair], channels))
            return running
        while len(signals) > 2 * _GROUP:
            groups = (signals[at : at + _GROUP] for at in range(0, len(signals), _GROUP))
            signals = [self.settled(self.summed(group, channels)) for group in groups]
        total = [added(s[at] for s in signals if at < len(s)) for at in range(channels)]
        return self.settled(total) if max(map(len, total)) > _MOST_TERMS else total


class _Plan(NamedTuple):
    signals: list[Signal]
    part: Graph
    nbytes: int


_PLANS: LRUCache[Hashable, _Plan] = LRUCache(_PLAN_BYTES, lambda plan: plan.nbytes)
_PLANS_LOCK = threading.Lock()


def added(channels: Iterable[Channel]) -> Channel:
    """The sum of channels."""
    total: Channel = {}
    for channel in channels:
        for plane, gain in channel.items():
            total[plane] = total.get(plane, 0.0) + gain
    return _times(total, 1.0)


def weights(signal: Signal) -> tuple[list[Plane], Doubles]:
    """The planes in a signal, and each channel's gain for each."""
    planes = list({plane: None for channel in signal for plane in channel})
    gains = [[channel.get(plane, 0.0) for plane in planes] for channel in signal]
    return planes, np.array(gains, np.float64)


def _times(channel: Channel, factor: float) -> Channel:
    if not factor:
        return {}
    return {p: gain * factor for p, gain in channel.items() if not abs(gain * factor) < _INAUDIBLE}


def _refuse(out: object, cause: str) -> None:
    raise RenderError(cause)
