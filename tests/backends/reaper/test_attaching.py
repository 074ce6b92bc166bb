"""The real python-reapy client, which is kept from every port but those of our stand-in."""

import http.client
import importlib.util
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import stand_in

from tomori_env.backends.reaper import ReaperBackend, scripting
from tomori_env.errors import InfrastructureError
from tomori_env.project import write_project

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("reapy") or sys.platform == "win32",
    reason="needs python-reapy, and select() on a pipe",
)

# Importing reapy connects to a fixed port, so the port is changed in the middle of that import.
SITE = """
import sys
PORTS = {ports}
def audit(event, details):
    if event == "import" and details[0] == "reapy.tools.network.machines":
        sys.modules["reapy.config"].WEB_INTERFACE_PORT = PORTS[0]
    if event == "socket.connect":
        if details[1][0] not in ("localhost", "127.0.0.1") or details[1][1] not in PORTS:
            raise ConnectionRefusedError("not the stand-in's address")
sys.addaudithook(audit)
"""


@pytest.fixture
def aim(tmp_path, monkeypatch):
    def aim(*ports):
        (tmp_path / "sitecustomize.py").write_text(SITE.format(ports=ports))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setenv("no_proxy", "*")
        check = f"import sys; assert sys.modules['sitecustomize'].PORTS == {ports}"
        subprocess.run([sys.executable, "-P", "-c", check], check=True)

    return aim


@pytest.fixture
def attach(aim, project, tmp_path):
    """Gives an attached back end, and a function that reads the state of the user's program."""

    def attach(*quirks):
        write_project(project, project.folder / "mine.rpp")
        tests = str(Path(stand_in.__file__).parents[1])
        program = subprocess.Popen(
            [sys.executable, "-m", "stand_in.open_program", project.folder / "mine.rpp", *quirks],
            env=os.environ | {"PYTHONPATH": tests, "HOME": str(tmp_path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        stack.enter_context(program)
        stack.callback(program.kill)
        web_port, port = map(int, program.stdout.readline().split())
        aim(web_port, port)

        def state():
            with closing(http.client.HTTPConnection("127.0.0.1", web_port)) as connection:
                connection.request("GET", "/state")
                return json.load(connection.getresponse())

        before = state()
        backend = stack.enter_context(closing(ReaperBackend("attach", records=tmp_path / "kept")))
        return backend, state, before

    with ExitStack() as stack:
        yield attach


def test_the_users_tabs_and_unsaved_work_are_left_as_they_were(attach, run, project):
    reaper, state, before = attach()
    assert "VOLPAN 0.123" in before["tabs"][0][1]
    outcome = run("r.SetExtState('a', 'b', 'c') r.DeleteTrack(r.GetTrack(1, 0)) error('x')", reaper)
    assert len(outcome.workspace.project.tracks) == 2
    assert run("while true do end", reaper, timeout_s=0.1).status == "stopped"
    assert reaper.render(project, 0, 0.1).any()
    assert state() == before | {"actions": 1}
    reaper.close()
    assert state() == before


def test_an_unresolved_outcome_blocks_until_the_user_has_looked(
    attach, run, project, tmp_path, monkeypatch
):
    reaper, state, before = attach("asks")
    with monkeypatch.context() as patch:
        patch.setattr(scripting, "GRACE_S", 0.5)
        patch.setattr("tomori_env.backends.reaper.backend.SETTLE_S", 0.1)
        for attempt in (
            lambda: run("r.Main_OnCommand(40065, 0)", reaper, timeout_s=0.2),
            lambda: run("return 1", reaper),
            lambda: reaper.render(project, 0, 1),
            reaper.resume,
        ):
            with pytest.raises(InfrastructureError, match="is unresolved"):
                attempt()
    (record,) = reaper.records.iterdir()
    assert json.loads((record / "result.json").read_text())["status"] == "unresolved"
    (tmp_path / "dismissed").touch()
    reaper.resume()
    assert run("return 1", reaper).results == ("1",)
    assert state() == before | {"actions": 1}


def test_a_reaper_that_is_recording_is_not_disturbed(attach, run):
    reaper, state, before = attach("recording")
    with pytest.raises(InfrastructureError, match="REAPER is recording"):
        run("return 1", reaper)
    assert state() == before | {"actions": 1}


def test_without_a_server_attaching_fails_with_instructions(aim):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        aim(held.getsockname()[1])
        with pytest.raises(InfrastructureError, match=r"found no REAPER.*set up by you"):
            ReaperBackend("attach")
