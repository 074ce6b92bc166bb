"""Shortening a conversation that no longer fits in a model's context."""

import json
from collections.abc import Iterator
from typing import Any

from tomori_env.tools.actions import cut

Message = dict[str, Any]
"""A chat message in OpenAI's format."""

_STUB = 200
_SHARE_KEPT = 0.6
_REMOVED = "\n[Some of your steps are left out here, for room. Their edits are in the project.]"


def shortened(messages: list[Message], request_at: int) -> list[Message] | None:
    """The system prompt, the current request and a shorter rest, or None if no more can go.

    Earlier requests go first, then the text of old results, then old steps, and last the newest
    step. Much goes at once, so that a server's cache of the prefix serves the next steps too.
    """
    system, request, steps = messages[0], messages[request_at], messages[request_at + 1 :]
    if request_at > 1:
        return [system, request, *steps]
    if not steps:
        return None
    goal = _SHARE_KEPT * _size(steps)
    kept = next(shorter for shorter in _ever_shorter(steps) if _size(shorter) <= goal)
    if len(kept) < len(steps):
        request = request | {"content": request["content"].removesuffix(_REMOVED) + _REMOVED}
    return [system, request, *kept]


def _ever_shorter(steps: list[Message]) -> Iterator[list[Message]]:
    steps = list(steps)
    replies = [at for at, message in enumerate(steps) if message["role"] == "assistant"]
    for at in range(replies[-1]):
        steps[at] = _cut(steps[at], _STUB)
        yield steps
    for at in replies[1:]:
        yield steps[at:]
    newest = steps[replies[-1] :]
    limit = _size(newest)
    while (limit := limit // 2) >= _STUB:
        yield [_cut(message, limit) for message in newest]
    yield []


def _cut(message: Message, limit: int) -> Message:
    if message["role"] == "assistant":
        return message
    return message | {"content": cut(message["content"], limit)}


def _size(messages: list[Message]) -> int:
    return sum(len(json.dumps(message, ensure_ascii=False)) for message in messages)
