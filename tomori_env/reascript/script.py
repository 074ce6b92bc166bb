"""What a script is given, what it may do, and what comes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from tomori_env.project import Project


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
