"""What an engineer reads off meters: levels, dynamics, spectrum and stereo image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.fft import POINT, Fft, point, transform
from tomori_env.audio.jit import cached_jit
from tomori_env.audio.lanes import LANES, Floats, aligned, kernel_input, total
from tomori_env.audio.loudness import integrated_loudness
from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.moments import Moments
from tomori_env.errors import TomoriError

OCTAVE_EDGES_HZ = (22, 44, 88, 177, 354, 707, 1414, 2828, 5657, 11314, 22627)
"""The edges of the ten octave bands centred on 31.5 Hz to 16 kHz."""

PERCENTILES = (10, 25, 50, 75, 90, 95)
SILENCE_DBFS = -90.0
RATIO_LIMIT_DB = 60.0

_FRAME = 8192  # 5.9 Hz to a bin, so that the lowest octave spans four.
_HOP = _FRAME // 2
_UNSIGNED = np.uint32(0x7FFF_FFFF)


class Band(NamedTuple):
    """The RMS level between two frequencies. The powers of adjoining bands add up."""

    low_hz: float
    high_hz: float
    level_dbfs: float | None


@dataclass(frozen=True)
class Measurements:
    """Readings of one stretch of audio; None where there is nothing to read, as in silence.

    RMS levels are of the mean power of the channels, and a full-scale sine reads -3 dBFS.

    Attributes:
        duration_s: How much audio was measured.
        loudness_lufs: BS.1770 integrated loudness. None under 0.4 s or -70 LUFS.
        peak_dbfs: The largest sample.
        rms_dbfs: Over the whole duration.
        crest_factor_db: Peak minus RMS.
        active_share: The share of short windows whose RMS is above `SILENCE_DBFS`.
        level_percentiles_dbfs: The `PERCENTILES` of those windows' RMS levels. Empty in silence.
        peak_percentiles_dbfs: The same for their peaks, which is what a fast detector sees.
        bands: From low to high.
        width_db: Side over mid, within ±`RATIO_LIMIT_DB`. Mono reads the lower limit.
        balance_db: Right over left, within the same limits.
        correlation: Between left and right. None if either is constant.
    """

    duration_s: float
    loudness_lufs: float | None
    peak_dbfs: float | None
    rms_dbfs: float | None
    crest_factor_db: float | None
    active_share: float
    level_percentiles_dbfs: dict[int, float]
    peak_percentiles_dbfs: dict[int, float]
    bands: tuple[Band, ...]
    width_db: float | None
    balance_db: float | None
    correlation: float | None


def measure(
    audio: Audio, *, band_edges_hz: Sequence[float] = OCTAVE_EDGES_HZ, window_s: float = 0.05
) -> Measurements:
    """Measure mono or stereo audio at `RATE`.

    Args:
        audio: Shape (channels, samples).
        band_edges_hz: Rising, from 0 to half the rate. None at all skips the spectrum.
        window_s: The length of the short windows behind the percentiles.
    """
    _check_settings(band_edges_hz, window_s)
    if audio.ndim != 2 or len(audio) not in (1, 2) or not audio.size:
        raise TomoriError(f"Audio must have 1 or 2 channels and some samples, not {audio.shape}")
    left, right = kernel_input(audio[0]), kernel_input(audio[-1])
    moments = Moments.of(left, right)
    if not moments.finite:
        raise TomoriError("The audio has samples that are not finite")
    left_power = moments.variance_x + moments.mean_x**2
    right_power = moments.variance_y + moments.mean_y**2
    power, cross = (
        (left_power + right_power) / 2,
        moments.covariance + moments.mean_x * moments.mean_y,
    )
    powers, peaks = _windows(left, right, max(1, len(left) // round(window_s * RATE)))
    active, peak = powers > 10 ** (SILENCE_DBFS / 10), float(peaks.max())
    return Measurements(
        duration_s=len(left) / RATE,
        loudness_lufs=integrated_loudness(audio),
        peak_dbfs=_db(peak**2),
        rms_dbfs=_db(power),
        crest_factor_db=_db(peak**2 / power) if power else None,
        active_share=float(active.mean()),
        level_percentiles_dbfs=_percentiles(powers[active]),
        peak_percentiles_dbfs=_percentiles(peaks[active] ** 2),
        bands=_bands(left, right, peak, band_edges_hz),
        width_db=_ratio_db(power - cross, power + cross),
        balance_db=_ratio_db(right_power, left_power),
        correlation=moments.correlation,
    )


def _check_settings(edges_hz: Sequence[float], window_s: float) -> None:
    rising = all(0 <= low < high <= RATE / 2 for low, high in pairwise(edges_hz))
    if len(edges_hz) == 1 or not rising:
        raise TomoriError(
            f"Band edges must be two or more rising frequencies from 0 to {RATE // 2} Hz, "
            f"not {list(edges_hz)}"
        )
    if not 0.001 <= window_s <= 10:
        raise TomoriError(f"The window must last from 0.001 to 10 s, not {window_s}")


def _db(power: float) -> float | None:
    return 10 * math.log10(power) if power > 0 else None


def _ratio_db(power: float, other: float) -> float | None:
    least = max(power, other) * 10 ** (-RATIO_LIMIT_DB / 10)
    return _db(max(power, least) / max(other, least)) if least > 0 else None


def _percentiles(powers: NDArray[np.float64]) -> dict[int, float]:
    if not len(powers):
        return {}
    levels = np.percentile(10 * np.log10(powers), PERCENTILES)
    return dict(zip(PERCENTILES, levels.tolist(), strict=True))


def _bands(left: Floats, right: Floats, peak: float, edges_hz: Sequence[float]) -> tuple[Band, ...]:
    if not len(edges_hz):
        return ()
    spectrum = _spectrum(left, right, peak) if peak else np.zeros(_HOP + 1)
    # A bin that an edge cuts is shared out by width.
    bin_edges_hz = np.clip((np.arange(_HOP + 2) - 0.5) * RATE / _FRAME, 0, RATE / 2)
    powers = np.diff(np.interp(edges_hz, bin_edges_hz, np.append(0, spectrum.cumsum())))
    return tuple(
        Band(float(low), float(high), _db(power))
        for (low, high), power in zip(pairwise(edges_hz), powers, strict=True)
    )


def _spectrum(left: Floats, right: Floats, peak: float) -> NDArray[np.float64]:
    """The mean power in each bin. Samples are divided by their peak, so that none overflows."""
    energy, work = np.zeros(_FRAME), aligned(_FRAME * POINT)
    block = aligned(2, (LANES + 1) * _HOP)
    for start in range(-_HOP, len(left), LANES * _HOP):
        block[:] = 0
        for channel, scaled in zip((left, right), block[:, max(0, -start) :], strict=True):
            part = channel[max(0, start) : start + block.shape[1]]
            np.divide(part, peak, out=scaled[: len(part)])
        _add_energy(_fft(), block[0], block[1], work, energy)
    bins = np.arange(_FRAME)
    folded = np.bincount(np.minimum(bins, _FRAME - bins), energy[_fft().positions[:-1] // POINT])
    return folded * peak**2 / (2 * _FRAME * len(left))


@cache
def _fft() -> Fft:
    """Under the Vorbis window: its overlapping squares sum to one, so all samples weigh alike."""
    return Fft.of(np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(_FRAME) + 0.5) / _FRAME) ** 2))


@cached_jit()
def _add_energy(
    fft: Fft, left: Floats, right: Floats, work: Floats, energy: NDArray[np.float64]
) -> None:
    transform(fft, left, right, 0, _HOP, work)
    for n in range(_FRAME):
        real, imaginary = point(work, n * POINT)
        energy[n] += total(real * real + imaginary * imaginary)


@cached_jit(fastmath=True)
def _windows(
    left: Floats, right: Floats, count: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The power and the peak of `count` equal windows that cover finite audio."""
    powers, peak_bits = np.empty(count), np.empty(count, np.uint32)
    # Floats without their sign are ordered like their bits, and only an integer maximum vectorises.
    left_bits, right_bits = left.view(np.uint32), right.view(np.uint32)
    for window in range(count):
        start, stop = window * len(left) // count, (window + 1) * len(left) // count
        energy, peak = 0.0, np.uint32(0)
        for n in range(np.uintp(start), np.uintp(stop)):
            energy += np.float64(left[n]) ** 2 + np.float64(right[n]) ** 2
            peak = max(peak, np.uint32(max(left_bits[n] & _UNSIGNED, right_bits[n] & _UNSIGNED)))
        powers[window], peak_bits[window] = energy / (2 * (stop - start)), peak
    return powers, peak_bits.view(np.float32).astype(np.float64)
