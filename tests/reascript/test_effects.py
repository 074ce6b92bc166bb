import pytest


@pytest.mark.parametrize(
    ("name", "title", "parameters"),
    [
        ("ReaEQ", "VST: ReaEQ (Cockos)", 19),
        ("ReaEq (Cockos)", "VST: ReaEQ (Cockos)", 19),
        ("VST: ReaComp (Cockos)", "VST: ReaComp (Cockos)", 24),
        ("VST:reagate", "VST: ReaGate (Cockos)", 24),
        ("ReaVerbate", "VST: ReaVerbate (Cockos)", 11),
        ("JS: sstillwell/stereowidth", "JS: Stereo Width", 8),
    ],
)
def test_effects_are_added_by_name(lua, name, title, parameters):
    results = lua(f"""
        local fx = r.TrackFX_AddByName(kick, "{name}", false, -1)
        return fx, select(2, r.TrackFX_GetFXName(kick, fx)), r.TrackFX_GetNumParams(kick, fx)""")
    assert results == ("0", title, str(parameters))


def test_instantiate_finds_adds_and_inserts(lua):
    lua("""
        is(r.TrackFX_AddByName(kick, "ReaComp", false, 0), -1)
        is(r.TrackFX_AddByName(kick, "ReaComp", false, 1), 0)
        is(r.TrackFX_AddByName(kick, "ReaComp", false, 1), 0)
        is(r.TrackFX_AddByName(kick, "ReaDelay", false, -1), 1)
        is(r.TrackFX_AddByName(kick, "ReaEQ", false, -1000), 0)
        is(r.TrackFX_AddByName(kick, "No such thing", false, -1), -1)
        is(r.TrackFX_GetByName(kick, "ReaDelay", false), 2)""")
    assert [fx.name for fx in lua.project.tracks[0].effects] == ["ReaEQ", "ReaComp", "ReaDelay"]


def test_the_three_scales_agree(lua):
    lua("""
        local fx = r.TrackFX_AddByName(kick, "ReaComp", false, -1)
        r.TrackFX_SetParamNormalized(kick, fx, 0, 0.25)
        near(r.TrackFX_GetParam(kick, fx, 0), 0.5)
        is(select(2, r.TrackFX_GetFormattedParamValue(kick, fx, 0, "")), "-6.0")
        is(select(2, r.TrackFX_GetParamName(kick, fx, 0, "")), "Threshold")
        is(select(2, r.TrackFX_FormatParamValueNormalized(kick, fx, 2, 0.02, "")), "10.0")
        is(r.TrackFX_GetParamFromIdent(kick, fx, ":wet"), 22)
        r.TrackFX_SetParam(kick, fx, 1, 4)
        is(r.TrackFX_GetParam(kick, fx, 1), 4)""")
    assert lua.project.tracks[0].effects[0].raw["Threshold"] == 0.5


def test_eq_calls_address_bands_by_type(lua):
    lua("""
        local eq = r.TrackFX_GetEQ(vocal, true)
        r.TrackFX_SetEQParam(vocal, eq, 2, 1, 0, 2500, false)
        r.TrackFX_SetEQParam(vocal, eq, 2, 1, 1, 0.75, true)
        is(r.TrackFX_GetEQBandEnabled(vocal, eq, 0, 0), false)
        r.TrackFX_SetEQBandEnabled(vocal, eq, 0, 0, true)
        local ok, kind, index, control = r.TrackFX_GetEQParam(vocal, eq, 7)
        is(table.concat({kind, index, control}, " "), "2 1 1")
        r.TrackFX_SetNamedConfigParm(vocal, eq, "BANDTYPE1", "6")
        is(select(2, r.TrackFX_GetNamedConfigParm(vocal, eq, "BANDTYPE1")), "6")""")
    eq = lua.project.tracks[2].effects[0]
    assert eq.value("Freq-Band 3") == pytest.approx(2500, rel=1e-5)
    assert eq.value("Gain-Band 3") == pytest.approx(7.96, abs=0.01)
    assert eq.raw["BANDENABLED4"] == 1


def test_effects_are_moved_copied_renamed_and_deleted(lua):
    lua("""
        r.TrackFX_AddByName(kick, "ReaEQ", false, -1)
        r.TrackFX_AddByName(kick, "ReaComp", false, -1)
        r.TrackFX_SetEnabled(kick, 1, false)
        r.TrackFX_CopyToTrack(kick, 1, kick, 0, true)
        r.TrackFX_CopyToTrack(kick, 0, bass, 0, false)
        r.TrackFX_SetNamedConfigParm(bass, 0, "renamed_name", "Glue it")
        r.TrackFX_Delete(kick, 1)""")
    (kept,), (copy,) = (track.effects for track in lua.project.tracks[:2])
    assert (kept.name, copy.name, copy.title, copy.bypass) == (
        "ReaComp",
        "ReaComp",
        "Glue it",
        True,
    )
    assert kept.guid != copy.guid


def test_input_and_take_chains_are_separate(lua):
    lua("""
        local take = r.GetActiveTake(r.GetTrackMediaItem(kick, 0))
        r.TrackFX_AddByName(kick, "ReaGate", true, -1)
        r.TakeFX_SetParam(take, r.TakeFX_AddByName(take, "ReaComp", -1), 0, 0.5)""")
    lua("""
        local take = r.GetActiveTake(r.GetTrackMediaItem(kick, 0))
        is(r.TrackFX_GetCount(kick), 0) is(r.TrackFX_GetRecCount(kick), 1)
        is(r.TakeFX_GetParam(take, 0, 0), 0.5)""")


def test_pins_are_rewired(lua):
    lua("r.TrackFX_SetPinMappings(kick, r.TrackFX_GetEQ(kick, true), 0, 1, 4, 0)")
    assert lua("return r.TrackFX_GetPinMappings(kick, 0, 0, 1)") == ("4", "0")


def test_a_missing_slot_or_parameter_reports_failure(lua):
    lua("""
        is(r.TrackFX_SetParam(kick, 0, 0, 1), false) is(r.TrackFX_GetFXName(kick, 3, ""), false)
        is(r.TrackFX_SetParam(kick, r.TrackFX_GetEQ(kick, true), 99, 1), false)""")
