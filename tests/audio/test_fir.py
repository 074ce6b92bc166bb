import numpy as np
import pytest
from scipy import signal

from tomori_env.audio.fir import Fir, apply_fir, resample


def noise(samples):
    return np.random.default_rng(samples).normal(0, 0.1, (2, samples)).astype(np.float32)


@pytest.mark.parametrize(("up", "down"), [(5, 8), (1, 2), (2, 3)])
@pytest.mark.parametrize("samples", [1, 37, 6144, 6145, 50_003])
def test_resampling_equals_scipys(up, down, samples):
    audio = noise(samples)
    expected = signal.resample_poly(audio.astype(float), up, down, axis=1)
    np.testing.assert_allclose(resample(audio, up, down), expected, atol=2e-7)


def test_a_late_start_still_hears_what_came_before():
    audio = noise(30_000)
    np.testing.assert_array_equal(
        resample(audio, 5, 8, start=8000), resample(audio, 5, 8)[:, 5000:]
    )


@pytest.mark.parametrize("samples", [200, 3840, 12_001])
def test_filtering_is_centred_and_writes_only_its_output(samples):
    audio, taps = noise(samples), signal.firwin(101, 0.1, pass_zero=False)
    room = np.full((2, samples + 200), 7, np.float32)
    apply_fir(Fir.of(taps), audio, room[:, 100:-100], gain=0.5)
    expected = 0.5 * signal.oaconvolve(audio, taps[None], "same", axes=1)
    np.testing.assert_allclose(
        room, np.pad(expected, [(0, 0), (100, 100)], constant_values=7), atol=2e-7
    )
