import json

import pytest
import soundfile
from click.testing import CliRunner
from model_server import ModelServer, call, completion, failure, replies

from tomori_env.cli import main
from tomori_env.integrations.own_project import OwnProject
from tomori_env.project import Project, read_project
from tomori_env.project.media_paths import media_files
from tomori_env.reascript.script import Workspace
from tomori_env.tools.actions import action

DELIVER = completion(None, [call("deliver")])
PLUGIN = '<FXCHAIN\nBYPASS 0 0 0\n<VST "VST3: Pro-Q 3 (FabFilter)" q.vst3 0 "" 1\nAAAA\n>\n>\n<ITEM'


def lua(code):
    return completion(None, [call("run_lua", json.dumps({"code": code}))])


def volume(track, gain):
    return lua(f'reaper.SetMediaTrackInfo_Value(reaper.GetTrack(0, {track}), "D_VOL", {gain})')


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def mix(song, out):
    def run(answers, *arguments, project=song, input=None):
        with ModelServer(replies(*answers)) as server:
            options = ["--agent", "openai:m", "--base-url", server.url, "--out", str(out)]
            command = ["mix", str(project), *arguments, *options]
            return CliRunner().invoke(main, command, input=input), server.requests

    return run


@pytest.mark.parametrize(
    ("arguments", "typed"),
    [
        (["Halve the bass.", "再来"], None),
        (["Halve the bass.", "-i"], "再来\n"),
        ([], "\ufeffHalve the bass.\r\n\r\n再来"),
    ],
)
def test_requests_are_carried_out_in_one_conversation(mix, song, out, arguments, typed):
    original = song.read_bytes()
    answers = [volume(0, 0.5), DELIVER, volume(1, 0.25), completion("Enough?\x1b]0;x\x07")]
    result, requests = mix(answers, *arguments, input=typed)
    assert result.exit_code == 0, result.output
    changes = ["Bass: volume 0 dB -> -6.02 dB", "主唱: volume 0 dB -> -12.04 dB"]
    assert (out / "changes.txt").read_text("utf-8").splitlines() == changes
    told = ["> Halve the bass.", changes[0], "> 再来", changes[1], "Enough?]0;x"]
    assert result.stdout.splitlines()[:-1] == told
    asked = [each["content"] for each in requests[-1]["messages"] if each["role"] == "user"]
    assert asked[0].startswith("Request: Halve the bass.")
    assert asked[1].startswith("Earlier requests:\n- Halve the bass.\nRequest: 再来")
    assert soundfile.read(out / "delivery.wav")[0].max() == pytest.approx(0.075, rel=1e-3)
    assert media_files(read_project(out / "delivery.rpp")) == [song.with_name("tone 音.wav")]
    assert song.read_bytes() == original


def test_a_failing_model_loses_no_edit(mix, out):
    result, _ = mix([volume(0, 0.5), failure(402, "Out of credit.")], "Halve the bass.")
    assert result.exit_code == 1
    assert "Out of credit" in result.stderr
    assert "edits so far" in result.stderr
    assert "Bass: volume" in (out / "changes.txt").read_text("utf-8")


def test_a_model_that_fails_at_once_leaves_the_folder_free(mix):
    assert mix([failure(401, "No.")], "Go.")[0].exit_code == 1
    assert mix([DELIVER], "Go.")[0].exit_code == 0


def test_a_refused_render_loses_no_edit(mix, song, out):
    song.write_text(song.read_text("utf-8").replace("<ITEM", PLUGIN, 1), "utf-8")
    result, _ = mix([volume(0, 0.5), DELIVER], "Halve the bass.")
    assert result.exit_code == 1
    assert "Pro-Q 3" in result.stderr
    assert sorted(path.name for path in out.iterdir()) == ["changes.txt", "delivery.rpp"]
    assert "Pro-Q 3" in (out / "delivery.rpp").read_text("utf-8")


def test_an_earlier_result_is_never_overwritten(mix, out):
    mix([volume(0, 0.5), DELIVER], "Halve the bass.")
    saved = (out / "delivery.rpp").read_bytes()
    result, requests = mix([volume(1, 0.5), DELIVER], "More.", project=out / "delivery.rpp")
    assert (result.exit_code, requests) == (1, [])
    assert (out / "delivery.rpp").read_bytes() == saved


def test_running_out_of_steps_is_told(mix):
    result, requests = mix([volume(0, 0.5)], "One.", "Two.", "--max-steps", "2")
    assert (result.exit_code, len(requests)) == (0, 4)
    assert result.stderr.count("ran out of steps") == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["Go.", "--agent", "oracle"], "needs a case"),
        ([" ", "--agent", "noop"], "cannot be empty"),
        (["--agent", "noop"], "No request"),
    ],
)
def test_bad_arguments_are_named(song, out, arguments, said):
    result = CliRunner().invoke(main, ["mix", str(song), *arguments, "--out", str(out)])
    assert result.exit_code != 0
    assert said in result.stderr


def test_a_render_put_on_a_track_outlasts_the_session(song, out):
    own = OwnProject(song, out)
    own.session.step(action("render"))
    render = own.session.desk.renders() / "render-0001.wav"
    own.session.desk.workspace = Workspace(Project.new([("Bounce", str(render), 1)]))
    own.save()
    render.unlink()
    (kept,) = media_files(read_project(out / "delivery.rpp"))
    assert kept.is_relative_to(out)


def test_a_version_that_the_user_saved_between_requests_is_kept(song, out):
    own = OwnProject(song, out)
    for text in ("mine", "mine again", None, None):
        own.session.step(action("run_lua", code="reaper.InsertTrackAtIndex(0, true)"))
        own.save()
        if text:
            (out / "delivery.rpp").write_text(text)
    assert [path.read_text() for path in sorted(out.glob("*yours*"))] == ["mine", "mine again"]
    assert len(read_project(out / "delivery.rpp").tracks) == 6


def test_requests_in_another_encoding_get_a_message(mix):
    result, _ = mix([DELIVER], input="再来\n".encode("gbk"))
    assert "not in utf-8" in result.stderr
