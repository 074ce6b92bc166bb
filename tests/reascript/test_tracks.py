import pytest


def names(project):
    return [track.name for track in project.tracks]


@pytest.mark.parametrize(
    ("key", "value", "field"),
    [
        ("D_VOL", 0.5, "gain"),
        ("D_PAN", -0.25, "pan"),
        ("D_WIDTH", 0.5, "width"),
        ("B_MUTE", 1, "mute"),
        ("I_SOLO", 2, "solo"),
        ("B_PHASE", 1, "inverted"),
        ("I_NCHAN", 4, "channels"),
        ("B_MAINSEND", 0, "main_send"),
        ("I_FXEN", 0, "fx_enabled"),
    ],
)
def test_a_track_value_is_set_and_read_back_as_a_float(lua, key, value, field):
    results = lua(f"""
        r.SetMediaTrackInfo_Value(bass, "{key}", {value})
        return r.GetMediaTrackInfo_Value(bass, "{key}")""")
    assert results == (str(float(value)),)
    assert getattr(lua.project.tracks[1], field) == value


def test_the_master_keeps_its_mono_bit_when_muted(lua):
    lua('r.Main_OnCommand(40917, 0) r.SetMediaTrackInfo_Value(r.GetMasterTrack(0), "B_MUTE", 1)')
    assert (lua.project.master.mute, lua.project.master.mono) == (True, True)


@pytest.mark.parametrize("name", ["主唱", "a \"b\" 'c' `d`", "<TRACK", "> x", ""])
def test_any_name_survives(lua, name):
    lua(f'r.GetSetMediaTrackInfo_String(kick, "P_NAME", [[{name}]], true)')
    assert lua('return select(2, r.GetSetMediaTrackInfo_String(kick, "P_NAME", "", 0))') == (name,)


def test_handles_follow_their_tracks(lua):
    lua("""
        r.InsertTrackAtIndex(0, true)
        r.DeleteTrack(bass)
        is(r.GetMediaTrackInfo_Value(vocal, "IP_TRACKNUMBER"), 3)
        is(r.GetTrack(0, 2), vocal)
        is(type(vocal), "userdata")
        is(r.ValidatePtr(bass, "MediaTrack*"), false)
        is(r.ValidatePtr(vocal, "MediaTrack*"), true)
        is(select(2, r.GetTrackName(r.GetTrack(0, 0))), "Track 1")""")
    assert names(lua.project) == ["", "Kick", "Vocal", "Keys"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("r.TrackFX_GetCount(nil)", "bad argument #1 to 'TrackFX_GetCount' (MediaTrack expected)"),
        ("r.DeleteTrack(kick) r.GetTrackName(kick)", "#1 to 'GetTrackName' (MediaTrack expected)"),
        ("r.GetActiveTake(kick)", "#1 to 'GetActiveTake' (MediaItem expected)"),
        ("r.GetTrack(0, nil)", "bad argument #2 to 'GetTrack' (number expected, got nil)"),
        ("r.GetTrack(0, 0.5)", "#2 to 'GetTrack' (number has no integer representation)"),
        ("r.GetTrack(0)", "'reaper.GetTrack': expected 2 arguments minimum"),
    ],
)
def test_bad_arguments_give_reapers_errors(lua, call, message):
    assert message in lua.error(call)


def test_arguments_are_taken_leniently(lua):
    lua("""
        is(r.CountTracks(), 4) is(r.CountTracks(-1), 4) is(r.CountTracks(r.EnumProjects(-1)), 4)
        is(r.GetTrack(nil, 1.0), bass) is(r.GetTrack(0, "1", "surplus"), bass)
        r.SetTrackSelected(kick, 1) r.SetTrackSelected(bass, 0)
        is(r.CountSelectedTracks(0), 1)""")


def test_folders_and_reordering(lua):
    lua("""
        r.SetTrackSelected(kick, true) r.SetTrackSelected(bass, true)
        r.ReorderSelectedTracks(3, 1)
        is(r.GetParentTrack(bass), vocal) is(r.GetTrackDepth(kick), 1)
        is(r.GetParentTrack(keys), nil)""")
    assert names(lua.project) == ["Vocal", "Kick", "Bass", "Keys"]
    assert [track.folder_depth for track in lua.project.tracks] == [1, 0, -1, 0]
    lua("r.DeleteTrack(r.GetTrack(0, 2))")
    assert [track.folder_depth for track in lua.project.tracks] == [1, -1, 0]


def test_sends_follow_their_tracks_and_go_with_them(lua):
    lua("""
        local send = r.CreateTrackSend(vocal, keys)
        r.SetTrackSendInfo_Value(vocal, 0, send, "D_VOL", 0.25)
        r.SetTrackSendInfo_Value(keys, -1, 0, "I_SENDMODE", 3)
        r.CreateTrackSend(kick, keys)
        is(r.GetTrackSendInfo_Value(vocal, 0, send, "P_DESTTRACK"), keys)
        is(select(2, r.GetTrackSendName(vocal, 0)), "Keys")
        is(r.GetTrackNumSends(keys, -1), 2)""")
    lua("r.DeleteTrack(kick)")
    (send,) = lua.project.tracks[2].receives
    assert (send.source, send.gain, send.mode) == (1, 0.25, 3)
    lua("is(r.RemoveTrackSend(bass, 0, 0), true) is(r.RemoveTrackSend(bass, 0, 0), false)")
    assert not lua.project.tracks[2].receives


def test_hardware_outputs_are_counted_apart(lua):
    lua("""
        r.CreateTrackSend(kick, nil) r.SetTrackSendInfo_Value(kick, 1, 0, "D_VOL", 0.5)
        is(r.GetTrackNumSends(kick, 1), 1) is(r.GetTrackNumSends(kick, 0), 0)
        is(r.GetTrackSendInfo_Value(kick, 1, 0, "D_VOL"), 0.5)
        r.RemoveTrackSend(kick, 1, 0) is(r.GetTrackNumSends(kick, 1), 0)""")


def test_duplicating_a_track_copies_its_effects_and_sends(lua):
    lua("""
        r.TrackFX_AddByName(bass, "ReaComp", false, -1) r.CreateTrackSend(bass, keys)
        r.SetOnlyTrackSelected(bass) r.Main_OnCommand(40062, 0)""")
    _, original, copy, _, keys = lua.project.tracks
    assert (copy.name, copy.selected, original.selected) == ("Bass", True, False)
    assert copy.guid != original.guid
    assert copy.effects[0].guid != original.effects[0].guid
    assert [send.source for send in keys.receives] == [1, 2]


def test_surface_calls_move_controls(lua):
    lua("""
        near(r.CSurf_OnVolumeChange(kick, -6, true), 10 ^ (-6 / 20))
        near(r.CSurf_OnPanChange(kick, 0.5, false), 0.5)
        r.CSurf_OnMuteChange(kick, -1)
        is(select(2, r.GetTrackState(kick)) & 8, 8)
        r.SetTrackColor(kick, r.ColorToNative(1, 2, 3))
        is(select(3, r.ColorFromNative(r.GetTrackColor(kick))) > 0, true)""")


@pytest.mark.parametrize(
    ("gain_db", "position"), [(-60, 79.482343), (-12, 483.949609), (0, 716), (6, 852.28698)]
)
def test_db2slider_gives_reapers_measured_values(lua, gain_db, position):
    lua(f"near(r.DB2SLIDER({gain_db}), {position}, 1e-5)")
    lua(f"near(r.SLIDER2DB({position}), {gain_db}, 1e-4)")


@pytest.mark.parametrize("track", ["bass", "r.GetMasterTrack(0)"])
def test_an_edited_chunk_is_applied(lua, track):
    lua(f"""
        local track = {track}
        r.TrackFX_AddByName(track, "ReaEQ", false, -1)
        local _, chunk = r.GetTrackStateChunk(track, "", false)
        chunk = chunk:gsub("\\nVOLPAN 1 0", "\\nVOLPAN 0.5 0", 1):gsub("\\nBYPASS 0", "\\nBYPASS 1")
        is(r.SetTrackStateChunk(track, chunk, false), true)
        is(r.GetMediaTrackInfo_Value(track, "D_VOL"), 0.5)
        is(r.TrackFX_GetEnabled(track, 0), false)""")
    assert names(lua.project) == ["Kick", "Bass", "Vocal", "Keys"]


def test_handles_outlive_a_chunk_that_keeps_their_objects(lua):
    lua("""
        local item = r.GetTrackMediaItem(kick, 0)
        local take = r.GetActiveTake(item)
        local _, chunk = r.GetTrackStateChunk(kick, "", false)
        r.SetTrackStateChunk(kick, chunk:gsub("\\nLENGTH 2", "\\nLENGTH 1"), false)
        is(r.GetMediaItemInfo_Value(item, "D_LENGTH"), 1)
        is(r.GetTakeName(take), "Kick")""")


def test_undo_takes_back_a_block(lua):
    lua("""
        r.Undo_BeginBlock() r.InsertTrackAtIndex(4, true)
        r.SetMediaTrackInfo_Value(kick, "D_VOL", 0.5) r.Undo_EndBlock("Quieter", -1)
        is(r.Undo_CanUndo2(0), "Quieter")
        r.Undo_DoUndo2(0)
        is(r.GetMediaTrackInfo_Value(kick, "D_VOL"), 1) is(r.CountTracks(0), 4)
        r.Undo_DoRedo2(0)""")
    assert lua.project.tracks[0].gain == 0.5


def test_undo_reaches_earlier_scripts(embedded, song):
    embedded("r.Undo_BeginBlock() r.InsertTrackAtIndex(9, true) r.Undo_EndBlock('Add', -1)")
    embedded('r.SetMediaTrackInfo_Value(kick, "D_VOL", 0.5)')
    edited = embedded.project
    embedded("r.Main_OnCommand(40029, 0) r.Main_OnCommand(40029, 0) is(r.Undo_DoUndo2(0), 0)")
    assert embedded.project == song
    embedded("r.Main_OnCommand(40030, 0) r.Main_OnCommand(40030, 0)")
    assert embedded.project == edited


def test_extended_state_lasts_between_scripts(lua):
    lua("""
        r.SetExtState("mix", "note", "hello", false)
        r.SetProjExtState(0, "mix", "note", "two\\nlines >")
        r.GetSetMediaTrackInfo_String(kick, "P_EXT:role", "low end", true)""")
    lua("""
        is(r.GetExtState("mix", "note"), "hello")
        is(select(2, r.GetProjExtState(0, "mix", "note")), "two\\nlines >")
        is(select(2, r.GetSetMediaTrackInfo_String(kick, "P_EXT:role", "", false)), "low end")
        r.DeleteExtState("mix", "note", false) is(r.HasExtState("mix", "note"), false)""")


def test_group_membership_is_kept(lua):
    lua('r.GetSetTrackGroupMembership(kick, "MUTE_LEAD", 6, 2)')
    assert lua('return r.GetSetTrackGroupMembership(kick, "MUTE_MASTER", 0, 0)') == ("2",)


def test_a_send_is_made_by_the_usual_chunk_edit(lua):
    lua(r"""
        local _, chunk = r.GetTrackStateChunk(bass, "", false)
        chunk = chunk:gsub("MIDIOUT", "AUXRECV 0 0 1 0 0 0 0 0 2 -1 31 -1 ''\nMIDIOUT")
        r.SetTrackStateChunk(bass, chunk, false)
        is(r.GetTrackSendInfo_Value(kick, 0, 0, "I_DSTCHAN"), 2)""")
