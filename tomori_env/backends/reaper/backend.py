"""Starting, restarting and stopping the bridge, and what follows when REAPER does not answer."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np

from tomori_env.audio.media import Audio
from tomori_env.audio.tap import MIX, Tap
from tomori_env.backends.reaper import rendering
from tomori_env.backends.reaper.command import Command, SilenceError
from tomori_env.backends.reaper.install import Launcher, find_reaper
from tomori_env.backends.reaper.link import BridgeError, EndedError, Link
from tomori_env.backends.reaper.records import Record
from tomori_env.backends.reaper.scripting import Script
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.project import Project
from tomori_env.reascript.script import Outcome, Permissions, Workspace

ATTACH = "attach"
START_S = 60.0
ATTACH_S = 10.0
SETTLE_S = 3.0
OLDEST_VERSION = 7

_DIALOG = "It may be showing a dialog"
_HOW_TO_ATTACH = (
    'Attaching needs REAPER open, python-reapy installed (pip install ".[reaper]") and its server '
    "set up by you. That server has no password: read docs/reaper.md first."
)


class ReaperBackend:
    """Runs scripts and renders in REAPER, one command at a time. It starts when it is made.

    Args:
        reaper: REAPER's executable, or `attach` for the REAPER that the user has open. The default
            is `TOMORI_REAPER`, and then the one on PATH or in a usual place.
        records: A folder that keeps the record of every script. The default is
            `TOMORI_REAPER_RECORDS`, and then a folder in the cache that keeps the latest.

    Raises:
        TomoriError: REAPER cannot be found, started or reached.
    """

    name = "reaper"

    def __init__(
        self, reaper: str | Path | None = None, *, records: str | Path | None = None
    ) -> None:
        reaper = reaper or os.environ.get("TOMORI_REAPER")
        records = records or os.environ.get("TOMORI_REAPER_RECORDS")
        self.executable = None if reaper == ATTACH else find_reaper(reaper)
        self._launcher = Launcher(self.executable) if self.executable else None
        self.records = Path(records).expanduser().absolute() if records else None
        self.version = ""
        self._lock = threading.RLock()
        self._unresolved: Command | None = None
        self._link = self._start()

    def run_lua(self, workspace: Workspace, code: str, permissions: Permissions) -> Outcome:
        with self._lock:
            self._check_resolved()
            record = Record(self.records, code, workspace.project)
            record.note({"reaper": self.version})
            script = Script(workspace, permissions, record)
            try:
                with self._command(record.id) as command:
                    outcome = script.run(command, code)
            except InfrastructureError as error:
                if not (script.running and isinstance(error, BridgeError)):
                    record.note({"error": str(error), "output": script.output})
                    raise
                outcome = script.cut_short(crashed=isinstance(error, EndedError))
            record.conclude(outcome)
            return outcome

    def render(self, project: Project, start_s: float, end_s: float, tap: Tap = MIX) -> Audio:
        playing = rendering.playing_only(project, start_s, end_s, tap)
        if start_s == end_s:  # REAPER would open a dialog to say so.
            return np.zeros((2, 0), np.float32)
        with self._lock, self._command(uuid4().hex) as command:
            return rendering.render(command, playing, start_s, end_s)

    def resume(self) -> None:
        """Accept commands again after an unresolved one, whose edits are not taken over.

        Raises:
            InfrastructureError: REAPER is still busy with it.
        """
        with self._lock:
            if self._unresolved and self._link.alive and not self._unresolved.settle(SETTLE_S):
                self._check_resolved()
            self._unresolved = None

    def close(self) -> None:
        """Stop our own REAPER, or leave the user's. A later command starts or attaches again."""
        with self._lock:
            self._link.close()

    def _check_resolved(self) -> None:
        if self._unresolved:
            raise InfrastructureError(
                f"The outcome of command {self._unresolved.id} is unresolved: your REAPER has not "
                f"answered. {_DIALOG}, or still be running the script. No more commands are sent "
                "until you have looked at it and called resume(), or started again."
            )

    @contextmanager
    def _command(self, identifier: str) -> Iterator[Command]:
        self._check_resolved()
        if not self._link.alive:
            self._link.close()
            self._link = self._start()
        command = Command(self._link, identifier)
        try:
            with command.tab():
                yield command
        except BaseException as error:
            is_silent = isinstance(error, SilenceError)
            if not command.settle(0 if is_silent else SETTLE_S):
                if self.executable:
                    self._link.close()
                else:
                    self._unresolved = command
            if isinstance(error, BridgeError):
                self._check_resolved()
            if is_silent:
                raise SilenceError(f"{error} {_DIALOG}, so it was stopped.") from error
            raise

    def _start(self) -> Link:
        link = Link(self._launcher)
        try:
            self.version = self._greeting(link)
        except BaseException:
            link.close()
            raise
        return link

    def _greeting(self, link: Link) -> str:
        seconds = START_S if self.executable else ATTACH_S
        try:
            greeting = link.receive(time.monotonic() + seconds)
            cause = f"It did not answer within {seconds:g} s. {_DIALOG}."
        except EndedError as error:
            greeting, cause = None, str(error)
        if not greeting and self.executable:
            raise InfrastructureError(f"Cannot start {self.executable}. {cause}")
        if not greeting:
            raise InfrastructureError(f"Cannot attach to REAPER. {cause} {_HOW_TO_ATTACH}")
        version: str = greeting["version"]
        if int(version.partition(".")[0]) < OLDEST_VERSION:
            raise TomoriError(f"This needs REAPER {OLDEST_VERSION} or later, not {version}.")
        return version
