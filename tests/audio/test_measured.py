"""The engine against values that the scythe and rovox projects measured in REAPER 7."""

import numpy as np
import pytest
from mixing import RATE, band_eq, effect, impulse, song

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


def test_reacomp_knee_at_the_threshold():
    comp = effect("ReaComp", {"Ratio": 100, "Knee": 12}).with_raw("Threshold", 0.5)
    assert -to_db(gains_on_a_step(comp, [30000])[0]) == pytest.approx(4.065, abs=0.01)


def test_reagate_step():
    gate = effect("ReaGate", {"Attack": 10, "Release": 100}).with_raw("Threshold", 0.2512)
    expected = {14399: 0, 14400: 0.0021, 14640: 0.5021, 14880: 1}
    expected |= {34080: 0.9994, 36000: 0.5994, 43200: 0}
    assert gains_on_a_step(gate, expected) == pytest.approx(list(expected.values()), abs=5e-5)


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


def test_balance_and_width(tmp_path):
    project = song(tmp_path, np.eye(2))
    project = project.with_track(0, project.tracks[0].replace(pan=0.3, width=0.5))
    expected = np.array([[0.525, 0.175], [0.25, 0.75]])
    assert render(project, 0, 2 / RATE) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gain_db", "position"),
    [(-60, 79.482343), (-12, 483.949609), (-6, 592.848336), (6, 852.286980), (12, 1000)],
)
def test_fader_positions(gain_db, position):
    assert fader_position(from_db(gain_db)) == pytest.approx(position, abs=1e-6)
