"""`TomoriMixNumeric-v0`: the text environment, for libraries that want arrays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from tomori_env.env.mix import TomoriMixEnv
from tomori_env.env.numeric import features
from tomori_env.env.numeric.encoder import DEFAULT_ENCODER, open_encoder
from tomori_env.env.numeric.view import MAX_STEPS, NumericView, Observation
from tomori_env.tools.listening import MEASURE_AUDIO, MeasureArguments
from tomori_env.tools.tool import Desk

_MEASUREMENTS: LRUCache[object, str] = LRUCache(50_000)


class TomoriMixNumericEnv(gym.Env[Observation, NDArray[np.int64]]):
    """Features from the text observations alone, and actions that compile to tool calls.

    The steps left are observed, so running out is `terminated`: nothing is left to bootstrap.

    Args:
        suite: A suite's name or folder.
        encoder: A transformers model's name or folder.
        max_steps: The actions allowed in an episode.
        render_mode: None: observations are the environment's only view.
        **options: The other options of `TomoriMixEnv`. `workflow="no_analysis"` forbids measuring.
    """

    def __init__(
        self,
        suite: str | Path = "train",
        *,
        encoder: str | Path = DEFAULT_ENCODER,
        max_steps: int = MAX_STEPS,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        self.text = TomoriMixEnv(suite, max_steps=max_steps, **options)
        """The environment underneath."""
        self._encoder = open_encoder(str(encoder))
        self.observation_space: gym.Space[Any] = features.observation_space(self._encoder.size)
        self.action_space = features.action_space()
        self._view: NumericView | None = None
        tools = self.text.rules.tools
        self._can_measure = MEASURE_AUDIO.name in tools
        if self._can_measure:
            tools[MEASURE_AUDIO.name] = replace(MEASURE_AUDIO, run=_measure_once)

    @property
    def view(self) -> NumericView:
        if self._view is None:
            raise gym.error.ResetNeeded("There is no episode yet: call reset() first.")
        return self._view

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """As in the text environment: equal seeds give the same cases."""
        super().reset(seed=seed)
        first, info = self.text.reset(seed=seed, options=options)
        self._view = NumericView(first, self._encoder, can_measure=self._can_measure)
        return self._view.observe(), info

    def step(
        self, action: NDArray[np.int64]
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(np.asarray(action)):
            raise ValueError(f"An action must be in {self.action_space}, but got {action!r}.")
        answer, reward, delivered, ran_out, info = self.text.step(self.view.compile([*action]))
        self.view.read(answer)
        return self.view.observe(), reward, delivered or ran_out, False, info

    def close(self) -> None:
        self.text.close()
        self._view = None


def _measure_once(desk: Desk, arguments: MeasureArguments) -> str:
    """`measure_audio`, remembered: training asks the same of a song thousands of times.

    The view makes no routing and no automation, but a suite's project may have them.
    """
    project, index = desk.project, arguments.track
    assert isinstance(index, int)
    track = project.tracks[index]
    heard: object
    if any(t.receives or t.folder_depth or t.solo or t.envelopes for t in project.tracks):
        heard = project
    else:
        heard = (track.name, track.items) if arguments.point == "pre_fx" else track
    timing = project.length_s, project.tempo_bpm
    key = type(desk.backend), project.folder, timing, index, arguments.point, heard
    if key not in _MEASUREMENTS:
        _MEASUREMENTS[key] = MEASURE_AUDIO.run(desk, arguments)
    desk.measured = True
    return _MEASUREMENTS[key]
