"""A step's edits, gathered into the changes that a listener would name one by one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tomori_env.bench_cases.edits import Adjust, Edit, Insert, Step, slot_of
from tomori_env.project import Fx, Project
from tomori_env.project.effects.reaeq import Band, bands

_BAND_PARAMETERS = ("Freq", "Gain", "BW")


class BandControl(NamedTuple):
    """Which band of a ReaEQ a control belongs to, from 0, and which of its controls it is."""

    position: int
    part: str


@dataclass(frozen=True)
class Change:
    """One edit, or the two adjustments that set up one band of an EQ.

    Attributes:
        edit: The first of its edits.
        targets: The physical value of each control that it sets.
        processed: Whether the track has any effect beforehand.
        before: The effect beforehand; for an insert, a new one. None for a fader or a pan.
        after: The effect afterwards; for a removal, as it was.
    """

    edit: Edit
    targets: Mapping[str, float]
    processed: bool
    before: Fx | None = None
    after: Fx | None = None

    def band_control(self, control: str) -> BandControl | None:
        if self.after is None or self.edit.effect != "ReaEQ":
            return None
        if control.startswith("BAND"):
            part = control.rstrip("0123456789")
            return BandControl(int(control.removeprefix(part)), part)
        if control.partition("-")[0] not in _BAND_PARAMETERS:
            return None
        position, offset = divmod(list(self.after.controls).index(control), len(_BAND_PARAMETERS))
        return BandControl(position, _BAND_PARAMETERS[offset])

    @property
    def bands(self) -> dict[int, tuple[Band, Band]]:
        """Each EQ band that it touches, before and after."""
        touched = sorted({c.position for c in map(self.band_control, self.targets) if c})
        if not (touched and self.before and self.after):
            return {}
        old, new = bands(self.before.state), bands(self.after.state)
        return {position: (old[position], new[position]) for position in touched}


def changes_of(step: Step, project: Project) -> list[Change]:
    """The changes that a step makes to a project, in order."""
    found: list[Change] = []
    for edit in step.edits:
        change = _change(edit, project)
        if found and _same_band(found[-1], change):
            targets = {**found[-1].targets, **change.targets}
            found[-1] = replace(found[-1], targets=targets, after=change.after)
        else:
            found.append(change)
        if edit is not step.edits[-1]:
            project = edit.apply(project)
    return found


def _change(edit: Edit, project: Project) -> Change:
    track = project.tracks[edit.track]
    processed = bool(track.effects)
    if isinstance(edit, Insert):
        new = replace(edit, settings={}).fx(track)
        return Change(edit, edit.settings, processed, new, edit.fx(track))
    fx = track.effects[slot_of(track, edit.effect)] if edit.effect else None
    if isinstance(edit, Adjust):
        after = fx and fx.with_value(edit.control, edit.target)
        return Change(edit, {edit.control: edit.target}, processed, fx, after)
    return Change(edit, {}, processed, fx, fx)


def _same_band(first: Change, second: Change) -> bool:
    return (
        first.edit.op == second.edit.op == "adjust"
        and first.edit.track == second.edit.track
        and bool(first.bands)
        and first.bands.keys() == second.bands.keys()
    )
