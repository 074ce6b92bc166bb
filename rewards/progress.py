"""The reward's term P: how much of each reference step was delivered, in perceptual units."""

import math
from statistics import fmean

from tomori_env.project import Fx
from tomori_env.project.changes import Change, Difference, differing, same
from tomori_env.project.content import Amount, Curve, Part, Setting
from tomori_env.project.effects import from_db
from tomori_env.project.effects.reaeq import REAEQ, BandType, bands
from tomori_env.rewards.curves import deviations
from tomori_env.rewards.target import Target

_LOGARITHMIC = {"Hz": 20.0, "ms": 1.0, "s": 0.01, "ratio": 1.0, "oct": 0.05, "eighths": 0.1}
"""The units heard in doublings, each with the value that zero counts as."""
_QUIETEST_DB = -60.0
_HALVING_DB = 6.0
_HALVING_NORMALIZED = 0.3
_BOUND_SLACK = 1.01

_STRENGTHS = ("Threshold", "Wet", "Width Boost (dB)", "volume")
"""The controls that say how much an inserted part does. The first that it requires is used."""
_OPEN_HZ = {BandType.HIGH_PASS: 20.0, BandType.LOW_PASS: 20_000.0}


def progress(target: Target, delivery: Difference) -> float:
    """The mean over reference nodes of min(t, 1/t), t being the delivered share of the step.

    A reference that only reorders effects has no nodes; its progress is the share of its links.
    """
    if not target.edit.changes:
        return fmean([link in delivery.links for link in target.edit.links] or [True])
    return fmean(_node(change, target, delivery) for change in target.edit.changes)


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
    others = (other for other in differing(wanted.settings, part.settings) if other != key)
    return _closeness(
        neutral, wanted.settings.get(key), part.settings.get(key), target
    ) * math.prod(
        _agreement(wanted.settings.get(other), part.settings.get(other))
        for other in others
        if other != "name"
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
            if not share > 0 or (target.bounded and share > _BOUND_SLACK):
                return 0.0
            return min(share, 1 / share)
        case Curve() as flat, Curve() as curve, Curve() as drawn:
            moved = deviations([flat, curve, drawn], target.before.length_s)
            step = moved.area(abs(moved.wanted))
            return max(0.0, 1 - moved.area(moved.error) / step) if step else 0.0
    return 0.0


def _share(start: float, end: float, value: float, unit: str) -> float:
    # A step from or to "off" has no size in dB or in doublings, so it is taken linearly.
    if unit == "dB" and -math.inf in (start, end):
        start, end, value = (from_db(min(level, 1000)) for level in (start, end, value))
    elif unit in _LOGARITHMIC and min(start, end) > 0:
        start, end, value = (math.log(max(x, 1e-9)) for x in (start, end, value))
    return (value - start) / (end - start) if end != start else 0.0


def _agreement(wanted: Setting | None, observed: Setting | None) -> float:
    """2^(-error/s) for one of an insert's other controls. A wrong choice or switch gives 0."""
    if not (isinstance(wanted, Amount) and isinstance(observed, Amount) and observed.valid):
        return 0.0
    values = (wanted.value, observed.value)
    if wanted.unit == "dB":
        first, second = (max(value, _QUIETEST_DB) / _HALVING_DB for value in values)
    elif wanted.unit in _LOGARITHMIC:
        first, second = (math.log2(max(value, _LOGARITHMIC[wanted.unit])) for value in values)
    elif wanted.unit == "switch":
        return float(round(wanted.value) == round(observed.value))
    else:
        scaled = (a.value if a.normalized is None else a.normalized for a in (wanted, observed))
        first, second = (value / _HALVING_NORMALIZED for value in scaled)
    return math.pow(2, -abs(first - second))
