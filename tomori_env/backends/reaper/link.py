"""One running bridge, and the two files through which it and Python take turns to speak."""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tomori_env.backends.reaper.install import Launcher
from tomori_env.errors import InfrastructureError
from tomori_env.project import Project, write_project
from tomori_env.reascript.text import decoded, encoded
from tomori_env.storage import replacing

_HERE = Path(__file__).parent
_SOURCE = {"source": _HERE / "lua", "sandbox": _HERE.parents[1] / "reascript" / "lua"}
_POLL_S = 0.0002
_KEEPER_S = 10
_ESCAPED = {byte: f"\\{byte:03d}" for byte in range(256) if not 32 <= byte < 127 or byte in b'"\\'}


@dataclass(frozen=True)
class Handle:
    """A track, item or the like in REAPER, for the length of one command."""

    serial: int


class BridgeError(InfrastructureError):
    """A failure on REAPER's side."""


class EndedError(BridgeError):
    """REAPER, or the connection to it, is gone."""


class Link:
    """The bridge in a REAPER of our own or, without a launcher, in the user's."""

    def __init__(self, launcher: Launcher | None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="tomori-reaper-")).resolve()
        try:
            self._keeper = self._start(launcher)
        except BaseException:
            shutil.rmtree(self.folder)
            raise
        self.close = weakref.finalize(self, _close, self._keeper, self.folder, os.getpid())
        _LINKS.add(self)

    def _start(self, launcher: Launcher | None) -> subprocess.Popen[bytes]:
        script = self.folder / "tomori-bridge.lua"
        bridge, places = _SOURCE["source"] / "bridge.lua", _SOURCE | {"folder": self.folder}
        script.write_text(f"assert(loadfile({lua_literal(bridge)}))({lua_literal(places)})\n")
        write_project(Project.new(), self.folder / "blank.rpp")
        command = launcher.prepare(self.folder, script) if launcher else []
        keeper = [sys.executable, "-P", str(_HERE / "keeper.py"), str(self.folder), str(script)]
        with (self.folder / "log").open("wb") as log:
            return subprocess.Popen(
                [*keeper, *command],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self.close.alive and self._keeper.poll() is None

    def send(self, message: Mapping[str, object]) -> None:
        with replacing(self.folder / "to-reaper") as scratch:
            scratch.write_text(f"return {lua_literal(message)}", "ascii")

    def receive(self, deadline: float) -> dict[str, Any] | None:
        """The bridge's next message, or None if `time.monotonic` passes the deadline first."""
        done, path = self.folder / "done", self.folder / "from-reaper"
        while not (done.exists() or path.exists()):
            if not self.alive:
                log = (self.folder / "log").read_text("utf-8", "replace").splitlines()
                last = [text for text in log if text[:1].strip() and text[:9] != "Traceback"][-3:]
                raise EndedError(" ".join(last)[-600:])
            if time.monotonic() > deadline:
                return None
            time.sleep(_POLL_S)
        path = path if path.exists() else done
        message: dict[str, Any] = json.loads(decoded(path.read_bytes()), object_hook=_handle)
        path.unlink()
        return message


def lua_literal(value: object) -> str:
    """A value as Lua source. Text is escaped byte by byte, so it can never become code."""
    match value:
        case None:
            return "nil"
        case bool():
            return str(value).lower()
        case int() | float():
            return repr(value) if math.isfinite(value) else f"({_sign(value)}/0)"
        case str() | Path():
            return lua_literal(encoded(str(value)))
        case bytes():
            return f'"{value.decode("latin-1").translate(_ESCAPED)}"'
        case Handle(serial):
            return f"handle({serial})"
        case Mapping():
            pairs = (f"[{lua_literal(key)}]={lua_literal(item)}" for key, item in value.items())
            return f"{{{','.join(pairs)}}}"
        case list() | tuple():
            return f"{{n={len(value)},{','.join(map(lua_literal, value))}}}"
    raise TypeError(f"Lua has no {type(value).__name__}")


def _handle(fields: dict[str, Any]) -> object:
    return Handle(fields["handle"]) if "handle" in fields else fields


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


def _close(keeper: subprocess.Popen[bytes], folder: Path, pid: int) -> None:
    assert keeper.stdin
    keeper.stdin.close()
    if pid == os.getpid():
        with suppress(subprocess.TimeoutExpired):
            keeper.wait(_KEEPER_S)
        shutil.rmtree(folder, ignore_errors=True)


def _let_go() -> None:
    """A forked child must not hold the pipes that keep its parent's REAPERs running."""
    for link in _LINKS:
        link.close()


_LINKS = weakref.WeakSet[Link]()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go)
