import pytest

VOLUME = """
    r.SetOnlyTrackSelected(vocal) r.Main_OnCommand(40406, 0)
    local env = r.GetTrackEnvelopeByName(vocal, "Volume")
"""


def test_volume_points_are_fader_positions_in_lua_and_gains_in_the_file(lua):
    lua(f"""
        is(r.GetTrackEnvelopeByName(vocal, "Volume"), nil) {VOLUME}
        local mode = r.GetEnvelopeScalingMode(env)
        r.InsertEnvelopePoint(env, 2, r.ScaleToEnvelopeMode(mode, 0.25), 0, 0, false, true)
        r.InsertEnvelopePoint(env, 1, r.ScaleToEnvelopeMode(mode, 0.5), 0, 0, false, true)
        r.Envelope_SortPoints(env)
        near(select(3, r.GetEnvelopePoint(env, 0)), 716.22, 0.01)
        is(r.GetEnvelopePointByTime(env, 1.5), 1)
        near(r.ScaleFromEnvelopeMode(mode, select(2, r.Envelope_Evaluate(env, 5, 48000, 1))), 0.25)
    """)
    points = lua.project.tracks[2].envelopes["VOLENV2"].points
    assert [number for p in points for number in p[:2]] == pytest.approx([0, 1, 1, 0.5, 2, 0.25])


def test_points_are_changed_and_deleted(lua):
    lua(f"""{VOLUME}
        for at = 1, 4 do r.InsertEnvelopePointEx(env, -1, at, 500, 0, 0, false) end
        r.SetEnvelopePoint(env, 1, 9, nil, 1)
        r.DeleteEnvelopePointRange(env, 2, 4)
        r.DeleteEnvelopePointEx(env, -1, 0)""")
    points = lua.project.tracks[2].envelopes["VOLENV2"].points
    assert [(point.time_s, point.shape) for point in points] == [(4, 0), (9, 1)]


def test_looking_an_envelope_up_changes_nothing_until_it_is_activated(lua, song):
    find = 'local env = r.GetTrackEnvelopeByChunkName(kick, "<PANENV2") '
    lua(find + "is(r.CountTrackEnvelopes(kick), 0)")
    assert not lua.project.tracks[0].envelopes
    lua(find + 'r.GetSetEnvelopeInfo_String(env, "ACTIVE", "1", true)')
    assert lua.project.tracks[0].envelopes["PANENV2"].active


def test_effect_send_take_and_master_envelopes(lua):
    lua("""
        local env = r.GetFXEnvelope(bass, r.TrackFX_AddByName(bass, "ReaComp", false, -1), 0, true)
        r.InsertEnvelopePoint(env, 1, 0.5, 0, 0, false)
        is(select(2, r.GetEnvelopeName(env)), "Threshold / ReaComp")
        is(r.Envelope_GetParentTrack(env), bass)
        env = r.GetTrackSendInfo_Value(bass, 0, r.CreateTrackSend(bass, keys), "P_ENV:<VOLENV")
        r.GetSetEnvelopeInfo_String(env, "ACTIVE", "1", true)
        is(r.CountTrackEnvelopes(bass), 2)
        r.SetMediaItemSelected(r.GetMediaItem(0, 0), true) r.Main_OnCommand(40693, 0)
        r.SetOnlyTrackSelected(r.GetMasterTrack(0)) r.Main_OnCommand(40406, 0)""")
    project = lua.project
    assert [p.value for p in project.tracks[1].effects[0].envelopes["Threshold"].points] == [1, 0.5]
    assert project.tracks[3].receives[0].envelopes["AUXVOLENV"].active
    assert project.tracks[0].items[0].takes[0].block.blocks("VOLENV")
    assert project.master.envelopes["VOLENV2"].active


def test_an_envelope_chunk_is_applied(lua):
    lua(f"""{VOLUME}
        local _, chunk = r.GetEnvelopeStateChunk(env, "", false)
        r.SetEnvelopeStateChunk(env, chunk:gsub("\\n>", "\\nPT 3 0.5 0\\n>"), false)
        is(r.CountEnvelopePoints(env), 2)""")
    assert lua.project.tracks[2].envelopes["VOLENV2"].points[1][:2] == (3, 0.5)


def test_a_split_keeps_the_audio_in_place(lua):
    lua("""
        local right = r.SplitMediaItem(r.GetTrackMediaItem(bass, 0), 0.5)
        r.SetMediaItemInfo_Value(right, "D_VOL", 0.5)
        r.SetMediaItemTakeInfo_Value(r.GetActiveTake(right), "D_VOL", 0.25)
        r.SetMediaItemInfo_Value(right, "D_FADEOUTLEN", 1)
        is(r.SplitMediaItem(right, 9), nil) is(r.CountMediaItems(0), 5)""")
    left, right = lua.project.tracks[1].items
    assert (left.length_s, right.position_s, right.end_s, right.fade_out_s) == (0.5, 0.5, 2, 1)
    assert (right.gain, right.takes[0].gain, right.takes[0].offset_s) == (0.5, 0.25, 0.5)
    assert left.guid != right.guid


def test_items_are_made_from_the_projects_media_and_kept_in_order(lua):
    lua("""
        local old = r.GetTrackMediaItem(kick, 0)
        local source = r.GetMediaItemTake_Source(r.GetActiveTake(r.GetTrackMediaItem(keys, 0)))
        near(r.GetMediaSourceLength(source), 2) is(r.GetMediaSourceNumChannels(source), 1)
        r.SetMediaItemPosition(old, 4, false)
        local item = r.AddMediaItemToTrack(kick)
        local copy = r.PCM_Source_CreateFromFile(r.GetMediaSourceFileName(source, ""))
        r.SetMediaItemTake_Source(r.AddTakeToMediaItem(item), copy)
        r.SetMediaItemLength(item, 1, false)
        is(r.GetTrackMediaItem(kick, 1), old)
        r.MoveMediaItemToTrack(old, bass)""")
    (item,) = lua.project.tracks[0].items
    assert item.active_take.file.endswith("Keys.wav")
    assert [item.position_s for item in lua.project.tracks[1].items] == [0, 4]


def test_takes_are_added_and_chosen(lua):
    lua("""
        local item = r.GetMediaItem(0, 0)
        local take = r.AddTakeToMediaItem(item)
        r.GetSetMediaItemTakeInfo_String(take, "P_NAME", "Second", true)
        r.SetMediaItemTakeInfo_Value(take, "D_PAN", 0.5)
        r.SetActiveTake(take) is(r.GetActiveTake(item), take)
        r.GetSetMediaItemInfo_String(item, "P_NOTES", "> a note", true)
        is(select(2, r.GetSetMediaItemInfo_String(item, "P_NOTES", "", false)), "> a note")""")
    item = lua.project.tracks[0].items[0]
    assert (item.active_take.name, item.active_take.pan, item.takes[0].pan) == ("Second", 0.5, 0)


def test_item_actions_use_the_time_selection(lua):
    lua("""
        r.GetSet_LoopTimeRange(true, false, 0.5, 1.5, false)
        r.SetOnlyTrackSelected(bass) r.Main_OnCommand(40718, 0)
        r.Main_OnCommand(40061, 0) r.Main_OnCommand(40719, 0)""")
    assert [(i.position_s, i.mute) for i in lua.project.tracks[1].items] == [
        (0, False),
        (0.5, True),
        (1.5, False),
    ]


def test_midi_notes_are_read(lua):
    lua("""
        local item = r.CreateNewMIDIItemInProj(keys, 2, 4)
        local _, chunk = r.GetItemStateChunk(item, "", false)
        chunk = chunk:gsub("\\nE 3840", "\\nE 0 90 3c 64\\nE 960 80 3c 00\\nE 2880")
        r.SetItemStateChunk(item, chunk, false)
        local take = r.GetActiveTake(item)
        is(r.TakeIsMIDI(take), true) is(select(2, r.MIDI_CountEvts(take)), 1)
        is(table.concat({select(4, r.MIDI_GetNote(take, 0))}, " "), "0.0 960.0 0 60 100")
        near(r.MIDI_GetPPQPosFromProjTime(take, 2.5), 960)""")


def test_markers_and_regions(lua):
    lua("""
        is(r.AddProjectMarker2(0, true, 4, 8, "Chorus 1", -1, 0), 1)
        is(r.AddProjectMarker(0, false, 1, 0, "Start", -1), 1)
        is(r.AddProjectMarker(0, false, 6, 0, "Drop", -1), 2)
        r.SetProjectMarker(1, true, 4, 10, "")
        r.DeleteProjectMarker(0, 1, false)
        is(table.concat({r.GetLastMarkerAndCurRegion(0, 9)}, " "), "1 0")""")
    assert [marker[:4] for marker in lua.project.markers] == [
        (1, "Chorus 1", 4, 10),
        (2, "Drop", 6, None),
    ]
    assert lua("return r.EnumProjectMarkers(0)") == ("1", "true", "4.0", "10.0", "Chorus 1", "1")


def test_the_tempo_map_converts_both_ways(lua):
    lua("""
        is(r.Master_GetTempo(), 120) near(r.TimeMap2_timeToQN(0, 3), 6)
        r.SetTempoTimeSigMarker(0, -1, 4, -1, -1, 60, 6, 8, true)
        r.SetTempoTimeSigMarker(0, -1, 8, -1, -1, 120, 0, 0, false)
        near(r.TimeMap2_timeToQN(0, 8), 8 + 6) near(r.TimeMap2_QNToTime(0, 8 + 2.5), 6)
        near(r.TimeMap2_GetDividedBpmAtTime(0, 6), 180)
        local beats, bar, length, all, denominator = r.TimeMap2_timeToBeats(0, 9)
        near(beats, 4) is(bar, 4) is(length, 6) near(all, 8 + 16) is(denominator, 8)
        near(r.TimeMap2_beatsToTime(0, 4, 4), 9) near(r.TimeMap2_beatsToTime(0, 24), 9)
        is(r.format_timestr_pos(1.25, "", 2), "1.3.50") is(r.format_timestr(62.5, ""), "1:02.500")
        near(r.parse_timestr_pos("1.3.50", 2), 1.25)""")


def test_items_are_nudged_by_musical_units(lua):
    lua("""
        r.SetMediaItemSelected(r.GetMediaItem(0, 0), true)
        r.ApplyNudge(0, 0, 0, 16, 1.1, false, 0)
        r.SetProjectGrid(0, 1 / 8) r.ApplyNudge(0, 0, 1, 2, 1, false, 0)
        near(r.SnapToGrid(0, 1.2), 1.25)""")
    (item,) = lua.project.tracks[0].items
    assert (item.position_s, item.end_s, item.takes[0].offset_s) == (2.75, 4.5, 0.25)


def test_cropping_keeps_the_active_take_and_the_items_own_settings(lua):
    lua("""
        local item = r.GetMediaItem(0, 0)
        local take = r.AddTakeToMediaItem(item)
        r.SetMediaItemInfo_Value(item, "D_VOL", 0.5) r.SetMediaItemTakeInfo_Value(take, "D_VOL", 2)
        r.SetActiveTake(take) r.SetMediaItemSelected(item, true) r.Main_OnCommand(40131, 0)""")
    (item,) = lua.project.tracks[0].items
    assert (item.gain, item.length_s, [take.gain for take in item.takes]) == (0.5, 2, [2])


def test_stretch_and_take_markers(lua):
    lua("""
        local take = r.GetActiveTake(r.GetMediaItem(0, 0))
        r.SetTakeStretchMarker(take, -1, 1, 1.5) is(r.SetTakeStretchMarker(take, -1, 0.5), 0)
        is(select(3, r.GetTakeStretchMarker(take, 1)), 1.5)
        is(r.DeleteTakeStretchMarkers(take, 0, 9), 2)
        r.SetTakeMarker(take, -1, "a hit", 1) is(select(2, r.GetTakeMarker(take, 0)), "a hit")
        r.DeleteTakeMarker(take, 0) is(r.GetNumTakeMarkers(take), 0)""")
