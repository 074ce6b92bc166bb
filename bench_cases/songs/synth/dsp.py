"""Oscillators and filters. They share nothing with the effects, so that a song never changes."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tomori_env.audio.jit import cached_jit
from tomori_env.audio.media import RATE
from tomori_env.bench_cases.songs.synth.dice import Dice

Signal: TypeAlias = NDArray[np.float32]
Curve: TypeAlias = NDArray[np.float64]

HOP = 32  # Samples for each point of a control curve.
_BLOCK = 256


class Band(NamedTuple):
    """A second-order filter, as a blend of low-, band- and high-pass."""

    frequency_hz: float
    q: float
    low: float
    band: float
    high: float


def low_pass(frequency_hz: float, q: float = 0.707) -> Band:
    """12 dB an octave."""
    return Band(frequency_hz, q, 1, 0, 0)


def high_pass(frequency_hz: float, q: float = 0.707) -> Band:
    """12 dB an octave."""
    return Band(frequency_hz, q, 0, 0, 1)


def bell(frequency_hz: float, gain_db: float, q: float) -> Band:
    """A peak or a dip."""
    return Band(frequency_hz, q * gain(gain_db / 2), 1, gain(gain_db), 1)


def gain(level_db: float) -> float:
    """Decibels as a factor."""
    return math.pow(10, level_db / 20)


def hertz(pitch: float) -> float:
    """The frequency of a MIDI note."""
    return 440 * math.pow(2, (pitch - 69) / 12)


def samples(seconds: float) -> int:
    """Seconds as a count of samples."""
    return round(seconds * RATE)


def rms(signal: Signal) -> float:
    """The level of a signal, from every seventh sample."""
    return math.sqrt(np.square(signal[..., ::7]).mean())


def decay(count: int, time_s: float) -> Signal:
    """An exponential fall, by 1/e in `time_s`, which stops short of denormal numbers."""
    fall: Signal = np.exp(-np.minimum(np.arange(count, dtype=np.float32) / (time_s * RATE), 25))
    return fall


def noise(count: int, dice: Dice) -> Signal:
    """White noise with a level of one."""
    return _noise(count, dice.below(2**62))


def equalise(signal: Signal, *bands: Band) -> Signal:
    """Filter one channel in place."""
    _equalise(signal, np.array(bands, np.float64))
    return signal


def modes(count: int, hz: ArrayLike, levels: ArrayLike, times_s: ArrayLike) -> Signal:
    """Decaying sines, with a channel for each row of `levels`, which may be complex.

    Each sine is its value at the start of a block times its course within a block, so the whole
    sum is one matrix product.
    """
    poles = (2j * np.pi * np.asarray(hz) - 1 / np.asarray(times_s)) / RATE
    within = np.exp(poles[:, None] * np.arange(_BLOCK))
    starts = np.exp(np.arange(0, count, _BLOCK)[:, None] * poles)
    starts[np.abs(starts) < 1e-9] = 0
    starts = starts * np.atleast_2d(levels)[:, None]
    left = np.concatenate([starts.real, starts.imag], axis=-1, dtype=np.float32)
    right = np.concatenate([within.imag, within.real], dtype=np.float32)
    sines: Signal = (left @ right).reshape(len(left), -1)[:, :count]
    return sines


def convolve(signal: Signal, responses: Signal) -> Signal:
    """One channel through each of several impulse responses, cut to its own length."""
    size = 2**17
    step = size - responses.shape[1]
    spectra = np.fft.rfft(responses, size, norm="forward") * size  # This norm stays in float32.
    out = np.zeros((len(responses), len(signal) + size), np.float32)
    for start in range(0, len(signal), step):
        block = np.fft.rfft(signal[start : start + step], size, norm="forward") * size
        out[:, start : start + size] += np.fft.irfft(spectra * block)
    return out[:, : len(signal)]


@cached_jit(fastmath=True)
def add(out: Signal, sound: Signal, level: float, held: int, fading: int) -> None:
    """Add `sound` to the start of `out`, for `held` samples and then fading out."""
    end = min(len(out), len(sound), held + fading)
    held = max(0, min(held, end - min(fading, 256)))
    steady, slope = np.float32(level), np.float32(1 / max(1, end - held))
    for i in range(held):
        out[i] += steady * sound[i]
    for i in range(held, end):
        left = np.float32(end - i) * slope
        out[i] += steady * left * left * sound[i]


@cached_jit(fastmath=True)
def saws(hz: Curve, ratios: Curve, phases: Curve) -> Signal:
    """A sum of sawtooth waves at multiples of a pitch curve, their steps rounded (polyBLEP)."""
    out = np.zeros(len(hz) * HOP, np.float32)
    for voice in range(len(ratios)):
        phase = phases[voice]
        for point in range(len(hz)):
            step = hz[point] * ratios[voice] / RATE
            for i in range(HOP):
                at = phase + i * step
                at -= math.floor(at)
                after, before = max(0.0, 1 - at / step), max(0.0, 1 - (1 - at) / step)
                out[point * HOP + i] += 2 * at - 1 + after * after - before * before
            phase += HOP * step
            phase -= math.floor(phase)
    return out


@cached_jit(fastmath=True)
def moving_filters(signal: Signal, hz: Curve, levels: Curve, q: Curve, low: float) -> Signal:
    """Parallel filters, band-pass or (`low` = 1) low-pass, whose curves are (points, filters)."""
    out = np.zeros(len(signal), np.float32)
    count = len(q)
    g, a, level = np.zeros(count), np.zeros(count), np.zeros(count)
    first, second, k = np.zeros(count), np.zeros(count), 1 / q
    for point in range(len(hz)):
        for f in range(count):
            g[f] = math.tan(math.pi * min(hz[point, f], 20_000) / RATE)
            a[f] = 1 / (1 + g[f] * (g[f] + k[f]))
        for i in range(point * HOP, (point + 1) * HOP):
            x, total = signal[i] + 1e-12 * (i & 4), 0.0
            for f in range(count):
                band = a[f] * (first[f] + g[f] * (x - second[f]))
                lowed = second[f] + g[f] * band
                first[f], second[f] = 2 * band - first[f], 2 * lowed - second[f]
                level[f] += (levels[point, f] + 1e-9 - level[f]) / HOP
                total += level[f] * (low * lowed + (1 - low) * k[f] * band)
            out[i] = total
    return out


@cached_jit(fastmath=True)
def _equalise(signal: Signal, bands: Curve) -> None:
    """State-variable filters in series. A faint tone keeps their state from going denormal."""
    g, k = np.tan(np.pi * bands[:, 0] / RATE), 1 / bands[:, 1]
    a = 1 / (1 + g * (g + k))
    of_input, of_band, of_low = (
        bands[:, 4],
        k * (bands[:, 3] - bands[:, 4]),
        bands[:, 2] - bands[:, 4],
    )
    first, second = np.zeros(len(bands)), np.zeros(len(bands))
    for i in range(len(signal)):
        x = signal[i] + 1e-12 * (i & 4)
        for f in range(len(bands)):
            band = a[f] * (first[f] + g[f] * (x - second[f]))
            lowed = second[f] + g[f] * band
            first[f], second[f] = 2 * band - first[f], 2 * lowed - second[f]
            x = of_input[f] * x + of_band[f] * band + of_low[f] * lowed
        signal[i] = x


@cached_jit()
def _noise(count: int, seed: int) -> Signal:
    """The top bits of Knuth's 64-bit congruential generator."""
    out, state = np.empty(count, np.float32), np.uint64(seed)
    for i in range(count):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        out[i] = (np.int64(state) >> 40) * (math.sqrt(3) / 2**23)
    return out
