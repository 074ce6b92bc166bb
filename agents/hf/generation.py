"""Completions in batches. No token is computed twice: not a shared prompt, nor an earlier turn."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel

from tomori_env.agents.hf.attention import RoomyLayer
from tomori_env.agents.hf.loading import mixed_precision
from tomori_env.agents.hf.prefixes import Prefixes, can_share, past_of
from tomori_env.errors import TomoriError

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Job:
    """A prompt to complete. With dice of its own, its draws do not depend on the batch."""

    prompt: Sequence[int]
    max_tokens: int
    dice: Random


class Generator:
    """Samples from a model whose weights do not change meanwhile. At temperature 0 it is greedy."""

    def __init__(self, model: PreTrainedModel, stops: Collection[int], temperature: float) -> None:
        self._model, self._stops, self._temperature = model, stops, temperature
        self._prefixes = Prefixes(model) if can_share(model) else None

    @torch.no_grad()
    def complete(self, jobs: Sequence[Job]) -> list[list[int]]:
        """Each job's new tokens, with the one that stopped it, unless it ran out first.

        Jobs share a row of the batch for as long as their tokens are the same.
        """
        if not jobs:
            return []
        texts = {at: tuple(job.prompt) for at, job in enumerate(jobs)}
        live, rows = list(texts), list(dict.fromkeys(texts.values()))
        with mixed_precision(self._model.device):
            cache, mask = self._start(rows)
            while live:
                own = [rows.index(texts[at]) for at in live]
                logits = self._next(cache, mask, rows)[own]
                going: dict[Tokens, int] = {}
                tokens = self._choose(logits, [jobs[at].dice for at in live])
                for at, row, token in zip(list(live), own, tokens, strict=True):
                    texts[at] += (token,)
                    written = len(texts[at]) - len(jobs[at].prompt)
                    if token in self._stops or written >= jobs[at].max_tokens:
                        live.remove(at)
                        self._keep(cache, row, rows[row])
                    else:
                        going[texts[at]] = row
                parents: Any = torch.tensor(
                    list(going.values()), dtype=torch.long, device=mask.device
                )
                if going and list(going.values()) != list(range(len(rows))):
                    cache.reorder_cache(parents)
                rows, mask = list(going), torch.nn.functional.pad(mask[parents], (0, 1), value=1)
        return [list(texts[at][len(job.prompt) :]) for at, job in enumerate(jobs)]

    def _start(self, rows: Sequence[Tokens]) -> tuple[DynamicCache, Tensor]:
        """The cache of all but each row's last token, padded on the left, and the rows' mask."""
        model, width = self._model, max(map(len, rows))
        padded = torch.tensor([(-1,) * (width - len(row)) + row for row in rows]).to(model.device)
        cache, mask = DynamicCache(config=model.config), (padded >= 0).long()
        if self._prefixes:
            pasts = [self._prefixes.past(row[:-1]) for row in rows]
            cache.layers = [
                RoomyLayer(*(_stacked(parts, width - 1) for parts in zip(*layer, strict=True)))
                for layer in zip(*pasts, strict=True)
            ]
        else:
            model.base_model(
                input_ids=padded[:, :-1].clamp(min=0),
                attention_mask=mask[:, :-1],
                position_ids=(mask[:, :-1].cumsum(1) - 1).clamp(min=0),
                cache=cache,
                use_cache=True,
            )
        return cache, mask

    def _next(self, cache: DynamicCache, mask: Tensor, rows: Sequence[Tokens]) -> Tensor:
        logits: Tensor = self._model(
            input_ids=torch.tensor([row[-1:] for row in rows], device=mask.device),
            attention_mask=mask,
            position_ids=mask.sum(1, keepdim=True) - 1,
            cache=cache,
            use_cache=True,
        ).logits[:, -1]
        if logits.isnan().any():
            raise TomoriError("The model's output is not a number: its weights may be damaged.")
        return logits

    def _choose(self, logits: Tensor, dice: Sequence[Random]) -> list[int]:
        if not self._temperature:
            return logits.argmax(-1).tolist()
        totals = (logits.float() / self._temperature).softmax(-1).cumsum(-1)
        draws = totals.new_tensor([[1 - die.random()] for die in dice]) * totals[:, -1:]
        return torch.searchsorted(totals, draws)[:, 0].tolist()

    def _keep(self, cache: DynamicCache, row: int, tokens: Tokens) -> None:
        if self._prefixes:
            own = (slice(row, row + 1), slice(None), slice(-len(tokens), None))
            past = [(keys[own].clone(), values[own].clone()) for keys, values in past_of(cache)]
            self._prefixes.keep(tokens, past)


def _stacked(parts: Sequence[Tensor], width: int) -> Tensor:
    pad = torch.nn.functional.pad
    return torch.cat([pad(part, (0, 0, width - part.shape[2], 0)) for part in parts])
