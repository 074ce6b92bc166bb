"""An agent for a transformers model in this process."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from cachetools import LRUCache, cached
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tomori_env.agents.chat import ChatAgent, ContextFullError, Reply
from tomori_env.agents.context import Message
from tomori_env.agents.hf.batching import Batcher
from tomori_env.agents.hf.generation import Generator, Job
from tomori_env.agents.hf.loading import context_of, load, stops_of
from tomori_env.agents.hf.template import Tools, encode, read_reply, render
from tomori_env.errors import TomoriError


class LocalSettings(BaseModel):
    """The options of `hf:MODEL`."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    device: str | None = None
    """As torch names it. By default, a GPU if there is one."""
    text_mode: bool = False
    """For models whose chat template cannot show tool calls."""
    temperature: float = Field(0.0, ge=0)
    max_tokens: int = Field(1024, gt=0)
    """For one reply."""
    batch_size: int = Field(16, gt=0)


class HFAgent(ChatAgent):
    """A chat agent on this process's shared model. `options` are those of `LocalSettings`."""

    def __init__(
        self,
        model: str,
        *,
        prompt: str,
        tools: Tools,
        text_prompt: str,
        seed: int = 0,
        **options: Any,
    ) -> None:
        try:
            settings = LocalSettings(**options)
        except ValidationError as error:
            problem, known = error.errors()[0], ", ".join(LocalSettings.model_fields)
            raise TomoriError(
                f"Bad option {problem['loc'][0]}: {problem['msg']}. hf:MODEL takes {known}."
            ) from None
        # A folder's files are in the key, since training replaces its checkpoints.
        files = tuple(
            (f, f.stat().st_mtime_ns) for f in Path(model).expanduser().glob("*.safetensors")
        )
        super().__init__(
            _Seeded(_shared_model(model, settings, files), seed),
            prompt=prompt,
            tools=tools,
            text_prompt=text_prompt,
            text_mode=settings.text_mode,
        )


class LocalModel:
    """A model that any number of threads may share. Their requests are answered in batches."""

    def __init__(self, name: str, settings: LocalSettings) -> None:
        model, self._tokenizer = load(name, device=settings.device, text_mode=settings.text_mode)
        self._context, self._stops = context_of(model), stops_of(model, self._tokenizer)
        self._max_tokens = settings.max_tokens
        generator = Generator(model, self._stops, settings.temperature)
        self._complete = Batcher(generator.complete, settings.batch_size)
        self._tokenizing = threading.Lock()

    def reply(self, messages: Sequence[Message], tools: Tools, seed: int = 0) -> Reply:
        with self._tokenizing:
            prompt = encode(self._tokenizer, render(self._tokenizer, messages, tools, asking=True))
        room = min(self._max_tokens, self._context - len(prompt))
        if room < min(self._max_tokens, self._context // 8):
            raise ContextFullError(f"They take {len(prompt):,} of its {self._context:,} tokens.")
        try:
            written = self._complete(Job(prompt, room, Random(f"{seed} {prompt}")))
        except torch.OutOfMemoryError as error:
            raise TomoriError(f"Out of memory: try a lower -o batch_size. {error}") from error
        finished = written[-1] in self._stops
        with self._tokenizing:
            message = read_reply(self._tokenizer, prompt, written, tools, finished=finished)
        return Reply(message, (len(prompt), len(written)), None if finished else "cut_off")


@dataclass(frozen=True)
class _Seeded:
    model: LocalModel
    seed: int

    def reply(self, messages: Sequence[Message], tools: Tools) -> Reply:
        return self.model.reply(messages, tools, self.seed)


@cached(LRUCache(1), condition=threading.Condition())
def _shared_model(name: str, settings: LocalSettings, _files: object) -> LocalModel:
    return LocalModel(name, settings)
