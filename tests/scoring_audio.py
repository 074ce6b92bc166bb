"""A two-track mix for the tests of the audio scores."""

from functools import cache

import numpy as np

from tomori_env.audio.media import RATE


@cache
def _tracks(seconds):
    time = np.arange(round(seconds * RATE)) / RATE
    noise = np.random.default_rng(len(time)).normal(0, 1, (2, len(time)))
    bass = 0.3 * np.sin(2 * np.pi * 55 * time) + 0.02 * np.sign(np.sin(2 * np.pi * 220 * time))
    return bass, 0.05 * noise * np.exp(-12 * (time % 0.5))


def mix(hats=1.0, *, pan=0.0, mono=False, seconds=(8.8,)):
    """Excerpts of a centred bass under hi-hats of the given gain."""
    gains = hats * np.array([[1 - pan], [1 + pan]])
    return [
        (bass + gains * (noise[:1] if mono else noise)).astype(np.float32)
        for bass, noise in map(_tracks, seconds)
    ]
