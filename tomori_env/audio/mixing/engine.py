"""Planning and running a render. `tomori_env.audio.mixer` documents these functions."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tomori_env.audio.effects import eq
from tomori_env.audio.effects.knobs import Knobs
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing import memory
from tomori_env.audio.mixing.chain import through_slot
from tomori_env.audio.mixing.console import POINTS, Console
from tomori_env.audio.mixing.graph import Graph
from tomori_env.audio.mixing.kernels import BLOCK, Doubles
from tomori_env.audio.mixing.schedule import Schedule
from tomori_env.audio.tap import RenderError, Tap, UnrenderableAudioError
from tomori_env.project import MASTER, Fx, Project

RATES = range(8_000, 384_001)
LONGEST_S = 3 * 3600
LATEST_S = 10**7

# Renders run this far past their end, so that adding a little look-ahead keeps the cache.
_OVERRUN_S = 0.05
_SHOWN_CAUSES = 20


@np.errstate(all="ignore")
def render(
    project: Project, start_s: float, end_s: float, tap: Tap, rate: int, skip_unrenderable: bool
) -> Audio:
    """The audio at a tap."""
    schedule, frames = plan(project, start_s, end_s, tap, rate, skip_unrenderable)
    return _run(schedule, frames, memory.CACHE)


@np.errstate(all="ignore")
def plan(
    project: Project, start_s: float, end_s: float, tap: Tap, rate: int, skip_unrenderable: bool
) -> tuple[Schedule, int]:
    """What a render has to compute, and how many frames it returns."""
    if not -LATEST_S <= start_s <= end_s <= min(start_s + LONGEST_S, LATEST_S):
        raise RenderError(
            f"Cannot render from {start_s:g} s to {end_s:g} s: a range runs forwards, for at most "
            f"{LONGEST_S:,} s, within {LATEST_S:,} s of the project's start."
        )
    if tap.point not in POINTS:
        raise RenderError(f"A tap's point is one of {', '.join(POINTS)}, not {tap.point!r}.")
    if not MASTER <= tap.track < len(project.block.positions.get("<TRACK", ())):
        raise RenderError(f"The project has no track {tap.track + 1}.")
    start, frames = round(start_s * rate), round(end_s * rate) - round(start_s * rate)
    overrun = step = math.ceil(_OVERRUN_S * rate)
    while True:
        graph = _graph(start, frames + overrun, rate, skip_unrenderable)
        schedule = Schedule(graph, Console(graph, project).signal_at(tap))
        if schedule.look_ahead <= overrun:
            return schedule, frames
        overrun = math.ceil(schedule.look_ahead / (10 * step)) * 10 * step


@np.errstate(all="ignore")
def process(fx: Fx, audio: Audio, rate: int, tempo_bpm: float) -> Audio:
    """Audio after one effect."""
    channels, frames = audio.shape
    graph = _graph(0, frames + math.ceil(0.25 * rate), rate, False)  # The longest look-ahead.
    padded = memory.BUFFERS.take(channels, graph.frames, is_handed_out=True)
    padded[:, :frames], padded[:, frames:] = audio, 0
    padded.flags.writeable = False

    def given(row: int) -> Audio:
        return padded[row : row + 1]

    rows = [0, 0] if channels == 1 else range(channels)
    signal = [graph.add(given, [], row, outputs=0, keep=False)[0] for row in rows]
    signal = graph.blamed(through_slot(Knobs(fx, graph, lambda: tempo_bpm), signal), repr(fx.title))
    return _run(Schedule(graph, signal[:2]), frames, memory.Cache(0))


def eq_response(fx: Fx, frequencies_hz: ArrayLike, rate: int) -> Doubles:
    """A ReaEQ's linear gain at each frequency."""
    knobs = Knobs(fx, _graph(0, BLOCK, rate, False), lambda: 120.0)
    return eq.magnitude(knobs, np.atleast_1d(np.asarray(frequencies_hz, np.float64)))


def _run(schedule: Schedule, frames: int, cache: memory.Cache) -> Audio:
    if causes := schedule.causes:
        more = [f"and {len(causes) - _SHOWN_CAUSES} more"] if causes[_SHOWN_CAUSES:] else []
        listed = "".join(f"\n- {cause}" for cause in [*causes[:_SHOWN_CAUSES], *more])
        raise UnrenderableAudioError(f"Cannot render this truthfully:{listed}")
    return schedule.run(frames, cache)


def _graph(start: int, frames: int, rate: int, skip_unrenderable: bool) -> Graph:
    if rate not in RATES:
        raise RenderError(f"Cannot render at {rate} Hz, only at {RATES[0]} to {RATES[-1]} Hz.")
    whole_blocks = math.ceil(frames / BLOCK) * BLOCK
    return Graph(start, whole_blocks, rate, skip_unrenderable=skip_unrenderable)
