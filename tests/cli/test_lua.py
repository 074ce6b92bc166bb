import pytest
from click.testing import CliRunner

from tomori_env.cli import main
from tomori_env.project import Project, read_project, write_project

FADER = b'reaper.SetMediaTrackInfo_Value(reaper.GetTrack(0, 0), "D_VOL", 0.5)\n'


@pytest.fixture
def project(tmp_path):
    write_project(Project.new([("Bass", "bass.wav", 1)]), tmp_path / "in.rpp")
    return tmp_path / "in.rpp"


@pytest.fixture
def run(tmp_path):
    def run(project, code, *options, out=None):
        (tmp_path / "script.lua").write_bytes(code)
        out = out or tmp_path / f"out{project.suffix}"
        arguments = ["lua", project, tmp_path / "script.lua", "--out", out, *options]
        return CliRunner().invoke(main, list(map(str, arguments))), out

    return run


def test_real_files_come_back_byte_for_byte_and_a_fader_changes_one_line(run, shared):
    for path in sorted((shared / "reaper" / "projects").glob("*.[rR]*")):
        result, out = run(path, b"")
        assert (result.exit_code, out.read_bytes()) == (0, path.read_bytes()), path.name
        if path.suffix.lower() == ".rpp" and read_project(path).tracks:
            run(path, FADER.replace(b"0.5", b"0.123"))
            lines = zip(*(file.read_bytes().split(b"\n") for file in (path, out)), strict=True)
            assert sum(old != new for old, new in lines) == 1, path.name


@pytest.mark.parametrize(
    "code",
    [
        b"\xef\xbb\xbf" + FADER,
        b"-- a comment\r\n" + FADER.replace(b"\n", b"\r\n"),
        b"#!/usr/bin/env lua\n" + FADER,
        b"\xef\xbb\xbf#!lua\r\n" + FADER,
        b"-- caf\xe9\n" + FADER,
    ],
)
def test_scripts_run_however_they_were_saved(run, project, code):
    result, out = run(project, code + b"print('hello') return 1, {2}")
    assert result.output == "hello\n1\t{2}\n"
    assert read_project(out).tracks[0].gain == 0.5


@pytest.mark.parametrize("name", ["in.rpp", "script.lua"])
def test_no_input_is_overwritten(run, project, name):
    before = project.read_bytes()
    result, _ = run(project, FADER, out=project.with_name(name))
    assert (result.exit_code, project.read_bytes()) == (1, before)
    assert project.with_name("script.lua").read_bytes() == FADER


def test_an_error_fails_but_keeps_earlier_edits(run, project):
    result, out = run(project, FADER + b"error('oops')")
    assert (result.exit_code, read_project(out).tracks[0].gain) == (1, 0.5)
    assert "script:2: oops" in result.output


def test_a_stopped_script_writes_nothing(run, project):
    result, out = run(project, FADER + b"while true do end", "--timeout", 0.2)
    assert (result.exit_code, out.exists()) == (1, False)


def test_dialogs_take_answers_then_their_defaults_or_are_cancelled(run, project):
    code = b"""for _, default in ipairs({"", "7", ""}) do
        print(reaper.GetUserInputs("Gain", 1, "dB", default)) end
        print((select(2, reaper.get_action_context())))"""
    lines = run(project, code, "--answer", "-3")[0].output.splitlines()
    answers = [line for line in lines if not line.startswith("[")]
    assert answers == ["true\t-3", "true\t7", "false\t", "/scripts/script.lua"]
