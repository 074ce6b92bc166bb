"""FIR filtering and rational resampling, equal to scipy's to float32 precision."""

import math
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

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
    """A zero-phase filter that makes `up` samples of every `down`.

    Output `n * up + phase` is the sum over k of `taps[phase, k] * input[n * down - lead +
    offsets[phase, k]]`.
    """

    up: int
    down: int
    lead: int
    taps: Floats
    offsets: NDArray[np.intp]

    @classmethod
    def of(cls, taps: NDArray[np.floating], up: int = 1, down: int = 1) -> "Fir":
        """From an odd number of symmetric taps at `up` times the input's rate."""
        half = len(taps) // 2
        lead = half // up
        positions = np.arange(up)[:, None] * down
        offsets = -((half - positions) // up) + np.arange(math.ceil(len(taps) / up))
        phases = np.append(taps, np.zeros(up))[half - positions + offsets * up]
        order = np.argsort(np.abs(phases), axis=1, kind="stable")  # Small terms first round least.
        phases, offsets = (np.take_along_axis(x, order, axis=1) for x in (phases, offsets))
        return cls(up, down, lead, phases.astype(np.float32), offsets + lead)


def apply_fir(fir: Fir, audio: Audio, out: Audio, *, start: int = 0, gain: float = 1.0) -> None:
    """Fill `out`, whose rows are contiguous, from sample `start` on. Silence surrounds `audio`."""
    periods = LANES * math.ceil(_LANE_OUTPUTS / fir.up / LANES)
    rows = periods * fir.down + LANES * math.ceil(fir.offsets.max() / LANES)
    scratch = aligned(3, max(rows, periods * fir.up) * LANES)
    for channel, filtered in zip(audio, out, strict=True):
        _filter(fir, kernel_input(channel), start, np.float32(gain), filtered, periods, scratch)


def resample(audio: Audio, up: int, down: int, *, start: int = 0) -> Audio:
    """`scipy.signal.resample_poly(audio, up, down, axis=1)`, from input sample `start` on.

    `up` and `down` are small and have no common factor, and `start` is a multiple of `down`.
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


@numba.njit(cache=True, nogil=True)
def _filter(
    fir: Fir, signal: Floats, start: int, gain: float, out: Floats, periods: int, scratch: Floats
) -> None:
    """Work in blocks, each cut into sixteen consecutive stretches of `periods` periods."""
    edge, inputs, outputs = scratch[0], scratch[1], scratch[2]
    lane_in, lane_out, rows = periods * fir.down, periods * fir.up, len(edge) // LANES
    needed = (LANES - 1) * lane_in + rows
    first = start - fir.lead
    for done in range(0, len(out), LANES * lane_out):
        if 0 <= first <= len(signal) - needed:
            for row in range(0, rows, LANES):
                transpose(signal, first + row, lane_in, inputs, row * LANES, LANES)
        else:
            for i in range(needed):
                edge[i] = signal[first + i] if 0 <= first + i < len(signal) else 0
            for row in range(0, rows, LANES):
                transpose(edge, row, lane_in, inputs, row * LANES, LANES)
        _convolve(fir, inputs, gain, outputs, periods)
        whole = done + LANES * lane_out <= len(out)
        block = out[done:] if whole else edge
        for row in range(0, lane_out, LANES):
            transpose(outputs, row * LANES, LANES, block, row, lane_out)
        if not whole:
            for i in range(len(out) - done):
                out[done + i] = edge[i]
        first += LANES * lane_in


@numba.njit(inline="always")
def _convolve(fir: Fir, inputs: Floats, gain: float, outputs: Floats, periods: int) -> None:
    taps, offsets = fir.taps, fir.offsets
    step, out_step = fir.down * LANES, fir.up * LANES
    for period in range(0, periods, _TOGETHER):
        for phase in range(fir.up):
            a = b = c = d = e = f = g = h = spread(0)
            for k in range(taps.shape[1]):
                tap, at = spread(taps[phase, k]), period * step + offsets[phase, k] * LANES
                a += tap * load(inputs, at)
                b += tap * load(inputs, at + step)
                c += tap * load(inputs, at + 2 * step)
                d += tap * load(inputs, at + 3 * step)
                e += tap * load(inputs, at + 4 * step)
                f += tap * load(inputs, at + 5 * step)
                g += tap * load(inputs, at + 6 * step)
                h += tap * load(inputs, at + 7 * step)
            for i, value in enumerate((a, b, c, d, e, f, g, h)):
                store(outputs, (period + i) * out_step + phase * LANES, value * spread(gain))
