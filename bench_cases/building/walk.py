"""Steps for training: a short random walk from a partial mix, every step of it audible."""

import math
from dataclasses import replace
from random import Random

from tomori_env.bench_cases.building import endpoint
from tomori_env.bench_cases.building.controls import (
    HIGH_PASS_HZ,
    HIGH_PASS_ON,
    control_of,
    fx_of,
    has_effect,
    is_full_step,
    value_of,
)
from tomori_env.bench_cases.building.detours import joined, suggest_insert
from tomori_env.bench_cases.building.listening import Ear, Part
from tomori_env.bench_cases.building.moves import Move, applied, dependants, is_fair
from tomori_env.bench_cases.building.rules import cut_resonance, match_loudness
from tomori_env.bench_cases.edits import (
    EFFECT_OF,
    FAMILIES,
    PAN,
    VOLUME,
    Adjust,
    Family,
    Insert,
    Remove,
    Step,
)
from tomori_env.project import Project

_DECK: dict[Family, int] = {
    "eq": 9,
    "gain_pan": 6,
    "reverb": 3,
    "compression": 3,
    "gate": 2,
    "width": 1,
    "delay": 1,
}
_TRIES = 5
_DETOUR_ODDS, _PAIR_ODDS, _REMOVAL_ODDS = 0.3, 0.08, 0.05
_MATCH_ODDS, _RESONANCE_ODDS = 0.25, 0.25
_INSERT_ODDS: dict[Family, float] = {"eq": 0.2, "gain_pan": 0, "reverb": 0.4}
_OTHER_INSERT_ODDS = 0.5
_MOST_MATCHED_DB = 12


def partial_mix(plain: Project, ear: Ear, random: Random) -> Project:
    """A mix by role, some of the way to being finished."""
    moves, progress = endpoint.effect_moves(ear, random), random.uniform(0.2, 0.9)
    chains = {(move.track, move.effect): random.random() < progress for move in moves}
    skipped = [
        m for m in moves if not chains[m.track, m.effect] or random.random() > progress + 0.2
    ]
    gone = {other for move in skipped for other in (move, *dependants(move, moves))}
    project = applied(plain, (move for move in moves if move not in gone))
    balance = endpoint.balance_moves(project, ear, random)
    project = applied(project, (move for move in balance if random.random() < 0.8))
    return endpoint.with_headroom(project, [], ear)


def walk(project: Project, ear: Ear, random: Random) -> list[Step]:
    """About 30 steps, one after another, in all the families that the song allows."""
    deck = [family for family, count in _DECK.items() for _ in range(count)]
    found = []
    for family in random.sample(deck, len(deck)):
        for _ in range(_TRIES):
            steps = _request(project, family, ear, random)
            if steps and ear.hears(project, steps):
                found += steps
                for step in steps:
                    project = step.apply(project)
                break
    return found


def _request(project: Project, family: Family, ear: Ear, random: Random) -> list[Step]:
    """A step, alone, joined to another, or as an overshoot with its repair."""
    step = _step(project, family, ear, random)
    if step is None or not is_fair(step, project):
        return []
    if random.random() < _PAIR_ODDS:
        second = _step(after := step.apply(project), random.choice(FAMILIES[:4]), ear, random)
        if second and is_fair(second, after) and ear.hears(project, [step, second]):
            return [joined(step, second) or step]
    elif random.random() < _DETOUR_ODDS and (repair := _repair(project, step, random)):
        return [replace(step, kind="overshoot"), repair]
    return [step]


def _step(project: Project, family: Family, ear: Ear, random: Random) -> Step | None:
    effect = EFFECT_OF[family]
    parts = [part for part in ear.parts if has_effect(project.tracks[part.track], effect)]
    if effect == "ReaEQ" and random.random() < _RESONANCE_ODDS:
        move = cut_resonance(random.choice(ear.parts))
        return move.step(project) if move and _is_unused(project, move) else None
    odds = _INSERT_ODDS.get(family, _OTHER_INSERT_ODDS)
    if not parts or (len(parts) < len(ear.parts) and random.random() < odds):
        move = suggest_insert(project, family, ear, random)
        return move.step(project) if move else None
    part = random.choice(parts)
    if effect and random.random() < _REMOVAL_ODDS:
        return Step((Remove(part.track, effect),))
    if effect == "ReaEQ":
        band = endpoint.SUGGESTIONS[effect](part, ear.parts, random)[0]
        if len(band.settings) > 1 and _is_unused(project, band):
            return band.step(project)
    if effect is None and random.random() < _MATCH_ODDS:
        return _matching(project, part, random.choice(ear.parts))
    return _adjustment(project, part, effect, random)


def _is_unused(project: Project, band: Move) -> bool:
    """Whether the band that a move sets up is still flat, or off."""
    key = HIGH_PASS_ON if HIGH_PASS_ON in band.settings else band.amount[0]
    return value_of(project.tracks[band.track], "ReaEQ", key) == 0


def _matching(project: Project, part: Part, other: Part) -> Step | None:
    move = match_loudness(project, part.track, other.track)
    track = project.tracks[part.track]
    back = move.onward(value_of(track, None, VOLUME)) if move else None
    if move and back and is_full_step(back, track):
        return move.step(project) if abs(back.target - back.baseline) <= _MOST_MATCHED_DB else None
    return None


def _adjustment(project: Project, part: Part, effect: str | None, random: Random) -> Step | None:
    track = project.tracks[part.track]
    keys = list(fx_of(track, effect).controls) if effect else [VOLUME, VOLUME, PAN]
    if effect == "ReaEQ" and not value_of(track, effect, HIGH_PASS_ON):
        keys.remove(HIGH_PASS_HZ)
    key, control = random.choice([(key, c) for key in keys if (c := control_of(effect, key))])
    value = value_of(track, effect, key)
    target = control.moved(value, random.choice((-1, 1)) * control.size(random))
    edit = Adjust(part.track, effect, key, value, target)
    return Step((edit,)) if is_full_step(edit, track) else None


def _repair(project: Project, step: Step, random: Random) -> Step | None:
    """Remove what a step inserted, or take back most of its one adjustment."""
    match step.edits:
        case [Insert(track, effect)] if random.random() < 0.6:
            return Step((Remove(track, effect),), "repair")
        case [Adjust() as edit] if control := control_of(edit.effect, edit.control):
            span = control.span(edit.target, edit.baseline)
            size = max(abs(span) * random.uniform(0.5, 0.85), control.least)
            target = control.moved(edit.target, math.copysign(size, span))
            back = replace(edit, baseline=edit.target, target=target)
            partial = (target - edit.baseline) * span < 0
            if partial and is_full_step(back, project.tracks[edit.track]):
                return Step((back,), "repair")
    return None
