"""Moves: settings that a mix wants, which become edits once the state before them is known."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

from tomori_env.bench_cases.building.controls import (
    control_of,
    has_effect,
    is_distinct,
    is_full_step,
    value_of,
)
from tomori_env.bench_cases.edits import FAMILY_OF, Adjust, Edit, Family, Insert, Rule, Step
from tomori_env.project import Project


@dataclass(frozen=True, eq=False)
class Move:
    """Set some controls of one effect, inserting it if need be. The last setting is the amount.

    A list of moves is in the order of each track's chain.
    """

    track: int
    effect: str | None
    settings: Mapping[str, float]
    rule: Rule | None = None

    @property
    def family(self) -> Family:
        return FAMILY_OF[self.effect]

    @property
    def amount(self) -> tuple[str, float]:
        return list(self.settings.items())[-1]

    def step(self, project: Project) -> Step:
        track = project.tracks[self.track]
        edits: list[Edit] = []
        if self.effect and not has_effect(track, self.effect):
            edits.append(Insert(self.track, self.effect, dict(self.settings)))
        else:
            for key, target in self.settings.items():
                if (baseline := value_of(track, self.effect, key)) != target:
                    edits.append(Adjust(self.track, self.effect, key, baseline, target))
        return Step(tuple(edits), rule=self.rule)

    def stopping_short(self, project: Project, random: Random) -> "Move | None":
        """A full step that goes only part of the way, if there is room for one."""
        (key, target), track = self.amount, project.tracks[self.track]
        control = control_of(self.effect, key)
        if self.rule or control is None or key == "Threshold" or key.startswith("Freq"):
            return None
        start = value_of(track, self.effect, key)
        if key == "Wet" and not has_effect(track, self.effect):  # It starts from off.
            start = control.moved(target, -2 * control.size(random))
        for share in (random.uniform(0.35, 0.65), 0.5, 0.75):
            middle = control.moved(start, share * control.span(start, target))
            first = Adjust(self.track, self.effect, key, start, middle)
            if middle != target and is_full_step(first, track):
                return replace(self, settings={**self.settings, key: middle})
        return None

    def onward(self, target: float) -> Adjust:
        """The edit that takes this move's amount on to another."""
        return Adjust(self.track, self.effect, *self.amount, target)


def applied(project: Project, moves: Iterable[Move]) -> Project:
    """The project after these moves."""
    for move in moves:
        project = move.step(project).apply(project)
    return project


def without(start: Project, mix: Project, moves: Sequence[Move], gone: Sequence[Move]) -> Project:
    """`mix`, which is `start` after `moves`, less some moves of one track."""
    track = gone[0].track
    kept = (move for move in moves if move.track == track and move not in gone)
    return mix.with_track(track, applied(start, kept).tracks[track])


def is_fair(step: Step, project: Project) -> bool:
    """Whether a step has one or two edits, and doing nothing meets none of their targets."""
    adjustments = (edit for edit in step.edits if isinstance(edit, Adjust))
    return 1 <= len(step.edits) <= 2 and all(
        is_distinct(edit, project.tracks[edit.track]) for edit in adjustments
    )


def dependants(move: Move, moves: Sequence[Move]) -> list[Move]:
    """The later moves that build on this one: on its controls, or on the effect that it opens."""
    same = [other for other in moves if (other.track, other.effect) == (move.track, move.effect)]
    later = same[same.index(move) + 1 :]
    # An equaliser's bands stand alone, as do a track's own controls.
    opens = same[0] is move and move.effect not in (None, "ReaEQ")
    return [other for other in later if opens or move.settings.keys() & other.settings.keys()]
