"""From a request's clauses to edits."""

from collections.abc import Sequence

from tomori_env.agents.planned import PlannedAgent
from tomori_env.agents.rules.clauses import KEYWORDS, Clause, clauses_of
from tomori_env.agents.rules.guesses import guess
from tomori_env.agents.rules.numbers import settings_of
from tomori_env.bench_cases.building.controls import (
    HIGH_PASS_HZ,
    HIGH_PASS_ON,
    has_effect,
    value_of,
)
from tomori_env.bench_cases.edits import PAN, Adjust, Edit, Insert, Remove, Step
from tomori_env.env.usual import inserted, moved, with_switches
from tomori_env.project import Project

_LARGEST_DB = 150
_SHAPERS = ("ReaEQ", "Stereo Width")
"""The effects that can be inserted to go either way."""


class RulesAgent(PlannedAgent):
    """Finds tracks, effects, controls, numbers and direction words in English and Chinese.

    Given no number, it takes a usual step. It never listens, and does nothing if it finds no track.
    """

    def plan(self, request: str, project: Project) -> Sequence[Edit]:
        edits: list[Edit] = []
        for clause in clauses_of(request, [track.name for track in project.tracks]):
            found = _edits(clause, project)
            edits, project = edits + found, Step(tuple(found)).apply(project)
        return edits


def _edits(clause: Clause, project: Project) -> list[Edit]:
    track, effect = project.tracks[clause.track], clause.first(KEYWORDS["effects"])
    settings = list(settings_of(clause, effect, exists=has_effect(track, effect)))
    # A frequency alone mostly says where to boost or cut, not what to set.
    only_where = all(s.control.startswith("Freq") and s.control != HIGH_PASS_HZ for s in settings)
    if not settings or (only_where and not clause.says("frequency")):
        return _guessed(clause, project, effect)
    if effect and not has_effect(track, effect):
        values = {control: _bounded(control, value) for control, value, _ in settings}
        return [Insert(clause.track, effect, with_switches(values))]
    edits = []
    for control, value, relative in settings:
        baseline = value_of(track, effect, control)
        target = _bounded(control, value + baseline * relative)
        edits.append(Adjust(clause.track, effect, control, baseline, target))
    return _with_high_pass_on(edits, project)


def _guessed(clause: Clause, project: Project, named_effect: str | None) -> list[Edit]:
    track = project.tracks[clause.track]
    effect, control, sign = guess(clause, named_effect)
    if effect and not has_effect(track, effect):
        return [inserted(clause.track, effect, {control: sign} if effect in _SHAPERS else {})]
    if effect and clause.says("remove"):
        return [Remove(clause.track, effect)]
    if control == PAN and not sign:
        target = 0 if clause.says("dead_centre") else track.pan / 2
        return [Adjust(clause.track, None, PAN, track.pan, target)]
    return _with_high_pass_on([moved(project, clause.track, effect, control, sign)], project)


def _bounded(control: str, value: float) -> float:
    """Keeps an absurd level from overflowing."""
    is_level = control.startswith(("volume", "Gain", "Threshold", "Wet", "1: Feedback"))
    return round(min(max(value, -_LARGEST_DB), _LARGEST_DB) if is_level else value, 4)


def _with_high_pass_on(edits: list[Adjust], project: Project) -> list[Edit]:
    track = edits[0].track
    if edits[0].control != HIGH_PASS_HZ or value_of(project.tracks[track], "ReaEQ", HIGH_PASS_ON):
        return [*edits]
    return [Adjust(track, "ReaEQ", HIGH_PASS_ON, 0, 1), *edits]
