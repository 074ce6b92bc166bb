"""The keys and values of tokens that sequences share, so that they are computed once."""

from collections.abc import Sequence
from contextlib import suppress

import torch
from cachetools import LRUCache
from torch import Tensor
from transformers import DynamicCache, DynamicLayer, PreTrainedModel

Past = list[tuple[Tensor, Tensor]]
"""Each layer's keys and values, shaped (batch, heads, tokens, width)."""

_BYTES_KEPT = 2 << 30


def can_share(model: PreTrainedModel) -> bool:
    """Sliding windows and recurrent layers keep too little to be cut back to a prefix."""
    return all(type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers)


def common_length(sequences: Sequence[Sequence[int]]) -> int:
    """How many tokens all the sequences begin with."""
    differing = (at for at, same in enumerate(zip(*sequences, strict=False)) if len(set(same)) > 1)
    return next(differing, min(map(len, sequences)))


def past_of(cache: DynamicCache) -> Past:
    """What a cache holds."""
    return [(keys, values) for keys, values, _ in cache]


def extend(model: PreTrainedModel, past: Past, tokens: Sequence[int]) -> Past:
    """The past of one sequence after more tokens. The given one is left as it is."""
    if not tokens:
        return past
    cache, ids = DynamicCache(past or None), torch.tensor([tokens], device=model.device)
    model.base_model(input_ids=ids, cache=cache, use_cache=True)
    return past_of(cache)


class Prefixes:
    """The pasts of recent sequences. They hold only while the model's weights stay the same."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._kept: LRUCache[tuple[int, ...], Past] = LRUCache(
            _BYTES_KEPT, lambda past: sum(keys.nbytes + values.nbytes for keys, values in past)
        )

    def past(self, tokens: Sequence[int]) -> Past:
        """Computes only what follows the longest start that is known."""
        known = [(common_length([tokens, other]), other) for other in self._kept]
        length, nearest = max(known, default=(0, ()))
        found = self._kept[nearest] if length else []
        start = [(keys[:, :, :length], values[:, :, :length]) for keys, values in found]
        past = extend(self._model, start, tokens[length:])
        if length < len(tokens):
            self.keep(tokens, past)
        return past

    def keep(self, tokens: Sequence[int], past: Past) -> None:
        for other in [other for other in self._kept if other == tuple(tokens[: len(other)])]:
            del self._kept[other]
        with suppress(ValueError):  # It is larger than the whole store.
            self._kept[tuple(tokens)] = past
