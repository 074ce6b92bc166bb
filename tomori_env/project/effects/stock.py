"""The stock effects other than ReaEQ, with REAPER's parameter names, order and defaults."""

import math
import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from tomori_env.project.effects.plugin import MAX_PARTS, Js, Parameter, Plugin, Vst
from tomori_env.project.effects.scales import (
    AMPLITUDE,
    BIPOLAR,
    CUTOFF,
    OFF,
    PLAIN,
    SWITCH,
    Scale,
    from_db,
    linear,
    switch,
    to_db,
)

_HALF = 0.5000345  # -6.02 dB


def _packed(parameters: Sequence[Parameter], start: int, code: str = "<f") -> tuple[Parameter, ...]:
    """The parameters, stored one after another from byte `start`."""
    size = struct.calcsize(code)
    return tuple(replace(p, offset=start + size * i, format=code) for i, p in enumerate(parameters))


def _with_defaults(state: bytes, parameters: Sequence[Parameter]) -> bytes:
    for parameter in parameters:
        state = parameter.write(state, parameter.default)
    return state


def _flat(name: str, doc: str, container: Vst, *parameters: Parameter) -> Plugin:
    layout = _packed(parameters, 8)
    state = _with_defaults(struct.pack("<II", 0xDEADBEEF, 0xDEADF00D), layout)
    return Plugin(name, doc, container, state, lambda _: layout)


def _js(name: str, doc: str, path: str, *sliders: Parameter) -> Plugin:
    layout = _packed(sliders, 0, "<d")
    return Plugin(name, doc, Js(path, len(layout)), _with_defaults(b"", layout), lambda _: layout)


def _slider(name: str, unit: str, low: float, high: float, doc: str, at: float = 0) -> Parameter:
    return Parameter(name, linear(unit, 1, decimals=1, minimum=low, maximum=high), at, doc)


def _filters(subject: str) -> tuple[Parameter, ...]:
    return (
        Parameter("Lowpass", CUTOFF, 1, f"Low-pass filter on {subject}; off at 20000 Hz."),
        Parameter("Hipass", CUTOFF, 0, f"High-pass filter on {subject}; off at 0 Hz."),
    )


_DETECTOR = (
    *_filters("the detector"),
    Parameter("SignIn", PLAIN, 0, "Detector input: 0 is the track, 2/1084 the sidechain (3/4)."),
    Parameter("AudIn", PLAIN, 0, "Audio input. Leave at 0."),
    Parameter("Dry", AMPLITUDE, OFF, "Level of the unprocessed signal."),
    Parameter("Wet", AMPLITUDE, 1, "Level of the processed signal; serves as make-up gain."),
)
_METERING = (
    Parameter("Multichannel Mode", PLAIN, 0, "Leave at 0 for stereo."),
    Parameter("Metering Index", PLAIN, 0, "Which channels the meter shows."),
)
_RATIO = linear(
    "ratio", 99, 1, decimals=2, show=lambda r: "inf" if r >= 98 / 99 else f"{1 + 99 * r:.2f}"
)
_RMS_DOC = "Length of the level detector's window; 0 follows peaks."

REACOMP = _flat(
    "ReaComp",
    "Compressor: evens out dynamics, or ducks a track under a sidechain.",
    Vst("reacomp", b"recm", inputs=4),
    Parameter("Threshold", AMPLITUDE, 1, "Level above which compression starts."),
    Parameter("Ratio", _RATIO, 3 / 99, "Decibels in for each decibel out, above the threshold."),
    Parameter("Attack", linear("ms", 500, decimals=1), 0.006, "How fast the gain falls."),
    Parameter("Release", linear("ms", 5000), 0.02, "How fast the gain recovers."),
    Parameter("Pre-comp", linear("ms", 250, decimals=1), 0, "Look-ahead."),
    Parameter("resvd", PLAIN, 0, "Unused."),
    *_DETECTOR,
    Parameter("Filter Preview", SWITCH, 0, "Plays the detector's signal instead."),
    Parameter("RMS size", linear("ms", 100, decimals=1, maximum=10), 0.05, _RMS_DOC),
    Parameter("Knee", linear("dB", 24, decimals=1), 0, "Softens the bend at the threshold."),
    Parameter("Auto Make Up Gain", SWITCH, 0, "Adds half of the reduction at full scale."),
    Parameter("Auto Release", SWITCH, 0, "Lengthens the release with the reduction."),
    Parameter("Legacy Attack/Knee Options", linear("", 1, decimals=2), 0.25, "Older curves."),
    Parameter("Deprecated Broken Anti-Alias", PLAIN, 0, "Leave at 0."),
    *_METERING,
)

REAGATE = _flat(
    "ReaGate",
    "Noise gate: silences noise and bleed between notes.",
    Vst("reagate", b"regt", inputs=4),
    Parameter("Threshold", AMPLITUDE, OFF, "Level at which the gate opens."),
    Parameter("Attack", linear("ms", 500), 0.006, "Time to open."),
    Parameter("Release", linear("ms", 5000), 0.02, "Time to close."),
    Parameter("Pre-open", linear("ms", 250), 0, "Look-ahead."),
    Parameter("Hold", linear("ms", 1000), 0, "Time that it stays open after the level falls."),
    *_DETECTOR,
    Parameter("Noise level", AMPLITUDE, OFF, "Level of noise added while open."),
    Parameter("Hysteresis", AMPLITUDE, 1, "Closing level, relative to the threshold."),
    Parameter("Preview Filter", SWITCH, 0, "Plays the detector's signal instead."),
    Parameter("RMS size", linear("ms", 100, maximum=10), 0, _RMS_DOC),
    Parameter("Send MIDI", SWITCH, 0, "Sends a note on opening."),
    Parameter("Midi Note", linear("", 127), 69 / 127, "The note sent."),
    Parameter("Midi Channel", linear("", 15, 1), 0, "The channel of the note."),
    Parameter(
        "Invert Wet", switch("normal", "enabled", maximum=2), 0, "1 flips polarity; 2 ducks."
    ),
    *_METERING,
)

REAVERBATE = _flat(
    "ReaVerbate",
    "Algorithmic reverb: room, space, ambience and depth.",
    Vst("reaverbate", b"rvb8"),
    Parameter("Wet", AMPLITUDE, _HALF, "Level of the reverb."),
    Parameter("Dry", AMPLITUDE, 1, "Level of the unprocessed signal."),
    Parameter("Room size", linear("size", 68, 30), 20 / 68, "Larger rooms ring for longer."),
    Parameter("Dampening", linear("%", 100), 0.5, "How fast the highs die away."),
    Parameter("Width", BIPOLAR, 1, "Stereo width of the reverb; 0 is mono."),
    Parameter("Delay", linear("ms", 500), 0, "Pre-delay."),
    *_filters("the reverb"),
)

_DELAY_MIX = _packed(
    [
        Parameter("Wet", AMPLITUDE, _HALF, "Level of the echoes."),
        Parameter("Dry", AMPLITUDE, 1, "Level of the unprocessed signal."),
    ],
    24,
)
_TAP = (
    Parameter("Enabled", switch("OFF", "ON"), 1, "Whether this tap sounds."),
    Parameter("Length (time)", linear("ms", 10_000, decimals=1), 0, "Fixed part of the delay."),
    Parameter(
        "Length (musical)",
        linear("eighths", 256, decimals=2),
        2 / 256,
        "Tempo-synced part of the delay, in eighth notes, added to the fixed part.",
    ),
    Parameter("Feedback", AMPLITUDE, OFF, "Level of each repeat, relative to the last."),
    *_filters("the echoes"),
    Parameter("Resolution", linear("bits", 22, 2), 1, "Bit depth of the echoes."),
    Parameter("Stereo width", BIPOLAR, 1, "Width of the echoes; 0 is mono."),
    Parameter("Volume", AMPLITUDE, 1, "Level of this tap."),
    Parameter("Pan", linear("", 2, -1, decimals=3), 0.5, "-1 is left and 1 is right."),
)


@lru_cache(maxsize=64)
def _delay_parameters(taps: int, size: int) -> tuple[Parameter, ...]:
    per_tap = (
        replace(parameter, name=f"{tap + 1}: {parameter.name}")
        for tap in range(taps)
        for parameter in _packed(_TAP, 36 + size * tap)
    )
    return (*_DELAY_MIX, *per_tap)


def _delay_layout(state: bytes) -> tuple[Parameter, ...]:
    taps, size = struct.unpack_from("<II", state, 8)
    if taps > MAX_PARTS or size < 44 or 32 + taps * size > len(state):
        raise ValueError("ReaDelay's taps do not fit its state")
    return _delay_parameters(taps, size)


READELAY = Plugin(
    "ReaDelay",
    "Delay (echo). A new one has one tap, one beat long.",
    Vst("readelay", b"redl", chunked=True),
    _with_defaults(struct.pack("<6I12x", 0, 0, 1, 44, 2, 0), _delay_parameters(1, 44)),
    _delay_layout,
)


def _limiter_level(name: str, span: float, low: float, default: float, doc: str) -> Parameter:
    scale = linear(
        "dB", span, low, decimals=2, show=lambda r: f"{round(span * r + low, 4) + 0:+.2f}"
    )
    return Parameter(name, scale, scale.raw(default), doc, 0, "<d", scale.physical, scale.raw)


_RECOVERY = Scale("dB/s", lambda r: 6 - to_db(r), lambda v: from_db(6 - v), "6-20*log10(raw)", 1)
_LIMITER = (
    *_packed(
        [
            _limiter_level("Threshold", 72, -60, 0, "Level that is raised to the ceiling."),
            _limiter_level("Ceiling", 24, -24, 0, "Highest output level."),
        ],
        8,
        "<d",
    ),
    Parameter(
        "Release",
        _RECOVERY,
        _RECOVERY.raw(15),
        "How fast the gain recovers.",
        40,
        "<d",
        lambda raw: raw * from_db(-6),
        lambda stored: stored * from_db(6),
    ),
)

REALIMIT = Plugin(
    "ReaLimit",
    "Brickwall limiter: catches peaks and raises loudness.",
    Vst("realimit", b"rlmt", chunked=True),
    _with_defaults(struct.pack("<IIddIIdd", 3, 0, 0, 0, 2, 0, 0, 0), _LIMITER),
    lambda _: _LIMITER,
)

STEREO_WIDTH = _js(
    "Stereo Width",
    "Mid/side widener. A new one is not neutral: it raises the mid by 6.0 dB and the side by "
    f"{to_db(1 + math.sqrt(2)):.1f} dB.",
    "sstillwell/stereowidth",
    _slider("Width Boost (dB)", "dB", -20, 20, "Level of the added side signal."),
    _slider("Center Boost (dB)", "dB", -20, 20, "Level of the added mid signal."),
    _slider("Gain (dB)", "dB", -20, 20, "Output level."),
    _slider("Width Balance (%)", "%", -100, 100, "Shifts the added side signal left or right."),
    _slider("Width Rotation (deg)", "deg", -90, 90, "Rotates the stereo image."),
)

_VOLUME_PAN = (
    _slider("Volume (dB)", "dB", -60, 12, "Level."),
    _slider("Pan", "%", -100, 100, "-100 is left and 100 is right."),
    _slider("Pan Law (dB)", "dB", -6, 6, "Level at the centre."),
)
VOLUME_PAN = _js("Volume/Pan Smoother", "Gain and pan.", "utility/volume_pan", *_VOLUME_PAN)
VOLUME_PAN_V5 = _js(
    "Volume/Pan Smoother v5",
    "Gain and pan.",
    "utility/volume_pan_sample_accurate_auto",
    *_VOLUME_PAN,
)
VOLUME = _js(
    "Volume Adjustment",
    "Gain, then a hard clip. A new one adds 6 dB.",
    "utility/volume",
    _slider("Adjustment (dB)", "dB", -150, 150, "Gain.", at=6),
    _slider("Max Volume (dB)", "dB", -150, 150, "Clipping level."),
)
