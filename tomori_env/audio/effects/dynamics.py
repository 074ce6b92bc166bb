"""ReaComp, ReaGate and ReaLimit: each computes a gain for every frame, and applies it."""

import math

import numpy as np

from tomori_env.audio.effects import filters, followers
from tomori_env.audio.effects.knobs import Knobs
from tomori_env.audio.mixing.graph import Channel, Signal
from tomori_env.audio.mixing.kernels import table

_QUIETEST = 10 ** (-150 / 20)
_INFINITE_RATIO = 99
# As the scythe project measured them on ReaLimit.
_LIMITER_RAMPS_S, _LIMITER_MARGIN, _FASTEST_RELEASE_DB_S = (0.002, 0.01), 0.999, 150

_DETECTOR_INPUTS = 1084


def reacomp(knobs: Knobs, pins: Signal) -> Signal:
    """The compressor."""
    graph = knobs.graph
    knobs.require_default("AudIn", "Deprecated Broken Anti-Alias", "Multichannel Mode")
    audio, detector = _inputs(knobs, pins)
    if knobs.is_on("Filter Preview"):
        return detector
    threshold = knobs.raw("Threshold", _QUIETEST, 16)
    ratio, knee_db = knobs.value("Ratio"), knobs.value("Knee")
    slope = 1 - (ratio < _INFINITE_RATIO) / ratio
    legacy = knobs.fixed("Legacy Attack/Knee Options")
    times = knobs.frames("Attack"), knobs.frames("Release")
    settings = table(threshold, slope, 10 ** (-knee_db / 20), *times)
    early = knobs.fixed_frames("Pre-comp")
    is_legacy_knee = math.floor(4 * legacy) % 2 == 0
    options = early, legacy <= 0.5, is_legacy_knee, graph.rate * knobs.is_on("Auto Release")
    level = _level(knobs, detector)
    (gain,) = graph.add(
        followers.compressor, [level], settings, *options, keep=False, look_ahead=early, passes=3
    )
    make_up = threshold ** (-slope / 2) if knobs.is_on("Auto Make Up Gain") else 1.0
    return knobs.blended(audio, graph.scaled(graph.scaled(audio, gain), make_up))


def reagate(knobs: Knobs, pins: Signal) -> Signal:
    """The gate."""
    graph = knobs.graph
    knobs.require_default("AudIn", "Noise level", "Multichannel Mode")
    audio, detector = _inputs(knobs, pins)
    if knobs.is_on("Preview Filter"):
        return detector
    early, attack = knobs.fixed_frames("Pre-open"), knobs.frames("Attack")
    wait = (knobs.frames("Hold") + attack) // 1 + early
    levels = knobs.level("Threshold"), knobs.level("Hysteresis")
    settings = table(*levels, attack, knobs.frames("Release"), wait)
    level = _level(knobs, detector)
    (gain,) = graph.add(
        followers.gate, [level], settings, early, keep=False, look_ahead=early, passes=2
    )
    gated, mode = graph.scaled(audio, gain), round(knobs.fixed("Invert Wet"))
    if mode:
        gated = graph.scaled(gated, -1.0)
    return knobs.blended(audio, graph.summed([audio, gated]) if mode == 2 else gated)


def realimit(knobs: Knobs, pins: Signal) -> Signal:
    """The limiter."""
    graph, pins = knobs.graph, knobs.graph.settled(pins)
    threshold, ceiling = (10 ** (knobs.value(key) / 20) for key in ("Threshold", "Ceiling"))
    release_db_s = np.minimum(knobs.value("Release"), _FASTEST_RELEASE_DB_S)
    settings = table(threshold * _LIMITER_MARGIN, 10 ** (release_db_s / 20 / graph.rate))
    early, late = (round(seconds * graph.rate) for seconds in _LIMITER_RAMPS_S)
    if knobs.fx.state[4] & 1:
        graph.lacks("true peak mode on")
    peaks = graph.add(followers.level, pins, 0, keep=False)
    (gain,) = graph.add(
        followers.limiter, peaks, settings, early, late, keep=False, look_ahead=late, passes=8
    )
    return graph.scaled(graph.scaled(pins, gain), ceiling / threshold)


def _inputs(knobs: Knobs, pins: Signal) -> tuple[Signal, Signal]:
    """The audio, and what the detector hears."""
    first = round(_DETECTOR_INPUTS * knobs.fixed("SignIn"))
    if first not in (0, 2):
        knobs.graph.lacks("a SignIn that is neither 0 (main input) nor 2/1084 (sidechain)")
    audio = knobs.graph.settled(pins[:2])
    detector = pins[2:4] if first == 2 else audio
    return audio, filters.filtered(knobs.graph, detector, knobs.cutoffs())


def _level(knobs: Knobs, detector: Signal) -> Channel:
    window = knobs.fixed_frames("RMS size")
    return knobs.graph.add(followers.level, detector, window, keep=False)[0]
