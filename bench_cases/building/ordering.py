"""The order of the steps (the paper's appendix, "Step Construction")."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tomori_env.bench_cases.building.controls import has_effect
from tomori_env.bench_cases.building.listening import AUDIBLE, Ear
from tomori_env.bench_cases.building.moves import Move, applied, dependants, is_fair, without
from tomori_env.bench_cases.edits import Step
from tomori_env.errors import TomoriError
from tomori_env.project import Project
from tomori_env.rewards.mrstft import distances


class _Trial(NamedTuple):
    """What undoing a move did when it was last tried. The least trial is the best."""

    is_unusable: bool = False
    comes_no_further: bool = False
    increase: float = -1
    """Of the squared distance, which other tracks' moves barely change, so that it keeps."""
    error: float = 0


def ordered(
    start: Project,
    moves: Sequence[Move],
    ear: Ear,
    can_ask: Callable[[Step, Project], bool],
    advance: Callable[[], None],
) -> tuple[Project, list[Move]]:
    """Undo the mix, each time by the least increase in its distance from the finished one.

    Reversed, that goes from coarse to fine. The search is lazy: only the best of the cached trials
    is tried again, until the best is a fresh one.

    Returns:
        The project that is left, which keeps the moves that never made a step; and the others.
    """
    remaining, undone = list(moves), list[Move]()
    mix, error = applied(start, moves), 0.0
    finished = ear.features(mix)
    if finished is None:
        raise TomoriError(f"The finished mix is silent in one of its excerpts: {ear.excerpts}.")
    trials, fresh = dict.fromkeys(moves, _Trial()), dict[Move, Project]()
    candidates = _undoable(start, remaining)
    while candidates:
        move = min(candidates, key=trials.__getitem__)
        if move not in fresh:
            fresh[move] = before = without(start, mix, remaining, [move])
            step = move.step(before)
            usable = is_fair(step, before) and can_ask(step, before)
            usable = usable and ear.change(mix, before) >= AUDIBLE
            heard = ear.features(before) if usable else None
            after = distances(finished, heard)[0].overall if heard else error
            trials[move] = _Trial(not usable, after <= error, abs(after**2 - error**2), after)
        elif trials[move].is_unusable:
            candidates.remove(move)
        else:
            mix, error, fresh = fresh[move], trials[move].error, {}
            remaining.remove(move)
            undone.append(move)
            candidates = _undoable(start, remaining)
            advance()
    return mix, undone[::-1]


def _undoable(start: Project, moves: Sequence[Move]) -> list[Move]:
    """An effect can go only from the end of its chain, which is where an insert puts it."""

    def is_buried(move: Move) -> bool:
        track = start.tracks[move.track]
        chain = [
            m.effect for m in moves if m.track == move.track and not has_effect(track, m.effect)
        ]
        return chain.count(move.effect) == 1 and chain[-1] != move.effect

    return [move for move in moves if not dependants(move, moves) and not is_buried(move)]
