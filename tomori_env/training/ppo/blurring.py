"""Noise on a request's embedding, in training only.

Training's phrasings are soon known by heart, and new ones are not. A policy that cannot always
hear them learns to lean on the descriptions and on the project too.
"""

from typing import Any

import gymnasium as gym
import torch

from tomori_env.agents.sb3.network import Batch
from tomori_env.env.numeric.encoder import DESCRIPTIONS
from tomori_env.env.numeric.view import Observation

_DEAF, _DROPOUT = 0.3, 0.3
"""The share of embeddings that are lost, and the share that is dropped of each of the others."""
_TEXTS = ("clause", "earlier")


def blurred(examples: Batch) -> Batch:
    """With new noise for each example."""
    mask = _mask(*examples["clause"].shape)
    return examples | {key: examples[key] * mask for key in _TEXTS}


class Blurred(gym.ObservationWrapper[Observation, Any, Observation]):
    """With the same noise for a whole episode, or stalling would buy a second hearing."""

    def reset(self, **options: Any) -> tuple[Observation, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self._mask = _mask(1, len(observation["clause"]))[0].numpy()
        return self.observation(observation), info

    def observation(self, observation: Observation) -> Observation:
        return observation | {key: observation[key] * self._mask for key in _TEXTS}


def _mask(count: int, size: int) -> torch.Tensor:
    kept = torch.rand(count, size - len(DESCRIPTIONS)) >= _DROPOUT
    kept &= torch.rand(count, 1) >= _DEAF
    return torch.cat([kept / (1 - _DROPOUT), torch.ones(count, len(DESCRIPTIONS))], 1)
