"""Temporary files that go with the process that made them, even if it is killed.

This file also runs as a small process, which is told each path through a pipe. The pipe closes
however the parent ends, and the janitor then removes what is left.
"""

import os
import shutil
import signal
import sys
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any


class Temporary:
    """A file or folder, made by the caller, that lasts no longer than this object or its process.

    Attributes:
        remove: Call it to remove the path sooner.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        pipe = _pipe()
        _tell(pipe, b"+", self.path)
        self.remove = weakref.finalize(self, _release, pipe, self.path, os.getpid())


_janitors: list[Any] = []
"""Every one that this process has started. The last is in use."""


def _pipe() -> IO[bytes]:
    if not _janitors or _janitors[-1].poll() is not None:
        import subprocess

        janitor = subprocess.Popen(
            [sys.executable, "-P", "-S", __file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=Path(__file__).parent,  # Windows cannot remove a folder that a process works in.
            start_new_session=True,
        )
        _janitors.append(janitor)
    pipe: IO[bytes] = _janitors[-1].stdin
    return pipe


def _tell(pipe: IO[bytes], sign: bytes, path: Path) -> None:
    """One write and no lock, since a finalizer may call this at any moment."""
    with suppress(OSError):  # The janitor was killed. The next path starts another.
        pipe.write(sign + os.fsencode(path).hex().encode() + b"\n")


def _release(pipe: IO[bytes], path: Path, owner: int) -> None:
    if owner == os.getpid() and _removed(path):
        _tell(pipe, b"-", path)


def _removed(path: Path) -> bool:
    with suppress(OSError):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
    return not os.path.lexists(path)


def _let_go() -> None:
    """A forked child must not hold the pipe whose end tells of its parent's."""
    while _janitors:
        janitor = _janitors.pop()
        janitor.stdin.close()
        janitor.returncode = 0


def _serve() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # Job schedulers signal every process at once.
        signal.signal(number, signal.SIG_IGN)
    paths = set[bytes]()
    for line in sys.stdin.buffer:
        if line.endswith(b"\n"):  # Part of a path would name a folder above it.
            (paths.add if line.startswith(b"+") else paths.discard)(line[1:])
    for path in paths:
        _removed(Path(os.fsdecode(bytes.fromhex(path.decode()))))


if __name__ == "__main__":
    _serve()
elif hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go)
