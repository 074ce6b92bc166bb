import numpy as np
import pytest
import soundfile

PEAK = """
    local function peak(accessor, start, rate)
      local buffer, top = r.new_array(2000), 0
      local status = r.GetAudioAccessorSamples(accessor, rate or 48000, 2, start, 1000, buffer)
      for _, sample in ipairs(buffer.table()) do top = math.max(top, math.abs(sample)) end
      return top, status
    end
"""
RENDER = """
    r.GetSetProjectInfo_String(0, "RENDER_PATTERN", "mix", true)
    r.Main_OnCommand(42230, 0)
"""


def test_a_track_accessor_reads_before_effects_and_the_fader(lua):
    outcome = lua.attempt(f"""{PEAK}
        r.SetMediaTrackInfo_Value(kick, "D_VOL", 0.1)
        r.TrackFX_AddByName(kick, "JS: utility/volume", false, -1)
        local accessor = r.CreateTrackAudioAccessor(kick)
        near(peak(accessor, 1), 0.25, 1e-3) near(peak(accessor, 1, 44100), 0.25, 1e-3)
        is(select(2, peak(accessor, 5)), 0)
        near(r.GetAudioAccessorEndTime(accessor), 2)
        r.SetMediaItemInfo_Value(r.GetTrackMediaItem(kick, 0), "D_VOL", 2)
        is(r.AudioAccessorValidateState(accessor), true) near(peak(accessor, 1), 0.5, 1e-3)
        r.DestroyAudioAccessor(accessor)""")
    assert (outcome.error, outcome.heard_audio) == ("", True)


def test_a_take_accessor_starts_at_the_item(lua):
    lua(f"""{PEAK}
        local item = r.GetMediaItem(0, 1)
        r.SetMediaItemPosition(item, 30, false)
        near(peak(r.CreateTakeAudioAccessor(r.GetActiveTake(item)), 0), 0.25, 1e-3)""")


@pytest.mark.parametrize("code", ["r.CreateTrackAudioAccessor(kick)", RENDER])
def test_audio_can_be_forbidden(lua, code):
    assert lua.attempt(code, audio=False).status == "error"
    assert not any(lua.renders.iterdir())


def test_a_render_holds_the_mix(lua):
    lua(f"""
        r.SetMediaTrackInfo_Value(kick, "I_SOLO", 1) r.SetMediaTrackInfo_Value(kick, "D_VOL", 0.5)
        r.GetSetProjectInfo(0, "RENDER_BOUNDSFLAG", 0, true)
        r.GetSetProjectInfo(0, "RENDER_ENDPOS", 1, true) {RENDER}""")
    audio, rate = soundfile.read(lua.renders / "mix.wav")
    assert (audio.shape, rate) == ((48_000, 2), 48_000)
    assert np.abs(audio).max() == pytest.approx(0.125, abs=1e-3)


@pytest.mark.parametrize("pattern", ["../escape", "/tmp/../escape.wav", "..\\\\escape"])
def test_renders_stay_in_their_folder(embedded, tmp_path, pattern):
    embedded(f"""
        r.GetSetProjectInfo_String(0, "RENDER_FILE", [[{tmp_path}]], true)
        r.GetSetProjectInfo_String(0, "RENDER_PATTERN", "{pattern}", true)
        r.Main_OnCommand(42230, 0)
        local _, target = r.GetSetProjectInfo_String(0, "RENDER_TARGETS", "", false)
        is(r.file_exists(target), true)""")
    assert list(tmp_path.rglob("*.wav")) == [embedded.renders / "escape.wav"]


def test_a_script_may_use_its_own_renders(embedded):
    embedded(RENDER)
    embedded("""
        local source = r.PCM_Source_CreateFromFile("mix.wav")
        near(r.GetMediaSourceLength(source), 2)
        is(io.open("mix.wav", "rb"):read(4), "RIFF")""")


def test_stems_replace_their_tracks(embedded):
    embedded("r.SetOnlyTrackSelected(bass) r.Main_OnCommand(40405, 0)")
    before = embedded.workspace.undo[0].project
    stem, original = embedded.project.tracks[1:3]
    assert (stem.name, original.mute) == ("Bass - stem", True)
    mixes = [embedded.backend.render(project, 0, 2) for project in (before, embedded.project)]
    np.testing.assert_allclose(*mixes, atol=1e-6)


def test_media_is_measured_for_normalising(embedded):
    embedded("""
        local source = r.GetMediaItemTake_Source(r.GetActiveTake(r.GetMediaItem(0, 3)))
        near(r.CalculateNormalization(source, 2, 0, 0, 0), 4, 1e-3)
        near(r.CalculateNormalization(source, 1, 0, 0, 0), 4 * 2 ^ 0.5, 1e-3)""")


def test_media_is_prepared_only_when_needed(embedded):
    calls = []
    embedded("r.CountTracks(0)", prepare_audio=lambda: calls.append("early"))
    embedded(RENDER + RENDER, prepare_audio=lambda: calls.append("needed"))
    assert calls == ["needed"]


def test_audio_has_its_own_time_budget(embedded):
    outcome = embedded.attempt(f"while true do {RENDER} end", audio_timeout_s=0.2, timeout_s=60)
    assert "allowed for audio" in outcome.error


def test_arrays(lua):
    lua("""
        local array = r.new_array({1, 2, 3}, 8)
        is(#array, 8) is(array[2], 2.0)
        array.copy({5, 6}, 1, 2, 4) array.multiply({2, 2}) array.clear(9, 8)
        is(table.concat(array.table(), " "), "2.0 4.0 3.0 5.0 6.0 0.0 0.0 9.0")
        local wave = r.new_array(32)
        for at = 0, 15 do wave[2 * at + 1] = math.cos(2 * math.pi * 3 * at / 16) end
        wave.fft(16, true) near(wave[7], 8) near(wave[5], 0)
        wave.ifft(16, true) near(wave[1], 16)""")


def test_glued_items_sound_as_they_did(embedded):
    embedded("""
        r.SetMediaItemSelected(r.GetMediaItem(0, 0), true) r.Main_OnCommand(40932, 0)
        is(r.CountTrackMediaItems(kick), 4)
        r.SetMediaItemInfo_Value(r.GetTrackMediaItem(kick, 1), "D_VOL", 0.5)""")
    before = embedded.project
    embedded("r.Main_OnCommand(40362, 0) is(r.CountTrackMediaItems(kick), 1)")
    mixes = [embedded.backend.render(project, 0, 2) for project in (before, embedded.project)]
    np.testing.assert_allclose(*mixes, atol=1e-6)
