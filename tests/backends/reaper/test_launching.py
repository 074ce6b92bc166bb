import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import pytest
import stand_in

from tomori_env.backends.reaper import ReaperBackend, backend, install, records, scripting
from tomori_env.backends.reaper.command import Command
from tomori_env.errors import InfrastructureError, TomoriError

EDIT = "r.SetMediaTrackInfo_Value(t, 'D_VOL', 0.5) "


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with no display and no programs."""
    for name, value in stand_in.environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("TOMORI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(install, "_PLACES", {sys.platform: [str(tmp_path / "usual" / "reaper")]})
    return tmp_path


def pid_of(reaper):
    return int((reaper._link.folder / "config" / "pid").read_text())


def last_record(reaper):
    return max(reaper.records.iterdir())


def test_without_reaper_making_the_environment_fails_with_instructions(machine):
    with pytest.raises(TomoriError, match=r"REAPER was not found.*TOMORI_REAPER"):
        gym.make("TomoriMix-v0", backend="reaper")
    with pytest.raises(TomoriError, match="is not a program"):
        ReaperBackend(machine / "absent")


def test_reaper_is_found_on_the_path_before_its_usual_place(machine):
    (machine / "usual").mkdir()
    usual = stand_in.install(machine / "usual")
    assert install.find_reaper() == usual
    assert stand_in.install(machine) == install.find_reaper()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_xvfb_is_used_only_without_a_display(machine, monkeypatch):
    launch = install.Launcher(stand_in.install(machine)).prepare(machine, Path("s.lua"))
    assert launch[:2] == [str(machine / "xvfb-run"), "-a"]
    (machine / "xvfb-run").unlink()
    with pytest.raises(TomoriError, match="Install Xvfb"):
        ReaperBackend()
    monkeypatch.setenv("DISPLAY", "some")
    assert install.Launcher(machine / "reaper")._xvfb is None


def test_the_new_configuration_gets_the_licence_that_is_beside_reaper(machine):
    (machine / "reaper-license.rk").write_text("made up")
    install.Launcher(stand_in.install(machine)).prepare(machine, Path("s.lua"))
    assert (machine / "config" / "reaper-license.rk").read_text() == "made up"


def test_a_program_that_ends_at_once_is_reported_with_its_last_words(machine):
    stand_in.install(machine).write_text("#!/bin/sh\necho no libgdk >&2\nexit 3\n")
    with pytest.raises(InfrastructureError, match=r"Cannot start.*no libgdk.*status 3"):
        ReaperBackend()


@pytest.mark.parametrize(("quirk", "cause"), [("nag", "showing a dialog"), ("old", "7 or later")])
def test_a_reaper_that_cannot_be_used_is_refused(quirky, monkeypatch, quirk, cause):
    monkeypatch.setattr(backend, "START_S", 1 if quirk == "nag" else 60)
    with pytest.raises(TomoriError, match=cause):
        quirky(quirk)


def test_reaper_and_its_folder_go_when_the_parent_is_killed_though_its_fork_lives(tmp_path):
    code = (
        "import os, sys, stand_in\nreaper = stand_in.backend(sys.argv[1])\n"
        "if os.fork(): print(reaper._link.folder, flush=True)\nsys.stdin.read()\nos._exit(0)"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(stand_in.__file__).parents[1])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", code, tmp_path], env=environment, **pipes
    ) as parent:
        folder = Path(parent.stdout.readline().strip())
        pid = int((folder / "config" / "pid").read_text())
        parent.send_signal(signal.SIGKILL)
        assert stand_in.eventually(lambda: stand_in.has_ended(pid) and not folder.exists())


@pytest.mark.parametrize(
    "code",
    [
        "while true do pcall(function() while true do end end) end",
        "xpcall(function() while true do end end, function() while true do end end)",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "while true do pcall(r.GetExtState, 'a', 'b') end",
        "pcall(string.rep, 'x', 1 << 40)",
    ],
)
def test_the_bridge_stops_a_runaway_script_without_a_restart(reaper, run, project, code):
    pid = pid_of(reaper)
    outcome = run(EDIT + code, timeout_s=0.1)
    assert (outcome.status, outcome.workspace.project) == ("stopped", project)
    assert run("return r.GetMediaTrackInfo_Value(t, 'D_VOL')").results == ("1.0",)
    assert pid_of(reaper) == pid


@pytest.mark.parametrize(
    ("quirk", "cause"), [("asks", "time limit of 0.2 s"), ("crashes", "brought down REAPER")]
)
def test_a_stuck_or_crashed_reaper_is_replaced(quirky, run, project, monkeypatch, quirk, cause):
    reaper = quirky(quirk)
    pid = pid_of(reaper)
    monkeypatch.setattr(scripting, "GRACE_S", 1)
    outcome = run(f"print('so far') {EDIT} r.Main_OnCommand(40065, 0)", reaper, timeout_s=0.2)
    assert (outcome.status, outcome.output) == ("stopped", "so far\n")
    assert cause in outcome.error
    assert outcome.workspace.project is project
    assert stand_in.eventually(lambda: stand_in.has_ended(pid))
    assert run("return r.GetMediaTrackInfo_Value(t, 'D_VOL')", reaper).results == ("1.0",)


def test_a_render_that_hangs_times_out_with_its_cause(quirky, project, monkeypatch):
    reaper = quirky("hangs_in_render")
    monkeypatch.setattr(Command, "step_s", 2)
    with pytest.raises(InfrastructureError, match=r"of rendering.*dialog"):
        reaper.render(project, 0, 0.01)


def test_a_failure_to_prepare_audio_is_not_the_scripts_fault(run):
    def fail():
        raise InfrastructureError("the stems have changed")

    with pytest.raises(InfrastructureError, match="the stems have changed"):
        run("pcall(r.CreateTrackAudioAccessor, t)", prepare_audio=fail)
    assert run("return 1").results == ("1",)


def test_a_call_at_the_bottom_of_the_stack_is_a_plain_error(run):
    code = "local function f() r.GetTrackStateChunk(t, '', false) return (('a'):gsub('a', f)) end"
    outcome = run(code + " f()", timeout_s=60)
    assert (outcome.status, outcome.error) == ("error", "stack overflow")


def test_threads_take_turns(run):
    def count(tracks):
        code = f"for _ = 1, {tracks} do r.InsertTrackAtIndex(0, false) end"
        return len(run(code).workspace.project.tracks) - 3

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(8))) == list(range(8))


def test_a_partial_failure_leaves_a_whole_record(reaper, run, project):
    outcome = run(f"print('é') {EDIT} r.TrackFX_AddByName(t, 'ReaComp', false, -1) error('half')")
    folder = last_record(reaper)
    result = json.loads((folder / "result.json").read_text())
    assert (result["id"], result["format"]) == (folder.name, 1)
    assert (result["status"], result["error"], result["output"]) == ("error", outcome.error, "é\n")
    assert (folder / "script.lua").read_text("utf-8").endswith("error('half')")
    assert (folder / "before.rpp").read_bytes().decode() == project.text
    assert (folder / "after.rpp").read_bytes().decode() == outcome.workspace.project.text
    before, after = (
        {row["name"]: row for row in json.loads(path.read_text()) if row["track"] == 0}
        for path in (folder / "parameters-before.json", folder / "parameters-after.json")
    )
    assert (before["D_VOL"]["raw"], after["D_VOL"]["raw"]) == (1, 0.5)
    assert "Ratio" not in before
    assert after["Ratio"]["shown"] == "4.00"


@pytest.mark.parametrize("limit", ["KEPT_RECORDS", "KEPT_BYTES"])
def test_only_the_default_folder_of_records_is_bounded(machine, monkeypatch, project, limit):
    monkeypatch.setattr(records, limit, 1)
    for folder, count in ((None, 1), (machine / "mine", 3)):
        made = [records.Record(folder, "return 1", project).folder for _ in range(3)]
        assert sorted(made[0].parent.iterdir()) == made[-count:]
