"""The edits that a policy makes when it has no number to go by. The amounts are model-written."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from tomori_env.bench_cases.building.controls import (
    DEFAULTS,
    HIGH_PASS_HZ,
    HIGH_PASS_ON,
    WIDTH,
    value_of,
)
from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Insert
from tomori_env.project import Project


class Stride(NamedTuple):
    """A usual move of one control, and the range that it stays in."""

    size: float
    low: float
    high: float
    multiplies: bool = False

    def after(self, value: float, steps: float) -> float:
        value = max(value, self.low)
        value = value * self.size**steps if self.multiplies else value + self.size * steps
        return round(min(max(value, self.low), self.high), 2)

    def between(self, start: float, end: float) -> float:
        """The steps from one value to another; negative, if they go down."""
        start, end = max(start, self.low), max(end, self.low)
        return math.log(end / start, self.size) if self.multiplies else (end - start) / self.size


_BAND = Stride(4, -24, 12)
_LEVEL = Stride(4, -60, 0)
_TIME = Stride(2, 0.5, 500, multiplies=True)

STEPS: dict[tuple[str | None, str], Stride] = {
    (None, VOLUME): Stride(3, -60, 24),
    (None, PAN): Stride(0.3, -1, 1),
    ("ReaEQ", "Gain-Low Shelf"): _BAND,
    ("ReaEQ", "Gain-Band 2"): _BAND,
    ("ReaEQ", "Gain-Band 3"): _BAND,
    ("ReaEQ", "Gain-High Shelf 4"): _BAND,
    ("ReaEQ", HIGH_PASS_HZ): Stride(1.5, 20, 1000, multiplies=True),
    ("ReaComp", "Threshold"): _LEVEL,
    ("ReaComp", "Ratio"): Stride(1.5, 1, 20, multiplies=True),
    ("ReaComp", "Attack"): _TIME,
    ("ReaComp", "Release"): _TIME,
    ("ReaGate", "Threshold"): Stride(6, -90, 0),
    ("ReaGate", "Release"): _TIME,
    ("ReaVerbate", "Wet"): _LEVEL,
    ("ReaVerbate", "Room size"): Stride(15, 30, 98),
    ("ReaVerbate", "Dampening"): Stride(30, 0, 100),
    ("ReaDelay", "Wet"): _LEVEL,
    ("ReaDelay", "1: Feedback"): Stride(6, -24, -1),
    ("Stereo Width", WIDTH): Stride(4, -20, 20),
}
"""By effect and control. No effect stands for the track's own controls."""

_OPENING: dict[str, dict[str, float]] = {
    "ReaComp": {"Threshold": -24},
    "ReaGate": {"Threshold": -45},
    "ReaVerbate": {"Wet": -12},
    "ReaDelay": {"Wet": -14},
    "Stereo Width": {"Gain (dB)": -6},
}


def moved(project: Project, track: int, effect: str | None, control: str, steps: float) -> Adjust:
    """A control moved by some usual steps; down, if they are negative."""
    baseline = value_of(project.tracks[track], effect, control)
    return Adjust(track, effect, control, baseline, STEPS[effect, control].after(baseline, steps))


def inserted(track: int, effect: str, steps: Mapping[str, float]) -> Insert:
    """An effect with usual settings, from which some controls are moved by usual steps."""
    settings, new = dict(_OPENING.get(effect, {})), DEFAULTS[effect]
    for control, count in steps.items():
        start = settings.get(control, new.value(control))
        settings[control] = STEPS[effect, control].after(start, count)
    return Insert(track, effect, with_switches(settings))


def with_switches(settings: dict[str, float]) -> dict[str, float]:
    """A new effect's settings, and what must be switched on for them to be heard."""
    return settings | ({HIGH_PASS_ON: 1} if HIGH_PASS_HZ in settings else {})
