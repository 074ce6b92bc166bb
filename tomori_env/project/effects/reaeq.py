"""ReaEQ, whose parameters follow from the bands in its state."""

import math
import struct
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from tomori_env.project.effects.plugin import MAX_PARTS, Parameter, Plugin, Vst
from tomori_env.project.effects.scales import SWITCH, Scale, level, linear

_RECORD = struct.Struct("<IIddd")


class BandType(IntEnum):
    """Band types as stored, and as `BANDTYPEx` numbers them. The EQ calls use other numbers."""

    LOW_SHELF = 0
    HIGH_SHELF = 1
    BAND_ALT_2 = 2
    LOW_PASS = 3
    HIGH_PASS = 4
    ALL_PASS = 5
    NOTCH = 6
    BAND_PASS = 7
    BAND = 8
    BAND_ALT = 9
    PARALLEL_BAND_PASS = 10

    @property
    def label(self) -> str:
        return self.name.partition("_ALT")[0].replace("_", " ").title()


class Band(NamedTuple):
    """One band, as stored."""

    type: BandType
    enabled: bool
    frequency_hz: float
    gain: float
    octaves: float


# Scripts may pass values far out of range, and the law must stay finite for them.
FREQUENCY = Scale(
    "Hz",
    lambda raw: 20 + 23_980 * (math.pow(401, min(raw, 100)) - 1) / 400,
    lambda hz: math.log(max(1 + (hz - 20) * 400 / 23_980, 1e-300), 401),
    "20+23980*(401^raw-1)/400",
    decimals=1,
)
GAIN = level(0.25, 1)
BANDWIDTH = linear("oct", 4, decimals=2)
_GLOBAL_GAIN = level(1, 4)
_TYPE = linear("type", 1, maximum=max(BandType))
_DEFAULT_BANDS = (
    Band(BandType.LOW_SHELF, True, 100, 1, 0.8),
    Band(BandType.BAND, True, 300, 1, 2),
    Band(BandType.BAND, True, 1000, 1, 2),
    Band(BandType.HIGH_SHELF, True, 5000, 1, 0.8),
    Band(BandType.HIGH_PASS, False, 100, 1, 2),
)


def bands(state: bytes) -> tuple[Band, ...]:
    """The bands in a ReaEQ's state."""
    size, types = _shape(state)
    records = (_RECORD.unpack_from(state, 8 + size * index) for index in range(len(types)))
    return tuple(Band(BandType(kind), bool(on), *values) for kind, on, *values in records)


def state_of(eq_bands: tuple[Band, ...], global_gain: float = 1.0) -> bytes:
    """The state of a ReaEQ with these bands."""
    records = b"".join(_RECORD.pack(*band) + b"\1" for band in eq_bands)
    ending = struct.pack("<IId4I", 1, 1, global_gain, 0, 0, 0, 2)
    return struct.pack("<II", _RECORD.size + 1, len(eq_bands)) + records + ending


def _shape(state: bytes) -> tuple[int, tuple[BandType, ...]]:
    size, count = struct.unpack_from("<II", state)
    if count > MAX_PARTS or size < _RECORD.size or 8 + size * count > len(state):
        raise ValueError("ReaEQ's bands do not fit its state")
    return size, _types(struct.unpack_from(f"<{f'I{size - 4}x' * count}", state, 8))


@lru_cache(maxsize=256)
def _types(codes: tuple[int, ...]) -> tuple[BandType, ...]:
    return tuple(map(BandType, codes))


@lru_cache(maxsize=256)
def _parameters(size: int, types: tuple[BandType, ...]) -> tuple[Parameter, ...]:
    found = []
    for index, kind in enumerate(types):
        # REAPER leaves the number off a leading low shelf.
        label = kind.label if (index, kind) == (0, 0) else f"{kind.label} {index + 1}"
        default = _DEFAULT_BANDS[min(index, len(_DEFAULT_BANDS) - 1)]
        at = 16 + size * index
        frequency, width = FREQUENCY.raw(default.frequency_hz), BANDWIDTH.raw(default.octaves)
        hz = (FREQUENCY.physical, FREQUENCY.raw)
        quarters = (BANDWIDTH.physical, BANDWIDTH.raw)
        found += [
            Parameter(f"Freq-{label}", FREQUENCY, frequency, "Band frequency.", at, "<d", *hz),
            Parameter(f"Gain-{label}", GAIN, 0.25, "Boost or cut.", at + 8, "<d", *quarters),
            Parameter(f"BW-{label}", BANDWIDTH, width, "Bandwidth.", at + 16, "<d", *quarters),
        ]
    at = 16 + size * len(types)
    return (*found, Parameter("Global Gain", _GLOBAL_GAIN, 1, "Output level.", at, "<d"))


@lru_cache(maxsize=256)
def _options(size: int, types: tuple[BandType, ...]) -> tuple[Parameter, ...]:
    codes = ", ".join(f"{kind.value} {kind.name.replace('_', ' ').lower()}" for kind in BandType)
    found = []
    for index in range(len(types)):
        kind, enabled, *_ = _DEFAULT_BANDS[min(index, len(_DEFAULT_BANDS) - 1)]
        at = 8 + size * index
        found += [
            Parameter(f"BANDTYPE{index}", _TYPE, kind, f"Filter type: {codes}.", at, "<I", int),
            Parameter(f"BANDENABLED{index}", SWITCH, enabled, "Band on or off.", at + 4, "<I", int),
        ]
    return tuple(found)


REAEQ = Plugin(
    "ReaEQ",
    "Parametric equaliser (EQ). A new one is flat: a low shelf at 100 Hz, bands at 300 Hz and "
    "1 kHz, a high shelf at 5 kHz, and a high-pass filter that is off until BANDENABLED4 is set.",
    Vst("reaeq", b"reeq", chunked=True),
    state_of(_DEFAULT_BANDS),
    lambda state: _parameters(*_shape(state)),
    lambda state: _options(*_shape(state)),
)
