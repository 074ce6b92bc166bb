"""What a script is given, what it may do, and what comes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tomori_env.project import Project


@dataclass(frozen=True)
class Workspace:
    """All that lasts from one script to the next."""

    project: Project


@dataclass(frozen=True)
class Permissions:
    """The limits of one script."""

    timeout_s: float = 5.0
    audio: bool = True
    """Whether accessors and render actions may be used."""
    renders: Callable[[], Path] | None = None
    """Gives the one folder in which render actions may write, making it if need be."""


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
    """Whether it read samples through an accessor."""
