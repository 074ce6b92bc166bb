"""The mel spectrograms that the MR-STFT distance compares, for one window of stereo audio.

The settings are the paper's (appendix, "Audio Preprocessing"), and the A-weighting filter and mel
bands are those that auraloss builds from them.

A window's spectrograms form one array of shape `SHAPE`: (batch, view, band, lane). A batch is
sixteen frames, one in each lane, and each resolution owns a run of batches.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.fft import POINT, Fft, point, transform
from tomori_env.audio.fir import Fir, apply_fir
from tomori_env.audio.jit import cached_jit
from tomori_env.audio.lanes import LANES, Floats, Lanes, aligned, larger, spread, sqrt, store
from tomori_env.audio.media import Audio

SCORING_RATE = 30_000
WINDOW, STRIDE, WINDOW_LEAD = 114_000, 84_000, 30_000  # 3.8 s, 2.8 s, 1 s
FFT_SIZES = (512, 1024, 4096)
BANDS = 96
VIEWS = ("left", "right", "sum", "difference")

_HEARD = WINDOW - WINDOW_LEAD
_HOPS_PER_FRAME = 4
_POWER_FLOOR = 1e-4
_UNUSED = 2.0**-40  # Fills the lanes past the last frame: equal on both sides, and of no weight.
_VIEW_COUNT = len(VIEWS)

FRAMES = tuple(_HEARD // (size // _HOPS_PER_FRAME) + 1 for size in FFT_SIZES)
_BATCH_EDGES = [0, *accumulate(math.ceil(frames / LANES) for frames in FRAMES)]
BATCHES = tuple(slice(*edges) for edges in pairwise(_BATCH_EDGES))
SHAPE = (_BATCH_EDGES[-1], len(VIEWS), BANDS, LANES)


def window_starts(samples: int) -> range:
    """Where the complete windows begin."""
    return range(0, samples - WINDOW + 1, STRIDE)


def spectrograms(audio: Audio, gain: float) -> Iterator[Floats]:
    """The spectrograms of each window of `gain * audio`, which is stereo at `SCORING_RATE`.

    Each overwrites the one before.
    """
    margin = max(FFT_SIZES) // 2
    end = margin + _HEARD
    padded = aligned(2, end + LANES * max(FFT_SIZES) // _HOPS_PER_FRAME + margin)
    padded[:, end:] = 0
    work, mel = aligned(max(FFT_SIZES) * POINT), aligned(*SHAPE)
    for start in window_starts(audio.shape[1]):
        heard = audio[:, start + WINDOW_LEAD : start + WINDOW]
        apply_fir(_a_weighting(), heard, padded[:, margin:end], gain=gain)
        # Frames are centred, and the signal is mirrored where they reach past it.
        padded[:, :margin] = padded[:, 2 * margin : margin : -1]
        padded[:, end : end + margin] = padded[:, end - 2 : end - 2 - margin : -1]
        for size, frames, batches in zip(FFT_SIZES, FRAMES, BATCHES, strict=True):
            left, right = padded[:, margin - size // 2 :]
            _spectrogram(_fft(size), _bands(size), left, right, work, mel[batches].reshape(-1))
            mel[batches.stop - 1, :, :, (frames - 1) % LANES + 1 :] = _UNUSED
        yield mel


@cache
def _a_weighting() -> Fir:
    """101 taps: the least-squares fit to the bilinear transform of IEC 61672's A curve.

    As in auraloss, the curve is sampled at 512 frequencies, and each pair of them bounds one band
    over which it is taken to be a straight line.
    """
    edges = np.pi * np.arange(512).reshape(-1, 2) / 512
    squared_hz = (SCORING_RATE / np.pi * np.tan(edges / 2)) ** 2
    low, second, third, high = (
        squared_hz + pole_hz**2 for pole_hz in (20.598997, 107.65265, 737.86223, 12194.217)
    )
    curve = 10 ** (1.9997 / 20) * 12194.217**2 * squared_hz**2
    curve /= low * high * np.sqrt(second * third)
    nodes, weights = np.polynomial.legendre.leggauss(6)
    angles, wanted = (x[:, :1] + np.diff(x) * (nodes + 1) / 2 for x in (edges, curve))
    basis = np.cos(np.arange(51)[:, None, None] * angles)
    cosines = np.linalg.solve(
        np.einsum("ibn,jbn->ij", basis * weights, basis),
        np.einsum("ibn,bn->i", basis * weights, wanted),
    )
    return Fir.of(np.concatenate([cosines[:0:-1] / 2, cosines[:1], cosines[1:] / 2]))


@cache
def _fft(size: int) -> Fft:
    """Under half a periodic Hann window: separating left from right doubles them again."""
    return Fft.of(np.hanning(size + 1)[:-1] / 2)


class _Bands(NamedTuple):
    """Triangular bands. Bins `edges[i] : edges[i + 1]` rise in band i and fall in band i - 1."""

    edges: NDArray[np.intp]
    rising: Floats
    falling: Floats


@cache
def _bands(size: int) -> _Bands:
    """Slaney's scale (linear to 1 kHz, then 27 steps for each factor of 6.4), with equal areas."""
    knee_hz, knee_mel, step = 1000, 15, math.log(6.4) / 27
    mels = np.linspace(0, knee_mel + math.log(SCORING_RATE / 2 / knee_hz) / step, BANDS + 2)
    corners = knee_hz * np.where(mels < knee_mel, mels / knee_mel, np.exp((mels - knee_mel) * step))
    bins_hz = np.arange(size // 2) * SCORING_RATE / size  # The bin at half the rate has no weight.
    band = np.searchsorted(corners, bins_hz, side="right") - 1
    share = (bins_hz - corners[band]) / np.diff(corners)[band]
    heights = np.pad(2 / (corners[2:] - corners[:-2]), 1)
    rising, falling = share * heights[band + 1], (1 - share) * heights[band]
    edges = np.searchsorted(bins_hz, corners)
    return _Bands(edges, rising.astype(np.float32), falling.astype(np.float32))


@cached_jit()
def _spectrogram(
    fft: Fft, bands: _Bands, left: Floats, right: Floats, work: Floats, out: Floats
) -> None:
    size = len(fft.window)
    hop, zero = size // _HOPS_PER_FRAME, spread(0)
    for batch in range(len(out) // (BANDS * _VIEW_COUNT * LANES)):
        transform(fft, left, right, batch * LANES * hop, hop, work)
        rising = (zero, zero, zero, zero)
        for band in range(BANDS + 1):
            falling, rising = rising, (zero, zero, zero, zero)
            for k in range(np.uintp(bands.edges[band]), np.uintp(bands.edges[band + 1])):
                views = _magnitudes(work, fft.positions[k], fft.positions[np.uintp(size) - k])
                rising = _add(rising, spread(bands.rising[k]), views)
                falling = _add(falling, spread(bands.falling[k]), views)
            if band:
                for view in range(_VIEW_COUNT):
                    at = (batch * _VIEW_COUNT + view) * BANDS + band - 1
                    store(out, at * LANES, falling[view])


_Views = tuple[Lanes, Lanes, Lanes, Lanes]


@numba.njit(forceinline=True)
def _magnitudes(work: Floats, at: int, mirror: int) -> _Views:
    """Left and right follow from a bin and its mirror image; sum and difference, from those."""
    (a, b), (c, d) = point(work, at), point(work, mirror)
    left_re, left_im, right_re, right_im = a + c, b - d, b + d, c - a
    return (
        _magnitude(left_re, left_im),
        _magnitude(right_re, right_im),
        _magnitude(left_re + right_re, left_im + right_im),
        _magnitude(left_re - right_re, left_im - right_im),
    )


@numba.njit(forceinline=True)
def _magnitude(real: Lanes, imaginary: Lanes) -> Lanes:
    return sqrt(larger(real * real + imaginary * imaginary, spread(_POWER_FLOOR)))


@numba.njit(forceinline=True)
def _add(sums: _Views, weight: Lanes, views: _Views) -> _Views:
    return (
        sums[0] + weight * views[0],
        sums[1] + weight * views[1],
        sums[2] + weight * views[2],
        sums[3] + weight * views[3],
    )
