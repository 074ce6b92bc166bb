"""ReaEQ."""

import math

import numpy as np

from tomori_env.audio.effects import filters
from tomori_env.audio.effects.knobs import Knobs
from tomori_env.audio.mixing.automation import LOUDEST
from tomori_env.audio.mixing.graph import Signal
from tomori_env.audio.mixing.kernels import Control, Doubles, table
from tomori_env.project.effects.reaeq import BANDWIDTH, FREQUENCY, BandType, bands

_SHELVES = (BandType.LOW_SHELF, BandType.HIGH_SHELF)
_BELLS = (BandType.BAND, BandType.BAND_ALT)
_WITH_GAIN = (*_SHELVES, *_BELLS, BandType.BAND_ALT_2)
_FLOORS = {
    BandType.LOW_SHELF: (0.01, BandType.HIGH_PASS),
    BandType.HIGH_SHELF: (0.01, BandType.LOW_PASS),
    **dict.fromkeys(_BELLS, (0.001, BandType.NOTCH)),
}
"""Below these gains, a band turns into another type."""
_LOWEST = FREQUENCY.raw(1)


def reaeq(knobs: Knobs, pins: Signal) -> Signal:
    """Parallel band passes summed, then the other bands in series, then the global gain."""
    graph = knobs.graph
    parallel, series = _sections(knobs)
    if parallel.size:
        each = [parallel[:, at : at + 1] for at in range(parallel.shape[1])]
        pins = graph.summed([filters.filtered(graph, pins, section) for section in each])
    return graph.scaled(filters.filtered(graph, pins, series), knobs.level("Global Gain"))


def magnitude(knobs: Knobs, frequencies_hz: Doubles) -> Doubles:
    """The linear gain at each frequency, in the first block."""
    parallel, series = (
        filters.response(sections[0], frequencies_hz, knobs.graph.rate)
        for sections in _sections(knobs)
    )
    gains = series.prod(axis=0) * (parallel.sum(axis=0) if len(parallel) else 1)
    found: Doubles = np.abs(gains) * np.ravel(knobs.level("Global Gain"))[0]
    return found


def _sections(knobs: Knobs) -> tuple[Doubles, Doubles]:
    """Those of the parallel bands, and those of the others that are not flat."""
    rate, keys = knobs.graph.rate, list(knobs.fx.controls)
    eq_bands = bands(knobs.fx.state)
    knobs.check_parts(len(eq_bands), "bands")
    parallel: list[Control] = []
    series: list[Control] = []
    for index, band in enumerate(eq_bands):
        gain = 4 * knobs.raw(keys[3 * index + 1], 0, LOUDEST / 4)
        is_flat = band.type in _WITH_GAIN and isinstance(gain, float) and gain == 1
        if band.enabled and not is_flat:
            hz = knobs.value(keys[3 * index], _LOWEST, 1)
            octaves = knobs.value(keys[3 * index + 2], BANDWIDTH.raw(0.01), 1)
            rows = [_section(band.type, rate, *row) for row in table(hz, gain, octaves).tolist()]
            columns = parallel if band.type == BandType.PARALLEL_BAND_PASS else series
            columns.extend(rows[0] if len(rows) == 1 else np.array(rows).T)
    first, second = table(*parallel), table(*series)
    return first.reshape(len(first), -1, 5), second.reshape(len(second), -1, 5)


def _section(
    kind: BandType, rate: int, hz: float, gain: float, octaves: float
) -> tuple[float, ...]:
    if kind in _FLOORS and gain < _FLOORS[kind][0]:
        kind = _FLOORS[kind][1]
    angle = 2 * math.pi * min(hz / rate, filters.HIGHEST)
    g, root = math.tan(angle / 2), math.sqrt(gain)
    if kind in _SHELVES:
        slope = min(1 / octaves**2, 1.2)
        # A steep slope with a large gain would resonate without bound.
        k = math.sqrt(max((root + 1 / root) * (1 / slope - 1) + 2, 0.01))
        if kind == BandType.LOW_SHELF:
            return g / math.sqrt(root), k, 1, k * root, gain
        return g * math.sqrt(root), k, gain, k * root, 1
    warp = min(angle, math.pi / 2)
    k = 2 * math.sinh(math.log(2) / 2 * octaves * warp / math.sin(warp))
    if kind in _BELLS:
        return g, k / root, 1, k * root, 1
    high, band, low = {
        BandType.BAND_ALT_2: (1, gain, 1),
        BandType.LOW_PASS: (0, 0, 1),
        BandType.HIGH_PASS: (1, 0, 0),
        BandType.ALL_PASS: (1, -1, 1),
        BandType.NOTCH: (1, 0, 1),
        BandType.BAND_PASS: (0, 1, 0),
        BandType.PARALLEL_BAND_PASS: (0, 1, 0),
    }[kind]
    return g, k, high, k * band, low
