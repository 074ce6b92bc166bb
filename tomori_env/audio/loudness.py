"""Integrated loudness after ITU-R BS.1770-4, with pyloudnorm's filters and block boundaries."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.jit import cached_jit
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

_Four = tuple[float, float, float, float]
_Two = tuple[float, float]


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
    gain, shelf, high_pass = _k_weighting(rate)
    energy = _energy_before(edges, left, right, shelf, high_pass) * gain**2 * len(audio) / 2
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


def _k_weighting(rate: int) -> tuple[float, _Four, _Two]:
    """The high shelf and high pass of Bristow-Johnson's cookbook, each with b0 taken out.

    Returns:
        The product of both b0; the shelf's b1, b2, a1 and a2; the high pass's a1 and a2.
    """
    cosine, alpha = _cosine_and_alpha(_SHELF_HZ, _SHELF_Q, rate)
    lift = 10 ** (_SHELF_DB / 40)
    width, tilt = 2 * math.sqrt(lift) * alpha, (lift - 1) * cosine
    b0, a0 = lift + 1 + tilt + width, lift + 1 - tilt + width
    shelf = (
        -2 * (lift - 1 + (lift + 1) * cosine) / b0,
        (b0 - 2 * width) / b0,
        2 * (lift - 1 - (lift + 1) * cosine) / a0,
        (a0 - 2 * width) / a0,
    )
    cosine, alpha = _cosine_and_alpha(_HIGH_PASS_HZ, _HIGH_PASS_Q, rate)
    high_pass = -2 * cosine / (1 + alpha), (1 - alpha) / (1 + alpha)
    return lift * b0 / a0 * (1 + cosine) / 2 / (1 + alpha), shelf, high_pass


@cached_jit(fastmath={"contract"})
def _energy_before(
    edges: NDArray[np.intp], left: Floats, right: Floats, shelf: _Four, high_pass: _Two
) -> NDArray[np.float64]:
    """The filtered energy of both channels up to each edge. The first edge is 0."""
    energy = np.zeros(len(edges))
    left_state = right_state = (0.0, 0.0, 0.0, 0.0)
    for edge in range(1, len(edges)):
        left_sum = right_sum = 0.0
        for n in range(np.uintp(edges[edge - 1]), np.uintp(edges[edge])):
            x, left_state = _step(shelf, high_pass, left[n], left_state)
            y, right_state = _step(shelf, high_pass, right[n], right_state)
            left_sum += x * x
            right_sum += y * y
        energy[edge] = energy[edge - 1] + left_sum + right_sum
    return energy


@numba.njit(inline="always")
def _step(shelf: _Four, high_pass: _Two, x: float, state: _Four) -> tuple[float, _Four]:
    """Both filters in direct form II, where only one multiply-add waits for the sample before."""
    b1, b2, a1, a2 = shelf
    u1, u2, v1, v2 = state
    u = x + _HUM - a2 * u2 - a1 * u1
    v = u + b1 * u1 + b2 * u2 - high_pass[1] * v2 - high_pass[0] * v1
    return (v - v1) - (v1 - v2), (u, u1, v, v1)
