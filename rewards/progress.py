"""The reward's term P: how much of each reference step was delivered, in perceptual units."""

import math
from statistics import fmean

from tomori_env.project import Fx
from tomori_env.project.changes import Change, Difference, differing, same
from tomori_env.project.content import Amount, Curve, Part, Setting
from tomori_env.project.effects import from_db
from tomori_env.project.effects.reaeq import REAEQ, BandType, bands
from tomori_env.rewards.curves import STRAIGHT_CREDIT, resemblance
from tomori_env.rewards.target import Target

_LOGARITHMIC = {"Hz": 20.0, "ms": 1.0, "s": 0.01, "ratio": 1.0, "oct": 0.05, "eighths": 0.1}
"""The units heard in doublings, each with the value that zero counts as."""
_QUIETEST_DB = -60.0
_HALVING_DB = 6.0
_HALVING_NORMALIZED = 0.3
_OTHER_TAP = 0.5
"""What a send is worth if it leaves its track at another point, before or after the fader."""

_STRENGTHS = ("Threshold", "Wet", "Width Boost (dB)", "volume")
"""The controls that say how much an inserted part does. The first that it requires is used."""
_OPEN_HZ = {BandType.HIGH_PASS: 20.0, BandType.LOW_PASS: 20_000.0}


def progress(target: Target, delivery: Difference) -> float:
    """The mean over the reference's aims of min(t, 1/t), t being the delivered share of the step.

    An aim is a node, or a chain's new order. Nodes that do nothing by themselves are no aims: they
    multiply the aim that they serve.
    """
    changes = target.edit.changes
    shares = {change: _node(change, target, delivery) for change in changes}
    served = {aim: [change for change in changes if _serves(change, aim)] for aim in changes}
    means = {change for group in served.values() for change in group}
    found = [
        shares[aim] * math.prod(max(shares[change], _least(change)) for change in served[aim])
        for aim in changes
        if aim not in means
    ]
    found += [_order(track, target, delivery) for track in target.edit.reordered]
    return fmean(found or [1.0])


def _serves(change: Change, aim: Change) -> bool:
    """A new send needs its bus or sidechain set up, and a fade's length needs its shape."""
    if aim.kind == "insert" and aim.address.kind == "send":
        on_its_track = change.address.track == aim.address.track
        return on_its_track and change.kind != "remove" and change.address.kind != "send"
    return change.address == aim.address and change.control == f"{aim.control} shape"


def _least(change: Change) -> float:
    return STRAIGHT_CREDIT if change.control.endswith(" shape") else 0.0


def _order(track: str, target: Target, delivery: Difference) -> float:
    """0 unless the effects stand in the new order; less than 1 if they lost their settings."""
    wanted = target.edit.after.chain(track)
    if [address for address in delivery.after.chain(track) if address in wanted] != wanted:
        return 0.0
    share, edited = 1.0, {change.address for change in target.edit.changes}
    for address in (address for address in wanted if address not in edited):
        goal, part = target.edit.after.parts(track)[address], delivery.after.parts(track)[address]
        share *= (part.heard or not goal.heard) * _likeness(goal, part)
    return share


def _node(change: Change, target: Target, delivery: Difference) -> float:
    wanted, part = target.edit.after.part(change.address), delivery.after.part(change.address)
    if wanted is None or part is None:
        return float(wanted is part)
    if wanted.heard and not part.heard:
        return 0.0
    if change.kind == "adjust":
        key, baseline, _ = target.requirements[change][0]
        return _closeness(baseline, wanted.settings.get(key), part.settings.get(key), target)
    key, neutral = _strength(wanted, [required.control for required in target.requirements[change]])
    strength = _closeness(neutral, wanted.settings.get(key), part.settings.get(key), target)
    return strength * _likeness(wanted, part, but=key)


def _likeness(wanted: Part, part: Part, but: str = "") -> float:
    """The product of the agreements of two parts' controls. Names do not sound."""
    halving_db = _HALVING_DB
    if wanted.fx and but.startswith("Gain-"):
        # Else a policy unsure of the band would earn more by moving them all than by choosing.
        halving_db = min(halving_db, abs(wanted.fx.value(but)) / 2)
    return math.prod(
        _OTHER_TAP
        if key == "mode"
        else _agreement(wanted.settings.get(key), part.settings.get(key), halving_db)
        for key in differing(wanted.settings, part.settings)
        if key not in (but, "name")
    )


def _strength(part: Part, required: list[str]) -> tuple[str, Setting | None]:
    """The control that carries an insert's effect, and its value where the insert does nothing."""
    if part.fx and part.fx.plugin is REAEQ and (strongest := _strongest_band(part.fx)):
        return strongest
    key = next((key for key in _STRENGTHS if key in required), "".join(required[:1]))
    return key, part.neutral.get(key)


def _strongest_band(fx: Fx) -> tuple[str, Amount] | None:
    """The band with the largest boost or cut; failing that, a pass filter's frequency."""
    active = [(index, band) for index, band in enumerate(bands(fx.state)) if band.enabled]
    gains = [fx.key(3 * index + 1) for index, band in active if abs(band.gain - 1) > 1e-6]
    if gains:
        return max(gains, key=lambda key: abs(fx.value(key))), Amount(0, "dB")
    passes = ((index, band.type) for index, band in active if band.type in _OPEN_HZ)
    return next(((fx.key(3 * i), Amount(_OPEN_HZ[kind], "Hz")) for i, kind in passes), None)


def _closeness(
    baseline: Setting | None, wanted: Setting | None, observed: Setting | None, target: Target
) -> float:
    if same(wanted, observed):
        return 1.0
    match baseline, wanted, observed:
        case Amount(start, unit), Amount(end), Amount(value, valid=True):
            share = _share(start, end, value, unit)
            return min(share, 1 / share) if share > 0 else 0.0
        case Curve() as flat, Curve() as curve, Curve() as drawn:
            return resemblance(flat, curve, drawn, target.before.length_s)
    return 0.0


def _share(start: float, end: float, value: float, unit: str) -> float:
    # A step from or to "off" has no size in dB or in doublings, so it is taken linearly.
    if unit == "dB" and -math.inf in (start, end):
        start, end, value = (from_db(min(level, 1000)) for level in (start, end, value))
    elif unit in _LOGARITHMIC and min(start, end) > 0:
        start, end, value = (math.log(max(x, 1e-9)) for x in (start, end, value))
    return (value - start) / (end - start) if end != start else 0.0


def _agreement(wanted: Setting | None, observed: Setting | None, halving_db: float) -> float:
    """2^(-error/s) for one of an insert's other controls. A wrong choice or switch gives 0."""
    if not (isinstance(wanted, Amount) and isinstance(observed, Amount) and observed.valid):
        return 0.0
    values = (wanted.value, observed.value)
    if wanted.unit == "dB":
        first, second = (max(value, _QUIETEST_DB) / halving_db for value in values)
    elif wanted.unit in _LOGARITHMIC:
        first, second = (math.log2(max(value, _LOGARITHMIC[wanted.unit])) for value in values)
    elif wanted.unit == "switch":
        return float(round(wanted.value) == round(observed.value))
    else:
        scaled = (a.value if a.normalized is None else a.normalized for a in (wanted, observed))
        first, second = (value / _HALVING_NORMALIZED for value in scaled)
    return math.pow(2, -abs(first - second))
