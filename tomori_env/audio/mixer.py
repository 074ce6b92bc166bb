"""Renders projects as REAPER would, as far as docs/fidelity.md says.

The engine is imported on first use, because importing numba takes longer than starting an episode.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.tap import MIX, Tap
from tomori_env.project import Fx, Project

ENGINE_VERSION = 1
"""Rises whenever a render could change."""


def render(
    project: Project,
    start_s: float,
    end_s: float,
    tap: Tap = MIX,
    *,
    rate: int = RATE,
    skip_unrenderable: bool = False,
) -> Audio:
    """The stereo audio at a tap, starting from silent effect state.

    Only what earlier renders of the same range lack is computed, and the result is the same to the
    bit either way. Several threads may render at once. A track's taps ahead of its fader ignore
    its mute, and all solos.

    Raises:
        RenderError: Something that reaches the tap cannot be rendered truthfully, unless
            `skip_unrenderable` leaves it out; or the routing has a loop; or a limit is passed.
    """
    from tomori_env.audio.mixing import engine

    return engine.render(project, start_s, end_s, tap, rate, skip_unrenderable)


def unrenderable(
    project: Project, start_s: float, end_s: float, tap: Tap = MIX, *, rate: int = RATE
) -> list[str]:
    """Each cause for which `render` would refuse, and which `skip_unrenderable` leaves out."""
    from tomori_env.audio.mixing import engine

    return engine.plan(project, start_s, end_s, tap, rate, False)[0].causes


def process(fx: Fx, audio: Audio, *, rate: int = RATE, tempo_bpm: float = 120) -> Audio:
    """The stereo output of one effect slot. Nothing is cached.

    `audio` is mono, stereo, or stereo and a sidechain. It starts at time 0 and silence follows it.
    """
    from tomori_env.audio.mixing import engine

    return engine.process(fx, audio, rate, tempo_bpm)


def eq_response(fx: Fx, frequencies_hz: ArrayLike, *, rate: int = RATE) -> NDArray[np.float64]:
    """A ReaEQ's linear gain at each frequency, from the coefficients that `render` uses."""
    from tomori_env.audio.mixing import engine

    return engine.eq_response(fx, frequencies_hz, rate)
