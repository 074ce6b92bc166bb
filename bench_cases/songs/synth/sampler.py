"""Plays notes from a few takes of each, which is far cheaper than synthesising every one."""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tomori_env.bench_cases.songs.synth import dsp
from tomori_env.bench_cases.songs.synth.dice import Dice
from tomori_env.bench_cases.songs.synth.dsp import Signal
from tomori_env.bench_cases.songs.synth.parts import Note
from tomori_env.bench_cases.songs.synth.plan import SECONDS

LENGTH = dsp.samples(SECONDS)

Sound: TypeAlias = Callable[[int, float, int, Dice], Signal]
"""From pitch, force (0 to 1) and the samples needed, to audio of shape (channels, samples)."""


def play(notes: list[Note], sound: Sound, dice: Dice, release_s: float, takes: int = 1) -> Signal:
    """A track with `takes` soft and as many hard takes of each pitch."""
    longest = {note.pitch: note.seconds for note in sorted(notes, key=lambda note: note.seconds)}

    @functools.cache
    def take(pitch: int, is_hard: bool, number: int) -> Signal:
        count = dsp.samples(longest[pitch] + release_s) // dsp.HOP * dsp.HOP
        return np.ascontiguousarray(sound(pitch, 1.0 if is_hard else 0.5, count, dice))

    chosen = [take(note.pitch, note.velocity > 0.62, dice.below(takes)) for note in notes]
    track = np.zeros((len(chosen[0]), LENGTH), np.float32)
    for note, audio in zip(notes, chosen, strict=True):
        start, held = dsp.samples(note.start_s), dsp.samples(note.seconds)
        for out, channel in zip(track, audio, strict=True):
            dsp.add(out[start:], channel, note.velocity**1.5, held, dsp.samples(release_s))
    return track
