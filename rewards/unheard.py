"""The reward's veto V: changes that could spoil the song, or that break the request's bound."""

import numpy as np

from tomori_env.project import MASTER, Fx, Project
from tomori_env.project.changes import Change, Difference, same
from tomori_env.project.content import Amount, Curve, Part, Setting
from tomori_env.rewards.curves import MOST_POINTS, deviations
from tomori_env.rewards.target import WARM_UP_S, Target

_TOLERANCE = 3.0
"""How many times its reference step an item setting or an envelope may move, unheard."""
_STRAY_AREA, _STRAY_PEAK = 0.05, 0.5
"""The shares of an envelope's step by which it may stray besides, in all and at any moment."""
_ROUNDING = 5e-4  # Of an envelope's travel: 0.02 dB on a fader.
_BOUND_SLACK = 1.01
_SILENT_DB = -60.0
_TIMED = ("item", "envelope")


def is_allowed(target: Target, delivery: Difference) -> bool:
    """False if the excerpts cannot vouch for one of the changes, or the request forbids one."""
    return not any(
        _unheard(change, target, delivery)
        or (target.bounded and _breaks_bound(change, target, delivery))
        for change in delivery.changes
    )


def _breaks_bound(change: Change, target: Target, delivery: Difference) -> bool:
    """Any other change could be a way around the bound."""
    if change not in target.requirements:
        return True
    delivered = delivery.settings(change)
    for control, baseline, goal in target.requirements[change]:
        match baseline, goal, delivered.get(control, (None, None))[1]:
            case Amount(start), Amount(end), Amount(value):
                if abs(value - start) > _BOUND_SLACK * abs(end - start):
                    return True
            case Curve() as flat, Curve() as curve, Curve() as drawn:
                moved = deviations([flat, curve, drawn], target.before.length_s)
                if abs(moved.delivered).max() > _BOUND_SLACK * abs(moved.wanted).max():
                    return True
    return False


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
        if isinstance(value, Curve) and len(value.envelope.points) > MOST_POINTS:
            return True
        if address.kind == "track" and part and _silences(control, part):
            return True
        if address.kind in _TIMED and _strays(change, (baseline, goal, value), target, delivery):
            return True
    if part and part.fx and _rings_on(part.fx, delivery.after.project):
        return not (wanted and wanted.fx and _rings_on(wanted.fx, target.reference))
    if change in target.requirements:
        return False
    if address.kind in _TIMED:
        # An envelope may stand in for a fade, and so on; but for nothing that has no time.
        return part is None or all(c.address.kind not in _TIMED for c in target.requirements)
    tracks = {delivery.before.indices.get(key) for key in (address.track, address.name)}
    return (
        (change.kind, address.kind) == ("remove", "track")
        or change.control in ("tempo map", "playback offset", "automation mode")
        or not tracks.isdisjoint(target.silent_tracks)
    )


def _silences(control: str, track: Part) -> bool:
    """Whether one of a track's own controls takes it, or all the others, out of the mix."""
    value = track.settings[control]
    if control == "volume":
        return isinstance(value, Amount) and value.value <= _SILENT_DB
    return control in ("mute", "solo", "main send") and value != track.neutral[control]


def _strays(
    change: Change, settings: tuple[Setting | None, ...], target: Target, delivery: Difference
) -> bool:
    """Whether an item or envelope departs from the reference, unheard, by more than it is worth."""
    if change.control.startswith("fade") and _is_heard_fade(change, target, delivery):
        return False
    match settings:
        case Amount(start), Amount(end), Amount(delivered):
            return not abs(delivered - start) <= _TOLERANCE * abs(end - start)
        case Curve() as flat, Curve() | None as curve, Curve() as drawn:
            moved = deviations([flat, curve or flat, drawn], target.before.length_s)
            reach = _TOLERANCE * moved.wanted
            within = moved.delivered.clip(np.minimum(reach, 0), np.maximum(reach, 0))
            stray, step = (abs(moved.delivered - within) - _ROUNDING).clip(0), abs(moved.wanted)
            for start_s, end_s in (*target.heard, *_rests(change, delivery)):
                stray[(moved.times_s >= start_s) & (moved.times_s <= end_s)] = 0
            too_long = moved.area(stray) > _STRAY_AREA * moved.area(step)
            return bool(too_long or stray.max() > _STRAY_PEAK * step.max())
    # The shape of a requested fade is a matter of taste, and its length is checked.
    length = change._replace(control=change.control.removesuffix(" shape"))
    return not (change.control and {change, length} & target.requirements.keys())


def _is_heard_fade(change: Change, target: Target, delivery: Difference) -> bool:
    """Whether an item's fade lies within what the scores hear, as it was and as it is."""
    track, _, _, number = change.address
    for version in (delivery.before, delivery.after):
        item = version.project.tracks[version.indices[track]].items[number]
        first_s, last_s = (
            (item.position_s, item.position_s + item.fade_in_s)
            if change.control.startswith("fade in")
            else (item.end_s - item.fade_out_s, item.end_s)
        )
        if not any(
            start_s <= first_s and last_s <= end_s + 1e-3 for start_s, end_s in target.heard
        ):
            return False
    return True


def _rests(change: Change, delivery: Difference) -> list[tuple[float, float]]:
    """Before a track's first item and after its last, unless something else feeds the track."""
    index = delivery.after.indices[change.address.track]
    track = delivery.after.project.track(index)
    if index == MASTER or track.receives or track.folder_depth > 0 or not track.items:
        return []
    first_s, last_s = min(i.position_s for i in track.items), max(i.end_s for i in track.items)
    return [(-np.inf, first_s), (last_s, np.inf)]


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
