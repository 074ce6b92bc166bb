import dataclasses
import json
import tracemalloc

import numpy as np
import pytest

from tomori_env.audio.measure import measure
from tomori_env.audio.media import RATE
from tomori_env.errors import TomoriError


def sine(frequency_hz=1000, seconds=2.0, gains=(0.5, 0.5)):
    wave = np.sin(2 * np.pi * frequency_hz * np.arange(round(seconds * RATE)) / RATE)
    return np.outer(gains, wave).astype(np.float32)


@pytest.mark.parametrize("seconds", [0.05, 2])
@pytest.mark.parametrize("gains", [(0.5,), (0.5, 0.5)])
def test_levels_of_a_sine(seconds, gains):
    result = measure(sine(seconds=seconds, gains=gains))
    levels = result.peak_dbfs, result.rms_dbfs, result.crest_factor_db
    assert levels == pytest.approx((-6.02, -9.03, 3.01), abs=0.01)
    assert result.level_percentiles_dbfs[50] == pytest.approx(-9.03, abs=0.01)
    assert result.peak_percentiles_dbfs[50] == pytest.approx(-6.02, abs=0.01)
    assert result.duration_s == seconds
    assert (result.loudness_lufs is None) == (seconds < 0.4)


def test_percentiles_tell_a_noise_floor_from_the_playing_and_skip_silence():
    result = measure(np.hstack([sine(), sine() / 100, np.zeros((2, 4 * RATE), np.float32)]))
    assert result.active_share == 0.5
    assert result.level_percentiles_dbfs[25] == pytest.approx(-49.03, abs=0.01)
    assert result.level_percentiles_dbfs[75] == pytest.approx(-9.03, abs=0.01)


@pytest.mark.parametrize(("octave", "frequency_hz"), [(0, 31.5), (1, 63), (5, 1000), (9, 16_000)])
def test_a_sine_falls_in_its_octave(octave, frequency_hz):
    levels = [band.level_dbfs for band in measure(sine(frequency_hz)).bands]
    assert levels.pop(octave) == pytest.approx(-9.03, abs=0.1)
    assert max(levels) < -28


@pytest.mark.parametrize("samples", [1, 2400, 65_536, 200_001])
def test_bands_add_up_to_the_rms(samples):
    audio = np.random.default_rng(0).normal(0.1, [[0.1], [0.3]], (2, samples))
    result = measure(audio, band_edges_hz=[0, 100.5, 5000, 24_000])
    power = sum(10 ** (band.level_dbfs / 10) for band in result.bands)
    assert power == pytest.approx(np.mean(audio**2), rel=1e-5)
    assert power == pytest.approx(10 ** (result.rms_dbfs / 10), rel=1e-5)


@pytest.mark.parametrize(
    ("gains", "width_db", "balance_db", "correlation"),
    [
        ((1, 1), -60, 0, 1),
        ((1, -1), 60, 0, -1),
        ((0.5, 1), -9.54, 6.02, 1),
        ((1, 0), 0, -60, None),
    ],
)
def test_stereo_image(gains, width_db, balance_db, correlation):
    result = measure(sine(gains=gains))
    image = result.width_db, result.balance_db, result.correlation
    assert image == pytest.approx((width_db, balance_db, correlation), abs=0.01)


def test_silence_has_no_readings():
    result = measure(np.zeros((2, RATE), np.float32))
    assert {band.level_dbfs for band in result.bands} == {None}
    assert {name for name, value in vars(result).items() if value} == {"duration_s", "bands"}
    assert result.peak_dbfs is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gain", [1e-42, 1e-20, 1e30, 3e38])
def test_extreme_levels_give_finite_numbers(gain):
    result = measure(sine(gains=(gain, gain)))
    json.dumps(dataclasses.asdict(result), allow_nan=False)
    assert result.bands[5].level_dbfs == pytest.approx(20 * np.log10(gain) - 3.01, abs=0.05)


def test_long_audio_is_not_copied():
    audio = np.tile(sine(), 30)
    measure(audio[:, :RATE])
    tracemalloc.start()
    measure(audio)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < audio.nbytes / 8


@pytest.mark.parametrize(
    ("audio", "options", "message"),
    [
        (sine().T, {}, "channels"),
        (sine()[:, :0], {}, "some samples"),
        (sine() * np.nan, {}, "not finite"),
        (sine(), {"band_edges_hz": [100]}, "two or more"),
        (sine(), {"band_edges_hz": [200, 100]}, "rising"),
        (sine(), {"band_edges_hz": [100, 30_000]}, "24000"),
        (sine(), {"band_edges_hz": [100, np.nan]}, "rising"),
        (sine(), {"window_s": 0}, "window"),
    ],
)
def test_bad_input_is_named(audio, options, message):
    with pytest.raises(TomoriError, match=message):
        measure(audio, **options)
