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
from tomori_env.audio.mixing.kernels import BLOCK, Doubles, compiled, flushed, row_at, table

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
        wet += graph.filtered(_reverb, [channel], settings, side, graph.rate, passes=3)
    wet = filters.filtered(graph, wet, knobs.cutoffs())
    return knobs.blended(pins, graph.through(panning.width(knobs.value("Width")), wet))


def _reverb(out: Audio, source: Floats, settings: Doubles, side: int, rate: int) -> None:
    lengths = (np.array(_COMBS + _ALL_PASSES) + side * _RIGHT_EXTRA) * rate // _TUNING_RATE
    history = (int(lengths.max() + 2 * LANES) // BLOCK + 1) * BLOCK
    lines = aligned(len(lengths), 4 * history + LANES)
    lines[:] = 0
    step = BLOCK if lengths[0] >= BLOCK else BLOCK // 4
    _run(out[0], source, settings, lengths, lines, aligned(step + LANES), history)


@compiled
def _run(
    out: Floats,
    source: Floats,
    settings: Doubles,
    lengths: NDArray[np.int64],
    lines: Floats,
    scratch: Floats,
    history: int,
) -> None:
    """Each delay line is written at `now`, and shifted back when that reaches its end."""
    step, now = len(scratch) - LANES, history
    for start in range(0, len(out), step):
        if now + step > lines.shape[1]:
            for index in range(len(lines)):
                line = lines[index]
                for at in range(0, history, LANES):
                    store(line, at, load(line, now - history + at))
            now = history
        row = row_at(settings, start)
        sums, inputs = out[start : start + step], source[start:]
        for at in range(0, step, LANES):
            store(sums, at, spread(0.0))
        for index in range(len(_COMBS)):
            _comb(sums, inputs, lines[index], now, lengths[index], row[0], row[1], scratch)
        for index in range(len(_COMBS), len(lengths)):
            line, length = lines[index], lengths[index]
            for at in range(0, step, LANES):
                sample, earlier = load(sums, at), load(line, now + at - length)
                store(line, now + at, flushed(sample + earlier * spread(0.5)))
                store(sums, at, earlier - sample)
        now += step


@compiled
def _comb(
    sums: Floats,
    inputs: Floats,
    line: Floats,
    now: int,
    length: int,
    feedback: float,
    damping: float,
    scratch: Floats,
) -> None:
    """The damping pole, at most 0.4, is two passes of four taps: the rest is below 5e-7."""
    for at in range(0, len(scratch), LANES):
        store(scratch, at, _four_taps(line, now - length - LANES + at, 1, spread(damping)))
    far, gain = spread(damping**4), spread(feedback * (1 - damping))
    for at in range(0, len(sums), LANES):
        store(sums, at, load(sums, at) + load(line, now - length + at))
        damped = _four_taps(scratch, LANES + at, 4, far)
        store(line, now + at, flushed(load(inputs, at) * spread(_INPUT_GAIN) + damped * gain))


@compiled
def _four_taps(samples: Floats, at: int, spacing: int, ratio: Lanes) -> Lanes:
    total = load(samples, at - 3 * spacing)
    for tap in (2, 1, 0):
        total = total * ratio + load(samples, at - tap * spacing)
    return total
