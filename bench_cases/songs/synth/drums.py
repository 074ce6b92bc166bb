"""Drums and percussion: ringing modes, and noise for sticks, wires and metal."""

import functools

import numpy as np

from tomori_env.audio.media import RATE
from tomori_env.bench_cases.songs.synth import dsp, parts
from tomori_env.bench_cases.songs.synth.dice import Dice
from tomori_env.bench_cases.songs.synth.dsp import Band, Signal, bell, high_pass, low_pass
from tomori_env.bench_cases.songs.synth.plan import Plan
from tomori_env.bench_cases.songs.synth.sampler import LENGTH, play

_MEMBRANE = np.array([1, 1.59, 2.14, 2.3, 2.65, 2.92, 3.5, 4.15])  # Modes of a circular skin.
_PLACES = {  # From left to right.
    parts.KICK: 0.5,
    parts.SNARE: 0.46,
    parts.HAT: 0.7,
    parts.OPEN_HAT: 0.7,
    parts.CRASH: 0.25,
    parts.HIGH_TOM: 0.64,
    parts.LOW_TOM: 0.28,
}
# How loudly a track hears kick, snare, hi-hat, open hi-hat, crash and the two toms, in dB.
_HEARD_DB = {
    "Drums": (0, 0, 0, 0, 0, 0, 0),
    "Kick": (0, -25, -24, -24, -26, -24, -20),
    "Snare": (-27, 0, -9, -9, -16, -14, -18),
    "Overheads": (-17, -7, 0, 0, 0, -8, -8),
    "Hi-Hat": (-48, -34, 0, 0, -3, -27, -27),
}


class Kit:
    """One drummer's performance, which any of the drum tracks can hear."""

    def __init__(self, plan: Plan) -> None:
        dice = self._dice = Dice(plan.seed, "kit")
        self._notes = parts.Player(plan, dice).drums()
        self._is_machine = plan.style.electronic
        self._kick_hz, self._kick_s = dice.between(46, 64), dice.between(0.05, 0.1)
        self._snare_hz, self._ring_s = dice.between(165, 230), dice.between(0.05, 0.14)
        self._hat_hz, self._metal_hz = dice.between(4000, 7000), dice.many(400, 12_000, 48)
        self._metal_level = dice.between(0.7, 1.4)

    def heard_by(self, track: str, channels: int) -> Signal:
        """A track's audio, with the spill of the drums that it is not aimed at."""
        out = np.zeros((channels, LENGTH), np.float32)
        for drum, level_db in enumerate(_HEARD_DB[track]):
            sides = [1.0] if channels == 1 else [1 - _PLACES[drum], _PLACES[drum]]
            for side, (channel, share) in enumerate(zip(out, sides, strict=True)):
                late = round(60 * abs(side - _PLACES[drum])) if track == "Overheads" else 0
                dsp.add(channel[late:], self._drums[drum], share * dsp.gain(level_db), LENGTH, 0)
        return out

    @functools.cached_property
    def _drums(self) -> list[Signal]:
        by_drum = [[note for note in self._notes if note.pitch == drum] for drum in _PLACES]
        rings_s = (0.7, 0.7, 0.2, 0.5, 4, 1.2, 1.2)
        return [
            play(notes, self._strike, self._dice, ring_s, takes=3)[0]
            for notes, ring_s in zip(by_drum, rings_s, strict=True)
        ]

    def _strike(self, drum: int, force: float, count: int, dice: Dice) -> Signal:
        if drum == parts.KICK:
            drop = 2.5 if self._is_machine else 1.1
            audio = _thump(count, self._kick_hz, drop * force, self._kick_s * (1 + drop / 4))
            audio += 0.25 * _skin(count, self._kick_hz * 1.7, 0.035, dice)
            audio += 0.22 * force * _burst(count, 0.007, dice, low_pass(3800, 1.2))
        elif drum == parts.SNARE:
            audio = 0.4 * _thump(count, self._snare_hz, 0.4, 0.035)
            audio += 0.16 * _skin(count, self._snare_hz * 1.45, self._ring_s, dice)
            audio += 0.3 * _burst(count, 0.055, dice, high_pass(700), low_pass(4000 + 3500 * force))
            audio += 0.3 * force * _burst(count, 0.003, dice, low_pass(7000))
        elif drum in (parts.HIGH_TOM, parts.LOW_TOM):
            hz = self._kick_hz * (2.5 if drum == parts.HIGH_TOM else 1.6)
            audio = 0.55 * _thump(count, hz, 0.35, 0.16) + 0.15 * _skin(count, hz * 1.5, 0.09, dice)
            audio += 0.16 * _burst(count, 0.012, dice, low_pass(4500))
        else:
            time_s = {parts.HAT: 0.016 + 0.016 * force, parts.OPEN_HAT: 0.2, parts.CRASH: 0.7}[drum]
            lowest_hz = self._hat_hz * (0.5 if drum == parts.CRASH else 1)
            audio = _metal(count, self._metal_hz, lowest_hz, time_s, dice)
            audio *= self._metal_level * (0.14 if drum == parts.HAT else 0.09)
        return audio[None]


def shaker(stroke: int, force: float, count: int, dice: Dice) -> Signal:
    """Seeds that gather and land."""
    audio = _burst(count, 0.02 + 0.006 * stroke, dice, high_pass(3500), low_pass(9000, 1.3))
    return (audio * (1 - dsp.decay(count, 0.015)))[None]


def tambourine(stroke: int, force: float, count: int, dice: Dice) -> Signal:
    """Jingles."""
    jingles_hz = Dice("jingles").many(4500, 14_000, 14)
    return _metal(count, jingles_hz, 5500, 0.03 + 0.025 * stroke, dice)[None]


def conga(stroke: int, force: float, count: int, dice: Dice) -> Signal:
    """A muffled touch, or an open tone on the low or the high drum."""
    hz, time_s = ((240, 0.02), (165, 0.11), (220, 0.09))[stroke]
    audio: Signal = _thump(count, hz, 0.12, time_s) + 0.3 * _skin(count, hz * 1.5, time_s / 2, dice)
    audio += 0.35 * _burst(count, 0.006, dice, low_pass(3000))
    return audio[None]


def _thump(count: int, hz: float, drop: float, time_s: float) -> Signal:
    """A struck skin starts sharp, by the share `drop`, and falls to its pitch."""
    cycles = hz * (np.arange(count) / RATE + drop * 0.018 * (1 - dsp.decay(count, 0.018)))
    return np.sin(2 * np.pi * cycles).astype(np.float32) * dsp.decay(count, time_s)


def _skin(count: int, hz: float, time_s: float, dice: Dice) -> Signal:
    levels = dice.many(0.5, 1, len(_MEMBRANE)) / _MEMBRANE
    return np.ravel(dsp.modes(count, hz * _MEMBRANE, levels, time_s / _MEMBRANE**0.7))


def _burst(count: int, time_s: float, dice: Dice, *bands: Band) -> Signal:
    return dsp.equalise(dsp.noise(count, dice) * dsp.decay(count, time_s), *bands)


def _metal(count: int, hz: dsp.Curve, lowest_hz: float, time_s: float, dice: Dice) -> Signal:
    rings = dsp.modes(count, hz, dice.many(-1, 1, len(hz)), time_s * dice.many(0.5, 1.6, len(hz)))
    audio: Signal = np.ravel(rings) * len(hz) ** -0.5
    audio += _burst(count, time_s, dice, low_pass(12_000))
    audio += dsp.equalise(audio * 8, high_pass(lowest_hz), bell(lowest_hz * 1.3, 3, 2))
    audio /= 8
    return audio
