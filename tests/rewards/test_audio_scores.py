import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import signal
from scoring_audio import mix

from tomori_env.audio.media import RATE
from tomori_env.errors import TomoriError
from tomori_env.rewards.audio_scores import AudioScores, AudioTarget
from tomori_env.rewards.mrstft import features, mrstft_distance

pytestmark = pytest.mark.filterwarnings("error")

SECONDS = (8.8, 12)
BEFORE, REFERENCE = mix(seconds=SECONDS), mix(2, seconds=SECONDS)


@pytest.fixture(scope="module")
def target():
    return AudioTarget.of(BEFORE, REFERENCE)


def test_the_reference_scores_exactly_one(target):
    magnitude = mrstft_distance(BEFORE, REFERENCE)
    assert target.compare(REFERENCE) == AudioScores(True, 1, 1, 1, magnitude, 1, 0)


def test_the_before_state_reduces_exactly_nothing(target):
    scores = target.compare(BEFORE)
    assert scores.error_reduction == scores.audible_reduction == 0


def test_scores_follow_the_papers_formulas(target):
    delivered = mix(1.5, pan=0.1, seconds=SECONDS)
    a, m = mrstft_distance(BEFORE, REFERENCE), mrstft_distance(BEFORE, delivered)
    error, initial = mrstft_distance(REFERENCE, delivered), mrstft_distance(REFERENCE, BEFORE)
    correlations = [
        np.corrcoef(signal.resample_poly(channels, 5, 8, axis=1)[:, 150_000:])[0, 1]
        for pair in zip(REFERENCE, delivered, strict=True)
        for channels in np.stack(pair, axis=1, dtype=float)
    ]
    scores = target.compare(delivered)
    assert scores.error_reduction == pytest.approx(1 - error / initial)
    assert scores.edit_progress == pytest.approx((a**2 + m**2 - error**2) / (2 * a**2))
    assert scores.correlation == pytest.approx(np.mean(correlations), abs=1e-8)


def test_reduction_rises_to_the_reference_and_falls_past_it(target):
    gains = [0.5, 1.2, 1.6, 2, 2.5, 3.2]
    reductions = [target.compare(mix(gain, seconds=SECONDS)).audible_reduction for gain in gains]
    assert list(np.sign(np.diff(reductions))) == [1, 1, 1, -1, -1]


def test_a_reversed_first_pan_fools_only_the_papers_score():
    target = AudioTarget.of(mix(mono=True), mix(mono=True, pan=0.3))
    scores = target.compare(mix(mono=True, pan=-0.3))
    assert scores.error_reduction > 0.5
    assert scores.audible_reduction == 0


def test_a_negligible_reference_leaves_progress_undefined():
    target = AudioTarget.of(mix(), mix(1.0002))
    scores = target.compare(mix(1.0002))
    assert not target.audible
    assert (scores.error_reduction, scores.edit_progress, scores.audible_reduction) == (
        1,
        None,
        None,
    )


@pytest.mark.parametrize("gain", [1, 0.7])
def test_a_reference_that_changes_only_the_level_has_no_error_to_reduce(gain):
    scores = AudioTarget.of(mix(), [mix()[0] * gain]).compare(mix())
    assert scores.error_reduction is None
    assert scores.loudness_difference_lu == pytest.approx(-20 * math.log10(gain))


def test_opposite_loudness_errors_do_not_cancel(target):
    scores = target.compare([REFERENCE[0] * 2, REFERENCE[1] / 4])
    assert scores.loudness_difference_lu == pytest.approx(-12.04, abs=0.01)


@pytest.mark.parametrize("gain", [10 ** (150 / 20), 1e30, -1, 0.01])
def test_level_and_polarity_show_only_in_loudness_and_correlation(target, gain):
    scores = target.compare([excerpt * gain for excerpt in REFERENCE])
    assert scores.error_reduction == pytest.approx(1, abs=1e-5)
    assert scores.correlation == pytest.approx(np.sign(gain))
    assert scores.loudness_difference_lu == pytest.approx(20 * math.log10(abs(gain)), abs=1e-4)


@pytest.mark.parametrize("level", [0, 0.25])
def test_a_constant_channel_has_no_correlation(target, level):
    delivered = [excerpt.copy() for excerpt in REFERENCE]
    delivered[0][1, 5 * RATE :] = level
    scores = target.compare(delivered)
    assert scores.valid
    assert scores.correlation is None


@pytest.mark.parametrize(
    "change",
    [
        lambda x, n: x[[0, 0]],
        lambda x, n: x[[0, 0]] * np.float32([[1], [-1]]),
        lambda x, n: x + 1000,
        lambda x, n: x + np.float32(1e30 * n / len(n)),
        lambda x, n: x + np.float32(1e34 * (n == n[-1])),
        lambda x, n: x + np.float32(1e30 * (n == 7 * RATE)),
        lambda x, n: x * (n < 5.5 * RATE),
        lambda x, n: x * np.float32(np.where(n < 7 * RATE, 1, 1e-40)),
    ],
)
def test_strange_audio_gives_finite_scores(target, change):
    scores = target.compare([change(x, np.arange(x.shape[1])) for x in REFERENCE])
    assert all(math.isfinite(value) for value in vars(scores).values())
    assert scores.error_reduction < 1


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 0,
        lambda x: x * 0 + 0.5,
        lambda x: x * 1e-4 / x.std(),
        lambda x: np.sign(x) * 1.5e38,
        lambda x: np.where(np.arange(x.shape[1]) == 9, np.nan, x),
        lambda x: x[:1],
        lambda x: x[:, :-1],
    ],
)
def test_one_bad_excerpt_makes_a_delivery_invalid(target, change):
    assert target.compare([REFERENCE[0], change(REFERENCE[1])]) == AudioScores(valid=False)


def test_a_missing_excerpt_makes_a_delivery_invalid(target):
    assert not target.compare(REFERENCE[:1]).valid


def test_a_silent_reference_is_the_callers_error():
    with pytest.raises(TomoriError, match="silent"):
        AudioTarget.of(mix(), [mix()[0] * 0])


def test_a_target_shares_the_features_it_is_given(target):
    before, reference = features(BEFORE), features(REFERENCE)
    shared = AudioTarget.of(before, reference)
    assert shared.before is before.spectra
    assert reference.nbytes < shared.nbytes < before.nbytes + reference.nbytes
    assert shared.compare(BEFORE) == target.compare(BEFORE)


def test_threads_can_share_a_target(target):
    deliveries = [mix(gain, seconds=SECONDS) for gain in (0.5, 1.2, 1.7, 3)] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(target.compare, deliveries)) == list(map(target.compare, deliveries))
