"""Stands in for REAPER: the embedded engine behind REAPER's command line. It is not REAPER."""

import os
import sys
import time
from pathlib import Path
from unittest import mock


def install(folder, *quirks):
    """Write executables called `reaper` and `xvfb-run`. `program.Program` lists the quirks."""
    if sys.platform == "win32":
        import pytest

        pytest.skip("the stand-in is a script with a #! line")
    path, tests = Path(folder) / "reaper", str(Path(__file__).parents[1])
    xvfb = path.with_name("xvfb-run")
    xvfb.write_text('#!/bin/sh\necho "$@" > "$0.arguments"\nshift 3\n"$@"\n')
    xvfb.chmod(0o755)
    path.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {tests!r})\n"
        f"from stand_in.program import main\nmain({quirks!r})\n"
    )
    path.chmod(0o755)
    return path


def environment(folder):
    """A machine without a display, whose home and only programs are in `folder`."""
    return {"PATH": str(folder), "HOME": str(folder), "DISPLAY": "", "TOMORI_REAPER": ""}


def backend(folder, *quirks):
    """A `ReaperBackend` on a new stand-in, which keeps its records in `folder`."""
    from tomori_env.backends.reaper import ReaperBackend

    with mock.patch.dict(os.environ, environment(folder)):
        return ReaperBackend(install(folder, *quirks), records=Path(folder, "records"))


def has_ended(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        os.kill(pid, 0)
        return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] == "Z"
    except (ProcessLookupError, FileNotFoundError):
        return True


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
