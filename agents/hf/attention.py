"""Attention for one new token that never copies the keys. On a CPU, copies take most of a step."""

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface, DynamicLayer, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_NAME = "tomori_cpu"
_PLAIN_MODELS = ("llama", "mistral", "qwen2", "qwen3", "smollm3")
"""Those whose attention is a scaled, masked softmax and nothing more."""
_ROOM = 64


def speed_up(model: PreTrainedModel) -> None:
    """Use this attention where it is faster and gives the same result."""
    if model.device.type == "cpu" and model.config.model_type in _PLAIN_MODELS:
        AttentionInterface.register(_NAME, _attend)
        AttentionMaskInterface.register(_NAME, sdpa_mask)
        model.set_attn_implementation(_NAME)


def _attend(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any
) -> tuple[Tensor, Any]:
    """Heads that share keys are stacked as if they were several queries."""
    batch, heads, length, width = query.shape
    if length > 1:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    stacked = query.reshape(batch, key.shape[1], -1, width)
    mixed = torch.nn.functional.scaled_dot_product_attention(
        stacked, key, value, mask, options["dropout"], scale=options["scaling"]
    )
    return mixed.reshape(batch, 1, heads, width), None


class RoomyLayer(DynamicLayer):  # type: ignore[no-untyped-call]
    """A layer's keys and values, with room after them for tokens that come one at a time."""

    keys: Tensor
    values: Tensor

    def __init__(self, keys: Tensor, values: Tensor) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.lazy_initialization(keys, values)
        self.keys, self.values = keys, values
        self._room: list[Tensor] = []

    def update(
        self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor]:
        at = self.get_seq_length()
        if not self._room or at == self._room[0].shape[2]:
            padding = (0, 0, 0, _ROOM)
            self._room = [torch.nn.functional.pad(t, padding) for t in (self.keys, self.values)]
        for room, new in zip(self._room, (key_states, value_states), strict=True):
            room[:, :, at : at + 1] = new
        self.keys, self.values = (room[:, :, : at + 1] for room in self._room)
        return self.keys, self.values

    def reorder_cache(self, beam_idx: torch.LongTensor) -> None:
        super().reorder_cache(beam_idx)
        self._room = []
