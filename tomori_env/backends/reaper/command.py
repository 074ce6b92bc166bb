"""One command: a project tab in REAPER, and calls in both directions while it is open."""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tomori_env.backends.reaper.link import BridgeError, EndedError, Link
from tomori_env.errors import InfrastructureError
from tomori_env.project import Project, ProjectError, read_project, write_project
from tomori_env.project.rpp import Block


class SilenceError(BridgeError):
    """REAPER did not answer in time."""


class RefusalError(BridgeError):
    """A call raised an error in REAPER."""


class Command:
    """Calls REAPER's functions and the bridge's operations by name."""

    step_s = 60.0
    """How long REAPER may take over a step of our own, such as opening or saving a project."""

    def __init__(self, link: Link, identifier: str) -> None:
        self.link, self.id = link, identifier
        self.folder = link.folder / identifier
        self.finished = False
        """Whether the bridge has closed its tab, and is ready for another command."""
        self.deadline = 0.0
        """When the call in progress is given up, by `time.monotonic`."""
        self.answer: Callable[..., Sequence[object]] | None = None
        """Takes the questions of a running script."""
        self._files = 0

    @contextmanager
    def tab(self) -> Iterator["Command"]:
        """Have a tab for the length of a block. Its files go with it."""
        self.folder.mkdir()
        awaited = self.link.folder / "awaited"
        awaited.touch()
        try:
            self._exchange({"id": self.id}, "opening a project tab", self.step_s)
            yield self
            self._exchange({"answer": []}, "closing the project tab", self.step_s)
        finally:
            while awaited.exists():
                with suppress(PermissionError):  # On Windows, while the bridge is looking at it.
                    awaited.unlink()

    def settle(self, seconds: float) -> bool:
        """Wait for the bridge to finish a command that was broken off."""
        deadline = time.monotonic() + seconds
        with suppress(EndedError):
            while not self.finished and (message := self.link.receive(deadline)):
                self._note_end(message)
        return self.finished

    def call(self, name: str, *values: object, seconds: float = 0, doing: str = "") -> Any:
        """The list of what a function returns."""
        message = {"call": name, "values": values}
        reply = self._exchange(message, doing or f"calling {name}", seconds or self.step_s)
        ok, *results = reply["answer"]
        if not ok:
            raise RefusalError(str(results[0]))
        return results

    def open(self, root: Block) -> None:
        path = self.new_file(".rpp")
        write_project(Project(root), path)
        self.call("open", path, doing="opening the project")

    def save(self) -> Block:
        """The project as REAPER writes it."""
        path = self.new_file(".rpp")
        self.call("Main_SaveProjectEx", 0, path, 0, doing="saving the project")
        try:
            return read_project(path).block
        except (OSError, ProjectError) as error:
            raise InfrastructureError(f"REAPER did not save the project: {error}") from error
        finally:
            path.unlink(missing_ok=True)

    def new_file(self, suffix: str) -> Path:
        """A path that is not in use: REAPER asks before it overwrites."""
        self._files += 1
        return self.folder / f"tomori-{self._files}{suffix}"

    def _exchange(self, message: Mapping[str, object], doing: str, seconds: float) -> Any:
        outer, self.deadline = self.deadline, time.monotonic() + seconds
        self.link.send(message)
        while reply := self.link.receive(self.deadline):
            if self._note_end(reply) and (reply["problem"] or "answer" not in message):
                raise BridgeError(f"The bridge failed while {doing}: {reply['problem']}")
            if reply.get("question") in (None, "ready"):
                self.deadline = outer
                return reply
            assert self.answer
            self.link.send({"answer": self.answer(reply["question"], *reply["values"])})
        raise SilenceError(f"REAPER did not answer within {seconds:g} s of {doing}.")

    def _note_end(self, message: Mapping[str, object]) -> bool:
        self.finished = message.get("done") == self.id
        if self.finished:
            shutil.rmtree(self.folder, ignore_errors=True)
        return self.finished
