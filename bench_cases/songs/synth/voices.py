"""Whatever glides from note to note: singers, the violin and the flute."""

import numpy as np

from tomori_env.audio.media import RATE
from tomori_env.bench_cases.songs.synth import dsp
from tomori_env.bench_cases.songs.synth.dice import Dice
from tomori_env.bench_cases.songs.synth.dsp import HOP, Curve, Signal, bell, high_pass, low_pass
from tomori_env.bench_cases.songs.synth.parts import Note
from tomori_env.bench_cases.songs.synth.sampler import LENGTH

_POINTS_PER_S = RATE / HOP
_VOWELS_HZ = np.array(  # A man's first four formants in "father", "bed", "see", "saw", "too", "up".
    [
        (730, 1090, 2440, 3400),
        (530, 1840, 2480, 3500),
        (300, 2250, 3000, 3600),
        (570, 840, 2410, 3300),
        (330, 870, 2240, 3300),
        (640, 1190, 2390, 3400),
    ]
)
_CONSONANTS = (  # The noise's centre in Hz, its length in seconds, and its level: s, sh, t, k, h.
    (8000, 0.1, 0.4),
    (3600, 0.08, 0.2),
    (5000, 0.025, 0.3),
    (2000, 0.025, 0.2),
    (1400, 0.06, 0.06),
)


def sing(notes: list[Note], size: float, dice: Dice) -> Signal:
    """Syllables from a buzz through moving formants, which lie `size` times above a man's."""
    out = np.zeros(LENGTH, np.float32)
    for phrase in _phrases(notes):
        hz, level, which = _curves(phrase, 0.35, dice)
        vowels = _VOWELS_HZ[[dice.below(len(_VOWELS_HZ)) for _ in phrase]][which] * size
        formants = np.stack([hz * 1.15, *(_smooth(f, 0.06) for f in vowels.T), hz * 0 + 7500], 1)
        formants[:, 1] = np.maximum(formants[:, 1], hz)  # Singers open up for high notes.
        # Effort brightens a voice as well as raising it.
        levels = level[:, None] ** [1, 1.1, 1.3, 1.5, 1.5, 1.2] * [0.4, 1.6, -1.3, 1.4, -1.1, 0.25]
        source = _buzz(hz, 0.035, dice)
        q = np.array([1.0, 5, 9, 13, 14, 2])
        _add_at(out, dsp.moving_filters(source, formants, levels, q, 0.0), phrase[0].start_s)
        _add_at(out, _hiss(1700, 0.25, dice) * 0.012, phrase[0].start_s - 0.35)  # A breath.
        for note in phrase:
            if dice.chance(0.55):
                centre_hz, seconds, strength = dice.pick(_CONSONANTS)
                hiss = _hiss(centre_hz * size, seconds, dice) * (strength * note.velocity)
                _add_at(out, hiss, note.start_s - 0.8 * seconds)
    return out[None]


def violin(notes: list[Note], dice: Dice) -> Signal:
    """A bowed sawtooth through the resonances of a body."""
    out = _reed(notes, 14, 0.04, 0.22, dice)
    body = bell(285, 6, 4), bell(500, 7, 3), bell(1400, -5, 2), bell(2700, 7, 1.5), low_pass(6500)
    return dsp.equalise(out, *body)[None]


def flute(notes: list[Note], dice: Dice) -> Signal:
    """A few harmonics and much breath."""
    return _reed(notes, 1.7, 0.2, 0.12, dice)[None]


def _reed(notes: list[Note], harmonics: float, breath: float, vibrato: float, dice: Dice) -> Signal:
    out = np.zeros(LENGTH, np.float32)
    for phrase in _phrases(notes):
        hz, level, _ = _curves(phrase, vibrato, dice)
        curves = (hz * harmonics * (0.6 + level / 2)).reshape(-1, 1), level.reshape(-1, 1)
        audio = dsp.moving_filters(_buzz(hz, breath, dice), *curves, np.array([0.8]), 1.0)
        _add_at(out, audio, phrase[0].start_s)
    return out


def _phrases(notes: list[Note]) -> list[list[Note]]:
    phrases: list[list[Note]] = []
    end_s = -1.0
    for note in notes:
        if note.start_s > end_s + 0.1:
            phrases.append([])
        phrases[-1].append(note)
        end_s = note.start_s + note.seconds
    return phrases


def _curves(phrase: list[Note], vibrato: float, dice: Dice) -> tuple[Curve, Curve, list[int]]:
    """Frequency, level and the note's index at each control point of a phrase."""
    starts, lengths, pitches, velocities = np.array(phrase).T
    starts -= starts[0]
    t = np.arange(round((starts[-1] + lengths[-1] + 0.1) * _POINTS_PER_S)) / _POINTS_PER_S
    which = np.searchsorted(starts, t, side="right") - 1
    age, length = t - starts[which], lengths[which]
    pitch = (pitches + dice.many(-0.12, 0.12, len(phrase)))[which] - 4 * vibrato * np.exp(
        -age / 0.05
    )
    pitch += vibrato * np.clip(age * 3 - 0.4, 0, 1) * np.sin(dice.between(31, 38) * t)
    pitch = _smooth(pitch, 0.02 + vibrato / 5) + _smooth(dice.many(-1, 1, len(t)), 0.03)
    level = (velocities * dice.many(0.65, 1.15, len(phrase)))[which] * (1 - 0.4 * age / length)
    level *= np.clip(age / 0.04, 0, 1) * np.clip((length - age) / 0.07, 0, 1)
    level = _smooth(level, 0.03) * (1 + _smooth(dice.many(-1, 1, len(t)), 0.04))
    return 440 * 2 ** ((pitch - 69) / 12), level, which.tolist()


def _smooth(curve: Curve, seconds: float) -> Curve:
    half = round(seconds * _POINTS_PER_S / 2)
    window = np.hanning(2 * half + 1)
    return np.convolve(np.pad(curve, half, "edge"), window / window.sum(), "valid")


def _buzz(hz: Curve, breath: float, dice: Dice) -> Signal:
    wave = dsp.saws(hz, np.ones(1), np.zeros(1))
    return wave + breath * dsp.noise(len(wave), dice)


def _hiss(centre_hz: float, seconds: float, dice: Dice) -> Signal:
    count = dsp.samples(seconds)
    shaped = dsp.noise(count, dice) * np.hanning(count).astype(np.float32)
    return dsp.equalise(shaped, high_pass(centre_hz * 0.75, 1.2), low_pass(centre_hz * 1.25, 1.2))


def _add_at(out: Signal, sound: Signal, start_s: float) -> None:
    dsp.add(out[max(0, dsp.samples(start_s)) :], sound, 1.0, len(sound), 64)
