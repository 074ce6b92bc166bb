"""The spectra of sixteen overlapping stereo frames at once.

Left is the real part of one complex signal and right its imaginary part, so that one transform
serves both. The work is done in place, in an array of `size` points; a point is the real lanes
and then the imaginary lanes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.jit import cached_jit
from tomori_env.audio.lanes import LANES, Floats, Lanes, load, spread, store, transpose

POINT = 2 * LANES
_CACHED_POINTS = 256  # 32 KiB, which any first-level cache holds.

Complex = tuple[Lanes, Lanes]


class Fft(NamedTuple):
    """A windowed, decimation-in-frequency transform whose size is a power of two, 16 or more.

    Attributes:
        window: One weight for each sample of a frame.
        twiddles: (size, 2): the real and imaginary parts of exp(-2πik / size).
        passes: (n, 3): the first point, the point after the last, and the span of the butterflies.
        positions: Where in the work array each bin ends up. Bin `size` is bin 0 again.
    """

    window: Floats
    twiddles: Floats
    passes: NDArray[np.intp]
    positions: NDArray[np.intp]

    @classmethod
    def of(cls, window: NDArray[np.floating]) -> "Fft":
        size = len(window)
        angles = -2 * np.pi * np.arange(size) / size
        twiddles = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
        positions = np.append(_positions(size), 0) * POINT
        return cls(window.astype(np.float32), twiddles, np.array([*_passes(0, size)]), positions)


def _passes(first: int, span: int) -> Iterator[tuple[int, int, int]]:
    """Depth first, so that all but the widest passes work within the cache."""
    stop = first + span
    while span >= 4:
        yield first, stop, span
        span //= 4
        if stop - first > _CACHED_POINTS:
            for quarter in range(first, stop, span):
                yield from _passes(quarter, span)
            return
    if span == 2:
        yield first, stop, span


def _positions(size: int) -> NDArray[np.intp]:
    """Each pass sorts the bins by their remainder after division by four."""
    if size <= 2:
        return np.arange(size)
    return (_positions(size // 4)[:, None] + np.arange(4) * (size // 4)).ravel()


@cached_jit()
def transform(fft: Fft, left: Floats, right: Floats, start: int, hop: int, work: Floats) -> None:
    """Fill `work` with the spectra of the frames at `start + lane * hop`, which must all exist."""
    window = fft.window
    for first in range(0, len(window), LANES):
        transpose(left, start + first, hop, work, first * POINT, POINT)
        transpose(right, start + first, hop, work, first * POINT + LANES, POINT)
        for n in range(first, first + LANES):
            real, imaginary = point(work, n * POINT)
            _put(work, n * POINT, (real * spread(window[n]), imaginary * spread(window[n])))
    for number in range(len(fft.passes)):
        first, stop, span = fft.passes[number, 0], fft.passes[number, 1], fft.passes[number, 2]
        if span == 2:
            for at in range(first * POINT, stop * POINT, 2 * POINT):
                even, odd = _sum_and_difference(point(work, at), point(work, at + POINT))
                _put(work, at, even)
                _put(work, at + POINT, odd)
        else:
            _radix_4(fft.twiddles, work, first, stop, span)


@numba.njit(inline="always")
def _radix_4(twiddles: Floats, work: Floats, first: int, stop: int, span: int) -> None:
    quarter, turn = span // 4 * POINT, len(twiddles) // span
    for n in range(span // 4):
        w1 = spread(twiddles[n * turn, 0]), spread(twiddles[n * turn, 1])
        w2 = spread(twiddles[2 * n * turn, 0]), spread(twiddles[2 * n * turn, 1])
        w3 = spread(twiddles[3 * n * turn, 0]), spread(twiddles[3 * n * turn, 1])
        at = (first + n) * POINT
        while at < stop * POINT:
            a, b = _sum_and_difference(point(work, at), point(work, at + 2 * quarter))
            c, d = _sum_and_difference(point(work, at + quarter), point(work, at + 3 * quarter))
            y0, y2 = _sum_and_difference(a, c)
            y1, y3 = (b[0] + d[1], b[1] - d[0]), (b[0] - d[1], b[1] + d[0])
            if n:
                y1, y2, y3 = _product(y1, w1), _product(y2, w2), _product(y3, w3)
            _put(work, at, y0)
            _put(work, at + quarter, y1)
            _put(work, at + 2 * quarter, y2)
            _put(work, at + 3 * quarter, y3)
            at += 4 * quarter


@numba.njit(forceinline=True)
def point(work: Floats, at: int) -> Complex:
    """The real and imaginary lanes at a position of the work array."""
    return load(work, at), load(work, at + LANES)


@numba.njit(forceinline=True)
def _put(work: Floats, at: int, value: Complex) -> None:
    store(work, at, value[0])
    store(work, at + LANES, value[1])


@numba.njit(forceinline=True)
def _sum_and_difference(a: Complex, b: Complex) -> tuple[Complex, Complex]:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@numba.njit(forceinline=True)
def _product(a: Complex, b: Complex) -> Complex:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]
