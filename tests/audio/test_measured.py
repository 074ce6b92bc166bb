"""The engine against values that the scythe and rovox projects measured in REAPER 7."""

import numpy as np
import pytest
from mixing import (
    RATE,
    band_eq,
    edited,
    effect,
    envelope,
    impulse,
    song,
    with_envelopes,
    with_item,
    with_lines,
    with_send,
)

from tomori_env.audio.mixer import process, render
from tomori_env.project.effects import from_db, to_db
from tomori_env.project.effects.reaeq import Band, BandType
from tomori_env.project.envelope import fader_position


@pytest.mark.parametrize(
    ("code", "expected"),
    list(
        enumerate(
            [
                (0.9941792, -0.0116326),
                (0.251209, 0.002939),
                (0.998312, -0.003369),
                (0.000043, 0.000171),
                (0.997707, -0.004661),
                (0.995499, -0.008981),
                (0.997749, -0.00449),
                (0.00225, 0.00449),
                (0.996629, -0.006711),
            ]
        )
    ),
)
def test_reaeq_band_types(code, expected):
    eq = band_eq(Band(BandType(code), True, 100, from_db(-12.05), 0.495))
    assert process(eq, impulse())[0, :2] == pytest.approx(expected, abs=5e-5)


def test_reaeq_bands_in_series():
    eq = band_eq(
        Band(BandType.LOW_SHELF, True, 202.33237, 0.52, 0.8),
        Band(BandType.BAND, True, 580.94113, 0.88, 2),
    )
    expected = [0.987571657, -0.023962529, -0.022239244, -0.020642865]
    assert process(eq, impulse())[0, :4] == pytest.approx(expected, abs=2e-7)


def test_reaeq_shelf_without_gain_is_a_high_pass():
    eq = band_eq(Band(BandType.LOW_SHELF, True, 768.31506, 0, 0.8))
    assert process(eq, impulse())[0, :2] == pytest.approx([0.970074296, -0.062827587], abs=2e-7)


def gains_on_a_step(fx, frames):
    step = np.full((1, RATE), 0.1, np.float32)
    step[0, 14400:33600] = 0.5
    return (process(fx, step) / step)[0, list(frames)]


def test_reacomp_step():
    comp = effect("ReaComp", {"Attack": 10, "Release": 100, "RMS size": 5})
    comp = comp.with_raw("Threshold", 0.2512).with_raw("Ratio", 0.0303)
    expected = {14420: 1, 14480: 0.9954, 14640: 0.8777, 15360: 0.6404}
    expected |= {24000: 0.5968, 34080: 0.622, 36000: 0.7796, 38400: 0.9986}
    assert gains_on_a_step(comp, expected) == pytest.approx(list(expected.values()), abs=2e-4)


@pytest.mark.parametrize(("legacy", "reduction_db"), [(0.25, 4.07), (0, 2.41)])
def test_reacomp_knee_at_the_threshold(legacy, reduction_db):
    comp = effect("ReaComp", {"Ratio": 100, "Knee": 12}).with_raw("Threshold", 0.5)
    comp = comp.with_raw("Legacy Attack/Knee Options", legacy)
    assert -to_db(gains_on_a_step(comp, [30000])[0]) == pytest.approx(reduction_db, abs=0.005)


def test_reagate_step():
    gate = effect("ReaGate", {"Attack": 10, "Release": 100}).with_raw("Threshold", 0.2512)
    expected = {14399: 0, 14400: 0.0021, 14640: 0.5021, 14880: 1}
    expected |= {34080: 0.9994, 36000: 0.5994, 43200: 0}
    assert gains_on_a_step(gate, expected) == pytest.approx(list(expected.values()), abs=5e-5)


def test_realimit_on_one_peak():
    audio = np.full((1, 8000), 0.1, np.float32)
    audio[0, 5000] = 1
    expected = {4904: 3.981061, 4905: 3.949998, 4950: 2.552156, 5000: 0.998999}
    expected |= {5100: 1.620262, 5480: 3.695346, 6000: 3.765128}
    gains = process(effect("ReaLimit", {"Threshold": -12}), audio) / audio
    assert gains[0, list(expected)] == pytest.approx(list(expected.values()), abs=2e-4)


def test_reaverbate_impulse():
    reverb = effect("ReaVerbate")
    for key, raw in {"Wet": 0.9942601, "Dry": 0, "Room size": 0.492647067}.items():
        reverb = reverb.with_raw(key, raw)
    left_only = impulse() * np.float32([[1], [0]])
    expected = {1116: 0.0149139017, 2232: 0.0001193114, 5000: 0.00327548338}
    expected |= {10000: -0.00111038901, 20000: 0.0000407048501}
    found = process(reverb, left_only, rate=44_100)[0, list(expected)]
    assert found == pytest.approx(list(expected.values()), abs=5e-8)


def test_readelay_default_tap():
    echoes = process(effect("ReaDelay"), impulse())[0]
    assert np.flatnonzero(echoes).tolist() == [0, 24000]
    assert echoes[24000] == pytest.approx(0.500035, abs=1e-6)


def test_readelay_low_pass():
    settings = {"1: Length (time)": 99.95, "1: Length (musical)": 0, "1: Lowpass": 1999.5}
    found = process(effect("ReaDelay", settings), impulse())[0, 4797:4802]
    assert found == pytest.approx([0, 0.007539, 0.027976, 0.049582, 0.063248], abs=1e-6)


@pytest.mark.parametrize(
    ("mode", "law", "pan", "width", "matrix"),
    [
        (3, 1, 0.3, 0.5, [0.525, 0.175, 0.25, 0.75]),
        (5, 1, 0.4, 1, [0.6, 0, 0.2, 0.8]),
        (5, 1, -0.6, 1, [0.7, 0.3, 0, 0.4]),
        (5, 1, 0.5, -1, [0, 0.5, 0.75, 0.25]),
        (5, 0.5, 0.4, 0.5, [0.225, 0.075, 0.275, 0.425]),
        (5, 2, 0.4, 0.5, [0.45, 0.15, 0.55, 0.85]),
        (0, 0.5, 0.25, 1, [0.516737, 0, 0, 0.688982]),
        (0, 1.4125, -0.4, 1, [1.20625, 0, 0, 0.72375]),
        (6, 0.5, 0, 0.5, [0.65, 0.2, 0.35, 0.8]),
        (6, 2, 0, 0.5, [1.3, 0.4, 0.7, 1.6]),
    ],
)
def test_pan_modes_and_width(tmp_path, mode, law, pan, width, matrix):
    fields = {"pan_mode": mode, "pan_law": law, "pan": pan, "width": width}
    project = edited(song(tmp_path, np.eye(2)), 0, **fields, pan_left=-0.3, pan_right=0.6)
    assert render(project, 0, 2 / RATE).ravel() == pytest.approx(matrix, abs=2e-5)


@pytest.mark.parametrize(
    ("law", "taper", "pan", "gains"),
    [
        (1, 3, 0.5, (0.5, 1)),
        (0.707, 0, 0.25, (0.5554, 0.8314)),
        (0.707, 3, 0.5, (0.3826, 0.9238)),
        (0.707, 2, 0.5, (0.3536, 0.8536)),
        (0.841, 2, 0.25, (0.6308, 0.8808)),
        (0.5, 0, 0.25, (0.375, 0.625)),
        (1.414, 3, 0.5, (0.5412, 1.3064)),
        (2, 0, 0.5, (0.5, 1.5)),
    ],
)
def test_pan_laws(tmp_path, law, taper, pan, gains):
    project = edited(song(tmp_path, [[1]]), 0, pan_law=law, pan_taper=taper, pan=pan)
    assert render(project, 0, 1 / RATE).ravel() == pytest.approx(gains, abs=1e-3)


@pytest.mark.parametrize(
    ("shape", "curvature", "gains"),
    [
        (0, 0, [0.1, 0.25, 0.5, 0.75, 0.9]),
        (1, 0, [0.19, 0.4376, 0.75, 0.9376, 0.99]),
        (5, 0, [0.028, 0.1562, 0.5, 0.8438, 0.972]),
        (6, 0, [0.0008, 0.0312, 0.5, 0.9688, 0.9992]),
        (0, -0.5, [0.222, 0.4668, 0.7188, 0.873, 0.95]),
        (3, -1, [0.3438, 0.6836, 0.9376, 0.996, 0.9998]),
        (2, 1, [0.01, 0.0624, 0.25, 0.5624, 0.81]),
        (1, 0.5, [0.095, 0.2208, 0.4062, 0.627, 0.823]),
    ],
)
def test_fades(tmp_path, shape, curvature, gains):
    lines = [f"{key} {shape} 1 0 {shape} 0 {curvature} 0" for key in ("FADEIN", "FADEOUT")]
    project = song(tmp_path, np.ones((1, 2 * RATE)))
    audio = render(with_item(project, 0, lambda item: with_lines(item, *lines)), 0, 2)[0]
    frames = (RATE * np.array([0.1, 0.25, 0.5, 0.75, 0.9])).astype(int)
    assert audio[frames] == pytest.approx(gains, abs=1e-3)
    assert audio[-frames] == pytest.approx(gains, abs=1e-3)


def gains_under(folder, volume, times_s):
    project = with_envelopes(song(folder, np.ones((1, RATE))), 0, volume)
    return render(project, 0, 1)[0, np.rint(RATE * np.array(times_s)).astype(int)]


@pytest.mark.parametrize(
    ("shape", "gains"),
    [(2, [0.028, 0.1562, 0.972]), (3, [0.271, 0.5782, 0.999]), (4, [0.001, 0.0156, 0.729])],
)
def test_envelope_shapes(tmp_path, shape, gains):
    volume = envelope("VOLENV2", (0, 0, shape), (1, 1)).replace(fader_scaled=False)
    assert gains_under(tmp_path, volume, [0.1, 0.25, 0.9]) == pytest.approx(gains, abs=1e-3)


@pytest.mark.parametrize(
    ("points", "tension", "gains"),
    [
        ([(0, 0)], 0.5, [0.0104, 0.0344, 0.0633, 0.1437, 0.2773, 0.5377]),
        ([(0, 0), (0.2, 0.5), (0.7, 0.6)], 0, [0.1383, 0.4105, 0.5309, 0.5781, 0.5929, 0.7801]),
    ],
)
def test_bezier_envelopes(tmp_path, points, tension, gains):
    volume = envelope("VOLENV2", *((*point, 5, False, tension) for point in points), (1, 1))
    times_s = [0.05, 0.15, 0.25, 0.45, 0.65, 0.85]
    found = gains_under(tmp_path, volume.replace(fader_scaled=False), times_s)
    assert found == pytest.approx(gains, abs=1e-3)


def test_fader_scaled_envelope(tmp_path):
    found = gains_under(tmp_path, envelope("VOLENV2", (0, 1), (1, 0.25)), [24163 / RATE])
    assert found == pytest.approx([0.519588], abs=1e-6)


@pytest.mark.parametrize(
    ("sends", "is_folder", "soloed", "plain", "in_place"),
    [
        ([(0, 1)], False, 0, [1, 0, 0, 0], [2, 0, 0, 0]),
        ([(0, 1)], False, 1, [1, 1, 0, 0], [1, 1, 0, 0]),
        ([(0, 1), (1, 3)], False, 0, [1, 0, 0, 0], [3, 0, 0, 0]),
        ([(0, 1), (1, 3)], False, 1, [1, 1, 0, 0], [2, 2, 0, 0]),
        ([(0, 3)], True, 1, [0, 1, 0, 0], [0, 2, 0, 0]),
        ([(1, 3)], True, 0, [1, 1, 0, 0], [1, 2, 0, 0]),
    ],
)
def test_solo(tmp_path, sends, is_folder, soloed, plain, in_place):
    project = song(tmp_path, *np.eye(4)[:, None])
    for source, target in sends:
        project = with_send(project, source, target)
    if is_folder:
        project = edited(edited(project, 0, folder_depth=1), 1, folder_depth=-1)
    for solo, heard in ((1, plain), (2, in_place)):
        assert render(edited(project, soloed, solo=solo), 0, 4 / RATE)[0].tolist() == heard


@pytest.mark.parametrize(
    ("gain_db", "position"),
    [(-60, 79.482343), (-12, 483.949609), (-6, 592.848336), (6, 852.286980), (12, 1000)],
)
def test_fader_positions(gain_db, position):
    assert fader_position(from_db(gain_db)) == pytest.approx(position, abs=1e-6)
