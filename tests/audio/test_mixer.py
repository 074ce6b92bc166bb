"""Routing, items and envelopes. Most tracks play one click each, so a mix shows who is heard."""

import base64
import struct

import numpy as np
import pytest
from mixing import (
    RATE,
    edited,
    effect,
    envelope,
    extended,
    noise,
    song,
    with_effects,
    with_envelopes,
    with_item,
    with_lines,
    with_send,
)

from tomori_env.audio.mixer import process, render
from tomori_env.audio.tap import MIX, RenderError, Tap
from tomori_env.project import MASTER
from tomori_env.project.effects.plugin import vst_parts
from tomori_env.project.rpp import Block
from tomori_env.project.tempo import TempoMarker, with_tempo_markers

DOUBLE = effect("Volume Adjustment", {"Max Volume (dB)": 60})


@pytest.fixture
def clicks(tmp_path):
    return song(tmp_path, *np.eye(3)[:, None])


@pytest.fixture
def steady(tmp_path):
    return song(tmp_path, np.ones((1, RATE)), np.zeros((1, 1)))


def heard(project, tap=MIX, frames=3):
    return render(project, 0, frames / RATE, tap).tolist()


def test_taps_follow_the_signal_path(clicks):
    project = edited(with_effects(clicks, 1, DOUBLE), 1, gain=0.25, inverted=True)
    points = ("pre_fx", "post_fx", "post_fader")
    assert [heard(project, Tap(1, point))[0][1] for point in points] == [1, 2, -0.5]
    project = edited(with_effects(project, MASTER, DOUBLE), MASTER, gain=0.25, pan=1)
    assert heard(project, Tap(MASTER, "pre_fx")) == [[1, -0.5, 1]] * 2
    assert heard(project) == [[0, 0, 0], [0.5, -0.25, 0.5]]


def test_a_folder_sums_its_children_ahead_of_its_effects(clicks):
    project = edited(edited(clicks, 0, folder_depth=1), 1, folder_depth=-1)
    assert heard(with_effects(project, 0, DOUBLE))[0] == [2, 2, 1]
    assert heard(edited(with_effects(project, 0, DOUBLE), 0, fx_enabled=False))[0] == [1, 1, 1]


@pytest.mark.parametrize(("mode", "gain"), [(0, 0.25), (1, 0.5), (2, 1), (3, 1)])
def test_send_modes(clicks, mode, gain):
    project = edited(with_effects(clicks, 2, DOUBLE), 2, gain=0.25, main_send=False)
    assert heard(with_send(project, 2, 0, mode=mode, gain=0.5))[0] == [1, 1, gain]


@pytest.mark.parametrize(
    ("fields", "matrix"),
    [
        ({"pan": -0.5, "inverted": True}, [[-1, 0], [0, -0.5]]),
        ({"mono": True}, [[0.5, 0.5], [0.5, 0.5]]),
        ({"source_channels": 1024 + 1}, [[0, 1], [0, 1]]),
        ({"destination_channels": 1024 + 1}, [[0, 0], [0.5, 0.5]]),
        ({"destination_channels": 1}, [[0, 0], [1, 0]]),
        ({"destination_channels": 2}, [[0, 0], [0, 0]]),
        ({"source_channels": -1}, [[0, 0], [0, 0]]),
        ({"mute": True}, [[0, 0], [0, 0]]),
    ],
)
def test_send_settings(tmp_path, fields, matrix):
    project = with_send(song(tmp_path, np.eye(2), [[0]]), 0, 1, **fields)
    assert heard(project, Tap(1, "pre_fx"), 2) == matrix


def test_tracks_and_sends_take_the_projects_pan_law_and_the_master_does_not(clicks):
    project = with_send(edited(clicks, 2, main_send=False), 2, 0, mode=1)
    assert heard(edited(project, 1, pan_law=1).replace(pan_law=0.5))[0] == [0.5, 1, 0.25]


def test_mute_silences_children_and_sends_and_beats_solo(clicks):
    project = edited(edited(clicks, 0, folder_depth=1, mute=True), 1, folder_depth=-1)
    project = with_send(project, 1, 2, mode=1)
    assert heard(project)[0] == [0, 0, 1]
    assert heard(edited(project, 1, solo=2))[0] == [0, 0, 0]
    assert heard(project, Tap(1, "post_fader"))[0] == [0, 0, 0]
    assert heard(project, Tap(1, "post_fx"))[0] == [0, 1, 0]
    assert heard(edited(project, MASTER, mute=True))[0] == [0, 0, 0]


def test_solo_defeat_keeps_a_track_playing(clicks):
    assert heard(edited(edited(clicks, 0, solo=1), 2, solo_defeat=True))[0] == [1, 0, 1]


def test_a_sidechain_drives_the_detector_and_is_not_heard(tmp_path):
    pad, kick = noise(2), noise(1, seed=1)
    comp = effect("ReaComp", {"Threshold": -30}).with_raw("SignIn", 2 / 1084)
    project = edited(with_effects(song(tmp_path, pad, kick), 0, comp), 0, channels=4)
    project = with_send(edited(project, 1, main_send=False), 1, 0, destination_channels=2)
    assert np.array_equal(render(project, 0, 1), process(comp, np.concatenate([pad, kick, kick])))
    assert not np.allclose(render(project, 0, 1), pad, atol=0.01)


def test_vst_pins_choose_the_channels(tmp_path):
    eq = effect("ReaEQ").with_raw("Global Gain", 2)
    header, *rest = vst_parts(eq.plugin_block)
    header = header[:8] + struct.pack("<I2QI2Q", 2, 0b1100, 0, 2, 0b10, 0) + header[-12:]
    lines = [base64.b64encode(part).decode() for part in (header, *rest)]
    project = edited(song(tmp_path, np.eye(4)), 0, channels=4)
    project = with_effects(project, 0, eq.with_plugin_block(eq.plugin_block.with_children(lines)))
    assert heard(project, frames=4) == [[1, 0, 0, 0], [0, 0, 2, 2]]


def test_js_pins_choose_the_channels(tmp_path):
    pins = struct.pack("<I4I2Q4I2Q", 1000, 28, 1000, 2, 2, 2, 1, 28, 1000, 2, 2, 1, 2)
    swapped = extended(DOUBLE, Block.new("JS_PINMAP", [base64.b64encode(pins).decode()]))
    assert heard(with_effects(song(tmp_path, np.eye(2)), 0, swapped), frames=2) == [[0, 2], [2, 0]]


def test_a_routing_loop_names_its_tracks(clicks):
    project = with_send(with_send(clicks, 0, 2), 2, 0)
    with pytest.raises(RenderError, match=r"loop: track 1 'A' -> track 3 'C' -> track 1 'A'"):
        render(project, 0, 1, skip_unrenderable=True)
    assert heard(edited(project, 2, mute=True))[0] == [1, 1, 0]


def test_look_ahead_is_compensated_up_to_the_last_frame(tmp_path):
    audio = noise(seconds=2)
    idle = effect("ReaComp", {"Pre-comp": 200, "Threshold": 6})
    project = with_effects(song(tmp_path, audio, -audio), 0, idle, idle)
    assert not render(project, 0, 1).any()
    busy = idle.with_value("Threshold", -30)
    project = with_effects(project, 0, busy, busy, effect("ReaLimit", {"Threshold": -40}))
    assert np.array_equal(render(project, 0, 1), render(project, 0, 2)[:, :RATE])


def test_a_render_starts_from_silent_effects(tmp_path):
    audio, reverb = noise(2), effect("ReaVerbate")
    project = with_effects(song(tmp_path, audio), 0, reverb)
    assert np.array_equal(render(project, 0.5, 1), process(reverb, audio[:, RATE // 2 :]))


def test_a_musical_delay_follows_the_tempo_map(tmp_path):
    project = with_effects(song(tmp_path, np.eye(1, 2)), 0, effect("ReaDelay"))
    slower = with_tempo_markers(project, [TempoMarker(0, 120), TempoMarker(0.1, 60)], "{}")
    for tempo, echo in (
        (project, RATE // 2),
        (project.replace(tempo_bpm=240), RATE // 4),
        (slower, RATE),
    ):
        assert np.flatnonzero(render(tempo, 0, 2)[0]).tolist() == [0, echo]


def test_other_rates(tmp_path):
    tone = np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)
    found = render(song(tmp_path, [tone]), 0.25, 0.75, rate=44_100)
    assert np.allclose(
        found, np.sin(2 * np.pi * 440 * (0.25 + np.arange(22_050) / 44_100)), atol=1e-4
    )


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["POSITION 2", "LENGTH 2"], [0, 0, 1, 2, 0, 0]),
        (["SOFFS 1", "LENGTH 5"], [2, 3, 0, 0, 0, 0]),
        (["SOFFS -1", "LENGTH 5"], [0, 1, 2, 3, 0, 0]),
        (["POSITION -1"], [2, 3, 0, 0, 0, 0]),
        (["LOOP 1", "SOFFS 1", "LENGTH 5"], [2, 3, 1, 2, 3, 0]),
        (["VOLPAN 2 0.5 -0.5 -1"], [-0.5, -1, -1.5, 0, 0, 0]),
        (["MUTE 1 0"], [0] * 6),
        (["MUTE 0 1"], [0] * 6),
        (["POSITION 1e300", "LENGTH 1e300"], [0] * 6),
    ],
)
def test_items_are_placed(tmp_path, lines, expected):
    def in_seconds(text):
        key, value, *_ = text.split()
        return f"{key} {float(value) / RATE}" if key in ("POSITION", "LENGTH", "SOFFS") else text

    project = song(tmp_path, [[1, 2, 3]])
    project = with_item(project, 0, lambda item: with_lines(item, *map(in_seconds, lines)))
    assert heard(project, frames=6)[0] == expected


def test_overlapping_items_add_up_and_a_tiny_loop_plays(tmp_path):
    project = song(tmp_path, [[1]])
    item = project.tracks[0].items[0].replace(loop=True, length_s=2)
    project = project.with_track(
        0, project.tracks[0].with_items([item, item.replace(position_s=1)])
    )
    assert render(project, 0, 4)[0, :: RATE // 2].tolist() == [1, 1, 2, 2, 1, 1, 0, 0]


def test_only_playing_lanes_sound(tmp_path):
    project = song(tmp_path, [[1]])
    track, item = project.tracks[0], project.tracks[0].items[0]
    lanes = [with_lines(item.replace(gain=2**n), f"YPOS {n / 4} 0.25 2") for n in range(4)]
    track = with_lines(track.with_items(lanes), "FREEMODE 2", "LANESOLO 10 0 0 0 0 0 0 0")
    assert heard(project.with_track(0, track), frames=1) == [[10], [10]]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (0, [1, 2]),
        (1, [2, 1]),
        (2, [1.5, 1.5]),
        (3, [1, 1]),
        (4, [2, 2]),
        (69, [4, 8]),
        (9, [0, 0]),
    ],
)
def test_channel_modes(tmp_path, mode, expected):
    project = song(tmp_path, [[1], [2], [4], [8]])
    project = with_item(project, 0, lambda item: with_lines(item, f"CHANMODE {mode}"))
    assert render(project, 0, 1 / RATE).ravel().tolist() == expected


def test_volume_envelopes_multiply_the_fader_before_or_after_the_effects(steady):
    step = [(0, 1, 1), (0.5, 0.5)]
    project = with_envelopes(steady, 0, *(envelope(f"VOLENV{n}", *step) for n in ("", 2, 3)))
    project = edited(project, 0, gain=2)
    assert render(project, 0, 1)[0, 23_999:24_001].tolist() == [2, 0.25]
    assert render(project, 0.75, 1, Tap(0, "pre_fx"))[0, 0] == 0.5


def test_an_inactive_envelope_does_nothing(steady):
    project = with_envelopes(steady, 0, envelope("VOLENV2", (0, 0)).replace(active=False))
    assert heard(project, frames=1) == [[1], [1]]


def test_a_pan_envelope_is_flipped_and_added_to_the_knob(steady):
    project = edited(with_envelopes(steady, 0, envelope("PANENV2", (0, 0), (1, 1))), 0, pan=0.25)
    assert render(project, 0, 1)[:, [0, 36_000]] == pytest.approx(np.array([[0.75, 1], [1, 0.5]]))


def test_a_mute_envelope_switches_in_four_milliseconds(steady):
    project = with_envelopes(steady, 0, envelope("MUTEENV", (0, 1, 1), (0.5, 0)))
    project = with_send(project, 0, 1, mode=1)
    assert render(project, 0, 1)[0, [23_999, 24_095, 24_191]] == pytest.approx([2, 1, 0], abs=1e-6)


def test_send_and_master_envelopes(steady):
    project = with_send(edited(steady, 0, main_send=False), 0, 1)
    bus = project.tracks[1]
    send = extended(bus.receives[0], envelope("AUXVOLENV", (0, 0.5)), envelope("AUXPANENV", (0, 1)))
    project = project.with_track(1, bus.with_receives([send]))
    project = with_envelopes(project, MASTER, envelope("MASTERVOLENV2", (0, 0.5)))
    assert heard(project, frames=1) == [[0.25], [0]]
