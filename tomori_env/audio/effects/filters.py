"""Second-order filters in series.

A section is (g, k, high, band, low): H(s) = (high s² + band s + low) / (s² + k s + 1), with
s = j tan(πf / rate) / g. These are the Audio EQ Cookbook's biquads in state-variable form, which
stays accurate in 32 bits at low frequencies and stable under automation.
"""

import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.lanes import LANES, Floats, load, spread, store
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing.graph import Graph, Signal
from tomori_env.audio.mixing.kernels import (
    BLOCK,
    SILENT,
    Control,
    Doubles,
    compiled,
    flushed,
    row_at,
    table,
)

MOST_SECTIONS = LANES // 2  # In one pass: their states fill the lanes.
HIGHEST = 0.4999
"""The highest corner frequency, as a share of the sample rate."""
_OPEN_HZ = 20_000


def filtered(graph: Graph, signal: Signal, sections: Doubles) -> Signal:
    """A signal through sections, given as an array of (1 or blocks, sections, 5)."""
    for at in range(0, sections.shape[1], MOST_SECTIONS):
        part = np.ascontiguousarray(sections[:, at : at + MOST_SECTIONS])
        is_fixed = len(part) == 1
        kernel, passes = (_fixed, 2) if is_fixed else (_automated, 12 * part.shape[1])
        signal = graph.filtered(kernel, signal, part, passes=passes)
    return signal


def cutoffs(lowpass_hz: Control, highpass_hz: Control, rate: int) -> Doubles:
    """The low-pass and high-pass sections of Cockos' effects, which have a Q of 1."""
    columns: list[Control] = []
    for hz, is_off, shape in (
        (lowpass_hz, lowpass_hz >= _OPEN_HZ, (0, 0, 1)),
        (highpass_hz, highpass_hz <= 0, (1, 0, 0)),
    ):
        if is_off is not True:
            g = np.tan(np.pi * np.clip(hz / rate, 1e-6, HIGHEST))
            columns += [g, 1.0, *(np.maximum(share, is_off) for share in shape)]
    rows = table(*columns)
    return rows.reshape(len(rows), len(columns) // 5, 5)


def response(sections: Doubles, frequencies_hz: Doubles, rate: int) -> NDArray[np.complex128]:
    """The complex gain of each of (sections, 5) at each frequency."""
    g, k, high, band, low = sections.T[:, :, None]
    s = 1j * np.tan(np.pi * frequencies_hz / rate) / g
    gains: NDArray[np.complex128] = (high * s * s + band * s + low) / (s * s + k * s + 1)
    return gains


@compiled
def run_sections(sections: Doubles, state: Doubles, samples: Doubles) -> None:
    """Filter in place, one sample at a time. `state` has two numbers for each section."""
    for index in range(len(sections)):
        section = sections[index]
        g, k, high, band, low = section[0], section[1], section[2], section[3], section[4]
        first, second = state[2 * index], state[2 * index + 1]
        scale = 1 / (1 + g * (g + k))
        for at in range(len(samples)):
            highs = (samples[at] - second - (g + k) * first) * scale
            bands = first + g * highs
            lows = second + g * bands
            first, second = bands + g * highs, lows + g * bands
            samples[at] = high * highs + band * bands + low * lows
        state[2 * index] = 0.0 if abs(first) < SILENT else first
        state[2 * index + 1] = 0.0 if abs(second) < SILENT else second


@compiled
def leap_matrix(sections: Doubles) -> Floats:
    """What each of 16 samples and 16 states adds to the next 16 outputs and to the next states."""
    memory = np.zeros((4 * LANES + 1) * LANES, np.float32)
    matrix = memory[-np.intp(memory.ctypes.data) // 4 % LANES :]  # On a cache line.
    for cause in range(LANES + 2 * len(sections)):
        probe = np.zeros(2 * LANES)
        probe[cause] = 1
        run_sections(sections, probe[LANES:], probe[:LANES])
        for at in range(2 * LANES):
            matrix[2 * LANES * cause + at] = 0.0 if abs(probe[at]) < SILENT else probe[at]
    return matrix


@compiled
def leap(matrix: Floats, sections: int, state: Floats, source: Floats, target: Floats) -> None:
    """Filter 16 samples at a time, by a `leap_matrix`. `source` may be `target`."""
    for at in range(0, len(target), LANES):
        output = following = spread(0.0)
        for cause in range(LANES):
            sample = spread(source[np.uintp(at + cause)])
            output += sample * load(matrix, 2 * LANES * cause)
            following += sample * load(matrix, 2 * LANES * cause + LANES)
        odd = spread(0.0)  # A second sum halves the wait for the next state.
        for index in range(sections):
            first, second = spread(state[2 * index]), spread(state[2 * index + 1])
            row = 2 * LANES * (LANES + 2 * index)
            output += first * load(matrix, row)
            output += second * load(matrix, row + 2 * LANES)
            following += first * load(matrix, row + LANES)
            odd += second * load(matrix, row + 3 * LANES)
        store(state, 0, following + odd)
        store(target, at, output)
        if not at % (4 * LANES):
            store(state, 0, flushed(following + odd))


def _fixed(out: Audio, source: Floats, sections: Doubles) -> None:
    leap(leap_matrix(sections[0]), sections.shape[1], np.zeros(LANES, np.float32), source, out[0])


@compiled
def _automated(out: Audio, source: Floats, sections: Doubles) -> None:
    state, samples = np.zeros(LANES), np.empty(BLOCK)
    for start in range(0, len(source), BLOCK):
        for at in range(BLOCK):
            samples[at] = source[start + at]
        run_sections(row_at(sections, start), state, samples)
        for at in range(BLOCK):
            out[0, start + at] = 0.0 if abs(samples[at]) < SILENT else samples[at]
