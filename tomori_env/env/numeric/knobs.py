"""The controls that the numeric view can turn. An equaliser's bands go by the range they are in."""

import math
from typing import NamedTuple

from tomori_env.bench_cases.building.controls import HIGH_PASS_HZ, WIDTH, value_of
from tomori_env.bench_cases.edits import PAN, VOLUME
from tomori_env.bench_cases.instructions.intents import REGIONS, region_at
from tomori_env.project import Track

EQ = "ReaEQ"
LOW_BELL, HIGH_BELL = "Band 2", "Band 3"
_PRESENCE_HZ = 2700.0


class Knob(NamedTuple):
    """A control, or for a range of the spectrum, the gain of the band that usually serves it."""

    effect: str | None
    control: str
    unit: str = "db"
    """The field of `Numbers` that could give its amount."""


KNOBS = {
    "volume": Knob(None, VOLUME),
    "pan": Knob(None, PAN, "other"),
    "lows": Knob(EQ, "Gain-Low Shelf"),
    "low_mids": Knob(EQ, f"Gain-{LOW_BELL}"),
    "mids": Knob(EQ, f"Gain-{HIGH_BELL}"),
    "presence": Knob(EQ, f"Gain-{HIGH_BELL}"),
    "highs": Knob(EQ, "Gain-High Shelf 4"),
    "high-pass": Knob(EQ, HIGH_PASS_HZ, "hz"),
    "compression": Knob("ReaComp", "Threshold"),
    "ratio": Knob("ReaComp", "Ratio", "other"),
    "attack": Knob("ReaComp", "Attack", "other"),
    "recovery": Knob("ReaComp", "Release", "other"),
    "gate": Knob("ReaGate", "Threshold"),
    "tails": Knob("ReaGate", "Release", "other"),
    "reverb": Knob("ReaVerbate", "Wet"),
    "size": Knob("ReaVerbate", "Room size", "other"),
    "dampening": Knob("ReaVerbate", "Dampening", "other"),
    "echo": Knob("ReaDelay", "Wet"),
    "feedback": Knob("ReaDelay", "1: Feedback"),
    "width": Knob("Stereo Width", WIDTH),
}
EFFECTS = tuple(dict.fromkeys(knob.effect for knob in KNOBS.values() if knob.effect))


class Band(NamedTuple):
    """One of the four bands that have a gain, and where it is or will be put."""

    name: str
    hz: float


def band_for(track: Track, region: str, stated_hz: float | None) -> Band | None:
    """The band for one of `REGIONS`: the nearest to a stated frequency, or else the usual one.

    A new equaliser has none for presence, so its third band goes there while it is flat.
    """
    usual = KNOBS[region].control.removeprefix("Gain-")
    names = dict.fromkeys((usual, "Low Shelf", LOW_BELL, HIGH_BELL, "High Shelf 4"))
    bands = [Band(name, value_of(track, EQ, f"Freq-{name}")) for name in names]
    found = [band for band in bands if _region(band) == region]
    if region == "presence" and value_of(track, EQ, f"Gain-{HIGH_BELL}") == 0:
        here = stated_hz and region_at(stated_hz) == region
        found.append(Band(HIGH_BELL, stated_hz if stated_hz and here else _PRESENCE_HZ))
    return min(found, key=lambda band: octaves_off(band.hz, stated_hz), default=None)


def octaves_off(hz: float, stated_hz: float | None) -> float:
    """How far a frequency is from the stated one; 0 if there is none."""
    return abs(math.log2(max(hz, 1) / max(stated_hz, 1))) if stated_hz else 0.0


def _region(band: Band) -> str:
    shelves = {"Low Shelf": REGIONS[0], "High Shelf 4": REGIONS[-1]}
    return shelves.get(band.name) or region_at(band.hz)
