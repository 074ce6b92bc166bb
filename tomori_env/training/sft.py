"""Supervised fine-tuning of a language model, on its own turns alone."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from tomori_env.agents.hf.loading import context_of, load
from tomori_env.env.mix import TomoriMixEnv
from tomori_env.training.likelihood import Example, freeze, log_likelihoods, typical_size
from tomori_env.training.model_folder import ModelFolder, rate_share
from tomori_env.training.sft_examples import demonstrations, examples_of, exported

_RELATIVE_RATE = 2.5e-3


def fine_tune(
    model: str,
    out: str | Path,
    *,
    minutes: float,
    steps: int | None = None,
    data: str | Path | None = None,
    brief: bool = True,
    batch_size: int = 2,
    learning_rate: float | None = None,
    frozen: float = 0.5,
    device: str | None = None,
    seed: int = 0,
    show: Callable[[dict[str, float]], None] = lambda row: None,
    **environment: Any,
) -> dict[str, Any]:
    """Fine-tune a model into the folder `out`, and return the record of it.

    Args:
        model: A folder, or a name on the hub.
        out: New or empty. It then loads as `hf:PATH`.
        minutes: Of training.
        steps: Ends training sooner.
        data: A file from `tomori export`. By default, an oracle plays episodes as they are needed.
        brief: Whether that oracle edits at once, or also inspects and verifies.
        batch_size: Conversations in a step.
        learning_rate: At its peak. By default, in proportion to the size of the weights.
        frozen: The share of the layers, lowest first, that stay as they are.
        device: By default, a GPU if there is one.
        seed: Chooses the examples and their order.
        show: Is given each step's figures.
        **environment: Where the oracle plays: keywords of `TomoriMixEnv`. Default: IF0 of `train`.
    """
    folder = ModelFolder(out, minutes, steps)
    environment = {"suite": "train", "form": "IF0"} | environment
    source = {"data": data} if data else {"brief": brief, "environment": environment}
    network, tokenizer = load(model, device=device, training=True)
    if data:
        examples = exported(tokenizer, Path(data), context=context_of(network), seed=seed)
    else:
        env = TomoriMixEnv(**environment)
        played = demonstrations(env, brief=brief, seed=seed, kept=lambda: _kept(folder.progress))
        examples = (e for chat in played for e in examples_of(tokenizer, chat, context_of(network)))
    torch.manual_seed(seed)
    weights = freeze(network.train(), frozen)
    peak = learning_rate or _RELATIVE_RATE * typical_size(weights)
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.95), weight_decay=0.0, fused=True)
    settings = {"batch_size": batch_size, "learning_rate": peak, "frozen": frozen, "seed": seed}
    with folder.training(network, tokenizer, {"recipe": "sft", "model": model} | source | settings):
        while folder.progress < 1:
            optimizer.param_groups[0]["lr"] = peak * rate_share(folder.progress)
            show(folder.log(_step(network, optimizer, list(islice(examples, batch_size)))))
    return folder.record


def _kept(progress: float) -> float:
    """Cases start at a fifth of their size, and grow until they are whole near the end."""
    return min(1.0, max(0.2, (progress - 0.6) / 0.35))


def _step(
    model: PreTrainedModel, optimizer: torch.optim.Optimizer, batch: Sequence[Example]
) -> dict[str, float]:
    """One update. `exact` is the share of examples in which every token was the likeliest."""
    own, loss, exact = sum(len(example.own) for example in batch), 0.0, 0
    for part in log_likelihoods(model, batch):
        total = -torch.cat([found.own for found in part]).sum() / own
        total.backward()  # type: ignore[no-untyped-call]
        loss, exact = loss + total.item(), exact + sum(found.exact for found in part)
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
    optimizer.step()
    optimizer.zero_grad()
    tokens = sum(len(example.tokens) for example in batch)
    return {"loss": loss, "exact": exact / len(batch), "tokens": tokens}
