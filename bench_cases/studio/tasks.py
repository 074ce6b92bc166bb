"""The tasks as they are written: one TOML file for each song, in `sheets/`."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from tomori_env.backends.protocol import Backend
from tomori_env.bench_cases.building.endpoint import plain_project
from tomori_env.bench_cases.case import Form
from tomori_env.bench_cases.edits import Difficulty, Kind
from tomori_env.bench_cases.songs import builtin_song
from tomori_env.bench_cases.studio.operations import Operation
from tomori_env.errors import TomoriError
from tomori_env.project import Marker, Project
from tomori_env.reascript.script import Permissions, Workspace

_FOLDER = Path(__file__).parent / "sheets"


class Task(BaseModel, extra="forbid", frozen=True):
    """One request.

    Attributes:
        follows: It continues the session of the task before it, and starts from that one's result.
        given: What is done to the song's mix to make the before-state.
        edit: The reference edit.
        hear: The stretches, in seconds, that must be scored. By default, the paper's excerpts.
    """

    name: str
    families: tuple[str, ...]
    difficulty: Difficulty
    kind: Kind = "normal"
    bounded: bool = False
    follows: bool = False
    given: tuple[Operation, ...] = ()
    edit: tuple[Operation, ...]
    hear: tuple[tuple[float, float], ...] = ()
    en: Mapping[Form, str]
    zh: Mapping[Form, str]


class Sheet(BaseModel, extra="forbid", frozen=True):
    """A built-in song, the mix that its tasks start from, and the tasks."""

    seed: int
    mix: tuple[Operation, ...]
    tasks: tuple[Task, ...]

    def mixed(self, backend: Backend) -> Project:
        """The song's mix, with a region for each section at the times that observations show."""
        song = builtin_song(self.seed)
        regions = (
            Marker(number, section.name, round(section.start_s, 2), round(section.end_s, 2))
            for number, section in enumerate(song.sections, 1)
        )
        return performed(plain_project(song).with_markers(regions), self.mix, backend)[0]


def read_sheets() -> list[Sheet]:
    """Every song's tasks."""
    texts = (path.read_text("utf-8") for path in sorted(_FOLDER.glob("*.toml")))
    return [Sheet.model_validate(tomllib.loads(text)) for text in texts]


def performed(
    project: Project, operations: Sequence[Operation], backend: Backend
) -> tuple[Project, str]:
    """The project after the operations, and one script that performs them all."""
    lines: list[str] = []
    track, result = None, project
    for operation in operations:
        # Each operation starts by getting its track, which the one before may have done.
        lines += operation.lua(result)[operation.track == track :]
        track = operation.track
        outcome = backend.run_lua(Workspace(project), "\n".join(lines), Permissions())
        if outcome.status != "ok":
            raise TomoriError(f"{operation} failed: {outcome.error}")
        result = outcome.workspace.project
    return result, "\n".join(lines)
