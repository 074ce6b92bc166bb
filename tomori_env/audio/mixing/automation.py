"""Envelopes as values for each block, or as planes with a value for each frame."""

import hashlib
import itertools
from dataclasses import dataclass
from typing import overload

import numpy as np

from tomori_env.audio.media import Audio
from tomori_env.audio.mixing.graph import Channel, Graph
from tomori_env.audio.mixing.kernels import BLOCK, Control, Doubles
from tomori_env.project import Envelope

LOUDEST = 1000.0
"""The largest gain of any one control: +60 dB."""

_BEZIER = 5  # A point of this shape takes ten times the work.
_MUTE_S = 0.004
_CHUNK = 2**15  # Frames evaluated at once, which stay in the processor's cache.


def by_block(graph: Graph, envelope: Envelope | None, resting: float) -> Control:
    """An envelope's value at the start of each block, or `resting` if it is not playing."""
    if envelope is None or not _plays(graph, envelope):
        return resting
    graph.count("automation values", graph.frames // BLOCK)
    values = _values(envelope, graph.block_times())
    return float(values[0]) if values.min() == values.max() else values


def by_frame(graph: Graph, envelope: Envelope | None, *, is_mute: bool = False) -> float | Channel:
    """The gain that a volume or mute envelope applies."""
    if envelope is None or not _plays(graph, envelope):
        return 1.0
    levels = {point.value for point in envelope.points}
    if len(levels) == 1:
        return float(levels.pop() >= 0.5) if is_mute else bounded(levels.pop(), 0, LOUDEST)
    kernel = _mute_gains if is_mute else _gains
    return graph.add(kernel, [], _ByText(envelope), graph.start, graph.rate, passes=10)[0]


@overload
def bounded(value: float, low: float, high: float) -> float: ...
@overload
def bounded(value: Doubles, low: float, high: float) -> Doubles: ...
def bounded(value: Control, low: float, high: float) -> Control:
    """A control held within bounds."""
    if isinstance(value, np.ndarray):
        return np.clip(np.nan_to_num(value), low, high)
    return float(min(max(value, low), high))


def _plays(graph: Graph, envelope: Envelope) -> bool:
    if not envelope.active:
        return False
    if envelope.block.lines("POOLEDENVINST"):
        graph.lacks("an automation item")
    graph.count("envelopes")
    graph.count("envelope points", len(envelope.block.positions.get("PT", ())))
    graph.count("envelope points", 9 * sum(point.shape == _BEZIER for point in envelope.points))
    return bool(envelope.points)


@dataclass(frozen=True, repr=False)
class _ByText:
    """An envelope as an argument of a node."""

    envelope: Envelope

    def __repr__(self) -> str:
        return hashlib.blake2b(ascii(self.envelope.block.text).encode()).hexdigest()


def _values(envelope: Envelope, times_s: Doubles) -> Doubles:
    memo = envelope.block.memo
    if __name__ not in memo:
        memo[__name__] = np.array([point.time_s for point in envelope.timeline])
    first, last = np.searchsorted(memo[__name__], times_s[[0, -1]], "right")
    edges = [0, *np.searchsorted(times_s, memo[__name__][first:last]).tolist(), len(times_s)]
    values = np.empty(len(times_s))
    for passed, (start, stop) in enumerate(itertools.pairwise(edges), first):
        if start < stop:
            values[start:stop] = envelope.value_after(passed, times_s[start:stop])
    return values


def _gains(out: Audio, source: _ByText, start: int, rate: int) -> None:
    for at in range(0, out.shape[1], _CHUNK):
        gains = out[0, at : at + _CHUNK]
        times_s = np.arange(start + at, start + at + len(gains), dtype=np.float64) / rate
        gains[:] = np.fmin(np.fmax(_values(source.envelope, times_s), 0), LOUDEST)


def _mute_gains(out: Audio, source: _ByText, start: int, rate: int) -> None:
    """Each switch is half a cosine, over the 4 ms that follow it."""
    window = round(_MUTE_S * rate)
    for at in range(0, out.shape[1], _CHUNK):
        gains = out[0, at : at + _CHUNK]
        times_s = np.arange(start + at - window, start + at + len(gains), dtype=np.float64) / rate
        frames_on = np.cumsum(_values(source.envelope, times_s) >= 0.5)
        share = (frames_on[window:] - frames_on[:-window]) / window
        gains[:] = (1 - np.cos(np.pi * np.float32(share))) / 2
