"""Integrated loudness after ITU-R BS.1770-4, with pyloudnorm's filters and block boundaries."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.lanes import Floats, kernel_input
from tomori_env.audio.media import RATE, Audio
from tomori_env.errors import TomoriError

_BLOCK_S, _HOP_IN_BLOCKS = 0.4, 0.25
_OFFSET_LU = -0.691
_ABSOLUTE_GATE = 10 ** ((-70 - _OFFSET_LU) / 10)  # -70 LUFS, as a power
_RELATIVE_GATE = 0.1  # -10 LU
_SHELF_DB, _SHELF_HZ, _SHELF_Q = 4.0, 1500.0, math.sqrt(0.5)
_HIGH_PASS_HZ, _HIGH_PASS_Q = 38.0, 0.5
_HUM = 1e-30  # Keeps the filters out of denormal numbers, which are slow, during silence.

Biquad = tuple[float, float, float, float, float]  # b0, b1, b2, a1, a2


def integrated_loudness(audio: Audio, rate: int = RATE) -> float | None:
    """The gated loudness of mono or stereo audio, in LUFS.

    None where there is no reading: under 0.4 s of audio, nothing above -70 LUFS, or samples that
    are not finite.
    """
    if audio.ndim != 2 or len(audio) not in (1, 2):
        raise TomoriError(f"Audio must have shape (1 or 2 channels, samples), not {audio.shape}")
    samples = audio.shape[1]
    if samples < _BLOCK_S * rate:
        return None
    blocks = round((samples / rate - _BLOCK_S) / (_BLOCK_S * _HOP_IN_BLOCKS)) + 1
    bounds = _BLOCK_S * (np.arange(blocks) * _HOP_IN_BLOCKS + np.array([[0], [1]])) * rate
    edges, index = np.unique(np.minimum(bounds.astype(np.intp), samples), return_inverse=True)
    left, right = kernel_input(audio[0]), kernel_input(audio[-1])
    energy = _energy_before(edges, left, right, _shelf(rate), _high_pass(rate)) * len(audio) / 2
    if not math.isfinite(energy[-1]):
        return None
    power = (energy[index[1]] - energy[index[0]]) / (_BLOCK_S * rate)
    power = power[power > _ABSOLUTE_GATE]
    if not len(power):
        return None
    return _OFFSET_LU + 10 * math.log10(power[power > _RELATIVE_GATE * power.mean()].mean())


def _cosine_and_alpha(frequency_hz: float, q: float, rate: int) -> tuple[float, float]:
    angle = 2 * math.pi * frequency_hz / rate
    return math.cos(angle), math.sin(angle) / (2 * q)


def _shelf(rate: int) -> Biquad:
    """The high shelf of Bristow-Johnson's cookbook."""
    cosine, alpha = _cosine_and_alpha(_SHELF_HZ, _SHELF_Q, rate)
    gain = 10 ** (_SHELF_DB / 40)
    width, tilt = 2 * math.sqrt(gain) * alpha, (gain - 1) * cosine
    a0 = gain + 1 - tilt + width
    return (
        gain * (gain + 1 + tilt + width) / a0,
        -2 * gain * (gain - 1 + (gain + 1) * cosine) / a0,
        gain * (gain + 1 + tilt - width) / a0,
        2 * (gain - 1 - (gain + 1) * cosine) / a0,
        (gain + 1 - tilt - width) / a0,
    )


def _high_pass(rate: int) -> Biquad:
    cosine, alpha = _cosine_and_alpha(_HIGH_PASS_HZ, _HIGH_PASS_Q, rate)
    a0 = 1 + alpha
    b0 = (1 + cosine) / 2 / a0
    return b0, -2 * b0, b0, -2 * cosine / a0, (1 - alpha) / a0


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _energy_before(
    edges: NDArray[np.intp], left: Floats, right: Floats, shelf: Biquad, high_pass: Biquad
) -> NDArray[np.float64]:
    """The K-weighted energy of both channels up to each edge. The first edge is 0."""
    energy = np.zeros(len(edges))
    left_shelf = right_shelf = left_pass = right_pass = (0.0, 0.0)
    for edge in range(1, len(edges)):
        left_sum = right_sum = 0.0
        for n in range(np.uintp(edges[edge - 1]), np.uintp(edges[edge])):
            x, left_shelf = _step(shelf, left[n], left_shelf)
            y, right_shelf = _step(shelf, right[n], right_shelf)
            x, left_pass = _step(high_pass, x, left_pass)
            y, right_pass = _step(high_pass, y, right_pass)
            left_sum += x * x
            right_sum += y * y
        energy[edge] = energy[edge - 1] + left_sum + right_sum
    return energy


@numba.njit(inline="always")
def _step(
    biquad: Biquad, x: float, state: tuple[float, float]
) -> tuple[float, tuple[float, float]]:
    """Direct form II, in which only one multiply-add waits for the sample before."""
    b0, b1, b2, a1, a2 = biquad
    w = x + (_HUM - a2 * state[1]) - a1 * state[0]
    return b0 * w + (b1 * state[0] + b2 * state[1]), (w, state[0])
