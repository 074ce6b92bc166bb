"""The reward's veto V: changes that could spoil the song where the audio scores do not listen."""

import numpy as np

from tomori_env.project import Fx, Project
from tomori_env.project.changes import Change, Difference, same
from tomori_env.project.content import Amount, Curve, Setting
from tomori_env.rewards.curves import deviations
from tomori_env.rewards.target import Target

WARM_UP_S = 6.0
"""The start of an excerpt that no score hears: the warm-up, and the first window's lead."""
_ITEM_TOLERANCE = 3.0
"""How many times its reference step a requested item setting may move."""


def unheard_changes(target: Target, delivery: Difference) -> list[Change]:
    """The delivery's changes that the excerpts cannot vouch for."""
    return [change for change in delivery.changes if _unheard(change, target, delivery)]


def _unheard(change: Change, target: Target, delivery: Difference) -> bool:
    address = change.address
    wanted, part = target.edit.after.part(address), delivery.after.part(address)
    for control, (baseline, value) in delivery.settings(change).items():
        goal = wanted.settings.get(control) if wanted else None
        if same(value, goal):
            continue
        # REAPER keeps a value that is out of range, and what it then plays is unknown.
        if isinstance(value, Amount) and value.normalized is not None and not value.valid:
            return True
        if address.kind in ("item", "envelope") and _strays(baseline, goal, value, target):
            return True
    if part and part.fx and _rings_on(part.fx, delivery.after.project):
        return not (wanted and wanted.fx and _rings_on(wanted.fx, target.reference))
    if change in target.requirements:
        return False
    tracks = {delivery.before.indices.get(key) for key in (address.track, address.name)}
    return (
        address.kind in ("item", "envelope")
        or change.control in ("tempo map", "playback offset")
        or not tracks.isdisjoint(target.silent_tracks)
    )


def _strays(
    baseline: Setting | None, goal: Setting | None, value: Setting | None, target: Target
) -> bool:
    """Whether an item or envelope departs from the reference by more than the step is worth."""
    match baseline, goal, value:
        case Amount(start), Amount(end), Amount(delivered):
            return not abs(delivered - start) <= _ITEM_TOLERANCE * abs(end - start)
        case Curve() as flat, Curve() as curve, Curve() as drawn:
            moved = deviations([flat, curve, drawn], target.before.length_s)
            error, step = moved.error, np.abs(moved.wanted)
            for start_s, end_s in target.excerpts:
                error[(moved.times_s >= start_s + WARM_UP_S) & (moved.times_s <= end_s)] = 0
            return bool(moved.area(error) > moved.area(step) or error.max() > 1.01 * step.max())
    return same(baseline, goal) or baseline is None


def _rings_on(fx: Fx, project: Project) -> bool:
    """Whether a delay has echoes that come after the warm-up, or that never die away."""
    if fx.name != "ReaDelay":
        return False
    eighth_s = 30 / max(project.tempo_bpm, 1)
    taps = [key.removesuffix("Feedback") for key in fx.raw if key.endswith("Feedback")]
    return any(
        fx.raw[f"{tap}Feedback"] >= 1
        or fx.value(f"{tap}Length (time)") / 1000 + fx.value(f"{tap}Length (musical)") * eighth_s
        > WARM_UP_S
        for tap in taps
    )
