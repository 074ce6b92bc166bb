"""Cutting a mix into as many moves of each family as the paper's sequence has."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from tomori_env.bench_cases.building.controls import is_full_step
from tomori_env.bench_cases.building.listening import AUDIBLE, Ear
from tomori_env.bench_cases.building.moves import Move, applied, dependants, without
from tomori_env.bench_cases.edits import Family
from tomori_env.project import Project

NORMAL_STEPS = 72
MOVES: dict[Family, int] = {
    "eq": 32,
    "gain_pan": 21,
    "reverb": 10,
    "compression": 7,
    "gate": 4,
    "width": 2,
    "delay": 1,
}
"""With `DETOURS`, the paper's coverage table. Five pairs of these moves share a step."""
DETOURS: dict[Family, int] = {
    "eq": 9,
    "gain_pan": 4,
    "reverb": 2,
    "compression": 2,
    "gate": 1,
    "width": 1,
}
"""Each is an overshoot and its repair."""

_CLEAR = 1.5 * AUDIBLE  # In the finished mix, which leaves a margin for the mixes on the way there.

Sizes = dict[Move, float]


def measured(start: Project, moves: Sequence[Move], ear: Ear, advance: Callable[[], None]) -> Sizes:
    """The moves, in order, each with how much the finished mix changes without it."""
    mix, sizes = applied(start, moves), {}
    for move in moves:
        gone = [move, *dependants(move, moves)]
        sizes[move] = ear.change(mix, without(start, mix, moves, gone))
        advance()
    return sizes


def pruned(sizes: Sizes, random: Random) -> Sizes:
    """Drop what cannot be heard, then each family's surplus, the faintest more likely first."""
    moves = list(sizes)
    faint = [move for move in moves if sizes[move] < _CLEAR]
    gone = {other for move in faint for other in (move, *dependants(move, moves))}
    moves = [move for move in moves if move not in gone]
    merit = {move: sizes[move] * random.random() ** 2 * (8 if move.rule else 1) for move in moves}
    for family, wanted in MOVES.items():
        while len(members := [move for move in moves if move.family == family]) > wanted:
            loose = (move for move in members if not dependants(move, members))
            moves.remove(min(loose, key=merit.__getitem__))
    return {move: sizes[move] for move in moves}


def split(start: Project, sizes: Sizes, random: Random) -> list[Move]:
    """Halve the largest moves of the families that lack most, until there are enough."""
    moves = list(sizes)
    open_sizes = {move: size for move, size in sizes.items() if size >= 2 * _CLEAR}
    while open_sizes and len(moves) < sum(MOVES.values()):
        counts = Counter(move.family for move in moves)
        move = min(
            open_sizes, key=lambda m: ((counts[m.family] + 1) / MOVES[m.family], -open_sizes[m])
        )
        at, half = moves.index(move), open_sizes.pop(move) / 2
        before = applied(start, (earlier for earlier in moves[:at] if earlier.track == move.track))
        first, (key, target) = move.stopping_short(before, random), move.amount
        if first and is_full_step(first.onward(target), before.tracks[move.track]):
            moves[at : at + 1] = halves = first, replace(move, settings={key: target})
            open_sizes |= dict.fromkeys(halves if half >= 2 * _CLEAR else (), half)
    return moves
