"""From the sheets to the frozen suite. Run this module to write it again."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from tomori_env.audio.media import RATE
from tomori_env.audio.tap import Tap
from tomori_env.backends.embedded import EmbeddedBackend
from tomori_env.backends.protocol import Backend
from tomori_env.bench_cases.building.excerpts import PAPER
from tomori_env.bench_cases.building.listening import AUDIBLE, Ear
from tomori_env.bench_cases.case import HISTORY, Excerpts, Form, Language
from tomori_env.bench_cases.records import Record, Script, SongSteps
from tomori_env.bench_cases.songs import builtin_song, ensure_audio
from tomori_env.bench_cases.studio.tasks import Sheet, Task, performed, read_sheets
from tomori_env.bench_cases.suite_files import write_suite
from tomori_env.bench_cases.suites import DATA
from tomori_env.errors import TomoriError
from tomori_env.project import Project
from tomori_env.project.effects import to_db
from tomori_env.rewards.target import WARM_UP_S, WINDOW_S

_SILENT_DBFS = -55
_MARGIN_S = 1.5
"""Scored on each side of an edit, so that a ramp of another length is heard too."""


def steps_of(sheet: Sheet, backend: Backend) -> SongSteps:
    """A sheet's records and projects. No audio is touched."""
    song, mix = builtin_song(sheet.seed), sheet.mixed(backend)
    names, records = {mix: SongSteps.START}, list[Record]()
    reference, session = mix, list[int]()
    for number, task in enumerate(sheet.tasks, 1):
        before = performed(reference if task.follows else mix, task.given, backend)[0]
        reference, solution = performed(before, task.edit, backend)
        session = session if task.follows else []
        in_session = task.follows or any(t.follows for t in sheet.tasks[number : number + 1])
        script = Script(
            names.setdefault(before, f"{task.name}-before"),
            names.setdefault(reference, task.name),
            solution,
            task.families,
            task.difficulty,
            task.kind,
            ("bounded",) * task.bounded + ("session",) * in_session,
        )
        excerpts, history = _excerpts(task, song.seconds), tuple(session[-HISTORY:])
        requests: dict[Language, Mapping[Form, str]] = {"en": task.en, "zh": task.zh}
        records.append(Record(number, script, excerpts, history=history, requests=requests))
        session.append(number)
    roles = tuple(stem.role for stem in song.stems)
    return SongSteps(song, roles, {name: p.text for p, name in names.items()}, tuple(records))


def listened(steps: SongSteps) -> SongSteps:
    """With each record's magnitude and silent tracks. Refuses an edit that its excerpts miss."""
    ensure_audio(steps.song)
    records = []
    for record in steps.records:
        before, reference, _ = steps.transitions[record.number]
        ear = Ear(record.excerpts, (), ())
        if (change := ear.change(before, reference)) < AUDIBLE:
            raise TomoriError(f"Task {record.number} of {steps.label} is inaudible: {change:.5f}.")
        magnitude = round(ear.magnitude(before, reference), 5)
        silent = _silent_tracks(before, ear)
        records.append(replace(record, magnitude=magnitude, silent_tracks=silent))
    return replace(steps, records=tuple(records))


def _silent_tracks(project: Project, ear: Ear) -> tuple[int, ...]:
    def level(track: int) -> float:
        excerpts = ear.audio(project, Tap(track, "post_fader"))
        return max(float(audio[:, round(WARM_UP_S * RATE) :].std()) for audio in excerpts)

    return tuple(at for at in range(len(project.tracks)) if to_db(level(at)) < _SILENT_DBFS)


def _excerpts(task: Task, song_s: float) -> Excerpts:
    """Whole scoring windows around each stretch, after a warm-up."""
    found = []
    for start_s, end_s in task.hear:
        end_s = min(end_s + _MARGIN_S, song_s)
        heard_s = math.ceil((end_s - start_s + _MARGIN_S) / WINDOW_S) * WINDOW_S
        start_s = max(round(end_s - heard_s - WARM_UP_S, 2), 0)
        found.append((start_s, round(start_s + WARM_UP_S + heard_s, 2)))
    return tuple(found) or PAPER


if __name__ == "__main__":
    with closing(EmbeddedBackend()) as embedded:
        write_suite(DATA / "studio", [listened(steps_of(s, embedded)) for s in read_sheets()])
