"""One song's steps as suites hold them, and the cases that they give."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from tomori_env.bench_cases.case import Case, Excerpts, Form, Language
from tomori_env.bench_cases.edits import Difficulty, Kind, Step
from tomori_env.bench_cases.songs import Role, Song, ensure_audio
from tomori_env.project import Project


@dataclass(frozen=True)
class Script:
    """A step that edits cannot express: any Lua, between two of the song's stored projects."""

    before: str
    reference: str
    solution: str
    families: tuple[str, ...]
    difficulty: Difficulty
    kind: Kind = "normal"
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Record:
    """One line of a suite. A `Step` starts where the record before it ends.

    Attributes:
        history: The numbers of the records whose requests come before this one's.
        tags: Besides the step's own.
        magnitude: The reference's distance from the before-state, L(b, y), when it was built.
        requests: A case exists for each language and form that is here.
    """

    number: int
    step: Step | Script
    excerpts: Excerpts
    silent_tracks: tuple[int, ...] = ()
    history: tuple[int, ...] = ()
    tags: tuple[str, ...] = ()
    magnitude: float | None = None
    requests: Mapping[Language, Mapping[Form, str]] = field(default_factory=dict)


class Transition(NamedTuple):
    """What a record's forms and languages share."""

    before: Project
    reference: Project
    solution: str


@dataclass(frozen=True)
class SongSteps:
    """A song, each track's role, the records, and the texts of the projects that they start from.

    The first record's step starts from the project called `START`.
    """

    song: Song
    roles: tuple[Role, ...]
    projects: Mapping[str, str]
    records: tuple[Record, ...]

    START = "start"

    @cached_property
    def label(self) -> str:
        """The song's name, made safe for a file name."""
        return re.sub(r"[^\w-]+", "_", self.song.name)[:48].strip("_-") or "song"

    @cached_property
    def by_number(self) -> dict[int, Record]:
        return {record.number: record for record in self.records}

    @cached_property
    def transitions(self) -> dict[int, Transition]:
        """By number. Tracks that a step leaves alone are the same objects before and after."""
        projects = {
            name: Project.parse(text, self.song.folder) for name, text in self.projects.items()
        }
        found: dict[int, Transition] = {}
        last = projects[self.START]
        for record in self.records:
            if isinstance(step := record.step, Script):
                transition = Transition(
                    projects[step.before], projects[step.reference], step.solution
                )
            else:
                transition = Transition(last, step.apply(last), step.lua(last))
            found[record.number], last = transition, transition.reference
        return found

    def case(
        self, record: Record, form: Form, language: Language, requests: list[str], wording: int = 0
    ) -> Case:
        """The case whose history and request are `requests`."""
        before, reference, solution = self.transitions[record.number]
        return Case(
            song=self.label,
            step=record.number,
            form=form,
            language=language,
            families=record.step.families,
            kind=record.step.kind,
            tags=record.step.tags + record.tags,
            difficulty=record.step.difficulty,
            request=requests[-1],
            history=tuple(requests[:-1]),
            before=before,
            reference=reference,
            solution=solution,
            excerpts=record.excerpts,
            silent_tracks=frozenset(record.silent_tracks),
            wording=wording,
            edits=() if isinstance(record.step, Script) else record.step.edits,
            prepare_audio=partial(ensure_audio, self.song),
        )
