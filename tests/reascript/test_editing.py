import numpy as np
import pytest

from tomori_env.project import Project
from tomori_env.reascript.script import Workspace

SELECT_KICK = "r.SetOnlyTrackSelected(kick) r.Main_OnCommand(40421, 0) "
MIDDLE = "r.GetSet_LoopTimeRange(true, false, 0.5, 1.25, false) "
RAMP = """
    r.SetOnlyTrackSelected(kick) r.Main_OnCommand(40407, 0)
    local env = r.GetTrackEnvelopeByName(kick, "Pan")
    r.InsertEnvelopePoint(env, 1, 0.5, 0, 0, false) r.InsertEnvelopePoint(env, 2, 1, 0, 0, false)
"""


def spans(track):
    return [(item.position_s, item.end_s, item.active_take.offset_s) for item in track.items]


@pytest.mark.parametrize(
    ("number", "kick", "bass"),
    [
        (40312, [(0, 0.5, 0), (1.25, 2, 1.25)], [(0, 2, 0)]),
        (40508, [(0.5, 1.25, 0.5)], [(0, 2, 0)]),
        (40201, [(0, 0.5, 0), (0.5, 1.25, 1.25)], [(0, 0.5, 0), (0.5, 1.25, 1.25)]),
        (40200, [(0, 0.5, 0), (1.25, 2.75, 0.5)], [(0, 0.5, 0), (1.25, 2.75, 0.5)]),
    ],
)
def test_cuts_at_the_time_selection(lua, number, kick, bass):
    lua(f"{SELECT_KICK} {MIDDLE} r.Main_OnCommand({number}, 0)")
    assert list(map(spans, lua.project.tracks[:2])) == [kick, bass]


def test_removing_time_takes_points_and_markers_along(lua):
    lua(f"""{RAMP} {MIDDLE} r.AddProjectMarker(0, false, 1, 0, "Gone", -1)
        r.AddProjectMarker(0, true, 0.25, 2, "Verse", -1) r.Main_OnCommand(40201, 0)""")
    points = lua.project.tracks[0].envelopes["PANENV2"].points
    assert [point[:2] for point in points] == [(0, 0), (1.25, 1)]
    assert [marker[1:4] for marker in lua.project.markers] == [("Verse", 0.25, 1.25)]


def test_items_implode_and_crossfade(lua):
    lua("""
        local second = r.GetTrackMediaItem(bass, 0) r.SetMediaItemPosition(second, 1.5, false)
        r.SetMediaItemSelected(second, true) r.SetMediaItemSelected(r.GetMediaItem(0, 0), true)
        r.Main_OnCommand(40644, 0) r.Main_OnCommand(41059, 0) r.Main_OnCommand(41514, 0)""")
    first, second = lua.project.tracks[0].items
    assert (first.fade_out_s, second.fade_in_s, second.fade_in_shape) == (0.5, 0.5, 0)


@pytest.mark.parametrize(("active", "left"), [(0, "bc"), (1, "ac"), (2, "ab")])
def test_the_active_take_is_deleted(lua, active, left):
    lua(f"""{SELECT_KICK} local item = r.GetMediaItem(0, 0)
        r.AddTakeToMediaItem(item) r.AddTakeToMediaItem(item)
        for at, name in ipairs({{"a", "b", "c"}}) do
          r.GetSetMediaItemTakeInfo_String(r.GetTake(item, at - 1), "P_NAME", name, true)
        end
        r.SetActiveTake(r.GetTake(item, {active})) r.Main_OnCommand(40129, 0)""")
    assert "".join(take.name for take in lua.project.tracks[0].items[0].takes) == left


def test_an_automation_item_takes_in_points_and_shares_its_pool(lua):
    lua(f"""{RAMP} is(r.InsertAutomationItem(env, -1, 0.5, 1), 0)
        is(r.CountEnvelopePoints(env), 2) is(r.CountEnvelopePointsEx(env, 0), 3)
        local pool = r.GetSetAutomationItemInfo(env, 0, "D_POOL_ID", 0, 0)
        is(r.InsertAutomationItem(env, pool, 4, 3), 1)
        r.SetEnvelopePointEx(env, 0, 1, nil, -0.5)
        local _, time, value = r.GetEnvelopePointEx(env, 1, 1) near(time, 4.5) near(value, -0.5)
        near(select(2, r.Envelope_Evaluate(env, 5.5, 0, 0)), -0.5)
        r.GetSetAutomationItemInfo(env, 1, "D_LOOPSRC", 0, true)
        near(select(2, r.Envelope_Evaluate(env, 5.5, 0, 0)), 0.75)
        is(r.DeleteEnvelopePointEx(env, 1, 0), true) is(r.CountEnvelopePointsEx(env, 2), 0)""")
    (pool,) = lua.project.block.blocks("POOLEDENV")
    assert [text.split()[1:3] for text in pool.lines("PPT")] == [["1", "0.25"], ["2", "0.875"]]


def test_windows_open_and_close(lua):
    lua("""
        r.TrackFX_GetEQ(bass, true) r.TrackFX_AddByName(bass, "ReaComp", false, -1)
        is(r.GetFocusedFX(), 0) is(r.TrackFX_GetChainVisible(bass), -1)
        r.TrackFX_Show(bass, 1, 1) r.TrackFX_Show(bass, 0, 3) is(r.TrackFX_GetChainVisible(bass), 1)
        assert(r.TrackFX_GetFloatingWindow(bass, 0)) is(r.TrackFX_GetFloatingWindow(bass, 1), nil)
        is(select(4, r.GetFocusedFX()), 0) r.TrackFX_Show(bass, 0, 2)
        is(select(4, r.GetFocusedFX()), 1) r.TrackFX_Show(bass, 0, 0) is(r.GetFocusedFX(), 0)""")


def test_the_effect_that_a_saved_project_shows_has_the_focus(embedded):
    embedded("r.TrackFX_GetEQ(bass, true)")
    embedded.workspace = Workspace(Project.parse(embedded.project.text.replace("SHOW 0", "SHOW 1")))
    assert embedded("return r.GetFocusedFX()") == ("1", "2", "-1", "0")


@pytest.mark.parametrize(
    "code",
    ["r.Main_OnCommand(41223, 0)", "r.Main_OnCommand(40209, 0) r.TrackFX_Delete(kick, 0)"],
    ids=["freeze", "apply"],
)
def test_printed_effects_sound_as_they_did(lua, code):
    lua(f"""{SELECT_KICK} r.TrackFX_SetParam(kick, r.TrackFX_GetEQ(kick, true), 4, 0.5)
        r.SetMediaItemInfo_Value(r.GetMediaItem(0, 0), "D_VOL", 0.5)""")
    before = lua.project
    lua(code)
    assert lua.project.tracks[0].effects == ()
    mixes = [lua.backend.render(project, 0, 2) for project in (before, lua.project)]
    np.testing.assert_allclose(*mixes, atol=1e-5)


def test_unfreezing_restores_items_and_effects(lua):
    lua(f"{SELECT_KICK} r.TrackFX_GetEQ(kick, true)")
    before = lua.project
    lua("r.Main_OnCommand(41223, 0)")
    lua("r.Main_OnCommand(41644, 0)")
    assert lua.project.text == before.text


def test_tracks_move_up_and_down(lua):
    lua("r.SetOnlyTrackSelected(kick) r.Main_OnCommand(43648, 0)")
    lua("r.SetOnlyTrackSelected(keys) r.Main_OnCommand(43647, 0)")
    assert [track.name for track in lua.project.tracks] == ["Bass", "Kick", "Keys", "Vocal"]


def test_next_and_previous_envelope_cross_tracks(lua):
    lua("""r.SetTrackSelected(bass, true) r.SetTrackSelected(keys, true) r.Main_OnCommand(40407, 0)
        local function owner() return (r.Envelope_GetParentTrack(r.GetSelectedEnvelope(0))) end
        r.SetOnlyTrackSelected(bass) r.Main_OnCommand(41864, 0) is(owner(), bass)
        r.Main_OnCommand(41864, 0) is(owner(), keys)
        r.Main_OnCommand(41863, 0) is(owner(), bass)""")


def test_play_rate_and_recording_options_read_back(lua):
    lua("""r.CSurf_OnPlayRateChange(0.5) is(r.Master_GetPlayRate(0), 0.5)
        is(r.GetToggleCommandState(41819), 0) r.Main_OnCommand(41819, 0)
        is(r.GetToggleCommandState(41819), 1)""")
