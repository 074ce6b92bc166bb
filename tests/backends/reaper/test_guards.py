"""The stand-in has no guards of its own: it opens any file, and its message boxes hang."""

import math

import pytest
from lupa import lua54

from tomori_env.backends.reaper.guards import GUARDS
from tomori_env.backends.reaper.link import lua_literal
from tomori_env.backends.reaper.scripting import ROUTES
from tomori_env.project import Project
from tomori_env.reascript.api import ACTIONS, FUNCTIONS

CHUNK = "local _, c = r.GetTrackStateChunk(t, '', false) "
PLUGIN = '<VST "VST: Other" other.dll 0 "" 1234\nAAAA\n>\n'


def adding(text):
    return f"{CHUNK} r.SetTrackStateChunk(t, c:sub(1, -3) .. {lua_literal(text)} .. '>', false)"


def test_every_function_and_action_has_exactly_one_route():
    assert ROUTES.keys() | GUARDS.keys() >= {*FUNCTIONS, *ACTIONS}, "add them to functions.toml"
    assert ROUTES.keys() <= {*FUNCTIONS, *ACTIONS} - GUARDS.keys()


@pytest.mark.parametrize(
    ("code", "refusal"),
    [
        ("r.ExecProcess('true', 0)", "There is no reaper.ExecProcess"),
        ("os.execute('true')", "not available"),
        ("r.Main_OnCommand(40004, 0)", "no action 40004"),
        ("r.Main_OnCommandEx('40860', 0, 0)", "no action 40860"),
        ("r.Main_openProject('other.rpp')", "only what it has saved"),
        ("r.PCM_Source_CreateFromFile('../other.wav')", "only the project's media"),
        ("r.TrackFX_SetNamedConfigParm(t, 0, 'FILE0', 'x')", "no key 'FILE0'"),
        ("r.GetSetProjectInfo_String(0, 'RECORD_PATH_SECONDARY', 'x', true)", "no key"),
        ("r.SetMediaTrackInfo_Value(t, 'D_VOL', 0/0)", "finite number expected"),
        ("r.SetMediaTrackInfo_Value(t, 'VOLUME', 1)", "the nearest is"),
        (adding('<ITEM\n<SOURCE WAVE\nFILE "../other.wav"\n>\n>\n'), "only the project's media"),
        (adding(f"<FXCHAIN\n{PLUGIN}>\n"), "only the stock effects"),
        (adding('<FXCHAIN\n<VST x other.dll 0 "" 1919247729\n>\n>\n'), "only the stock effects"),
        (adding('<FXCHAIN\n<js "../other" ""\n>\n>\n'), "only the stock effects"),
        (adding("TRACKIMGFN other.png\n"), "no picture"),
        (
            "local f = io.open('p.rpp', 'w') f:write('<REAPER_PROJECT\\n<EXTENSIONS\\n>\\n>') "
            "f:close() r.Main_openProject('p.rpp')",
            "only the stock effects",
        ),
    ],
)
def test_what_could_leave_the_project_is_refused(run, project, code, refusal):
    outcome = run(code)
    assert refusal in outcome.error
    assert outcome.workspace.project is project


def test_a_plugin_that_the_project_has_may_pass_through_a_chunk(run, project):
    text = project.text.replace("    <ITEM", f"<FXCHAIN\nBYPASS 0 0 0\n{PLUGIN}>\n    <ITEM", 1)
    code = CHUNK + "r.SetTrackStateChunk(t, (c:gsub('NAME Stereo', 'NAME New', 1)), false)"
    track = run(code, project=Project.parse(text, project.folder)).workspace.project.tracks[0]
    assert (track.name, track.effects[0].name) == ("New", "VST: Other")
    assert track.items[0].active_take.file == "Stereo.wav"


def test_no_file_is_read_or_written_and_no_real_path_shown(run, tmp_path):
    (tmp_path / "secret").write_text("secret")
    outcome = run(
        f"local folder = {lua_literal(tmp_path)} r.Main_SaveProjectEx(0, folder .. '/copy.rpp', 0) "
        "r.GetSetProjectInfo_String(0, 'RECORD_PATH', folder, true) r.MB('no dialog', '', 0) "
        "local source = r.GetMediaItemTake_Source(r.GetActiveTake(r.GetMediaItem(0, 0))) "
        "return io.open(folder .. '/secret') == nil, r.file_exists(folder .. '/secret'), "
        "r.EnumProjects(1) == nil, select(2, r.EnumProjects(0)), r.GetMediaSourceFileName(source)"
    )
    assert outcome.results == (
        "true",
        "false",
        "true",
        "/project/project.rpp",
        "/project/Stereo.wav",
    )
    assert [path.name for path in tmp_path.iterdir()] == ["secret"]
    assert "RECORD_PATH" not in outcome.workspace.project.text


def test_nothing_passes_from_one_episode_to_the_next(reaper, run, project):
    run(
        "r.SetExtState('s', 'k', 'v', true) r.SetProjExtState(0, 's', 'k', 'v') leak = 1 "
        "string.leak = 1 r.SetOnlyTrackSelected(t) r.Main_OnCommand(40210, 0) r.DeleteTrack(t)"
    )
    reaper.render(project, 0, 0.1)
    outcome = run(
        "pcall(r.Main_OnCommand, 40058, 0) "
        "return r.HasExtState('s', 'k'), r.GetProjExtState(0, 's', 'k'), "
        "r.Undo_DoUndo2(0), leak, ('').leak, r.CountTracks(0)"
    )
    assert outcome.results == ("false", "0", "0", "nil", "nil", "3")
    assert [p.name for p in reaper._link.folder.rglob("*") if p.suffix in (".wav", ".rpp")] == [
        "blank.rpp"
    ]


@pytest.mark.parametrize(
    "code",
    [
        "r.CreateTrackAudioAccessor(t)",
        "r.Main_OnCommand(42230, 0)",
        "r.SetOnlyTrackSelected(t) r.Main_OnCommand(40405, 0)",
        "r.Main_OnCommand(40182, 0) r.Main_OnCommand(40108, 0)",
        "r.CalculateNormalization(r.PCM_Source_CreateFromFile('Mono.wav'), 0, 0, 0, 0)",
    ],
)
def test_audio_needs_permission(run, tmp_path, code):
    outcome = run(code, audio=False, renders=lambda: tmp_path)
    assert "audio cannot be read or rendered" in outcome.error
    assert not outcome.heard_audio
    assert not list(tmp_path.iterdir())


def test_a_scripts_render_is_made_by_reaper_into_the_render_folder(run, quirky, tmp_path):
    from tomori_env.audio.media import load

    (folder := tmp_path / "renders").mkdir()
    outcome = run(
        f"r.GetSetProjectInfo_String(0, 'RENDER_FILE', {lua_literal(tmp_path)}, true) "
        "r.GetSetProjectInfo_String(0, 'RENDER_PATTERN', '../out', true) "
        "r.GetSetProjectInfo_String(0, 'RENDER_FORMAT', 'ZXZhdyAAAQ==', true) "
        "local item = r.GetMediaItem(0, 0) r.Main_OnCommand(42230, 0) "
        "return r.GetMediaItemInfo_Value(item, 'D_LENGTH')",
        quirky("louder"),
        renders=lambda: folder,
    )
    assert outcome.results == ("2.0",)
    assert list(tmp_path.rglob("*.wav")) == [folder / "out.wav"]
    plain = sum(load(path) for path in outcome.workspace.project.folder.glob("*.wav"))
    assert abs(load(folder / "out.wav") - 1.5 * plain).max() < 1e-5


@pytest.mark.parametrize(
    "value", [bytes(range(256)), b'"]] os.exit() --\\', b"\n1", -math.inf, 0.1]
)
def test_values_reach_lua_as_they_are(value):
    assert lua54.LuaRuntime(encoding=None).eval(lua_literal(value)) == value


def test_text_stays_text_in_both_directions(run):
    outcome = run('r.SetExtState("\\255\\"", "\\n", [==[\\" }]] 混音]==]) return "\\0\\255", 1/0')
    assert outcome.results == ("\0\ufffd", "inf")
    assert outcome.workspace.ext_state == ((('\udcff"', "\n"), '\\" }]] 混音'),)
