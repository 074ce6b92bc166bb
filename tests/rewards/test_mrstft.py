import runpy
import subprocess
import sys

import numpy as np
import pyloudnorm
import pytest
from scipy import signal
from scoring_audio import mix

from tomori_env.audio.media import RATE, load
from tomori_env.errors import TomoriError
from tomori_env.rewards.mrstft import distances, features, mrstft_distance


def close_to(expected):
    return pytest.approx(expected, abs=1e-6 + 1e-4 * expected)


@pytest.fixture(scope="module")
def oracle(shared):
    pytest.importorskip("auraloss")
    return runpy.run_path(shared / "oracle" / "paper_loss.py")["loss"]


@pytest.mark.parametrize("mono", [False, True])
@pytest.mark.parametrize(
    "stems",
    [
        ("nc_country1/02_electric_bass.wav", "nc_country1/05_male_singer.wav"),
        ("metal_madness/song.ogg", "metal_madness/guitar.ogg"),
        ("potassium/pad_bass.m4a", "potassium/mallet.m4a"),
    ],
)
def test_agrees_with_the_stock_scorer_on_real_songs(shared, oracle, stems, mono):
    backing, lead = (
        load(shared / "multitracks" / stem)[:, 20 * RATE : 29 * RATE] for stem in stems
    )
    if mono:
        backing, lead = backing.mean(axis=0), lead.mean(axis=0)
    before = (backing + lead) * np.ones((2, 1), np.float32)
    for after in (
        before + lead,
        before + 1e-3 * lead,
        before + lead * [[-0.01], [0]],
        before * 0.7,
    ):
        assert mrstft_distance([before], [after]) == close_to(oracle([before], [after]))


def test_agrees_with_the_stock_scorer_on_excerpts_of_uneven_lengths(oracle):
    first, second = mix(seconds=(9.0001, 14.4567)), mix(2, seconds=(9.0001, 14.4567))
    first[1][:, -RATE:] = 0
    assert mrstft_distance(first, second) == close_to(oracle(first, second))


def test_each_view_agrees_with_auraloss():
    auraloss, torch = pytest.importorskip("auraloss"), pytest.importorskip("torch")
    sizes = [512, 1024, 4096]
    loss = auraloss.freq.MultiResolutionSTFTLoss(
        sizes,
        [128, 256, 1024],
        sizes,
        scale="mel",
        n_bins=96,
        sample_rate=30_000,
        perceptual_weighting=True,
        eps=1e-4,
    )

    def views(excerpts):
        audio = signal.resample_poly(excerpts[0].astype(float), 5, 8, axis=1)[:, 150_000:].T
        loudness = pyloudnorm.Meter(30_000).integrated_loudness(audio)
        left, right = pyloudnorm.normalize.loudness(audio, loudness, -23)[30_000:].T
        return torch.tensor(np.array([left, right, left + right, left - right])).float()[
            :, None, None
        ]

    first, second = mix(), mix(1.5, pan=0.3)
    forward, backward = distances(features(first), features(second))
    pairs = list(zip(views(first), views(second), strict=True))
    assert forward == pytest.approx([loss(x, y).item() for x, y in pairs], rel=1e-4)
    assert backward == pytest.approx([loss(y, x).item() for x, y in pairs], rel=1e-4)


def test_features_give_the_same_distances_in_both_orders():
    first, second = mix(seconds=(8.8, 12)), mix(2, seconds=(8.8, 12))
    forward, backward = distances(features(first), features(second))
    assert forward.overall == mrstft_distance(first, second)
    assert backward.overall == mrstft_distance(second, first) != forward.overall


@pytest.mark.parametrize("kind", [np.copy, np.float64, np.asfortranarray])
def test_equal_audio_is_at_distance_zero_however_it_is_stored(kind):
    assert mrstft_distance(mix(), [kind(mix()[0])]) == 0


def test_the_level_and_the_warm_up_do_not_count():
    (other,) = mix()
    other[:, : 4 * RATE] = 0
    assert mrstft_distance(mix(), [other * 0.3]) < 1e-6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: [], "at least one"),
        (lambda x: x, "list of stereo arrays"),
        (lambda x: [x.T], "shape"),
        (lambda x: [x[:1]], "shape"),
        (lambda x: [(x * 2**15).astype(np.int16)], "floating point"),
        (lambda x: [x[:, :-1]], "too short"),
        (lambda x: [np.tile(x, 2)], "equal lengths"),
        (lambda x: [x, x], "equal lengths"),
        (lambda x: [x * 0], "silent"),
        (lambda x: [x * (np.arange(x.shape[1]) < RATE)], "no loudness reading"),
        (lambda x: [x + np.inf], "not finite"),
        (lambda x: [x.astype(float) * 1e300], "not finite"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(TomoriError, match=message):
        mrstft_distance(mix(), change(mix()[0]))


def test_scoring_needs_none_of_the_stock_libraries():
    code = """
import sys, numpy, tomori_env.rewards.mert
from tomori_env.rewards.mrstft import features
features([numpy.random.default_rng(0).normal(size=(2, 432_000))])
print({"torch", "librosa", "auraloss", "pyloudnorm", "scipy.signal"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
