"""A three-track song that is just long enough to build a suite from."""

import numpy as np

from tomori_env.audio.media import RATE, write_wav


def write_stems(folder, seconds=11, names=("Drums", "Piano", "主唱")):
    """Bursts of stereo noise, a stereo chord, and a buzzing voice that rests over faint hiss."""
    time = np.arange(round(seconds * RATE)) / RATE
    noise = np.random.default_rng(0).normal(0, 1, (5, len(time)))
    drums = 0.15 * noise[:2] * np.exp(-14 * (time % 0.5))
    chord = sum(np.sin(2 * np.pi * hz * time) for hz in (440, 554, 659))
    piano = (0.04 * chord + 0.008 * noise[2:4]) * np.exp(-(time % 2))
    voice = 0.2 * (220 * time % 1 - 0.5) * (time % 2 < 1.4) + 0.003 * noise[4:]
    for name, audio in zip(names, (drums, piano, voice), strict=False):
        write_wav(folder / f"{name}.wav", audio.astype(np.float32))
    return folder
