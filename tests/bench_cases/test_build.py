import json
import os
import shutil
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner
from edits import controls, fader, insert
from small_songs import write_stems

from tomori_env.audio.media import RATE, load, write_wav
from tomori_env.audio.mixer import render
from tomori_env.bench_cases.building.endpoint import plain_project
from tomori_env.bench_cases.records import Record, Script
from tomori_env.bench_cases.songs import read_stems
from tomori_env.bench_cases.suite_files import read_suite, write_suite
from tomori_env.bench_cases.suites import open_suite
from tomori_env.cli import main
from tomori_env.env import TomoriMixEnv
from tomori_env.errors import TomoriError
from tomori_env.project import Send, Track, write_project
from tomori_env.project.media_paths import moved_to
from tomori_env.rewards import mrstft_distance
from tomori_env.tools.actions import action


def build(*arguments):
    return CliRunner().invoke(main, ["build", *map(str, arguments)])


def in_order(folder):
    suite = open_suite(folder, form="IF0")
    return [suite.case(id) for id in sorted(suite.ids())]


def audio(case, project):
    return [render(project, *excerpt) for excerpt in case.excerpts]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder that holds `my song`, one of whose stems is silent, and its `suite`."""
    root = tmp_path_factory.mktemp("built")
    stems = write_stems(root / "my song")
    write_wav(stems / "Tuba.wav", 0 * load(stems / "Piano.wav"))
    result = build(stems, "--out", root / "suite")
    assert result.exit_code == 0, result.output
    assert "without steps: Tuba" in result.output
    return root


@pytest.fixture
def suite(built, tmp_path):
    return shutil.copytree(built / "suite", tmp_path / "elsewhere" / "suite")


def test_the_oracle_scores_one_and_doing_nothing_zero(built):
    env = TomoriMixEnv(built / "suite")
    for case in in_order(built / "suite"):
        for code, wanted in ((case.solution, 1), ("return 0", 0)):
            env.reset(options={"case": case.id})
            env.step(action("run_lua", code=code))
            _, reward, _, _, info = env.step(action("deliver"))
            names = {"graph_f1", "param_accuracy", "gain_accuracy", "error_reduction"}
            scores = [reward, *(info["scores"][name] for name in names & set(info["scores"]))]
            assert scores == pytest.approx([wanted] * len(scores)), case.id


def test_steps_of_every_kind_lead_on_from_one_another(built):
    cases = in_order(built / "suite")
    assert {case.kind for case in cases} == {"normal", "overshoot", "repair"}
    assert {"insert", "adjust", "remove", "signal_dependent"} <= {t for c in cases for t in c.tags}
    for at, case in enumerate(cases[1:], 1):
        assert case.before is cases[at - 1].reference
        assert case.history == tuple(earlier.request for earlier in cases[:at][-3:])
        assert (case.kind == "repair") == (cases[at - 1].kind == "overshoot")


def test_a_silent_stem_is_never_edited(built):
    first, *_, last = in_order(built / "suite")
    (silent,) = first.silent_tracks
    assert first.before.tracks[silent].name == "Tuba"
    assert first.before.tracks[silent] is last.reference.tracks[silent]


def test_the_same_seed_gives_the_same_suite(built, tmp_path):
    assert build(built / "my song", "--out", tmp_path).exit_code == 0
    assert open_suite(tmp_path).checksum == open_suite(built / "suite").checksum


def test_replaying_a_finished_projects_steps_gives_it_back(built, tmp_path):
    song = read_stems(built / "my song")
    mix = controls(fader(plain_project(song), 0, -4.03), 1, pan=0.5)
    mix = insert(mix, 1, "ReaComp", {"Threshold": -34.02, "Knee": 6, "Ratio": 8})
    mix = insert(insert(mix, 0, "ReaEQ", {"Gain-Band 3": 6, "BW-Band 3": 0.5}), 0, "ReaLimit")
    bus = Track.new("{bus}", "Hall").with_receives([Send.new(1)])
    mix = insert(mix.with_tracks([0, 1, 2, 3, bus]), 4, "ReaVerbate", {"Dry": -150})
    write_project(moved_to(mix, tmp_path), tmp_path / "Final.RPP")

    assert build(tmp_path / "Final.RPP", "--out", tmp_path / "suite").exit_code == 0
    first, *_, last = in_order(tmp_path / "suite")
    chains = [[fx.name for fx in track.effects] for track in first.before.tracks]
    assert chains == [["ReaEQ", "ReaLimit"], [], [], [], ["ReaVerbate"]]
    assert [send.source for send in first.before.tracks[4].receives] == [1]
    start, end = (
        mrstft_distance(audio(last, mix), audio(last, project))
        for project in (first.before, last.reference)
    )
    assert end < 0.02 * start  # Only the rounding to REAPER's display remains.


def test_a_suite_survives_a_move_and_another_working_directory(suite, monkeypatch):
    monkeypatch.chdir(suite.parent)
    name = open_suite("suite").name
    monkeypatch.chdir(suite.parents[1])
    case = in_order(name)[0]
    case.prepare_audio()
    assert audio(case, case.before)[0].any()


def test_stems_are_followed_if_they_move_with_the_suite_and_checked(built, tmp_path):
    stems = shutil.copytree(built / "my song", tmp_path / "old" / "stems")
    (steps,), _ = read_suite(built / "suite")
    write_suite(tmp_path / "old" / "suite", [replace(steps, song=read_stems(stems))])
    root = (tmp_path / "old").rename(tmp_path / "new")
    case = in_order(root / "suite")[0]
    case.prepare_audio()
    assert case.before.folder == root / "stems"

    write_wav(root / "stems" / "Piano.wav", load(root / "stems" / "Drums.wav"))
    with pytest.raises(TomoriError, match=r"Piano\.wav has changed"):
        case.prepare_audio()
    (root / "stems" / "Piano.wav").unlink()
    with pytest.raises(TomoriError, match=r"Piano\.wav is missing"):
        case.prepare_audio()


@pytest.mark.parametrize("key", ["format", "engine_version"])
def test_another_version_is_refused(suite, key):
    manifest = json.loads((suite / "suite.json").read_text("utf-8"))
    (suite / "suite.json").write_text(json.dumps(manifest | {key: 99}), "utf-8")
    with pytest.raises(TomoriError, match=f"{key} 99"):
        open_suite(suite)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"number":3,', '"number":3'),
        ('"track":0', '"track":70'),
        ('"history":[1]', '"history":[0]'),
    ],
)
def test_a_damaged_suite_says_so(suite, old, new):
    (path,) = suite.glob("songs/*/steps.jsonl")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(TomoriError, match="damaged"):
        in_order(suite)


def test_a_bom_and_crlf_change_nothing(suite, built):
    for path in suite.rglob("*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert open_suite(suite).checksum == open_suite(built / "suite").checksum


def test_a_scripted_step_may_have_only_some_forms_and_its_own_family(suite):
    (steps,), _ = read_suite(suite)
    before = steps.transitions[1].before
    after = controls(before, 0, mute=True)
    step = Script("start", "muted", "-- any Lua", ("mutes",), "hard", tags=("bounded",))
    records = (
        Record(1, step, ((0, 11),), requests={"en": {"IF0": "First.", "IF2": "Vaguely."}}),
        Record(2, step, ((1, 11),), history=(1,), requests={"en": {"IF0": "Second."}}),
    )
    projects = {"start": before.text, "muted": after.text}
    (suite / "notes.txt").write_text("mine")
    write_suite(suite, [replace(steps, projects=projects, records=records)])

    assert len(list(open_suite(suite, family="mutes").ids())) == 3
    case = in_order(suite)[1]
    assert (case.history, case.solution, case.tags) == (("First.",), "-- any Lua", ("bounded",))
    assert case.reference.tracks[0].mute and not case.before.tracks[0].mute
    assert (suite / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["notes.txt", "suite.json"])
def test_a_folder_that_is_not_our_suite_is_left_alone(built, tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    for out in (tmp_path, tmp_path / name):
        assert "is not a suite" in build(built / "my song", "--out", out).output
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [(name, '{"format": 1}')]


@pytest.mark.parametrize(
    ("seconds", "gain", "message"), [(6, 1, "too short"), (11, 0, "nothing to mix")]
)
def test_a_song_that_cannot_be_scored_gets_a_message(built, tmp_path, seconds, gain, message):
    drums = load(built / "my song" / "Drums.wav")
    write_wav(tmp_path / "stems" / "Drums.wav", gain * drums[:, : seconds * RATE])
    result = build(tmp_path / "stems", "--out", tmp_path / "suite")
    assert result.exit_code == 1 and message in result.output
    assert not (tmp_path / "suite").exists()


def test_a_place_that_cannot_be_written_is_refused_before_the_work(built, tmp_path):
    (tmp_path / "file").touch()
    result = build(built / "my song", "--out", tmp_path / "file" / "suite")
    assert "Cannot write" in result.output and "Measuring" not in result.output


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("name", [b"caf\xe9/Piano.wav", b"stems/caf\xe9.wav"])
def test_a_name_that_is_not_utf8_gets_a_message(built, tmp_path, name):
    path = tmp_path / os.fsdecode(name)
    path.parent.mkdir()
    shutil.copy(built / "my song" / "Piano.wav", path)
    assert "is not UTF-8" in build(path.parent, "--out", tmp_path / "suite").output
