"""A session on a user's own project, and the folder that its results go to."""

import itertools
import shutil
from pathlib import Path

import numpy as np

from tomori_env.audio.media import write_wav
from tomori_env.backends.protocol import Backend
from tomori_env.delivery import PROJECT_FILE
from tomori_env.errors import TomoriError
from tomori_env.project import Project, read_project, write_project
from tomori_env.project.changes import Difference
from tomori_env.project.media_paths import moved_to
from tomori_env.session import Rules, Session
from tomori_env.storage import replacing

RENDER_FILE = "delivery.wav"
CHANGES_FILE = "changes.txt"
LONGEST_RENDER_S = 3600.0


def claim_folder(out: Path, *names: str) -> None:
    """Make a folder for a delivery and these files, unless it holds any of them."""
    for name in (PROJECT_FILE, *names):
        if (out / name).exists():
            raise TomoriError(f"{out / name} already exists: choose another folder.")
    out.mkdir(parents=True, exist_ok=True)


class OwnProject:
    """Nothing is written until there is something to save, and only in `out`.

    Raises:
        TomoriError: `out` already holds a result, which may even be the project itself.
    """

    def __init__(
        self, path: Path, out: Path, rules: Rules | None = None, backend: str | Backend = "embedded"
    ) -> None:
        self.session = Session(read_project(path), rules, backend=backend)
        self.out = out
        self._saved: Project | None = None
        self._written = b""
        self._rendered = False
        claim_folder(out, RENDER_FILE, CHANGES_FILE)

    @property
    def edited(self) -> bool:
        return self._saved is not None or self.session.project != self.session.desk.original

    def changes_since(self, before: Project) -> str:
        """A line for each change."""
        lines = Difference.between(before, self.session.project).describe()
        return "\n".join(lines or ["No changes."]).encode(errors="replace").decode()

    def save(self) -> None:
        """Write the project, pointing at the user's media, and the list of all its changes."""
        project = self.session.project
        if project == self._saved:
            return
        (self.out / RENDER_FILE).unlink(missing_ok=True)
        self._keep_others_version()
        write_project(moved_to(project, self.out, self._lasting), self.out / PROJECT_FILE)
        self._written = (self.out / PROJECT_FILE).read_bytes()
        with replacing(self.out / CHANGES_FILE) as scratch:
            scratch.write_text(f"{self.changes_since(self.session.desk.original)}\n", "utf-8")
        self._saved, self._rendered = project, False

    def deliver(self) -> str:
        """Save, render, and say where the results are.

        Raises:
            TomoriError: The project is saved, but cannot be rendered.
        """
        self.save()
        saved = f"Saved {PROJECT_FILE} and {CHANGES_FILE} in {self.out}"
        try:
            self._render()
        except TomoriError as error:
            raise TomoriError(f"{saved}, but could not render. {error}") from error
        return f"{saved}, and rendered {RENDER_FILE}."

    def _keep_others_version(self) -> None:
        """Between two requests, the user may open the project in REAPER and save over it."""
        path = self.out / PROJECT_FILE
        if path.exists() and path.read_bytes() != self._written:
            places = (path.with_stem(f"{path.stem}-yours-{n}") for n in itertools.count(1))
            path.rename(next(place for place in places if not place.exists()))

    def _render(self) -> None:
        project = self.session.project
        if self._rendered:
            return
        if project.length_s <= 0:
            raise TomoriError("The project has no items.")
        if project.length_s > LONGEST_RENDER_S:
            raise TomoriError("The project lasts over an hour: use tomori render.")
        audio = self.session.desk.backend.render(project, 0, project.length_s)
        if not np.isfinite(audio).all():
            raise TomoriError("The audio grows without bound.")
        write_wav(self.out / RENDER_FILE, audio)
        self._rendered = True

    def _lasting(self, path: Path) -> Path:
        """A render that a script put on a track would vanish with the session."""
        renders = self.session.desk.renders()
        if not path.is_relative_to(renders):
            return path
        target = self.out / "media" / renders.name / path.relative_to(renders)
        with replacing(target) as scratch:
            shutil.copyfile(path, scratch)
        return target
