"""A conversation as tokens. Evaluation and training both go through here, and so agree."""

import copy
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase
from trl.chat_template_utils import add_response_schema, parse_response, supports_tool_calling

from tomori_env.agents.context import Message
from tomori_env.errors import TomoriError

# ChatML. Tools are listed by signature alone: their JSON schemas would triple a short episode.
# What users and tools wrote cannot spell a control token.
CHAT_TEMPLATE = r"""
{%- for message in messages -%}
  {{- '<|im_start|>' + message.role + '\n' -}}
  {%- if message.role == 'assistant' -%}
    {{- message.content or '' -}}
  {%- else -%}
    {{- message.content | replace('<|', '< |') -}}
  {%- endif -%}
  {%- if loop.first and tools -%}
    {{- '\nTools:' -}}
    {%- for tool in tools -%}
      {{- '\n' + tool.function.name -}}
      {{- '(' + tool.function.parameters.properties | join(', ') + ')' -}}
    {%- endfor -%}
    {{- '\nCall one as <tool_call>{"name": ..., "arguments": {...}}</tool_call>' -}}
  {%- endif -%}
  {%- for call in message.tool_calls or [] -%}
    {{- '<tool_call>{"name": ' + call.function.name | tojson -}}
    {{- ', "arguments": ' + call.function.arguments | tojson + '}</tool_call>' -}}
  {%- endfor -%}
  {{- '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}
  {{- '<|im_start|>assistant\n' -}}
{%- endif -%}
""".strip()

RESPONSE_TEMPLATE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "content": {"close": "<|im_end|>", "content": "text"},
        "tool_calls": {
            "open": "<tool_call>",
            "close": "</tool_call>",
            "content": "json",
            "repeats": True,
            "transform": {"type": "function", "function": "{content}"},
        },
    },
}
"""How transformers reads a reply in `CHAT_TEMPLATE` back."""

Tools = Sequence[dict[str, Any]]


def enable_tools(tokenizer: PreTrainedTokenizerBase) -> None:
    """Keep a chat template that shows tool calls. Replace one that would drop them."""
    if tokenizer.chat_template and supports_tool_calling(tokenizer):
        if not tokenizer.response_template:
            with suppress(ValueError):  # Unknown to TRL: the environment then reads the text.
                add_response_schema(tokenizer)
    elif {"<|im_start|>", "<|im_end|>"} <= tokenizer.get_added_vocab().keys():
        tokenizer.chat_template, tokenizer.response_template = CHAT_TEMPLATE, RESPONSE_TEMPLATE
        tokenizer.eos_token = "<|im_end|>"
    else:
        raise TomoriError(
            f"{tokenizer.name_or_path} has no chat template for tool calls, and lacks the ChatML "
            "tokens that ours needs. If it is a chat model, evaluate it with -o text_mode=true."
        )


def render(
    tokenizer: PreTrainedTokenizerBase, messages: Sequence[Message], tools: Tools, *, asking: bool
) -> str:
    """The text of messages in OpenAI's format, with the opening of a reply if `asking`."""
    messages = copy.deepcopy(list(messages))
    for call in (call for message in messages for call in message.get("tool_calls") or ()):
        if isinstance(arguments := call["function"]["arguments"], str):
            call["function"]["arguments"] = json.loads(arguments)
    try:
        text = tokenizer.apply_chat_template(
            messages, tools=list(tools) or None, add_generation_prompt=asking, tokenize=False
        )
    except TemplateError as error:
        raise TomoriError(f"The model's chat template refuses the conversation: {error}") from error
    return str(text)


def encode(tokenizer: PreTrainedTokenizerBase, text: str) -> list[int]:
    """The tokens of rendered text, which has its special tokens already."""
    return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))


def read_reply(
    tokenizer: PreTrainedTokenizerBase,
    prompt: list[int],
    written: list[int],
    tools: Tools,
    *,
    finished: bool,
) -> Message:
    """The message that a model wrote, read as TRL reads it. What is no call stays as text."""
    if finished and tools and tokenizer.response_template:
        return dict(parse_response(tokenizer, written, prompt, list(tools)))
    return {"role": "assistant", "content": tokenizer.decode(written[: -1 if finished else None])}
