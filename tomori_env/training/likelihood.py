"""How likely a language model finds its own turns, at as little cost as can be."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache, GradientCheckpointingLayer, PreTrainedModel

from tomori_env.agents.hf.loading import mixed_precision
from tomori_env.agents.hf.prefixes import Past, can_share, common_length, extend
from tomori_env.errors import TomoriError

TOKENS_AT_ONCE = 3200
"""Bounds the memory that a gradient takes. A longer example is a part by itself."""


class Example(NamedTuple):
    """A conversation's tokens, and the positions of those that the model wrote."""

    tokens: tuple[int, ...]
    own: tuple[int, ...]


class Likelihood(NamedTuple):
    """The log-probability of each of an example's own tokens, and if all were the likeliest."""

    example: Example
    own: Tensor
    exact: bool


def log_likelihoods(
    model: PreTrainedModel, examples: Sequence[Example]
) -> Iterator[list[Likelihood]]:
    """The examples in parts. Take each part's gradient before asking for the next.

    The tokens that all begin with are computed once in a part, with their gradient. Nothing is
    padded, and no logits are computed where there is no loss.
    """
    shared = 0
    if len(examples) > 1 and can_share(model):
        shared = common_length([tokens[: own[0] - 1] for tokens, own in examples])
    longest = max(len(example.tokens) for example in examples)
    size = max(1, (TOKENS_AT_ONCE - shared) // (longest - shared))
    for first in range(0, len(examples), size):
        with mixed_precision(model.device):
            past = extend(model, [], examples[0].tokens[:shared])
            part = [_likelihood(model, e, past, shared) for e in examples[first : first + size]]
        yield part


def _likelihood(model: PreTrainedModel, example: Example, past: Past, shared: int) -> Likelihood:
    tokens, own = (torch.tensor(numbers, device=model.device) for numbers in example)
    logits = model(
        input_ids=tokens[None, shared : example.own[-1]],
        cache=DynamicCache(past) if past else None,
        use_cache=bool(past),
        logits_to_keep=own - shared - 1,
    ).logits[0]
    losses = torch.nn.functional.cross_entropy(logits.float(), tokens[own], reduction="none")
    return Likelihood(example, -losses, logits.argmax(-1).equal(tokens[own]))


def freeze(model: PreTrainedModel, share: float) -> list[torch.nn.Parameter]:
    """Fix the embeddings and a share of the layers, lowest first. Returns the weights left.

    No gradient is then computed below the first layer that learns.
    """
    if not 0 <= share < 1:
        raise TomoriError(f"The frozen share must be at least 0 and under 1, not {share}.")
    layers = [part for part in model.modules() if isinstance(part, GradientCheckpointingLayer)]
    for part in (model.get_input_embeddings(), *layers[: int(share * len(layers))]):
        part.requires_grad_(False)
    return [weight for weight in model.parameters() if weight.requires_grad]


def typical_size(weights: Sequence[Tensor]) -> float:
    """The median root mean square of the matrices, to which a learning rate can be scaled."""
    return statistics.median(
        w.detach().square().mean().sqrt().item() for w in weights if w.ndim > 1
    )
