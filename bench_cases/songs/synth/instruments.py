"""Instruments whose notes are played by the sampler: strings, keyboards and synthesisers."""

from dataclasses import dataclass

import numpy as np

from tomori_env.audio.media import RATE
from tomori_env.bench_cases.songs.synth import dsp
from tomori_env.bench_cases.songs.synth.dice import Dice
from tomori_env.bench_cases.songs.synth.dsp import Signal, bell, high_pass, low_pass


@dataclass(frozen=True)
class String:
    """A plucked or struck string, as its decaying partials and the noise of the attack.

    Attributes:
        sustain_s: The decay time of the lowest partials.
        bright_hz: Partials above this are weaker, the more so in a soft note.
        damping_hz: Partials above this die faster.
        position: Where it is struck, as a share of its length.
        tilt: Partial n has the level 1 / n**tilt.
        stiffness: The inharmonicity coefficient.
        knock: The level of the attack's noise.
        channels: With two, high notes lie to the right, and each side hears other phases.
    """

    sustain_s: float
    bright_hz: float
    damping_hz: float
    position: float
    tilt: float = 1.0
    stiffness: float = 2e-5
    knock: float = 0.05
    channels: int = 1

    def __call__(self, pitch: int, force: float, count: int, dice: Dice) -> Signal:
        n = np.arange(1.0, 81)
        hz = dsp.hertz(pitch + dice.around(0.025)) * n * np.sqrt(1 + self.stiffness * n**2)
        n, hz = n[hz < 18_000], hz[hz < 18_000]
        levels = np.sin(np.pi * n * self.position * dice.between(0.9, 1.1)) / n**self.tilt
        levels *= dice.many(0.6, 1.2, len(n)) / (1 + (hz / (self.bright_hz * force)) ** 2)
        times_s = self.sustain_s / (1 + (hz / self.damping_hz) ** 1.3)
        # A string moves in two planes: one dies quickly, and they beat against each other.
        hz, times_s = np.r_[hz, hz * dice.between(1.0004, 1.0012)], np.r_[times_s / 4, times_s]
        phases = dice.many(-1.1, 1.1, self.channels * len(hz)).reshape(self.channels, -1)
        audio = dsp.modes(count, hz, np.r_[levels, 0.6 * levels] * np.exp(1j * phases), times_s)
        audio *= 1 - dsp.decay(count, 0.3 / self.bright_hz + 0.0004)
        knock = dsp.noise(4096, dice) * dsp.decay(4096, 0.009) * (self.knock * force)
        audio[:, :4096] += dsp.equalise(knock, low_pass(self.bright_hz * 1.3))[:count]
        if self.channels == 2:
            right = min(max(0.5 + (pitch - 60) / 90, 0.25), 0.75)
            audio *= np.array([[1 - right], [right]], np.float32)
        return audio


@dataclass(frozen=True)
class Saws:
    """Detuned sawtooth waves through a low-pass filter that closes from `sweep` times higher."""

    cutoff_hz: float
    voices: int = 2
    detune: float = 0.004
    sweep: float = 0.0
    q: float = 0.8
    attack_s: float = 0.002
    decay_s: float = 10.0
    vibrato: float = 0.0
    sub: float = 0.0
    channels: int = 1

    def __call__(self, pitch: int, force: float, count: int, dice: Dice) -> Signal:
        t = np.arange(count // dsp.HOP) * dsp.HOP / RATE
        cutoff_hz = self.cutoff_hz * (0.5 + force / 2) * (1 + self.sweep * np.exp(-t / 0.07))
        level = (1 - np.exp(-t / self.attack_s)) * np.exp(-t / self.decay_s)
        sides = []
        for _ in range(self.channels):
            hz = dsp.hertz(pitch) * (1 + self.vibrato * np.sin(dice.between(28, 38) * t))
            ratios = 1 + dice.many(-self.detune, self.detune, self.voices)
            waves = dsp.saws(hz, ratios, dice.many(0, 1, self.voices))
            if self.sub:
                waves += self.sub * np.sin(2 * np.pi * hz[0] / RATE * np.arange(count))
            curves = cutoff_hz.reshape(-1, 1), level.reshape(-1, 1)
            sides.append(dsp.moving_filters(waves, *curves, np.array([self.q]), 1.0))
        return _narrowed(np.array(sides))


def electric_piano(pitch: int, force: float, count: int, dice: Dice) -> Signal:
    """A tine: a few harmonics that bark when struck hard, and a short bell."""
    ratios = np.array([1, 2, 3, 4, 5, 6, 7.1, 9, 13.9])
    levels = np.array([1, 0.7, 0.5, 0.3, 0.2, 0.12, 0.3, 0.1, 0.16]) * force ** np.log(ratios)
    audio = dsp.modes(count, dsp.hertz(pitch) * ratios, levels, 1.5 / ratios**1.1)
    return audio * (1 - dsp.decay(count, 0.0007))


def organ(pitch: int, force: float, count: int, dice: Dice) -> Signal:
    """Drawbars, and the click of the key."""
    ratios = np.array([0.5, 1, 1.5, 2, 3, 4, 6, 8, 12])
    levels = np.array([0.5, 1, 0.4, 0.6, 0.35, 0.25, 0.1, 0.09, 0.02])
    audio = dsp.modes(count, dsp.hertz(pitch) * ratios, levels, np.full(len(ratios), 60))
    audio *= 1 - dsp.decay(count, 0.003)
    return audio + 0.1 * dsp.noise(count, dice) * dsp.decay(count, 0.003)


def swirl(audio: Signal, rate_hz: float, depth: float) -> Signal:
    """Mono to stereo, by a tremolo and a short echo that differ between the sides."""
    period = dsp.samples(1 / rate_hz)
    cycle = depth * np.sin(2 * np.pi * np.arange(period) / period).astype(np.float32)
    wave = np.tile(cycle, audio.shape[1] // period + 1)[: audio.shape[1]]
    sides = np.array([audio[0] * (1 + wave), audio[0] * (1 - wave)])
    sides[0, 331:] += 0.25 * audio[0, :-331]
    sides[1, 557:] += 0.25 * audio[0, :-557]
    return sides


def amplifier(audio: Signal, drive: float, dice: Dice) -> Signal:
    """A valve stage, at `drive` times the level where it starts to clip, and a loudspeaker."""
    signal = audio[0] * (drive / dsp.rms(audio))
    signal = np.tanh(signal + 0.2) - np.tanh(np.float32(0.2))
    top_hz = dice.between(3800, 5200)
    speaker = high_pass(90, 1), bell(2400, 6, 0.9), low_pass(top_hz, 1.1), low_pass(top_hz * 1.3)
    return dsp.equalise(signal, *speaker)[None]


def _narrowed(sides: Signal) -> Signal:
    """Unrelated channels would be wider than any recording."""
    return sides + 0.35 * sides[::-1]
