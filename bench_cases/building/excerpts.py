"""Choosing the stretches of a song that are scored."""

import numpy as np
from numpy.typing import NDArray

from tomori_env.bench_cases.case import Excerpts
from tomori_env.errors import TomoriError

PAPER: Excerpts = ((15.0, 30.0), (55.0, 75.0))
SHORTEST_SONG_S = 10

_WARM_UP_S = 5
_LENGTHS_S = (15, 20)
_ENOUGH_S = 6  # A track that is heard for this long counts in full.
_STARTS = 300


def choose_excerpts(activity: NDArray[np.bool_]) -> Excerpts:
    """The paper's excerpts if none hear more tracks; otherwise the pair that hears the most.

    Args:
        activity: Shape (tracks, seconds): whether each track plays in each second.
    """
    seconds = activity.shape[1]
    if seconds < SHORTEST_SONG_S:
        raise TomoriError(
            f"The song is too short to score: it needs at least {SHORTEST_SONG_S} s, "
            f"{_WARM_UP_S} s of which let the effects settle."
        )
    if seconds <= _LENGTHS_S[0]:
        return ((0.0, float(seconds)),)
    first, second = (_windows(seconds, min(length, seconds)) for length in _LENGTHS_S)
    merits = _merits(activity, first, second)
    if seconds >= PAPER[1][1]:
        paper = _merits(activity, *np.array(PAPER, int)[:, None])
        if np.floor(paper[0, 0]) >= np.floor(merits.max()):
            return PAPER
    one, other = np.unravel_index(merits.argmax(), merits.shape)
    return tuple(sorted((float(start), float(end)) for start, end in (first[one], second[other])))


def heard_seconds(activity: NDArray[np.bool_], excerpts: Excerpts) -> NDArray[np.int64]:
    """For each track, how long it plays in the excerpts after their warm-up."""
    heard: NDArray[np.int64] = _heard(activity, np.array(excerpts, int)).sum(axis=1)
    return heard


def _windows(seconds: int, length: int) -> NDArray[np.int64]:
    starts = np.unique(np.linspace(0, seconds - length, _STARTS).astype(np.int64))
    return np.stack([starts, starts + length], axis=1)


def _heard(activity: NDArray[np.bool_], windows: NDArray[np.int64]) -> NDArray[np.int64]:
    before = np.pad(activity.cumsum(axis=1), ((0, 0), (1, 0)))
    heard: NDArray[np.int64] = before[:, windows[:, 1]] - before[:, windows[:, 0] + _WARM_UP_S]
    return heard


def _merits(
    activity: NDArray[np.bool_], first: NDArray[np.int64], second: NDArray[np.int64]
) -> NDArray[np.float64]:
    """For each pair of windows: the tracks heard in full, plus a fraction that settles ties."""
    heard = _heard(activity, first)[:, :, None] + _heard(activity, second)[:, None, :]
    sounding = [_heard(activity.max(axis=0)[None], windows)[0] for windows in (first, second)]
    shortest = np.minimum.outer(*sounding)
    overlap = np.minimum.outer(first[:, 1], second[:, 1]) - _WARM_UP_S
    overlap = (overlap - np.maximum.outer(first[:, 0], second[:, 0])).clip(0)
    fullness = heard.mean(axis=0) / (overlap + 1) / sum(_LENGTHS_S)
    # An excerpt in which nothing plays cannot be scored, and one that repeats the other is wasted.
    penalty = (shortest < _ENOUGH_S) * 2 + (overlap > 0)
    merits: NDArray[np.float64] = (heard >= _ENOUGH_S).sum(axis=0) + fullness
    merits -= penalty * (len(activity) + 1)
    return merits
