"""Envelopes compared as functions of time, since many sets of points draw the same curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomori_env.project.content import Curve
from tomori_env.project.envelope import fader_position

_SAMPLES = 400


class Deviations(NamedTuple):
    """At `times_s`, how far the reference and the delivery lie from the baseline."""

    times_s: NDArray[np.float64]
    wanted: NDArray[np.float64]
    delivered: NDArray[np.float64]

    @property
    def error(self) -> NDArray[np.float64]:
        return np.abs(self.delivered - self.wanted)

    def area(self, values: NDArray[np.float64]) -> float:
        return float(np.trapezoid(values, self.times_s))


def deviations(curves: Sequence[Curve], length_s: float) -> Deviations:
    """Sample a baseline, a reference and a delivered curve, evenly and around every point."""
    corners = np.array([p.time_s for curve in curves for p in curve.envelope.points])
    even = np.linspace(0, length_s, _SAMPLES)
    times_s = np.unique(np.concatenate([even, corners, corners - 1e-4]).clip(0, length_s))
    baseline, reference, delivered = (_heights(curve, times_s) for curve in curves)
    return Deviations(times_s, reference - baseline, delivered - baseline)


def _heights(curve: Curve, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Volume is taken as a fader position, which is nearly perceptual and finite in silence."""
    envelope = curve.envelope
    values = [envelope.value_at(t) if envelope.points else curve.rest for t in times_s.tolist()]
    if "VOLENV" in envelope.block.name:
        values = [fader_position(value) for value in values]
    return np.array(values).clip(-1e9, 1e9)
