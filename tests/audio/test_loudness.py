import numpy as np
import pyloudnorm
import pytest

from tomori_env.audio.loudness import integrated_loudness
from tomori_env.errors import TomoriError


def passages(channels, samples):
    """Loud, quiet and silent stretches, so that both gates have work to do."""
    noise = np.random.default_rng(0).normal(0, 0.1, (channels, samples))
    levels = np.array([1, 0.5, 0.05, 1e-5, 0, 2])[np.arange(samples) * 6 // samples]
    return (levels * (noise + 0.3 * np.sin(np.arange(samples) / 200))).astype(np.float32)


@pytest.mark.parametrize("rate", [30_000, 44_100, 48_000])
@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("seconds", [0.4, 0.57, 1.23, 10])
def test_agrees_with_pyloudnorm(rate, channels, seconds):
    audio = passages(channels, round(seconds * rate))
    expected = pyloudnorm.Meter(rate).integrated_loudness(audio.T.astype(float))
    assert integrated_loudness(audio, rate) == pytest.approx(expected, abs=1e-8)


def test_the_ebu_test_tone_reads_minus_23():
    tone = 10 ** (-23 / 20) * np.sin(2 * np.pi * 1000 * np.arange(96_000) / 48_000)
    assert integrated_loudness(np.stack([tone, tone])) == pytest.approx(-23, abs=0.1)


@pytest.mark.parametrize(
    ("gain", "samples"), [(0, 48_000), (1e-5, 48_000), (1, 19_199), (np.nan, 48_000)]
)
def test_gives_no_reading_for_silent_short_or_broken_audio(gain, samples):
    assert integrated_loudness(gain * passages(2, samples)) is None


def test_refuses_channels_last():
    with pytest.raises(TomoriError, match="shape"):
        integrated_loudness(passages(2, 48_000).T)
