"""The controls that steps move: how far one step takes each, and within what range."""

import math
from dataclasses import dataclass
from random import Random

from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, slot_of
from tomori_env.project import PLUGINS, Fx, Track
from tomori_env.project.effects import to_db

HIGH_PASS_ON, HIGH_PASS_HZ = "BANDENABLED4", "Freq-High Pass 5"
WIDTH = "Width Boost (dB)"
OFF_DB = -100.0
"""A level under this is switched off: no number of decibels leads from it."""

_TOLERANCE = 0.0105  # Just over the scores' 0.01 normalized, which doing nothing must not meet.


@dataclass(frozen=True)
class Control:
    """A control's useful range, and the sizes of a step: in doublings if it is logarithmic."""

    low: float
    high: float
    least: float
    most: float
    grain: float
    """What an engineer would round to."""
    logarithmic: bool = False

    def span(self, start: float, end: float) -> float:
        if self.logarithmic:
            return math.log2(max(end, self.grain) / max(start, self.grain))
        return end - start

    def moved(self, value: float, span: float) -> float:
        if self.logarithmic:
            return self.rounded(max(value, self.grain) * 2**span)
        return round(value + self.rounded(span), 2) + 0.0

    def rounded(self, value: float) -> float:
        return round(round(value / self.grain) * self.grain, 2) + 0.0

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def size(self, random: Random) -> float:
        return random.uniform(self.least, self.most)


_RELEASE = Control(20, 900, 0.9, 2, 10, logarithmic=True)
_WET = Control(-36, 0, 2.5, 7, 0.5)
_BAND_GAIN = Control(-12, 11, 1.5, 5.5, 0.5)
_CONTROLS: dict[tuple[str | None, str], Control] = {
    (None, VOLUME): Control(-24, 18, 1, 5, 0.5),
    (None, PAN): Control(-0.95, 0.95, 0.15, 0.55, 0.05),
    ("ReaEQ", HIGH_PASS_HZ): Control(40, 600, 0.4, 1.2, 10, logarithmic=True),
    ("ReaComp", "Threshold"): Control(-45, -3, 3, 9, 0.5),
    ("ReaComp", "Ratio"): Control(1.5, 16, 0.55, 1.4, 0.5, logarithmic=True),
    ("ReaComp", "Attack"): Control(1, 80, 1.3, 3, 1, logarithmic=True),
    ("ReaComp", "Release"): _RELEASE,
    ("ReaGate", "Threshold"): Control(-70, -12, 5, 12, 0.5),
    ("ReaGate", "Release"): _RELEASE,
    ("ReaVerbate", "Wet"): _WET,
    ("ReaVerbate", "Room size"): Control(30, 95, 10, 30, 1),
    ("ReaVerbate", "Dampening"): Control(0, 100, 25, 50, 5),
    ("ReaDelay", "Wet"): _WET,
    ("Stereo Width", WIDTH): Control(-15, 14, 2.5, 7, 0.5),
}
DEFAULTS = {name: Fx.new(plugin, "{}") for name, plugin in PLUGINS.items()}


def control_of(effect: str | None, key: str) -> Control | None:
    """None for a setting that is given along with another, but is never a step by itself."""
    if effect == "ReaEQ" and key.startswith(("Gain-Band", "Gain-Low Shelf", "Gain-High Shelf")):
        return _BAND_GAIN
    return _CONTROLS.get((effect, key))


def has_effect(track: Track, effect: str | None) -> bool:
    """True for None too, which stands for the track's own controls."""
    return effect is None or any(fx.name == effect for fx in track.effects)


def fx_of(track: Track, effect: str) -> Fx:
    """The track's effect of that name, or a new one."""
    return track.effects[slot_of(track, effect)] if has_effect(track, effect) else DEFAULTS[effect]


def shown(fx: Fx, key: str) -> float:
    """A control's value as REAPER displays it."""
    return round(fx.value(key), fx.controls[key].scale.decimals) + 0.0


def value_of(track: Track, effect: str | None, key: str) -> float:
    """The displayed value of a control; its default if the track lacks the effect."""
    if effect:
        return shown(fx_of(track, effect), key)
    return (round(to_db(track.gain), 1) if key == VOLUME else round(track.pan, 2)) + 0.0


def is_distinct(edit: Adjust, track: Track) -> bool:
    """Whether the control's baseline lies outside the scores' tolerance of its target."""
    if not edit.effect:
        return abs(edit.target - edit.baseline) > (0.15 if edit.control == VOLUME else 0.025)
    scale = fx_of(track, edit.effect).controls[edit.control].scale
    start, end = (scale.normalized(scale.raw(x)) for x in (edit.baseline, edit.target))
    return abs(end - start) > _TOLERANCE and min(edit.baseline, edit.target) > OFF_DB


def is_full_step(edit: Adjust, track: Track) -> bool:
    """Whether an adjustment is worth asking for, and ends within the control's useful range."""
    control = control_of(edit.effect, edit.control)
    return (
        control is not None
        and control.holds(edit.target)
        and abs(control.span(edit.baseline, edit.target)) >= control.least - 1e-9
        and is_distinct(edit, track)
    )
