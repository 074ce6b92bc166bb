import struct

import numpy as np
import pytest
from mixing import RATE, band_eq, effect, envelope, extended, impulse, noise
from scipy import signal

from tomori_env.audio.mixer import eq_response, process
from tomori_env.audio.mixing.chain import EFFECTS
from tomori_env.audio.tap import RenderError
from tomori_env.project import PLUGINS
from tomori_env.project.effects import from_db
from tomori_env.project.effects.reaeq import Band, BandType

STEREO = noise(2)


def automated(fx, key, *points):
    index = list(fx.controls).index(key)
    return extended(fx, envelope(f"PARMENV {index} 0 1 0.5", *points))


def test_every_plugin_has_its_processing():
    assert EFFECTS.keys() == PLUGINS.keys()


@pytest.mark.parametrize("name", ["ReaEQ", "ReaComp", "ReaLimit", "Volume/Pan Smoother"])
def test_neutral_effects_change_no_bit(name):
    assert np.array_equal(process(effect(name), STEREO / 2), STEREO / 2)


@pytest.mark.parametrize("hz", [20, 1000, 18_000])
def test_a_band_is_the_cookbook_biquad(hz):
    angle = 2 * np.pi * hz / RATE
    warp = min(angle, np.pi / 2)
    alpha = np.sin(angle) * np.sinh(np.log(2) / 2 * 0.2 * warp / np.sin(warp))
    b, a = ([1 + alpha * A, -2 * np.cos(angle), 1 - alpha * A] for A in (2, 1 / 2))
    found = process(band_eq(Band(BandType.BAND, True, hz, 4, 0.2)), STEREO)
    assert np.abs(found - signal.lfilter(b, a, STEREO)).max() < 2e-6


def test_the_response_is_what_is_rendered():
    bands = [Band(kind, True, 200 * (1 + kind), 0.7, 3) for kind in BandType] * 2
    eq = band_eq(*bands).with_value("Global Gain", 6)
    spectrum = np.abs(np.fft.rfft(process(eq, impulse())[0]))
    assert eq_response(eq, np.arange(RATE // 2)) == pytest.approx(spectrum[:-1], abs=1e-6)


def plain_compressor(audio, threshold, slope, attack, release, window, early):
    padded = np.pad(audio.astype(float), ((0, 0), (0, early)))
    levels = np.sqrt(signal.lfilter(np.ones(window) / window, 1, padded**2)).max(axis=0)
    levels[early:] = np.maximum(levels[early:], levels[: len(levels) - early])
    follower, gains = 0.0, []
    for level in levels:
        rising = level > follower
        follower = max(follower, threshold) if rising else follower
        follower = level + np.exp(-1 / (attack if rising else release)) * (follower - level)
        gains.append(max(1, follower / threshold) ** -slope)
    return audio * gains[early:]


@pytest.mark.parametrize(("rms_ms", "early_ms"), [(0, 0), (5.01, 0), (30.01, 20.01)])
def test_reacomp_follows_its_definition(rms_ms, early_ms):
    comp = effect("ReaComp", {"Threshold": -20, "RMS size": rms_ms, "Pre-comp": early_ms})
    window, early = max(int(48 * rms_ms), 1), int(48 * early_ms)
    expected = plain_compressor(STEREO, 0.1, 0.75, 144, 4800, window, early)
    assert np.abs(process(comp, STEREO) - expected).max() < 1e-6


def test_auto_make_up_adds_half_the_reduction_at_full_scale():
    comp = effect("ReaComp", {"Threshold": -20, "Ratio": 2})
    made_up = process(comp.with_raw("Auto Make Up Gain", 1), STEREO)
    assert np.allclose(made_up, from_db(5) * process(comp, STEREO), atol=1e-6)


def test_auto_release_recovers_more_slowly():
    step = np.repeat(np.float32([[1, 0.001]]), RATE // 2, axis=1)
    comp = effect("ReaComp", {"Threshold": -40, "Release": 5})
    plain, slow = (process(comp.with_raw("Auto Release", on), step)[0, 28_800] for on in (0, 1))
    assert plain == pytest.approx(0.001)
    assert slow < 0.0001


def test_gate_opens_early_holds_and_ducks():
    key = np.zeros((2, RATE), np.float32)
    key[:, 10_000:11_000] = 1
    audio = np.concatenate([np.ones_like(key), key])
    times = {"Attack": 0, "Release": 0, "Pre-open": 10.01, "Hold": 100.01}
    gate = effect("ReaGate", {"Threshold": -6, **times}).with_raw("SignIn", 2 / 1084)
    gains = process(gate, audio)[0]
    assert np.flatnonzero(gains)[[0, -1]].tolist() == [10_000 - 480, 11_000 + 4800 - 2]
    assert np.array_equal(process(gate.with_raw("Invert Wet", 2), audio)[0], 1 - gains)


@pytest.mark.parametrize(("hysteresis_db", "gain"), [(0, 0), (-12, 1)])
def test_hysteresis_lowers_the_closing_level(hysteresis_db, gain):
    step = np.repeat(np.float32([[1, 0.25]]), RATE // 2, axis=1)
    gate = effect("ReaGate", {"Threshold": -6, "Hysteresis": hysteresis_db})
    assert process(gate, step)[0, -1] == 0.25 * gain


def test_limiter_holds_every_peak_at_the_ceiling():
    limiter = effect("ReaLimit", {"Threshold": -24, "Ceiling": -1})
    assert np.abs(process(limiter, STEREO)).max() == pytest.approx(0.999 * from_db(-1), rel=1e-6)


@pytest.mark.parametrize("rate", [8_000, 96_000])
def test_reverb_is_its_combs_and_all_passes(rate):
    audio, feedback, pole = STEREO[:, :8000], 0.98, 0.4

    def at(frames, *coefficients):
        return np.concatenate([np.zeros(frames), coefficients])

    combs = (1116, 1188, 1277, 1356, 1422, 1491, 1557, 1617, 1685, 1748)
    expected = 0
    for n in ((length + 23) * rate // 44_100 for length in combs):
        below = np.concatenate([[1, -pole], at(n - 2, -feedback * (1 - pole))])
        expected += signal.lfilter(at(n, 1, -pole), below, 0.015 * audio[1])
    for n in ((length + 23) * rate // 44_100 for length in (556, 441, 341, 225, 180, 153)):
        expected = signal.lfilter([-1, *at(n - 1, 1.5)], [1, *at(n - 1, -0.5)], expected)
    reverb = effect("ReaVerbate", {"Wet": 0, "Room size": 98, "Dampening": 100}).with_raw("Dry", 0)
    assert np.abs(process(reverb, audio, rate=rate)[1] - expected).max() < 2e-6


@pytest.mark.parametrize("frames", [1, 7, 600])
@pytest.mark.parametrize("lowpass_hz", [20_000, 3_000])
def test_delay_feeds_back_through_its_filter(frames, lowpass_hz):
    values = {"1: Length (time)": frames / 48, "1: Length (musical)": 0, "1: Lowpass": lowpass_hz}
    delay = effect("ReaDelay", {"Wet": 0, **values}).with_raw("1: Feedback", 0.5).with_raw("Dry", 0)
    analog = 2 * RATE * np.tan(np.pi * lowpass_hz / RATE)
    b, a = signal.bilinear([analog**2], [1, analog, analog**2], RATE)
    b, a = (b, a) if lowpass_hz < 20_000 else ([1], [1])
    late = np.pad(b, (frames, 0))
    expected = signal.lfilter(late, np.pad(a, (0, frames)) - 0.5 * late, STEREO)
    assert np.abs(process(delay, STEREO) - expected).max() < 1e-5


def test_stereo_width_boosts_mid_and_side():
    left, right = process(effect("Stereo Width"), STEREO)
    assert np.allclose(left + right, 2 * STEREO.sum(axis=0), atol=1e-6)
    assert np.allclose(left - right, (1 + np.sqrt(2)) * (STEREO[0] - STEREO[1]), atol=1e-6)


def test_js_volume_effects():
    assert process(effect("Volume Adjustment"), np.float32([[0.25, -0.75]]))[0].tolist() == [
        0.5,
        -1,
    ]
    panner = effect("Volume/Pan Smoother", {"Volume (dB)": -20, "Pan": 50, "Pan Law (dB)": -6})
    lift = from_db(-6) + (1 - from_db(-6)) / 3
    assert process(panner, np.float32([[10]])).ravel() == pytest.approx([lift / 2, lift])


@pytest.mark.parametrize(
    ("host", "gain"),
    [
        ({"wet": 0.25}, 1.25),
        ({"delta": 1, "wet": 0.5}, 0.5),
        ({"bypass": 1}, 1),
        ({"offline": 1}, 1),
    ],
)
def test_host_controls(host, gain):
    assert process(effect("Volume Adjustment").replace(**host), impulse(1) / 4)[0, 0] == gain / 4


@pytest.mark.parametrize(
    ("name", "key", "first", "second"),
    [
        ("ReaEQ", "Gain-Band 3", 0.5, 0.1),
        ("ReaComp", "Threshold", 1, 0.01),
        ("ReaGate", "Threshold", 0.01, 2),
        ("ReaDelay", "1: Length (musical)", 0.001, 0.002),
        ("ReaVerbate", "Wet", 0, 1),
        ("Stereo Width", "Width Boost (dB)", -10, 10),
        ("Stereo Width", ":bypass", 0, 1),
    ],
)
def test_an_envelope_moves_a_parameter(name, key, first, second):
    fx = effect(name)
    moved = process(automated(fx, key, (0, first, 1), (0.25, second)), STEREO)
    for raw, span in ((first, slice(0, 11_000)), (second, slice(40_000, None))):
        fixed = process(fx.with_raw(key, raw), STEREO)
        assert np.abs(moved[:, span] - fixed[:, span]).max() < 1e-4


def test_an_envelope_that_the_kernel_cannot_follow_is_refused():
    with pytest.raises(RenderError, match="envelope on RMS size"):
        process(automated(effect("ReaComp"), "RMS size", (0, 0), (1, 1)), STEREO)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PLUGINS)
def test_no_stored_value_breaks_an_effect(name):
    rng, audio = np.random.default_rng(0), noise(2, 0.1)
    wild = [0, 1, 0.5, -1, 1e-40, 3e38, -3e38, np.inf, -np.inf, np.nan]
    for attempt in range(40):
        fx = effect(name)
        state = bytearray(fx.state)
        for p in fx.parameters[:-3]:
            lacking = ("In", "Alias", "Mode", "Noise level", "Resolution")
            if rng.random() < 0.5 and not p.name.endswith(lacking):
                struct.pack_into(p.format, state, p.offset, rng.choice(wild))
        block = fx.plugin_block
        if block.name == "JS":
            fx = fx.with_plugin_block(
                block.with_children([" ".join(map(str, rng.choice(wild, 9)))])
            )
        else:
            fx = fx.with_state(bytes(state))
        found = process(fx, audio, rate=(8_000, 48_000)[attempt % 2])
        assert found.shape == audio.shape
        assert name == "ReaDelay" or np.isfinite(found).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PLUGINS)
def test_runaway_feedback_passes_quietly_through_any_effect(name):
    delay = effect("ReaDelay", {"1: Length (time)": 1, "1: Length (musical)": 0, "1: Feedback": 6})
    runaway = process(delay, STEREO)
    assert not np.isfinite(runaway).all()
    assert process(effect(name), runaway).shape == runaway.shape


@pytest.mark.parametrize(
    "fx",
    [
        effect("ReaEQ", {"Gain-Band 3": 6}),
        effect("ReaVerbate", {"Room size": 30}),
        effect("ReaDelay", {"1: Length (musical)": 0.1, "1: Feedback": -6, "1: Lowpass": 900}),
    ],
    ids=lambda fx: fx.name,
)
def test_tails_end_in_zeros_and_never_in_denormals(fx):
    tail = np.abs(process(fx, impulse(5 * RATE)))
    assert not tail[:, -1000:].any()
    assert tail[tail > 0].min() > np.finfo(np.float32).tiny
