import os
import subprocess
import sys
import time

import pytest

from tomori_env import janitor
from tomori_env.janitor import Temporary
from tomori_env.storage import replacing

BUSY = """
import os, sys
from pathlib import Path
from tomori_env.project import Project
from tomori_env.session import Session
from tomori_env.storage import replacing

session, folder = Session(Project.new()), Path(sys.argv[1])
(session.desk.renders() / "render-0001.wav").touch()
with replacing(folder / "finished é.rpp") as scratch:
    scratch.touch()
if sys.argv[2] == "forks" and not os.fork():
    sys.stdin.read()
    sys.exit()
with replacing(folder / "half written.rpp") as scratch:
    scratch.touch()
    print(flush=True)
    sys.stdin.read()
"""


def settles(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize("way", ["alone", "forks"] if hasattr(os, "fork") else ["alone"])
def test_nothing_temporary_outlives_a_killed_process(tmp_path, way):
    with subprocess.Popen(
        [sys.executable, "-c", BUSY, tmp_path, way],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        process.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 3
        process.kill()
        assert settles(lambda: os.listdir(tmp_path) == ["finished é.rpp"])  # noqa: PTH208


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_leaves_its_parents_files_alone(tmp_path):
    temporary = Temporary(tmp_path / "a")
    temporary.path.touch()
    if not (child := os.fork()):
        temporary.remove()
        os._exit(0)
    os.waitpid(child, 0)
    assert temporary.path.exists()
    del temporary
    assert not (tmp_path / "a").exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes and links")
def test_an_output_is_written_through_a_link_and_never_replaces_a_device(tmp_path):
    (tmp_path / "link").symlink_to("file")
    with replacing(tmp_path / "link") as scratch:
        scratch.write_text("new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_text() == "new"
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="pipe is a folder or a device"), replacing(tmp_path / "pipe"):
        pass
    assert (tmp_path / "pipe").is_fifo()


def test_a_killed_janitor_is_replaced(tmp_path):
    first = Temporary(tmp_path / "a")
    first.path.touch()
    janitor._janitors[-1].kill()
    janitor._janitors[-1].wait()
    first.remove()
    Temporary(tmp_path / "b")
    assert janitor._janitors[-1].poll() is None
    assert not first.path.exists()
