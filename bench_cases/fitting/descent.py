"""Gauss-Newton descent on the MR-STFT distance, with slopes measured through the real effects."""

from collections.abc import Sequence

import numpy as np

from tomori_env.audio.lanes import Floats
from tomori_env.audio.mixing.kernels import Doubles
from tomori_env.bench_cases.fitting.console import Knob, Settings, moved, project_of, travel_of
from tomori_env.bench_cases.fitting.windows import Window, distance
from tomori_env.project import Project
from tomori_env.rewards import mel

_NUDGE = 0.02
_SAMPLED_BINS = 4000
_SMALL_ERROR = 0.03
"""An error in log magnitude below this is taken as quadratic, where the distance has a kink."""
_LONGEST_MOVE = 1.5
_TRIALS = ((1e-4, 2.0), (1e-4, 1.0), (1e-3, 2.0), (1e-2, 1.0), (1e-1, 1.0))
"""Dampings and step lengths. Reweighting overstates the curvature, so a double step often wins."""


def descend(
    start: Project, settings: Settings, windows: Sequence[Window]
) -> tuple[Settings, float]:
    """One step on all knobs at once: the better settings, and the share of the distance removed."""
    free = [knob for knob in settings if travel_of(knob)]
    if not free:
        return settings, 0.0
    now, gradient, curvature = _quadratic(start, settings, free, windows)
    # A knob that is pressed against the end of its travel must not steer the others.
    pushed = moved(settings, dict(zip(free, -_NUDGE * np.sign(gradient), strict=True)))
    loose = np.array([abs(pushed[knob] - settings[knob]) > 1e-9 for knob in free])
    gradient, curvature = gradient * loose, curvature * np.outer(loose, loose)
    best, least = settings, now
    for number, (damping, length) in enumerate(_TRIALS):
        if number < 3 or best is settings:
            moves = -length * np.linalg.solve(curvature + damping * np.eye(len(free)), gradient)
            moves = moves.clip(-_LONGEST_MOVE, _LONGEST_MOVE)
            trial = moved(settings, dict(zip(free, moves.tolist(), strict=True)))
            if (found := distance(windows, project_of(start, trial))) < least:
                best, least = trial, found
    return best, 1 - least / now if now else 0.0


def _quadratic(
    start: Project, settings: Settings, free: Sequence[Knob], windows: Sequence[Window]
) -> tuple[float, Doubles, Doubles]:
    """The distance, its gradient and its curvature.

    Windows are the outer loop, so the mixer's cache holds all that a nudge leaves alone.
    """
    nudges = np.array([_nudge(settings, knob) for knob in free])
    pairs = zip(free, nudges.tolist(), strict=True)
    nudged = [project_of(start, moved(settings, {knob: nudge})) for knob, nudge in pairs]
    project = project_of(start, settings)
    total, gradient, curvature = 0.0, np.zeros(len(free)), np.zeros((len(free), len(free)))
    for window in windows:
        heard = window.heard(project)
        now, (bins, weight) = window.distance(heard), _sampled(window.spectra, heard)
        active = [at for at, knob in enumerate(free) if knob.track in window.tracks]
        slopes = np.empty((len(active), len(bins)))
        for row, at in zip(slopes, active, strict=True):
            changed = window.heard(nudged[at])
            gradient[at] += (window.distance(changed) - now) / nudges[at]
            row[:] = np.log(changed.ravel()[bins] / heard.ravel()[bins]) / nudges[at]
        curvature[np.ix_(active, active)] += weight * slopes @ slopes.T
        total += now
    return total / len(windows), gradient / len(windows), curvature / len(windows)


def _nudge(settings: Settings, knob: Knob) -> float:
    """Upwards, unless the knob is at the top of its travel."""
    once, twice = (moved(settings, {knob: times * _NUDGE})[knob] for times in (1, 2))
    return _NUDGE if twice > once else -_NUDGE


def _sampled(wanted: Floats, heard: Floats) -> tuple[np.ndarray, float]:
    """Bins drawn by their weight in reweighted least squares, and the weight that each carries."""
    weights = np.empty(heard.shape)
    for batches, frames in zip(mel.BATCHES, mel.FRAMES, strict=True):
        x, y = wanted[batches], heard[batches]
        size, error = (np.sqrt(np.square(z).sum((0, 2, 3), keepdims=True)) for z in (y, y - x))
        logarithmic = 1 / (frames * mel.BANDS * np.maximum(abs(np.log(y / x)), _SMALL_ERROR))
        weights[batches] = logarithmic + y * y / (size * np.maximum(error, _SMALL_ERROR * size))
    running = weights.cumsum() / (len(mel.FRAMES) * len(mel.VIEWS))
    share = float(running[-1]) / _SAMPLED_BINS
    return np.searchsorted(running, share * (np.arange(_SAMPLED_BINS) + 0.5)), share
