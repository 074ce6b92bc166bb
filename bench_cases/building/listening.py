"""What the builder hears: each track's measurements, where it plays, and how mixes differ."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from tomori_env.audio.loudness import integrated_loudness
from tomori_env.audio.measure import Measurements, measure
from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.mixer import render
from tomori_env.audio.tap import MIX, Tap
from tomori_env.bench_cases.building.excerpts import choose_excerpts, heard_seconds
from tomori_env.bench_cases.case import Excerpts
from tomori_env.bench_cases.edits import Step
from tomori_env.bench_cases.songs import Role
from tomori_env.errors import TomoriError
from tomori_env.project import Project
from tomori_env.rewards.excerpts import InvalidAudioError
from tomori_env.rewards.mrstft import Features, distances, features

AUDIBLE = 0.002
"""The least distance of a step: twice what the paper calls negligible."""

MAX_EDITED_TRACKS = 12
_LONGEST_S = 900  # The most that `measure_audio` takes at once, and rules cover the whole song.
_LEAST_PLAYING_S = 4
_LEAST_HEARD_S = 2
_QUIETEST_DBFS = -65
_PLAYING_RANGE_DB = 25


@dataclass(frozen=True)
class Part:
    """One track over the whole song, before its effects."""

    track: int
    role: Role
    readings: Measurements

    @property
    def is_stereo(self) -> bool:
        return (self.readings.width_db or 0) > -25


@dataclass(frozen=True)
class Ear:
    """Listens to the excerpts of one song.

    Attributes:
        parts: The tracks that play in the excerpts, which are the only ones that steps edit.
        silent_tracks: Those that the excerpts all but miss.
    """

    excerpts: Excerpts
    parts: tuple[Part, ...]
    silent_tracks: tuple[int, ...]
    _recent: LRUCache[Project, Features | None] = field(default_factory=lambda: LRUCache(4))

    @classmethod
    def of(
        cls, project: Project, roles: tuple[Role, ...], advance: Callable[[], None] = lambda: None
    ) -> "Ear":
        """Measure every track, calling `advance` after each, and choose the excerpts."""
        check_length("The song", project.length_s)
        choose_excerpts(np.ones((1, int(project.length_s)), bool))  # Refuses a short song at once.
        parts, rows = [], []
        for index, (track, role) in enumerate(zip(project.tracks, roles, strict=True)):
            audio = render(project, 0, project.length_s, Tap(index, "pre_fx"))
            parts.append(Part(index, role, measure(audio)))
            rows.append(_activity(audio)[: int(project.length_s)] & (not track.mute))
            advance()
        activity = np.array(rows)
        excerpts = choose_excerpts(activity)
        heard = heard_seconds(activity, excerpts)
        playing = [
            part.track
            for part in sorted(parts, key=lambda part: -heard[part.track])
            if heard[part.track] >= _LEAST_PLAYING_S and part.readings.loudness_lufs is not None
        ][:MAX_EDITED_TRACKS]
        if not playing:
            raise TomoriError(f"No track plays for {_LEAST_PLAYING_S} s: there is nothing to mix.")
        silent = np.flatnonzero(heard < _LEAST_HEARD_S).tolist()
        return cls(excerpts, tuple(parts[index] for index in sorted(playing)), tuple(silent))

    def afresh(self) -> "Ear":
        """The same ear with its own memory of mixes, which is large and is for one thread."""
        return Ear(self.excerpts, self.parts, self.silent_tracks)

    def audio(self, project: Project, tap: Tap = MIX) -> list[Audio]:
        return [render(project, start_s, end_s, tap) for start_s, end_s in self.excerpts]

    def loudness_lufs(self, project: Project, tap: Tap) -> float | None:
        return integrated_loudness(np.concatenate(self.audio(project, tap), axis=1))

    def features(self, project: Project) -> Features | None:
        """None for a mix that cannot be scored."""
        if project not in self._recent:
            try:
                self._recent[project] = features(self.audio(project))
            except InvalidAudioError:
                self._recent[project] = None
        return self._recent[project]

    def change(self, before: Project, after: Project) -> float:
        """The size of a step, by the harshest reading: either order, any difference view or none.

        0 if either mix cannot be scored.
        """
        first, second = self.features(before), self.features(after)
        if first is None or second is None:
            return 0
        return min(min(d.overall, d.without_difference) for d in distances(first, second))

    def magnitude(self, before: Project, after: Project) -> float:
        """The paper's a = L(b, y), for two mixes that can be scored."""
        first, second = self.features(before), self.features(after)
        assert first and second
        return distances(first, second)[0].overall

    def hears(self, project: Project, steps: Iterable[Step]) -> bool:
        """Whether each of these steps, made one after another, is `AUDIBLE`."""
        states = accumulate(steps, lambda mix, step: step.apply(mix), initial=project)
        return all(self.change(*pair) >= AUDIBLE for pair in pairwise(states))


def check_length(name: str, seconds: float) -> None:
    """Refuse audio that is too long to build from."""
    if seconds > _LONGEST_S:
        raise TomoriError(f"{name} lasts {seconds:.0f} s, and the limit is {_LONGEST_S} s.")


def _activity(audio: Audio) -> NDArray[np.bool_]:
    """For each second, whether the track plays. Noise and bleed between its notes do not count."""
    seconds = audio[:, : audio.shape[1] // RATE * RATE].reshape(2, -1, RATE)
    power = np.einsum("cst,cst->s", seconds, seconds) / (2 * RATE)
    level_db = 10 * np.log10(power + 1e-12)
    floor_db = max(_QUIETEST_DBFS, float(np.percentile(level_db, 98)) - _PLAYING_RANGE_DB)
    playing: NDArray[np.bool_] = level_db > floor_db
    return playing
