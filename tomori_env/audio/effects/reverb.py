"""ReaVerbate: ten combs and six all-passes a channel, as in Cockos' WDL (`verbengine.h`)."""

import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.effects import filters
from tomori_env.audio.effects.delay import delayed
from tomori_env.audio.effects.knobs import Knobs
from tomori_env.audio.lanes import LANES, Floats, Lanes, aligned, load, spread, store
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing import panning
from tomori_env.audio.mixing.graph import Signal
from tomori_env.audio.mixing.kernels import (
    BLOCK,
    Doubles,
    compiled,
    flushed,
    row_at,
    shifted,
    table,
)

_COMBS = (1116, 1188, 1277, 1356, 1422, 1491, 1557, 1617, 1685, 1748)
_ALL_PASSES = (556, 441, 341, 225, 180, 153)
_RIGHT_EXTRA = 23
_TUNING_RATE = 44_100
_INPUT_GAIN = 0.015


def reaverbate(knobs: Knobs, pins: Signal) -> Signal:
    """The reverb."""
    graph, pins = knobs.graph, knobs.graph.settled(pins)
    settings = table(0.3 + 0.68 * knobs.raw("Room size"), 0.4 * knobs.raw("Dampening"))
    wet: Signal = []
    for side, channel in enumerate(delayed(graph, pins, knobs.frames("Delay") // 1)):
        wet += graph.filtered(_reverb, [channel], settings, side, graph.rate, passes=8)
    wet = filters.filtered(graph, wet, knobs.cutoffs())
    return knobs.blended(pins, graph.through(panning.width(knobs.value("Width")), wet))


def _reverb(out: Audio, source: Floats, settings: Doubles, side: int, rate: int) -> None:
    lengths = (np.array(_COMBS + _ALL_PASSES) + side * _RIGHT_EXTRA) * rate // _TUNING_RATE
    rings = aligned(len(lengths), _ring_size(lengths.max()) + LANES)
    rings[:] = 0
    _run(out[0], source, settings, lengths, rings)


@compiled
def _ring_size(length: int) -> int:
    """Little more than the delay, so that reading and writing touch the same memory."""
    return (length // LANES + 2) * LANES


@compiled
def _run(
    out: Floats, source: Floats, settings: Doubles, lengths: NDArray[np.int64], rings: Floats
) -> None:
    for start in range(0, len(out), BLOCK):
        row = row_at(settings, start)
        sums, inputs = out[start : start + BLOCK], source[start:]
        for at in range(0, BLOCK, LANES):
            store(sums, at, spread(0.0))
        for index in range(len(_COMBS)):
            _comb(sums, inputs, rings[index], start, lengths[index], row[0], row[1])
        for index in range(len(_COMBS), len(lengths)):
            _all_pass(sums, rings[index], start, lengths[index])


@compiled
def _comb(
    sums: Floats, inputs: Floats, ring: Floats, now: int, length: int, feedback: float, pole: float
) -> None:
    """The damping pole, at most 0.4, is cut to 16 taps by doubling: the rest is below 5e-7."""
    size = _ring_size(length)
    reading, writing = (now - length - LANES) % size, now % size
    gain, squared = spread(feedback * (1 - pole)), pole * pole
    poles = spread(pole), spread(squared), spread(squared**2), spread(squared**4)
    last_1 = last_2 = last_4 = last_8 = spread(0.0)
    for at in range(-LANES, BLOCK, LANES):
        taps_1, reading = load(ring, reading), _next(reading, size)
        taps_2 = taps_1 + poles[0] * shifted(last_1, taps_1, 1)
        taps_4 = taps_2 + poles[1] * shifted(last_2, taps_2, 2)
        taps_8 = taps_4 + poles[2] * shifted(last_4, taps_4, 4)
        damped = taps_8 + poles[3] * shifted(last_8, taps_8, 8)
        last_1, last_2, last_4, last_8 = taps_1, taps_2, taps_4, taps_8
        if at >= 0:
            store(sums, at, load(sums, at) + taps_1)
            fed = load(inputs, at) * spread(_INPUT_GAIN) + damped * gain
            writing = _write(ring, writing, size, fed)


@compiled
def _all_pass(samples: Floats, ring: Floats, now: int, length: int) -> None:
    size = _ring_size(length)
    reading, writing = (now - length) % size, now % size
    for at in range(0, BLOCK, LANES):
        sample, earlier, reading = load(samples, at), load(ring, reading), _next(reading, size)
        writing = _write(ring, writing, size, sample + earlier * spread(0.5))
        store(samples, at, earlier - sample)


@compiled
def _next(at: int, size: int) -> int:
    return at + LANES if at + LANES < size else at + LANES - size


@compiled
def _write(ring: Floats, at: int, size: int, samples: Lanes) -> int:
    """The ring's start is repeated after its end, for the read that runs over."""
    store(ring, at, flushed(samples))
    if at == 0:
        store(ring, size, flushed(samples))
    following: int = _next(at, size)
    return following
