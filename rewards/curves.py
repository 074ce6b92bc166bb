"""Envelopes compared as functions of time, since many sets of points draw the same curve."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomori_env.project.content import Curve
from tomori_env.project.envelope import fader_position

MOST_POINTS = 4000
"""Past this, only some of an envelope's points are looked at, so that scoring stays quick."""
_SAMPLES = 400
_SAMPLES_PER_SEGMENT = 24
_CURVED = (2, 3, 4, 5)
STRAIGHT_CREDIT = 0.25
"""What a fade is worth if it has the right place and depth, but not the curve that was asked."""


class Deviations(NamedTuple):
    """At `times_s`, how far the reference and the delivery lie from the baseline."""

    times_s: NDArray[np.float64]
    wanted: NDArray[np.float64]
    delivered: NDArray[np.float64]

    def area(self, values: NDArray[np.float64]) -> float:
        return float(np.trapezoid(values, self.times_s))


def deviations(curves: Sequence[Curve], length_s: float) -> Deviations:
    """Sample a baseline, a reference and a delivered curve: evenly, and around every point."""
    points = (curve.envelope.points for curve in curves)
    corners = np.array([p.time_s for ps in points for p in ps[:: len(ps) // (MOST_POINTS + 1) + 1]])
    bends = [
        np.linspace(first.time_s, second.time_s, _SAMPLES_PER_SEGMENT)
        for first, second in pairwise(curves[1].envelope.timeline)
        if first.shape in _CURVED
    ]
    even = np.linspace(0, length_s, _SAMPLES)
    times_s = np.unique(np.concatenate([even, corners, corners - 1e-4, *bends]).clip(0, length_s))
    baseline, reference, delivered = (_heights(curve, times_s) for curve in curves)
    return Deviations(times_s, reference - baseline, delivered - baseline)


def resemblance(baseline: Curve, reference: Curve, drawn: Curve, length_s: float) -> float:
    """From 0 to 1: the delivered amount, times how well it is placed, times how well it bends.

    The amount t is the delivery's projection on the reference's step, and counts min(t, 1/t).
    Placement and bend are judged with the amount set right, so that no error is charged twice.
    """
    moved = deviations([baseline, reference, drawn], length_s)
    overlap = moved.area(moved.wanted * moved.delivered)
    if not overlap > 0:
        return 0.0
    amount = overlap / moved.area(moved.wanted**2)
    error = abs(moved.delivered / amount - moved.wanted)
    placement = max(0.0, 1 - moved.area(error) / moved.area(abs(moved.wanted)))
    bulge = abs(
        _heights(_straightened(reference), moved.times_s) - _heights(reference, moved.times_s)
    )
    unbent = moved.area(error * (bulge > 0)) / moved.area(bulge) if bulge.max() > 1e-9 else 0.0
    return min(amount, 1 / amount) * placement * math.pow(STRAIGHT_CREDIT, min(unbent, 1) ** 2)


def _straightened(curve: Curve) -> Curve:
    points = (p._replace(shape=0) if p.shape in _CURVED else p for p in curve.envelope.points)
    return Curve(curve.envelope.with_points(points), curve.rest)


def _heights(curve: Curve, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Volume is a share of the fader's travel, which is nearly perceptual and finite in silence."""
    envelope = curve.envelope
    values = [envelope.value_at(t) if envelope.points else curve.rest for t in times_s.tolist()]
    if "VOLENV" in envelope.block.name:
        values = [fader_position(value) / 1000 for value in values]
    return np.array(values).clip(-1e9, 1e9)
