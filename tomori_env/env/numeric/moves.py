"""What the numeric view can do to a track, by how much, and the edits that this comes to."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tomori_env.bench_cases.building.controls import HIGH_PASS_ON, has_effect, value_of
from tomori_env.bench_cases.building.rules import MID_BAND_HZ, OCTAVES_HZ, RESONANCE_CUT_DB
from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Edit, Insert, Remove
from tomori_env.bench_cases.instructions.intents import REGIONS
from tomori_env.env.numeric.clauses import Numbers
from tomori_env.env.numeric.knobs import EFFECTS, EQ, HIGH_BELL, KNOBS, LOW_BELL, band_for
from tomori_env.env.usual import STEPS, inserted, with_switches
from tomori_env.project import Track


class Move(NamedTuple):
    """One kind of edit. Its name is a key of `DESCRIPTIONS`."""

    name: str
    effect: str | None
    knob: str | None
    """What it turns, which is mostly one of `KNOBS`. None for a removal."""
    sign: int = 0


MOVES = (
    *(
        Move(f"{name} {way}", knob.effect, name, sign)
        for name, knob in KNOBS.items()
        for way, sign in (("down", -1), ("up", 1))
    ),
    Move("centre", None, "pan"),
    Move("match", None, "volume"),
    Move("resonance", EQ, "resonance"),
    *(Move(f"remove {effect}", effect, None) for effect in EFFECTS),
)
OPENERS = ("compression down", "gate up", "reverb up", "echo up")
"""The moves that insert their effect where it is missing, as those of tone and width also do."""

SIZES = ("tiny", "small", "modest", "usual", "large", "huge")
STATED = ("by the stated number", "to the stated number")
LEVELS = ("p10", "p25", "p50", "p75", "p90", "midway")
AMOUNTS = (*SIZES, *STATED, *LEVELS, "strongest octave", "loudness gap")
"""Those after `STATED` come from measurements."""

_STEPS = (0.45, 0.65, 0.85, 1.1, 1.5, 2.1)
_OPENING_STEPS = (-1.75, -1.0, -0.35, 0.35, 1.0, 1.75)
_BLIND = {
    "centre": (0.75, 0.6, 0.45, 0.3, 0.15, 0.0),  # The share of the pan that stays.
    "match": (-7.0, -4.5, -2.5, 2.5, 4.5, 7.0),
    "resonance": OCTAVES_HZ[2:8],
}
_LARGEST_DB = 150


def _fits(move: Move, amount: str) -> bool:
    if move.knob is None:
        return amount == "usual"
    if move.name in _BLIND:
        own = {"match": ["loudness gap"], "resonance": ["strongest octave", STATED[1]]}
        return amount in (*SIZES, *own.get(move.name, []))
    return amount in (*SIZES, *STATED, *(LEVELS if move.knob in ("compression", "gate") else ()))


FITS = np.array([[_fits(move, amount) for amount in AMOUNTS] for move in MOVES])
"""Which amounts each move takes."""


def is_possible(move: Move, track: Track, stated_hz: float | None) -> bool:
    """Whether the track has what the move needs, or the move can add it."""
    if move.name == "resonance":
        return any(value_of(track, EQ, f"Gain-{bell}") == 0 for bell in (LOW_BELL, HIGH_BELL))
    if move.name == "centre":
        return track.pan != 0
    if move.knob in REGIONS:
        return band_for(track, str(move.knob), stated_hz) is not None
    if move.knob == "high-pass":
        return move.sign > 0 or bool(value_of(track, EQ, HIGH_PASS_ON))
    return has_effect(track, move.effect) or move.name in OPENERS or move.knob == "width"


def edits_of(
    move: Move, amount: str, index: int, track: Track, stated: Numbers, heard: Mapping[str, float]
) -> tuple[Edit, ...]:
    """A move's edits; none if it is not possible, or its amount is not known.

    Args:
        move: One of `MOVES`.
        amount: One of `AMOUNTS`.
        index: The track's.
        track: As far as observations have shown it.
        stated: The numbers in the request.
        heard: The measured amounts.
    """
    if not (_fits(move, amount) and is_possible(move, track, stated.hz)):
        return ()
    if move.knob is None:
        return (Remove(index, str(move.effect)),)
    if move.name in _BLIND:
        settings = _aimed(move.name, amount, track, stated, heard)
    else:
        settings = _turned(move, amount, track, stated, heard)
    if not settings:
        return ()
    settings = with_switches(settings)
    changed = {k: v for k, v in settings.items() if v != value_of(track, move.effect, k)}
    if move.effect and not has_effect(track, move.effect):
        return (
            Insert(index, move.effect, {**inserted(index, move.effect, {}).settings, **changed}),
        )
    return tuple(
        Adjust(index, move.effect, key, value_of(track, move.effect, key), target)
        for key, target in changed.items()
    )


def _aimed(
    name: str, amount: str, track: Track, stated: Numbers, heard: Mapping[str, float]
) -> dict[str, float]:
    """The moves that go to a place, rather than up or down."""
    known = {**dict(zip(SIZES, _BLIND[name], strict=True)), STATED[1]: stated.hz, **heard}
    if (value := known.get(amount)) is None:
        return {}
    if name == "centre":
        return {PAN: round(track.pan * value, 2) + 0.0}
    if name == "match":
        return {VOLUME: STEPS[None, VOLUME].after(value_of(track, None, VOLUME) + value, 0)}
    gain_db = RESONANCE_CUT_DB if stated.db is None else _bounded(stated.db)
    bell = LOW_BELL if value < MID_BAND_HZ else HIGH_BELL
    return {f"Freq-{bell}": float(value), f"Gain-{bell}": gain_db}


def _turned(
    move: Move, amount: str, track: Track, stated: Numbers, heard: Mapping[str, float]
) -> dict[str, float]:
    effect, key, unit = KNOBS[str(move.knob)]
    settings = {}
    if move.knob in REGIONS and (band := band_for(track, str(move.knob), stated.hz)):
        key, settings = f"Gain-{band.name}", {f"Freq-{band.name}": band.hz}
    value, number = value_of(track, effect, key), getattr(stated, unit)
    target: float | None
    if amount in SIZES and move.name in OPENERS and not has_effect(track, effect):
        steps = move.sign * _OPENING_STEPS[SIZES.index(amount)]
        target = inserted(0, str(effect), {key: steps}).settings[key]
    elif amount in SIZES:
        target = STEPS[effect, key].after(value, move.sign * _STEPS[SIZES.index(amount)])
    elif amount in STATED and number is not None:
        number = move.sign * abs(number) / 100 if key == PAN else number
        target = value + move.sign * abs(number) if amount == STATED[0] else number
    else:
        target = heard.get(amount)
    if target is None:
        return {}
    return settings | {key: round(_bounded(target) if unit == "db" else target, 3) + 0.0}


def _bounded(level_db: float) -> float:
    return min(max(level_db, -_LARGEST_DB), _LARGEST_DB)
