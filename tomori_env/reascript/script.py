"""What a script is given, what it may do, and what comes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tomori_env.project import Project
from tomori_env.project.rpp import Block
from tomori_env.reascript.wire import patched


class UndoPoint(NamedTuple):
    """What an edit was called, and the project on the other side of it."""

    description: str
    project: Project


@dataclass(frozen=True)
class Workspace:
    """All that lasts from one script to the next."""

    project: Project
    ext_state: tuple[tuple[tuple[str, str], str], ...] = ()
    """The value that `SetExtState` gave each section and key."""
    files: tuple[tuple[str, bytes], ...] = ()
    """What scripts wrote through `io`, by path. None of it is on disk."""
    undo: tuple[UndoPoint, ...] = ()
    """Oldest first."""
    redo: tuple[UndoPoint, ...] = ()

    @property
    def memory(self) -> tuple[Any, ...]:
        """What a `Daw` is given beside the project."""
        return self.ext_state, self.files, len(self.undo), len(self.redo)

    def after(self, root: Block, changes: tuple[Any, ...]) -> "Workspace":
        """The workspace that a script leaves, from what `Daw.finish` gave."""
        ext_state, files, undo, redo = changes
        before, old = self.project, self.undo + self.redo

        def project(block: Block) -> Project:
            return before if block is before.block else before.with_block(block)

        def new(description: str, patch: Any) -> UndoPoint:
            return UndoPoint(description, project(patched(patch, before.block)))

        def points(entries: list[Any]) -> tuple[UndoPoint, ...]:
            return tuple([old[e] if isinstance(e, int) else new(*e) for e in entries])

        return Workspace(project(root), ext_state, files, points(undo), points(redo))


@dataclass(frozen=True)
class Permissions:
    """The limits of one script."""

    timeout_s: float = 5.0
    audio: bool = True
    """Whether accessors and render actions may be used."""
    renders: Callable[[], Path] | None = None
    """Gives the one folder in which render actions may write, making it if need be."""
    prepare_audio: Callable[[], object] = lambda: None
    """Called before a script first uses media, which may have to be made or fetched."""
    script_name: str = "script.lua"
    """Many public scripts choose what to do by their own file name."""
    answers: tuple[str, ...] = ()
    """What is typed into each `GetUserInputs` dialog in turn."""
    audio_timeout_s: float = 30.0
    """The time for making audio, which does not count towards `timeout_s`."""


@dataclass(frozen=True)
class Outcome:
    """The result of one script."""

    workspace: Workspace
    status: Literal["ok", "error", "stopped"]
    """An error keeps the edits made before it. A script stopped at a limit leaves none."""
    output: str = ""
    """What the script printed."""
    results: tuple[str, ...] = ()
    """What it returned, each value as text."""
    error: str = ""
    heard_audio: bool = False
    """Whether it read samples, through an accessor or from a rendered file."""

    @staticmethod
    def stopped(before: Workspace, reason: str, output: str, heard_audio: bool) -> "Outcome":
        """Of a script that was ended at a limit."""
        error = f"The script was stopped: {reason}."
        return Outcome(before, "stopped", output, (), error, heard_audio)
