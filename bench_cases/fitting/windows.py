"""The stretches of a song that the fit listens to, and a project's distance from the mix there."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from cachetools import LRUCache, cachedmethod
from numpy.typing import NDArray

from tomori_env.audio.fir import resample
from tomori_env.audio.lanes import Floats, kernel_input
from tomori_env.audio.loudness import integrated_loudness
from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.mixer import process, render
from tomori_env.audio.tap import MIX, Tap
from tomori_env.bench_cases.fitting.alignment import Finished
from tomori_env.errors import TomoriError
from tomori_env.project import MASTER, Project
from tomori_env.project.effects import from_db
from tomori_env.rewards import mel
from tomori_env.rewards.mrstft import compare_windows

LENGTH, LEAD, _STRIDE = (
    samples * RATE // mel.SCORING_RATE for samples in (mel.WINDOW, mel.WINDOW_LEAD, mel.STRIDE)
)
"""A window is one of the MR-STFT distance's. Effects settle during its lead, which is not heard."""

_NORMAL_LUFS = -23.0
_WINDOWS_PER_TRACK, _MOST_WINDOWS, _LEAST_WINDOWS = 7, 24, 2
_PLAYING_DB, _SOUNDING_DB = -18, -45
"""Relative to a track's loudest window: it plays in earnest, or makes any sound that counts."""
_QUIETEST_DBFS = -85
_KEPT_OUTPUTS = 200  # Of 0.9 MB each.


@dataclass(frozen=True, eq=False)
class Window:
    """One stretch of the finished mix.

    Attributes:
        start: In samples of the song.
        tracks: Those that sound in it, and the master.
        gain: Takes the finished mix to the loudness at which distances are measured.
        outputs: Recent tracks' audio, shared by the windows of one fit.
    """

    start: int
    tracks: frozenset[int]
    finished: Audio
    gain: float
    spectra: Floats
    outputs: LRUCache[object, Audio]

    def audio(self, project: Project, tap: Tap = MIX) -> Audio:
        return render(project, self.start / RATE, (self.start + LENGTH) / RATE, tap)

    def heard(self, project: Project) -> Floats:
        """A project's spectrograms, to compare with `spectra`.

        Most trials change one track, and planning a whole mix costs more than rendering a track.
        """
        mix = np.zeros((2, mel.WINDOW), np.float32)
        for track in sorted(self.tracks - {MASTER}):
            mix += self._output(project, track)
        for fx in project.master.effects:
            mix = process(fx, mix, rate=mel.SCORING_RATE)
        if project.master.width == 0:
            mix = np.tile(mix.mean(axis=0), (2, 1))
        return _spectra(mix, self.gain * project.master.gain)

    @cachedmethod(
        lambda self: self.outputs, key=lambda self, project, at: (self, project.tracks[at].block)
    )
    def _output(self, project: Project, track: int) -> Audio:
        return _resampled(self.audio(project, Tap(track, "post_fader")))

    def distance(self, heard: Floats) -> float:
        return float(compare_windows(self.spectra, heard)[0].mean())


def distance(windows: Iterable[Window], project: Project) -> float:
    """A project's mean distance from the finished mix."""
    return float(np.mean([window.distance(window.heard(project)) for window in windows]))


def choose_windows(start: Project, finished: Finished) -> list[Window]:
    """Windows spread over the song, enough to hear each track several times."""
    last = min(finished.end, round(start.length_s * RATE)) - LENGTH
    places = np.arange(max(finished.start, 0), last + 1, _STRIDE)
    mix_db = _levels_db(finished.audio, places - finished.start)
    places = places[mix_db > max(mix_db.max(initial=-200) - 30, _QUIETEST_DBFS)]
    if len(places) < _LEAST_WINDOWS:
        raise TomoriError(
            f"{finished.path} is not a mix of these stems, or is too short: where it fits them "
            f"best, the two play together for less than {(LENGTH + _STRIDE) / RATE:.1f} s."
        )
    stems = (render(start, 0, start.length_s, Tap(i, "pre_fx")) for i in range(len(start.tracks)))
    levels_db = np.array([_levels_db(audio, places) for audio in stems])
    tops_db = levels_db.max(axis=1, keepdims=True)
    playing, sounding = (
        levels_db > np.maximum(tops_db + range_db, _QUIETEST_DBFS)
        for range_db in (_PLAYING_DB, _SOUNDING_DB)
    )
    if not playing.any():
        raise TomoriError(f"Every stem is silent while {finished.path} plays.")
    chosen = _covering(playing)
    mixes = [finished.between(places[at], places[at] + LENGTH) for at in chosen]
    loudness = integrated_loudness(np.concatenate(mixes, axis=1))
    if loudness is None:
        raise TomoriError(f"{finished.path} is too quiet for a loudness reading.")
    gain = from_db(_NORMAL_LUFS - loudness)
    outputs = LRUCache[object, Audio](_KEPT_OUTPUTS)
    tracks = (frozenset({MASTER, *np.flatnonzero(sounding[:, at]).tolist()}) for at in chosen)
    return [
        Window(int(places[at]), heard, mix, gain, _spectra(_resampled(mix), gain), outputs)
        for at, heard, mix in zip(chosen, tracks, mixes, strict=True)
    ]


def _spectra(audio: Audio, gain: float) -> Floats:
    return next(mel.spectrograms(kernel_input(audio), gain))


def _resampled(audio: Audio) -> Audio:
    return resample(kernel_input(audio), *Fraction(mel.SCORING_RATE, RATE).as_integer_ratio())


def _levels_db(audio: Audio, places: NDArray[np.int64]) -> NDArray[np.float64]:
    powers = [np.square(audio[:, at + LEAD : at + LENGTH]).mean() for at in places]
    return 10 * np.log10(np.array(powers, np.float64) + 1e-20)


def _covering(playing: NDArray[np.bool_]) -> list[int]:
    """Greedily, the windows that add most to the least heard tracks; of equals, the farthest."""
    chosen: list[int] = []
    places = np.arange(playing.shape[1])
    while len(chosen) < _MOST_WINDOWS:
        times_heard = playing[:, chosen].sum(axis=1)
        merits = np.where(times_heard < _WINDOWS_PER_TRACK, 1 / (1 + times_heard), 0) @ playing
        merits[chosen] = 0
        if not merits.any():
            break
        gaps = np.abs(places[:, None] - np.array(chosen)).min(axis=1, initial=len(places))
        chosen.append(int(np.argmax(merits * (1 + 0.1 * gaps / len(places)))))
    return sorted(chosen)
