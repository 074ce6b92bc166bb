"""Loading a model from a folder or the hub, with no remote code and no pickles."""

import json
import os
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging

from tomori_env.agents.hf.attention import speed_up
from tomori_env.agents.hf.template import enable_tools
from tomori_env.errors import TomoriError

FORMAT_VERSION = 1
RECORD = "training.json"
"""Beside a model that we trained: the format's version, the settings and the time spent."""


def load(
    name: str | Path, *, device: str | None = None, text_mode: bool = False, training: bool = False
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A causal language model, and its tokenizer with a chat template that shows tool calls.

    Args:
        name: A folder, or a name on the hub. The weights must be safetensors.
        device: As torch names it. By default, a GPU if there is one.
        text_mode: Leave the chat template as it is.
        training: Keep the weights in float32, since bfloat16 would round small updates away.
    """
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    where, source = _device(device), os.path.expanduser(name)  # noqa: PTH111
    try:
        if (record := Path(source, RECORD)).is_file():
            version = json.loads(record.read_bytes()).get("format_version", FORMAT_VERSION)
            if version != FORMAT_VERSION:
                raise TomoriError(f"Its format is version {version}, and not {FORMAT_VERSION}.")
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            source,
            dtype=torch.bfloat16 if has_bfloat16(where) and not training else torch.float32,
            trust_remote_code=False,
            use_safetensors=True,
            output_loading_info=True,
        )
    except Exception as error:  # The hub, tokenizers and safetensors share no narrower class.
        raise TomoriError(
            f"Cannot load {name}. It must be a folder or a hub name with safetensors weights and "
            f"no code of its own. {error}"
        ) from error
    model, found = loaded
    if missing := sorted(found["missing_keys"]):
        raise TomoriError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}.")
    if not text_mode:
        enable_tools(tokenizer)
    elif not tokenizer.chat_template:
        raise TomoriError(f"{name} has no chat template.")
    speed_up(model.to(where))
    return model, tokenizer


def context_of(model: PreTrainedModel) -> int:
    """How many tokens the model can attend to."""
    return int(getattr(model.config.get_text_config(), "max_position_embeddings", 1 << 30))


def stops_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> set[int]:
    """The tokens that end a reply."""
    own = model.generation_config.eos_token_id
    return {tokenizer.eos_token_id, *(own if isinstance(own, list) else [own])} - {None}


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context in which a float32 model multiplies in bfloat16, where that is faster."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def _device(name: str | None) -> torch.device:
    try:
        best = torch.accelerator.current_accelerator(check_available=True)
        return torch.zeros(1, device=name or best or "cpu").device
    except (RuntimeError, AssertionError) as error:
        raise TomoriError(f"Cannot use the device {name!r}: {error}") from error
