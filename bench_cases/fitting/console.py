"""The console that is fitted: its knobs, their ranges, and the project that settings give."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from tomori_env.bench_cases.building.controls import HIGH_PASS_HZ, WIDTH
from tomori_env.bench_cases.edits import PAN, VOLUME, Insert
from tomori_env.project import MASTER, Fx, Project, Track
from tomori_env.project.effects import from_db
from tomori_env.project.effects.plugin import float32

CHAIN = ("ReaGate", "ReaEQ", "ReaComp", "Stereo Width", "ReaDelay", "ReaVerbate")
BANDS = ("Low Shelf", "Band 2", "Band 3", "High Shelf 4")


class Knob(NamedTuple):
    """A control of one of a track's effects or, without an effect, of the track itself."""

    track: int
    effect: str | None
    control: str


Settings: TypeAlias = Mapping[Knob, float]
"""Physical values. An effect exists if any of its knobs is here; its others keep their defaults."""


class Travel(NamedTuple):
    """A knob's range, a modest move of it (in doublings if it is logarithmic), and its grid."""

    low: float
    high: float
    move: float
    decimals: int
    logarithmic: bool = False

    def position(self, value: float) -> float:
        """A value, in modest moves. In these units all knobs are alike."""
        return (math.log2(value) if self.logarithmic else value) / self.move

    def value(self, position: float) -> float:
        value = 2 ** (position * self.move) if self.logarithmic else position * self.move
        return min(max(value, self.low), self.high)


def _frequency(low: float, high: float) -> Travel:
    return Travel(low, high, 0.5, 0, logarithmic=True)


TRAVELS: dict[tuple[str | None, str], Travel] = {
    (None, VOLUME): Travel(-60, 24, 2, 1),
    (None, PAN): Travel(-1, 1, 0.15, 2),
    (None, "width"): Travel(0, 1, 0.2, 2),
    ("ReaEQ", "Freq-Low Shelf"): _frequency(50, 600),
    ("ReaEQ", "Freq-Band 2"): _frequency(80, 2500),
    ("ReaEQ", "Freq-Band 3"): _frequency(400, 10_000),
    ("ReaEQ", "Freq-High Shelf 4"): _frequency(1500, 14_000),
    **{("ReaEQ", f"Gain-{band}"): Travel(-18, 12, 2, 1) for band in BANDS},
    **{("ReaEQ", f"BW-{band}"): Travel(0.3, 3.5, 0.5, 1, logarithmic=True) for band in BANDS[1:3]},
    ("ReaEQ", HIGH_PASS_HZ): _frequency(20, 800),
    ("ReaComp", "Threshold"): Travel(-60, 0, 4, 1),
    ("ReaComp", "Ratio"): Travel(1.1, 20, 0.5, 1, logarithmic=True),
    ("ReaComp", "Attack"): Travel(0.2, 100, 1, 1, logarithmic=True),
    ("ReaComp", "Release"): Travel(10, 1000, 1, 0, logarithmic=True),
    ("ReaComp", "RMS size"): Travel(0.2, 50, 1.5, 1, logarithmic=True),
    ("Stereo Width", WIDTH): Travel(-20, 14, 3, 1),
    ("ReaDelay", "Wet"): Travel(-40, 0, 3, 1),
    ("ReaDelay", "1: Feedback"): Travel(-30, -2, 4, 1),
    ("ReaVerbate", "Wet"): Travel(-45, 6, 4, 1),
    ("ReaVerbate", "Room size"): Travel(30, 97, 8, 0),
    ("ReaVerbate", "Dampening"): Travel(0, 100, 30, 0),
    ("ReaVerbate", "Width"): Travel(0, 1, 0.25, 2),
    ("ReaVerbate", "Lowpass"): Travel(1000, 19_000, 0.5, -2, logarithmic=True),
}
"""The knobs that move by gradient. Others, such as a delay's length, stay as they were found."""


def travel_of(knob: Knob) -> Travel | None:
    """None for a knob that does not move by gradient, as the master's own do not."""
    return None if knob[:2] == (MASTER, None) else TRAVELS.get(knob[1:])


def knobs(track: int, effect: str | None, values: Mapping[str, float]) -> Settings:
    """The settings of one effect."""
    return {Knob(track, effect, control): float(value) for control, value in values.items()}


def moved(settings: Settings, moves: Mapping[Knob, float]) -> Settings:
    """The settings after this many modest moves of each of some knobs, kept within range."""
    found = dict(settings)
    for knob, amount in moves.items():
        travel = TRAVELS[knob[1:]]
        found[knob] = travel.value(travel.position(settings[knob]) + amount)
    return found


def on_grid(settings: Settings) -> Settings:
    """The settings as REAPER displays them, or coarser."""
    return {
        knob: round(value, travel.decimals) + 0.0 if (travel := TRAVELS.get(knob[1:])) else value
        for knob, value in settings.items()
    }


def project_of(start: Project, settings: Settings) -> Project:
    """`start`, which has no effects, with these settings."""
    by_track: dict[int, list[tuple[Knob, float]]] = {}
    for knob, value in settings.items():
        by_track.setdefault(knob.track, []).append((knob, value))
    # The master's lines are the project's own, so it goes first.
    for index, own in sorted(by_track.items()):
        start = start.with_track(index, _track(start.track(index), tuple(own)))
    return start


@lru_cache(maxsize=512)
def _track(track: Track, settings: tuple[tuple[Knob, float], ...]) -> Track:
    effects = []
    for name in CHAIN:
        if values := tuple(
            (knob.control, value) for knob, value in settings if knob.effect == name
        ):
            effects.append(_effect(track, name, values))
    own = {knob.control: value for knob, value in settings if knob.effect is None}
    return track.replace(gain=from_db(own.pop(VOLUME, 0)), **own).with_effects(effects)


@lru_cache(maxsize=512)
def _effect(track: Track, name: str, values: tuple[tuple[str, float], ...]) -> Fx:
    fx = _new_effect(track, name)
    state = fx.state  # Written once: each write encodes the whole block again.
    for key, value in values:
        state = fx.controls[key].write(state, float32(fx.controls[key].scale.raw(value)))
    return fx.with_state(state)


@lru_cache(maxsize=512)
def _new_effect(track: Track, name: str) -> Fx:
    return Insert(0, name, {}).fx(track)
