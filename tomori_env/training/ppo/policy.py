"""The candidate-scoring network, as stable-baselines3 wants a policy."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from tomori_env.agents.sb3.network import Batch, Network


class CandidatePolicy(BasePolicy):
    """Use it in place of "MultiInputPolicy": `PPO(CandidatePolicy, env)`."""

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.MultiDiscrete,
        lr_schedule: Schedule,
        use_sde: bool = False,
    ) -> None:
        super().__init__(observation_space, action_space)
        self.network = Network(spaces.flatdim(observation_space["clause"]))
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)

    def forward(self, seen: Batch, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        choice = self.network(seen, greedy=deterministic)
        return choice.actions, choice.value, choice.log_prob

    def evaluate_actions(self, seen: Batch, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        choice = self.network(seen, actions)
        return choice.value, choice.log_prob, choice.entropy

    def predict_values(self, seen: Batch) -> Tensor:
        return self.forward(seen, deterministic=True)[1]

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        return self.forward(observation, deterministic)[0]
