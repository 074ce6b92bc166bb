"""Clauses that give no amount: which control they are about, and which way it should go."""

import math
from typing import NamedTuple

from tomori_env.agents.rules.clauses import KEYWORDS, Clause
from tomori_env.agents.rules.numbers import amounts_of, direction_of
from tomori_env.bench_cases.building.controls import HIGH_PASS_HZ
from tomori_env.bench_cases.edits import PAN, VOLUME
from tomori_env.env.usual import STEPS

_BETWEEN_BELLS_HZ = math.sqrt(300 * 1000)


class Guess(NamedTuple):
    """A control, and 1 to raise it or -1 to lower it. For a pan, 0 is towards the centre."""

    effect: str | None
    control: str
    sign: int


def guess(clause: Clause, effect: str | None) -> Guess:
    """The likeliest reading of a clause, given the effect that it names, if any."""
    if effect:
        return _for_effect(clause, effect)
    if clause.says("fader"):
        return Guess(None, VOLUME, _wanted(clause))
    if clause.says("left") or clause.says("right"):
        side = -1 if clause.says("left") else 1
        return Guess(None, PAN, -side if clause.says("too") else side)
    if found := _by_sound(clause):
        return found
    if clause.says("centre") or clause.says("pan"):
        return Guess(None, PAN, 0)
    return Guess(None, VOLUME, _wanted(clause))


def _wanted(clause: Clause) -> int:
    """Whether more or less is wanted of the thing that a clause names."""
    if clause.says("lack"):
        return 1
    return -1 if clause.says("excess") else direction_of(clause) or 1


def _by_sound(clause: Clause, effect: str | None = None) -> Guess | None:
    for sound in KEYWORDS["sounds"]:
        if effect in (None, sound.get("effect")):
            for cue, sign in (("up", 1), ("down", -1), ("more", _wanted(clause))):
                if clause.matches(sound.get(cue)):
                    return Guess(sound.get("effect"), sound["control"], sign)
    return None


def _for_effect(clause: Clause, effect: str) -> Guess:
    if effect == "ReaEQ":
        return _for_eq(clause)
    controls = {k: v for k, v in KEYWORDS["controls"][effect].items() if (effect, k) in STEPS}
    control = clause.first(controls)
    if control in ("Attack", "Release") and clause.says("longer") != clause.says("shorter"):
        return Guess(effect, control, 1 if clause.says("longer") else -1)
    if control:
        return Guess(effect, control, direction_of(clause) or _wanted(clause))
    return _by_sound(clause, effect) or Guess(effect, next(iter(controls)), _wanted(clause))


def _for_eq(clause: Clause) -> Guess:
    band = clause.first(KEYWORDS["bands"])
    backing_off = clause.says("backing_off")
    if band and f"Freq-{band}" == HIGH_PASS_HZ:
        return Guess("ReaEQ", HIGH_PASS_HZ, -1 if backing_off or clause.says("lower") else 1)
    frequencies = [amount.value for amount in amounts_of(clause) if amount.unit == "Hz"]
    band = band or ("Band 3" if frequencies and frequencies[0] > _BETWEEN_BELLS_HZ else "Band 2")
    cutting = clause.says("cutting")
    return Guess("ReaEQ", f"Gain-{band}", 1 if cutting == backing_off else -1)
