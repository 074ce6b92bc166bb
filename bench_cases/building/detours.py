"""From ordered moves to steps: some share a step, and some overshoot and are repaired."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from random import Random

from tomori_env.bench_cases.building.controls import control_of, has_effect, is_full_step, value_of
from tomori_env.bench_cases.building.coverage import DETOURS, MOVES, NORMAL_STEPS
from tomori_env.bench_cases.building.endpoint import SUGGESTIONS
from tomori_env.bench_cases.building.listening import Ear
from tomori_env.bench_cases.building.moves import Move
from tomori_env.bench_cases.building.rules import match_loudness
from tomori_env.bench_cases.edits import EFFECT_OF, VOLUME, Family, Remove, Step
from tomori_env.project import Project

_TRIES = 12
_MOST_MATCHED_DB = 9


def with_detours(
    start: Project, moves: Sequence[Move], ear: Ear, random: Random, advance: Callable[[], None]
) -> list[Step]:
    """The steps that lead from `start` through every move."""
    states = list(accumulate(moves, lambda mix, move: move.step(mix).apply(mix), initial=start))
    groups = [[move.step(mix)] for move, mix in zip(moves, states, strict=False)]
    free = random.sample(range(len(moves)), len(moves))
    _pair_up(groups, states, free, ear)
    overdone: set[tuple[int, str | None, str]] = set()

    def propose(at: int, family: Family, stray: bool) -> list[Step]:
        if stray:  # Mostly an effect that the track never gets, or the request would come twice.
            lacking = states[-1] if random.random() < 0.75 else states[at + 1]
            steps = _stray(states[at + 1], suggest_insert(lacking, family, ear, random))
            return steps and groups[at] + steps
        if moves[at].family != family or _control(moves[at]) in overdone:
            return []
        return _overdone(states[at], moves[at], ear, random)

    def add(family: Family, stray: bool) -> bool:
        proposals = ((at, steps) for at in list(free) if (steps := propose(at, family, stray)))
        for at, steps in islice(proposals, _TRIES):
            if ear.hears(states[at], steps):
                groups[at] = steps
                free.remove(at)
                overdone.update([] if stray else [_control(moves[at])])
                return True
        return False

    normal = min(sum(map(len, groups)), NORMAL_STEPS)
    ranks = [((rank + 0.5) / n, rank, family) for family, n in DETOURS.items() for rank in range(n)]
    for _, rank, family in sorted(ranks)[: round(len(ranks) * normal / NORMAL_STEPS)]:
        stray = rank == 0  # One detour in each family of effects ends in a removal.
        attempts = [(family, stray), (family, not stray), *((other, False) for other in DETOURS)]
        any(add(*attempt) for attempt in attempts)
        advance()
    return [step for group in groups for step in group]


def joined(first: Step, second: Step) -> Step | None:
    """One step with two intents, if each is a single plain edit of another family."""
    plain = all(len(s.edits) == 1 and not s.rule and s.kind == "normal" for s in (first, second))
    return Step(first.edits + second.edits) if plain and first.families != second.families else None


def _pair_up(groups: list[list[Step]], states: list[Project], free: list[int], ear: Ear) -> None:
    """Join neighbours, those on one track first, and take them out of `free`."""
    count = len(groups)
    wanted = count - NORMAL_STEPS if NORMAL_STEPS <= count <= sum(MOVES.values()) else count // 15
    tracks = [group[0].edits[0].track for group in groups]
    starts = [at for at in free if at + 1 < count]
    for at in sorted(starts, key=lambda at: tracks[at] != tracks[at + 1]):
        if wanted and at in free and at + 1 in free:
            pair = joined(*groups[at], *groups[at + 1])
            if pair and ear.hears(states[at], [pair]):
                groups[at], groups[at + 1], wanted = [pair], [], wanted - 1
                free.remove(at)
                free.remove(at + 1)


def _control(move: Move) -> tuple[int, str | None, str]:
    return move.track, move.effect, move.amount[0]


def _stray(project: Project, move: Move | None) -> list[Step]:
    """Insert an effect that the mix does not want, and remove it again."""
    if not move or not move.effect:
        return []
    removal = Step((Remove(move.track, move.effect),), "repair")
    return [replace(move.step(project), kind="overshoot"), removal]


def suggest_insert(project: Project, family: Family, ear: Ear, random: Random) -> Move | None:
    """A move that gives some track an effect of this family, which it lacks."""
    effect = EFFECT_OF[family]
    lacking = [part for part in ear.parts if not has_effect(project.tracks[part.track], effect)]
    for part in random.sample(lacking, len(lacking)):
        if moves := SUGGESTIONS[str(effect)](part, ear.parts, random):
            return moves[0]
    return None


def _overdone(project: Project, move: Move, ear: Ear, random: Random) -> list[Step]:
    """In place of a move: part of it, then too much, then back to where the move ends."""
    (key, target), track = move.amount, project.tracks[move.track]
    first, control = move.stopping_short(project, random), control_of(move.effect, key)
    if first is None or control is None:
        return []
    sign = math.copysign(1, target - first.amount[1])
    excess = replace(move, settings={key: control.moved(target, sign * control.size(random))})
    # Where a fader would match another track's loudness on its way, the request asks for that.
    for other in random.sample(ear.parts, len(ear.parts)) if key == VOLUME else ():
        if match := match_loudness(project, move.track, other.track):
            beyond = sign * (match.amount[1] - target)
            moved = sign * (match.amount[1] - value_of(track, None, VOLUME))
            if control.least <= beyond <= _MOST_MATCHED_DB:
                excess = match
            elif beyond < 0 and moved >= control.least:
                first = match
    over, back = first.onward(excess.amount[1]), excess.onward(target)
    if not (is_full_step(over, track) and is_full_step(back, track)):
        return []
    return [first.step(project), Step((over,), "overshoot", excess.rule), Step((back,), "repair")]
