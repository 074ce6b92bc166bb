"""FIR filtering and rational resampling, equal to scipy's to float32 precision."""

import math
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.jit import cached_jit
from tomori_env.audio.lanes import (
    LANES,
    Floats,
    aligned,
    kernel_input,
    load,
    spread,
    store,
    transpose,
)
from tomori_env.audio.media import Audio

_LANE_OUTPUTS = 240  # Outputs of one lane in one block, so that a block stays in the first cache.
_TOGETHER = 8  # Outputs summed side by side, to hide the latency of each sum.


class Fir(NamedTuple):
    """A zero-phase filter that makes `up` samples of every `down`, and never more than it takes.

    An output is one input sample times `levels[phase]`, plus `taps[phase]` applied to the steps
    between the samples around it. Plain taps would do the same, but their sum cancels under loud
    bass, and in float32 that leaves four times the noise.

    Attributes:
        up: The number of phases.
        down: The input samples in one period of the phases.
        lead: How many samples before its period an output may need.
        levels: Each phase's gain at 0 Hz.
        taps: (phase, n), the outermost first, since small terms first round least.
        offsets: (phase, n): the step of each tap, counted from `lead` samples before the period.
    """

    up: int
    down: int
    lead: int
    levels: Floats
    taps: Floats
    offsets: NDArray[np.intp]

    @classmethod
    def of(cls, response: NDArray[np.floating], up: int = 1, down: int = 1) -> "Fir":
        """From a symmetric impulse response of odd length, at `up` times the input's rate."""
        half = len(response) // 2
        times = np.arange(up)[:, None] * down
        samples = -((half - times) // up) + np.arange(math.ceil(len(response) / up))
        sums = np.append(response, np.zeros(up))[half - times + samples * up].cumsum(axis=1)
        levels, steps, centres = sums[:, -1:], samples[:, :-1], times // up
        taps = np.where(steps < centres, 0, levels) - sums[:, :-1]
        order = np.argsort(-abs(steps + 0.5 - centres), axis=1, kind="stable")
        taps, steps = (np.take_along_axis(x, order, axis=1) for x in (taps, steps))
        lead = half // up
        return cls(up, down, lead, kernel_input(levels[:, 0]), kernel_input(taps), steps + lead)


def apply_fir(fir: Fir, audio: Audio, out: Audio, *, start: int = 0, gain: float = 1.0) -> None:
    """Fill `out`, whose rows are contiguous, from sample `start` on. Silence surrounds `audio`."""
    periods = LANES * math.ceil(_LANE_OUTPUTS / fir.up / LANES)
    rows = periods * fir.down + LANES * math.ceil((fir.offsets.max() + 1) / LANES)
    scratch = aligned(4, rows * LANES)
    for channel, filtered in zip(audio, out, strict=True):
        _filter(fir, kernel_input(channel), start, gain, filtered, periods, scratch)


def resample(audio: Audio, up: int, down: int, *, start: int = 0) -> Audio:
    """`scipy.signal.resample_poly(audio, up, down, axis=1)`, from input sample `start` on.

    `up` is less than `down`, both are small and coprime, and `start` is a multiple of `down`.
    """
    out = np.empty((len(audio), math.ceil((audio.shape[1] - start) * up / down)), np.float32)
    apply_fir(_resampler(up, down), audio, out, start=start)
    return out


@cache
def _resampler(up: int, down: int) -> Fir:
    """The default of scipy: ten zero crossings of a sinc on each side, under a Kaiser window."""
    crossing = max(up, down)
    times = np.arange(-10 * crossing, 10 * crossing + 1)
    taps = np.sinc(times / crossing) * np.kaiser(len(times), 5.0)
    return Fir.of(taps * up / taps.sum(), up, down)


@cached_jit()
def _filter(
    fir: Fir, signal: Floats, start: int, gain: float, out: Floats, periods: int, scratch: Floats
) -> None:
    """Work in blocks, each cut into sixteen consecutive stretches of `periods` periods."""
    edge, samples, steps, outputs = scratch[0], scratch[1], scratch[2], scratch[3]
    lane_in, lane_out, rows = periods * fir.down, periods * fir.up, len(edge) // LANES
    needed = (LANES - 1) * lane_in + rows
    first = start - fir.lead
    for done in range(0, len(out), LANES * lane_out):
        inside = 0 <= first <= len(signal) - needed
        if not inside:
            for i in range(needed):
                edge[i] = signal[first + i] if 0 <= first + i < len(signal) else 0
        source = signal[first:] if inside else edge
        for row in range(0, rows, LANES):
            transpose(source, row, lane_in, samples, row * LANES, LANES)
        for at in range(0, (rows - 1) * LANES, LANES):
            store(steps, at, load(samples, at + LANES) - load(samples, at))
        _convolve(fir, samples, steps, gain, outputs, periods)
        whole = done + LANES * lane_out <= len(out)
        target = out[done:] if whole else edge
        for row in range(0, lane_out, LANES):
            transpose(outputs, row * LANES, LANES, target, row, lane_out)
        if not whole:
            for i in range(len(out) - done):
                out[done + i] = edge[i]
        first += LANES * lane_in


@numba.njit(inline="always")
def _convolve(
    fir: Fir, samples: Floats, steps: Floats, gain: float, outputs: Floats, periods: int
) -> None:
    taps, offsets, stride = fir.taps, fir.offsets, fir.down * LANES
    for period in range(0, periods, _TOGETHER):
        for phase in range(fir.up):
            a = b = c = d = e = f = g = h = spread(0)
            for k in range(taps.shape[1]):
                tap, at = spread(taps[phase, k]), period * stride + offsets[phase, k] * LANES
                a += tap * load(steps, at)
                b += tap * load(steps, at + stride)
                c += tap * load(steps, at + 2 * stride)
                d += tap * load(steps, at + 3 * stride)
                e += tap * load(steps, at + 4 * stride)
                f += tap * load(steps, at + 5 * stride)
                g += tap * load(steps, at + 6 * stride)
                h += tap * load(steps, at + 7 * stride)
            level, centre = spread(fir.levels[phase]), fir.lead + phase * fir.down // fir.up
            sums = (a, b, c, d, e, f, g, h)
            for i in range(_TOGETHER):
                value = sums[i] + level * load(samples, (period + i) * stride + centre * LANES)
                store(outputs, ((period + i) * fir.up + phase) * LANES, value * spread(gain))
