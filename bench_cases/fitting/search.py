"""The fit: start from least squares, descend on a whole console, and prune it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from tomori_env.audio.tap import Tap
from tomori_env.bench_cases.building.builder import Progress
from tomori_env.bench_cases.building.endpoint import plain_project
from tomori_env.bench_cases.edits import PAN, VOLUME
from tomori_env.bench_cases.fitting import proposals
from tomori_env.bench_cases.fitting.alignment import Finished
from tomori_env.bench_cases.fitting.console import Knob, Settings, moved, on_grid, project_of
from tomori_env.bench_cases.fitting.descent import descend
from tomori_env.bench_cases.fitting.spectra import Responses
from tomori_env.bench_cases.fitting.windows import Window, choose_windows, distance
from tomori_env.bench_cases.songs import Song, ensure_audio
from tomori_env.errors import TomoriError
from tomori_env.project import MASTER, Project
from tomori_env.project.effects import to_db
from tomori_env.rewards.audio_scores import NEGLIGIBLE

LEAST_EXPLAINED = 0.05
"""A file is refused unless the stems account for this share of its power, in the median band."""
_CONVERGED = 0.004


def fit(song: Song, mix_path: str | Path, progress: Progress = lambda *_: None) -> Project:
    """A project of the song's stems that sounds like a finished mix of them.

    The mix may have any rate, length, level and offset. The same files give the same project.

    Raises:
        TomoriError: The file cannot be read, or is not a mix of these stems.
    """
    total = 1 + len(_STAGES)
    progress("Aligning the mix", 0, total)
    ensure_audio(song)
    start = plain_project(song)
    search = _Search.of(start, Finished.aligned(Path(mix_path), song))
    for done, (name, stage) in enumerate(_STAGES, 1):
        progress(name, done, total)
        stage(search)
    progress("Fitted", total, total)
    return project_of(start, on_grid(search.settings))


@dataclass
class _Search:
    """The settings so far."""

    start: Project
    windows: Sequence[Window]
    responses: Responses
    settings: Settings

    @staticmethod
    def of(start: Project, finished: Finished) -> "_Search":
        windows = choose_windows(start, finished)
        responses = Responses.of(start, windows)
        if responses.explained < LEAST_EXPLAINED:
            raise TomoriError(
                f"{finished.path} is not a mix of these stems: at its best alignment they account "
                f"for {responses.explained:.0%} of it. Is it another song, take or tempo?"
            )
        return _Search(start, windows, responses, {})

    @property
    def project(self) -> Project:
        return project_of(self.start, self.settings)

    @property
    def tracks(self) -> dict[int, list[Window]]:
        """The windows of each track that sounds in any, and lastly of the master."""
        order = (*range(len(self.start.tracks)), MASTER)
        found = {track: [w for w in self.windows if track in w.tracks] for track in order}
        return {track: windows for track, windows in found.items() if windows}

    def match_spectra(self) -> None:
        """Set faders, pans and equalisers. The level that all tracks share goes on the master."""
        found: dict[Knob, float] = {}
        for track in self.tracks.keys() - {MASTER}:
            found |= self.responses.settings(self.start, track)
        faders = [knob for knob in found if knob.control == VOLUME]
        shared_db = round(median(found[knob] for knob in faders), 1)
        found |= {knob: found[knob] - shared_db for knob in faders}
        found[Knob(MASTER, None, VOLUME)] = shared_db
        if all(
            np.std(w.finished[0] - w.finished[1]) < 1e-3 * w.finished.std() for w in self.windows
        ):
            found = {knob: value for knob, value in found.items() if knob.control != PAN}
            found[Knob(MASTER, None, "width")] = 0
        self.settings = moved(found, dict.fromkeys(faders, 0.0))

    def open_console(self) -> None:
        for track, windows in self.tracks.items():
            opened = proposals.console(self.project, track, windows)
            self.settings = self._levelled({**self.settings, **opened}, track, windows)

    def descend(self, most_steps: int) -> None:
        for _ in range(most_steps):
            self.settings, gain = descend(self.start, self.settings, self.windows)
            if gain < _CONVERGED:
                break

    def add(self) -> None:
        """Give each track the best alternative of each further effect, if it earns its place."""
        for track, windows in self.tracks.items():
            now = distance(windows, self.project)
            for group in proposals.additions(self.project, self.settings, track, windows):
                trials = [{**self.settings, **alternative} for alternative in group]
                now = self._adopt(trials, windows, now, -NEGLIGIBLE)

    def prune(self) -> None:
        """Take out whatever lowers the distance, where its track plays, by a negligible amount."""
        for track, windows in self.tracks.items():
            now = distance(windows, self.project)
            for cut in proposals.cuts(self.settings, track):
                if cut & self.settings.keys():
                    trials: list[Settings] = [
                        {k: v for k, v in self.settings.items() if k not in cut}
                    ]
                    if any(knob.effect in ("ReaComp", "Stereo Width") for knob in cut):
                        trials.append(self._levelled(trials[0], track, windows))
                    now = self._adopt(trials, windows, now, NEGLIGIBLE)

    def _adopt(
        self, trials: Sequence[Settings], windows: Sequence[Window], now: float, allowance: float
    ) -> float:
        """Take the best trial, if it adds less than `allowance`. Returns the distance then."""
        found = [distance(windows, project_of(self.start, trial)) for trial in trials]
        if not found or min(found) >= now + allowance:
            return now
        self.settings = trials[found.index(min(found))]
        return min(found)

    def _levelled(self, trial: Settings, track: int, windows: Sequence[Window]) -> Settings:
        """`trial`, with the track's fader moved to keep the level that the track has now."""
        tap, fader = Tap(track, "post_fader"), Knob(track, None, VOLUME)
        old, new = (
            float(np.mean([window.audio(project, tap).std() for window in windows]))
            for project in (self.project, project_of(self.start, trial))
        )
        return {**trial, fader: trial[fader] + to_db((old + 1e-12) / (new + 1e-12))}


_STAGES: tuple[tuple[str, Callable[[_Search], None]], ...] = (
    ("Matching spectra", _Search.match_spectra),
    ("Adding compressors and reverbs", _Search.open_console),
    ("Tuning", lambda search: search.descend(3)),
    ("Trying gates and delays", _Search.add),
    ("Tuning", lambda search: search.descend(4)),
    ("Trying gates and delays", _Search.add),
    ("Pruning", _Search.prune),
    ("Tuning", lambda search: search.descend(4)),
    ("Pruning", _Search.prune),
    ("Tuning", lambda search: search.descend(2)),
)
