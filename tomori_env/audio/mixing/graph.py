"""A render as a graph of computations, each named by a digest of all that decides its result.

A plane is one channel of one node's result. A channel of the project is a weighted sum of planes,
kept as its weights. Faders, pans, sends, folders and wet and dry levels only change weights, so
they cost nothing until an effect or the listener needs samples. Both sides of a mono signal name
the same plane, which is therefore processed once.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tomori_env.audio.mixing import kernels
from tomori_env.audio.mixing.kernels import BLOCK, Control, Doubles
from tomori_env.audio.tap import RenderError

LIMITS = {
    "tracks": 2_000,
    "sends": 5_000,
    "effects": 2_000,
    "bands and delay taps": 20_000,
    "items": 50_000,
    "envelopes": 2_000,
    "envelope points": 500_000,
    "processing steps": 10_000,
}
"""The most that one render takes of each."""

Plane: TypeAlias = tuple[bytes, int]
Channel: TypeAlias = dict[Plane, float]
"""Weights by plane; empty for silence. Never changed once made."""
Signal: TypeAlias = list[Channel]
Matrix: TypeAlias = Sequence[Sequence[Control]]
"""For each output, the gain of each input."""

_GROUP = 8  # Signals in each cached part of a large sum.
_MOST_TERMS = 32
_INAUDIBLE = 1e-18


class Node(NamedTuple):
    """`kernel(out, *inputs, *arguments)` fills `out`. Without outputs it returns its audio."""

    kernel: Callable[..., Any]
    inputs: tuple[Plane, ...]
    arguments: tuple[Any, ...]
    outputs: int
    keep: bool
    look_ahead: int
    """How many frames past its output it needs of its inputs, with all that is upstream."""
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

    def block_times(self) -> Doubles:
        """When each block starts, in seconds."""
        return (self.start + np.arange(0, self.frames, BLOCK, dtype=np.float64)) / self.rate

    def count(self, what: str, number: int = 1) -> None:
        """Refuse once the render needs more of something than `LIMITS` allows."""
        self._counts[what] += number
        if self._counts[what] > LIMITS[what]:
            raise RenderError(f"Cannot render more than {LIMITS[what]:,} {what}.")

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
            self.count("processing steps")
            look_ahead += max((self.nodes[source].look_ahead for source, _ in planes), default=0)
            self.nodes[key] = Node(kernel, planes, arguments, outputs, keep, look_ahead, passes)
        return [{(key, row): 1.0} for row in range(outputs or 1)]

    def unrenderable(self, cause: str) -> Channel:
        """Stands for audio that cannot be made. A render refuses if this reaches its tap."""
        if self._skip_unrenderable:
            return {}
        (channel,) = self.add(_refuse, [], cause)
        self.causes.update({key: cause for key, _ in channel})
        return channel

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
        mixed = [
            added(
                self.scaled([channel], gain)[0] for channel, gain in zip(signal, row, strict=False)
            )
            for row in matrix
        ]
        return mixed + signal[len(mixed) :]

    def summed(self, signals: Sequence[Signal], channels: int = 2) -> Signal:
        """The sum of signals. A large one is cached in parts, so that an edit redoes one part."""
        while len(signals) > 2 * _GROUP:
            groups = (signals[at : at + _GROUP] for at in range(0, len(signals), _GROUP))
            signals = [self.settled(self.summed(group, channels)) for group in groups]
        total = [added(s[at] for s in signals if at < len(s)) for at in range(channels)]
        return self.settled(total) if max(map(len, total)) > _MOST_TERMS else total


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
    products = ((plane, gain * factor) for plane, gain in channel.items() if factor)
    return {plane: gain for plane, gain in products if not abs(gain) < _INAUDIBLE}


def _refuse(out: object, cause: str) -> None:
    raise RenderError(cause)
