import json
import re

import numpy as np
import pytest
import soundfile
from edits import automate, controls, insert

from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.project import PLUGINS, Project
from tomori_env.reascript.docs import entries
from tomori_env.session import Rules, Session
from tomori_env.tools.actions import action, split_results

HALVE = 'reaper.SetMediaTrackInfo_Value(reaper.GetTrack(0, 0), "D_VOL", 0.5)'


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stems")
    tone = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(4 * 48_000) / 48_000)
    soundfile.write(folder / "tone.wav", tone, 48_000, "FLOAT")
    names = ["Guitar", "Guitar 2", '主唱 "A"']
    project = Project.new([(name, "tone.wav", 4) for name in names], folder=folder)
    return insert(project, 1, "ReaEQ", {"Gain-Band 3": 6})


def start(project, **rules):
    session = Session(project, Rules(**rules))
    session.start("Quieter, please.")
    return session


def call(session, name, **arguments):
    return session.step(action(name, **arguments))


def test_the_first_observation_has_the_requests_and_an_overview(project):
    assert Session(controls(project, 0, mute=True)).start("Now this.", ["First that."]) == (
        "Earlier requests:\n- First that.\nRequest: Now this.\n\n"
        "Project: 3 tracks, 4.0 s, 120 BPM\n"
        'track 0 "Guitar": 0 dB, pan 0, muted\n'
        'track 1 "Guitar 2": 0 dB, pan 0 | fx 0 ReaEQ\n'
        'track 2 "主唱 \\"A\\"": 0 dB, pan 0\n'
        "Steps left: 40"
    )


def test_inspection_gives_indices_and_physical_and_raw_values(project):
    session = start(automate(project, 1, [(1, 0.5)]))
    assert "[6] Freq-Band 3 = 1000.0 Hz; [7] Gain-Band 3 = 6.0 dB" in call(
        session, "inspect_project"
    )
    details = call(session, "inspect_project", track="guitar 2")
    assert "[7] Gain-Band 3 = 6.0 dB, raw 0.498816" in details
    assert "envelope VOLENV2: 1 s -6.02 dB" in details


@pytest.mark.parametrize(
    ("track", "expected"),
    [
        ("guitar", "track 0"),
        ("1", "track 1"),
        ("主唱", "track 2"),
        ("Master", "master"),
        ("guit", 'Error: "guit" fits several tracks'),
        (7, 'Error: "7" is no track. Give an index: track 0 "Guitar"'),
    ],
)
def test_tracks_are_found_by_index_or_name(project, track, expected):
    assert call(start(project), "inspect_project", track=track).startswith(expected)


@pytest.mark.parametrize(
    ("arguments", "peak_dbfs"),
    [
        ({"track": 1, "point": "pre_fx"}, -20),
        ({"track": 1, "point": "post_fx", "start_s": 1, "end_s": 2}, -14),
        ({"start_s": 1}, -8),
    ],
)
def test_measurements_are_taken_where_asked(project, arguments, peak_dbfs):
    result = call(start(project), "measure_audio", **arguments)
    assert f"peak {peak_dbfs:.1f} dBFS" in result
    assert "crest 3.0 dB" in result
    assert re.search(rf"707-1414 {peak_dbfs - 3:.1f}", result)


def test_renders_are_kept_for_the_session_and_bounded_in_number(project):
    session = start(project)
    results = [call(session, "render", end_s=0.5) for _ in range(10)]
    assert "render-0010.wav" in results[-1]
    folder = session.desk.renders()
    assert len(list(folder.iterdir())) == 8
    assert soundfile.info(folder / "render-0010.wav").frames == 24_000
    del session
    assert not folder.exists()


def test_a_copy_plays_its_own_renders_once_the_original_is_gone(project):
    session = start(project)
    call(session, "render", end_s=0.5)
    code = """
    local take = reaper.GetActiveTake(reaper.GetMediaItem(0, 0))
    reaper.SetMediaItemTake_Source(take, reaper.PCM_Source_CreateFromFile("render-0001.wav"))"""
    assert call(session, "run_lua", code=code) == "OK, project changed."
    expected, twin = call(session, "measure_audio"), session.copy()
    del session
    assert call(twin, "measure_audio") == expected
    assert "loudness" in expected


def test_every_function_and_effect_is_found_by_its_name(project):
    session = start(project, max_steps=10_000)
    for name in [*PLUGINS, *(entry.name for entry in entries())]:
        assert name in call(session, "search_docs", query=name), name


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("compressor attack", "ms = 500*raw"),
        ("high pass filter eq", "BANDENABLED"),
        ("add effect to track", "TrackFX_AddByName"),
        ("reverb room size", "size = 68*raw+30"),
        ("混响", "Nothing found"),
    ],
)
def test_keywords_find_the_right_page(project, query, expected):
    assert expected in call(start(project), "search_docs", query=query)


@pytest.mark.parametrize(
    ("mistake", "expected"),
    [
        ("```lua\nreaper.TrackFX_GetCount(nil)\n```", "MediaTrack expected"),
        ("```lua\nwhile true do end\n```", "as it was before the script"),
        ("```lua\nlocal s = ('x'):rep(1 << 30) .. ('y'):rep(1 << 30)\n```", "memory"),
        ("```lua\nreaper.TrackFX_SetParam(reaper.GetTrack(0, 1), 0, 1, 0/0)\n```", "finite"),
        ("```lua\nfor i = 1, 1e5 do print(i) end\n```", "[cut"),
        ("turn it down", "No tool call found"),
        ('{"name": "run_lua", "arguments": {"script": "x"}}', "Usage: run_lua(code)"),
        ('{"name": "measure_audio", "arguments": {"end_s": NaN}}', "end_s"),
        ('{"name": "measure_audio", "arguments": {"start_s": 9}}', "ends at 4.00 s"),
        ('{"name": "measure_audio", "arguments": {"band_edges_hz": [9, 2]}}', "edges"),
        ('{"name": "listen"}', "The tools are inspect_project(track?)"),
    ],
)
def test_a_mistake_is_an_observation_and_the_session_goes_on(project, mistake, expected):
    session = start(project, script_timeout_s=0.3 if "while" in mistake else 5)
    assert expected in session.step(mistake)
    assert session.project == project
    assert call(session, "run_lua", code=HALVE) == "OK, project changed."


def test_each_of_several_calls_has_its_result(project):
    calls = [
        action("run_lua", code="return 1"),
        "{}",
        action("deliver"),
        action("run_lua", code=HALVE),
    ]
    session = start(project)
    results = split_results(session.step(f"[{', '.join(calls)}]"), 4)
    assert [r[:7] for r in results] == ["OK, pro", "Error: ", "Deliver", "Not run"]
    assert session.project == project


def test_single_submission_ends_at_the_first_edit_even_if_it_fails(project):
    session = start(project, workflow="single_submission")
    call(session, "run_lua", code="reaper.SetTrackSelected(reaper.GetTrack(0, 0), true)")
    assert not session.finished
    assert call(session, "run_lua", code=f"{HALVE} print('seen') error('x')") == "Delivered."
    assert (session.finished, session.project.tracks[0].gain) == (True, 0.5)


def test_forced_measurement_refuses_edits_until_then(project):
    session = start(project, workflow="forced_measurement")
    call(session, "measure_audio", track="no such track")
    assert "Measure the audio before" in call(session, "run_lua", code=HALVE)
    assert session.project == project
    call(session, "measure_audio")
    assert call(session, "run_lua", code=HALVE) == "OK, project changed."


def test_no_analysis_offers_no_audio(project):
    session = start(project, workflow="no_analysis")
    assert "measure" not in json.dumps(session.rules.schemas) + session.rules.text_prompt
    assert "there is no tool" in call(session, "render")


def test_missing_audio_is_not_blamed_on_the_policy(project):
    def fail():
        raise TomoriError("the stems have gone")

    with pytest.raises(InfrastructureError, match="the stems have gone"):
        call(Session(project, prepare_audio=fail), "measure_audio")
