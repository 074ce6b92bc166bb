"""ReaDelay: each tap is a delay line with its own feedback and filters."""

import numpy as np

from tomori_env.audio.effects.filters import leap, leap_matrix, run_sections
from tomori_env.audio.effects.knobs import Knobs
from tomori_env.audio.lanes import LANES, Floats
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing import panning
from tomori_env.audio.mixing.graph import Graph, Signal
from tomori_env.audio.mixing.kernels import (
    BLOCK,
    SILENT,
    Control,
    Doubles,
    compiled,
    row_at,
    table,
)

_NO_SECTIONS = np.empty((1, 0, 5))


def readelay(knobs: Knobs, pins: Signal) -> Signal:
    """The delay."""
    pins = knobs.graph.settled(pins)
    prefixes = [key.removesuffix("Enabled") for key in knobs.fx.controls if key.endswith("Enabled")]
    knobs.check_parts(len(prefixes), "taps")
    return knobs.blended(pins, knobs.graph.summed([_tap(knobs, pins, tap) for tap in prefixes]))


def delayed(graph: Graph, signal: Signal, frames: Control) -> Signal:
    """A signal a whole number of frames later."""
    if not np.any(frames):
        return signal
    return graph.filtered(_echoes, signal, table(frames, 0.0), _NO_SECTIONS, keep=False)


def _tap(knobs: Knobs, pins: Signal, tap: str) -> Signal:
    graph = knobs.graph
    enabled = 1.0 * (knobs.raw(f"{tap}Enabled") >= 0.5)
    if not np.any(enabled):
        return []
    knobs.require_default(f"{tap}Resolution")
    musical_s = knobs.value(f"{tap}Length (musical)") * 30 / knobs.tempo_bpm()
    frames = np.rint(knobs.frames(f"{tap}Length (time)") + musical_s * graph.rate)
    settings = table(np.minimum(frames, graph.frames), knobs.level(f"{tap}Feedback"))
    passes = 4 + 100 // max(settings[:, 0].min(), 1)  # A short loop runs a few frames at a time.
    echoes = graph.filtered(_echoes, pins, settings, knobs.cutoffs(tap), passes=passes)
    echoes = graph.through(panning.width(knobs.value(f"{tap}Stereo width")), echoes)
    echoes = graph.through(panning.balance(knobs.value(f"{tap}Pan")), echoes)
    return graph.scaled(echoes, enabled * knobs.level(f"{tap}Volume"))


@compiled
def _echoes(out: Audio, source: Floats, settings: Doubles, sections: Doubles) -> None:
    """y[n] = filters(x[n - length] + feedback y[n - length]), in runs no longer than the loop."""
    echoes, count = out[0], sections.shape[1]
    leaps = len(sections) == 1 and len(settings) == 1 and settings[0, 0] >= BLOCK
    matrix, leap_state = leap_matrix(sections[0]), np.zeros(LANES, np.float32)
    state, samples = np.zeros(LANES), np.empty(BLOCK)
    start = 0
    while start < len(echoes):
        row = row_at(settings, start)
        length, feedback = int(row[0]), np.float32(row[1])
        loop = max(length, 1)
        size = min(BLOCK - start % BLOCK, loop if feedback else BLOCK)
        run = echoes[start : start + size]
        _gather(run, source, start - length, echoes, start - loop, feedback)
        if count and leaps:
            leap(matrix, count, leap_state, run, run)
        elif count:
            for at in range(size):
                samples[at] = run[at]
            run_sections(row_at(sections, start), state, samples[:size])
            for at in range(size):
                run[at] = samples[at]
        start += size


@compiled
def _gather(
    run: Floats, source: Floats, source_at: int, echoes: Floats, echo_at: int, feedback: float
) -> None:
    silent = min(max(-source_at, 0), len(run))
    for at in range(silent):
        run[at] = 0
    rest, inputs = run[silent:], source[max(source_at, 0) :]
    for at in range(len(rest)):
        rest[at] = inputs[at]
    if feedback:
        rest, earlier = run[max(-echo_at, 0) :], echoes[max(echo_at, 0) :]
        for at in range(len(rest)):
            sample = rest[at] + feedback * earlier[at]
            rest[at] = np.float32(0) if abs(sample) < np.float32(SILENT) else sample
