"""What makes rendered audio fit to score (the paper's appendix, "Delivery Validation")."""

from collections.abc import Sequence

import numpy as np

from tomori_env.audio.lanes import kernel_input
from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.moments import Moments
from tomori_env.errors import TomoriError

WARM_UP = 5 * RATE
"""The samples at the start of an excerpt that let effects settle. No score hears them."""

SHORTEST = WARM_UP + RATE * 38 // 10
"""The fewest samples that hold the warm-up and one 3.8 s window."""

_QUIETEST_DBFS = -90


class InvalidAudioError(TomoriError):
    """Audio that cannot be scored."""


def checked(excerpts: Sequence[Audio]) -> list[Audio]:
    """The excerpts as float32, once each is known to be stereo, long enough, finite and audible."""
    if len(excerpts) == 0:
        raise InvalidAudioError("There must be at least one excerpt")
    return [_checked(excerpt, f"Excerpt {number}") for number, excerpt in enumerate(excerpts, 1)]


def _checked(excerpt: Audio, name: str) -> Audio:
    excerpt = np.asarray(excerpt)
    if excerpt.ndim != 2 or len(excerpt) != 2:
        raise InvalidAudioError(
            f"{name} has shape {excerpt.shape}: pass a list of stereo arrays of shape (2, samples)"
        )
    if excerpt.dtype.kind != "f":
        raise InvalidAudioError(f"{name} holds {excerpt.dtype}: samples must be floating point")
    if excerpt.shape[1] < SHORTEST:
        raise InvalidAudioError(
            f"{name} is too short, at {excerpt.shape[1]} samples: a 5 s warm-up and one 3.8 s "
            f"window need {SHORTEST} at {RATE} Hz"
        )
    if excerpt.dtype != np.float32 or excerpt.strides[1] != excerpt.itemsize:
        with np.errstate(over="ignore"):
            excerpt = kernel_input(excerpt)
    moments = Moments.of(*excerpt)
    if not moments.finite:
        raise InvalidAudioError(f"{name} has samples that are not finite")
    if (moments.variance_x + moments.variance_y) / 2 <= 10 ** (_QUIETEST_DBFS / 10):
        raise InvalidAudioError(f"{name} is silent: its AC RMS is not above {_QUIETEST_DBFS} dBFS")
    return excerpt
