"""The warm start: imitate the teacher."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice

import numpy as np
import torch

from tomori_env.agents.sb3.network import Batch, Network
from tomori_env.env.numeric import TomoriMixNumericEnv
from tomori_env.training.ppo.blurring import blurred
from tomori_env.training.ppo.demonstrations import teach

_EPOCHS, _BATCH, _LEARNING_RATE = 4, 256, 3e-3
_WEIGHT_DECAY = 0.1


def demonstrate(
    envs: Sequence[TomoriMixNumericEnv], episodes: int, measuring: bool, go_on: Callable[[], bool]
) -> tuple[Batch, torch.Tensor]:
    """The observations and actions of the teacher's episodes. There is at least one."""
    seen, actions = [], []
    for env in islice(cycle(envs), episodes):
        observation, ended = env.reset()[0], False
        while not ended:
            actions.append(teach(env.view, env.text.case, measuring=measuring))
            seen.append({key: array.astype(np.float16) for key, array in observation.items()})
            observation, _, ended, _, _ = env.step(np.array(actions[-1]))
        if not go_on():
            break
    stacked = {key: torch.from_numpy(np.stack([one[key] for one in seen])) for key in seen[0]}
    return stacked, torch.tensor(actions)


def imitate(
    network: Network, seen: Batch, actions: torch.Tensor, go_on: Callable[[], bool]
) -> None:
    """Raise the likelihood of the actions."""
    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    orders = (torch.randperm(len(actions)) for _ in range(_EPOCHS))
    batches = [batch for order in orders for batch in torch.split(order, _BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for batch in batches:
        examples = blurred({key: array[batch].float() for key, array in seen.items()})
        optimizer.zero_grad()
        (-network(examples, actions[batch]).log_prob.mean()).backward()
        optimizer.step()
        schedule.step()
        if not go_on():
            break
