"""Directions and parameter precision (the paper's appendix, "Graph Scoring" and after)."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from tomori_env.project.changes import Change, Difference, same
from tomori_env.project.content import Amount, Curve, Setting
from tomori_env.rewards.curves import deviations
from tomori_env.rewards.target import Requirement, Target

TOLERANCE = 0.01
"""For normalized values, as in the paper."""
GAIN_TOLERANCE_DB = 0.1
"""For faders. The paper gives none; this is REAPER's display step."""

_SLACK = 1e-9  # An error of exactly the tolerance counts, however its decimals round in binary.

Direction = Literal["same", "opposite", "unchanged", "invalid", "unmatched"]


@dataclass(frozen=True)
class Reading:
    """A required control as the delivery has it."""

    requirement: Requirement
    observed: Setting | None
    direction: Direction


def read_controls(target: Target, delivery: Difference) -> dict[Change, list[Reading]]:
    """The readings of each reference node's required controls."""
    readings = {}
    for change, requirements in target.requirements.items():
        part = delivery.after.part(change.address)
        observations = [part.settings.get(r.control) if part else None for r in requirements]
        readings[change] = [
            Reading(requirement, observed, _direction(requirement, observed, target))
            for requirement, observed in zip(requirements, observations, strict=True)
        ]
    return readings


def _direction(requirement: Requirement, observed: Setting | None, target: Target) -> Direction:
    _, baseline, wanted = requirement
    if same(observed, wanted):
        return "same"
    if observed is None:
        return "unmatched"
    if isinstance(observed, Amount) and not observed.valid:
        return "invalid"
    if same(observed, baseline):
        return "unchanged"
    match baseline, wanted, observed:
        case Amount(start), Amount(end), Amount(value):
            return "same" if (value > start) == (end > start) else "opposite"
        case Curve() as flat, Curve() as curve, Curve() as drawn:
            moved = deviations([flat, curve, drawn], target.before.length_s)
            agreement = moved.area(moved.wanted * moved.delivered)
            return "same" if agreement > 0 else "opposite" if agreement < 0 else "unchanged"
    return "unmatched"


def count_controls(readings: list[Reading]) -> dict[str, float]:
    """The counts that summaries pool. `gain_` ones are of faders, in dB; the rest normalized."""
    counts = dict.fromkeys(_COUNTS, 0.0)
    counts |= Counter(reading.direction for reading in readings if reading.direction != "same")
    for reading in readings:
        wanted, observed = reading.requirement.target, reading.observed
        if not isinstance(wanted, Amount) or (wanted.normalized is None and wanted.unit != "dB"):
            continue
        prefix, tolerance = _KINDS[wanted.normalized is None]
        counts[f"{prefix}required"] += 1
        if not isinstance(observed, Amount):
            continue
        value, goal = _scored_value(observed), _scored_value(wanted)
        error = 0.0 if value == goal else abs(value - goal)
        if math.isfinite(error):
            valid = observed.valid or observed == wanted
            counts[f"{prefix}finite"] += 1
            counts[f"{prefix}error_sum"] += error
            counts[f"{prefix}within_tolerance"] += valid and error <= tolerance + _SLACK
            counts[f"{prefix}four_decimal"] += valid and round(value, 4) == round(goal, 4)
    return {name: float(count) for name, count in counts.items()}


def parameter_scores(counts: dict[str, float]) -> dict[str, float]:
    """MAE over the finite observations, and accuracy over all required controls."""
    ratios = {
        "param_mae": ("error_sum", "finite"),
        "param_accuracy": ("within_tolerance", "required"),
        "gain_mae_db": ("gain_error_sum", "gain_finite"),
        "gain_accuracy": ("gain_within_tolerance", "gain_required"),
    }
    return {name: counts[a] / counts[b] for name, (a, b) in ratios.items() if counts[b]}


def _scored_value(amount: Amount) -> float:
    return amount.value if amount.normalized is None else amount.normalized


_KINDS = {False: ("", TOLERANCE), True: ("gain_", GAIN_TOLERANCE_DB)}
_COUNTS = [
    *(
        prefix + name
        for prefix in ("", "gain_")
        for name in ("required", "finite", "error_sum", "within_tolerance", "four_decimal")
    ),
    *("opposite", "invalid", "unchanged", "unmatched"),
]
