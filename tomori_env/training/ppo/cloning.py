"""The warm start: imitate the teacher."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice

import numpy as np
import torch

from tomori_env.agents.sb3.network import Batch, Network
from tomori_env.env.numeric import TomoriMixNumericEnv
from tomori_env.env.numeric.encoder import DESCRIPTIONS
from tomori_env.training.ppo.demonstrations import teach

_EPOCHS, _BATCH, _LEARNING_RATE = 8, 256, 3e-3
_WEIGHT_DECAY = 0.1
_DEAF, _DROPOUT = 0.3, 0.3
"""The teacher's phrasings are soon known by heart, and new ones are not. So this share of examples
loses its embedding, and this share of the rest is dropped: the policy must also lean on the
descriptions and on the project."""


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
    batches = [b for _ in range(_EPOCHS) for b in torch.randperm(len(actions)).split(_BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for batch in batches:
        examples = _blurred({key: array[batch].float() for key, array in seen.items()})
        optimizer.zero_grad()
        (-network(examples, actions[batch]).log_prob.mean()).backward()
        optimizer.step()
        schedule.step()
        if not go_on():
            break


def _blurred(examples: Batch) -> Batch:
    hearing = torch.rand(len(examples["clause"]), 1) > _DEAF
    for key in ("clause", "earlier"):
        embedding = examples[key][:, : -len(DESCRIPTIONS)]
        embedding.copy_(torch.nn.functional.dropout(embedding, _DROPOUT) * hearing)
    return examples
