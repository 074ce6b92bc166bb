"""Fitting on short synthetic stems. docs/fitting.md has the figures on whole songs."""

import numpy as np
import pytest
import soxr
from edits import controls, fader, insert

from tomori_env.audio.media import RATE, load, write_wav
from tomori_env.audio.mixer import render
from tomori_env.bench_cases.building.endpoint import plain_project
from tomori_env.bench_cases.fitting import fit
from tomori_env.bench_cases.fitting.alignment import Finished
from tomori_env.bench_cases.songs import read_stems
from tomori_env.errors import TomoriError
from tomori_env.project.effects import to_db
from tomori_env.rewards import mrstft_distance

SECONDS = 10


def notes(seed, decay_s):
    """Bursts of noise at uneven times and levels."""
    rng, times = np.random.default_rng(seed), np.arange(SECONDS * RATE) / RATE
    starts = np.sort(rng.uniform(0, SECONDS, 25))
    last = np.searchsorted(starts, times) - 1
    envelope = rng.uniform(0.02, 0.2, 25)[last] * np.exp(-abs(times - starts[last]) / decay_s)
    return (envelope * rng.standard_normal((1, len(times)))).astype(np.float32)


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stems")
    write_wav(folder / "1 drums.wav", notes(1, 0.08))
    write_wav(folder / "2 guitar.wav", notes(2, 0.4))
    write_wav(folder / "3 silent.wav", notes(3, 1) * 0)
    return read_stems(folder)


def saved(folder, audio, rate=RATE):
    write_wav(folder / "mix.wav", audio, rate)
    return folder / "mix.wav"


def balanced(song):
    project = controls(fader(plain_project(song), 0, 4), 0, pan=-0.5, inverted=True)
    return controls(fader(project, 1, -2), 1, pan=0.3)


def test_a_mix_made_with_other_effects_loses_most_of_its_distance(song, tmp_path):
    pb = pytest.importorskip("pedalboard")
    chains = [
        [pb.HighShelfFilter(4000, -6), pb.Compressor(-30, 4, 5, 150), pb.Reverb(0.5, 0.5, 0.05)],
        [pb.HighpassFilter(200), pb.PeakFilter(1500, 6, 1), pb.Delay(0.3, 0, 0.25)],
    ]
    mix = np.float32(0)
    for stem, chain, sides in zip(song.stems, chains, ([1, 0.5], [0.4, 0.7]), strict=False):
        wet = pb.Pedalboard(chain)(load(song.path(stem))[[0, 0]], RATE)
        mix = mix + np.float32(sides)[:, None] * wet
    project = fit(song, saved(tmp_path, mix))

    # A plain sum that is mono has a huge distance, which would make this too easy.
    plain = controls(plain_project(song), 0, pan=-0.3)
    before, after = (mrstft_distance([mix], [render(p, 0, SECONDS)]) for p in (plain, project))
    assert after < 0.3 * before
    drums, guitar, silent = ({fx.name: fx for fx in track.effects} for track in project.tracks)
    assert {"ReaComp", "ReaVerbate"} <= drums.keys() and not silent
    assert guitar["ReaDelay"].value("1: Length (time)") == pytest.approx(300, abs=0.1)
    for fx in (*drums.values(), *guitar.values()):
        for key, control in fx.controls.items():
            if fx.raw[key] != pytest.approx(control.default):
                shown = round(fx.value(key), control.scale.decimals)
                assert fx.value(key) == pytest.approx(shown, rel=1e-5)


def test_a_balance_is_found_in_a_file_of_another_rate_level_and_start_and_nothing_is_added(
    song, tmp_path
):
    mix = 0.25 * render(balanced(song), -1.25, SECONDS - 1)
    path, stages = saved(tmp_path, soxr.resample(mix.T, RATE, 44_100).T, 44_100), []
    project = fit(song, path, lambda *stage: stages.append(stage))

    drums, guitar, _ = project.tracks
    assert [drums.pan, guitar.pan] == pytest.approx([-0.5, 0.3], abs=0.011)
    assert to_db(drums.gain / guitar.gain) == pytest.approx(6, abs=0.21)
    assert to_db(drums.gain * project.master.gain) == pytest.approx(4 - 12.04, abs=0.21)
    assert drums.inverted != guitar.inverted
    assert not (drums.effects or guitar.effects or project.master.effects)
    assert [done for _, done, _ in stages] == list(range(stages[0][2] + 1))
    assert fit(song, path).text == project.text


def test_a_mono_mix_gives_a_mono_project(song, tmp_path):
    mix = render(balanced(song), 0, 7).mean(axis=0, keepdims=True)
    project = fit(song, saved(tmp_path, mix))
    left, right = render(project, 0, 7)
    assert np.array_equal(left, right)
    assert abs(left).mean() == pytest.approx(abs(mix).mean(), rel=0.03)


@pytest.mark.parametrize("start_s", [-2.5, 0, 1.75])
def test_the_offset_is_found_to_the_sample(song, tmp_path, start_s):
    path = saved(tmp_path, render(insert(balanced(song), 1, "ReaVerbate"), start_s, SECONDS))
    assert Finished.aligned(path, song).start == start_s * RATE


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.vstack([notes(8, 0.2), notes(9, 0.2)]), "not a mix of these stems"),
        (notes(1, 0.08)[:, : 4 * RATE], "too short"),
        (np.zeros((2, RATE), np.float32), "is silent"),
        (np.ones((6, RATE), np.float32), "6 channels"),
    ],
)
def test_a_file_that_is_no_mix_of_the_stems_is_refused(song, tmp_path, audio, message):
    with pytest.raises(TomoriError, match=f"mix.wav.*{message}"):
        fit(song, saved(tmp_path, audio))
