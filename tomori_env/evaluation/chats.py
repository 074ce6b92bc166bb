"""Episodes in the chat format, whatever kind of agent played them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tomori_env.agents.context import Message
from tomori_env.evaluation.episode import Episode
from tomori_env.evaluation.folder import RunFolder, as_episode
from tomori_env.tools.actions import parse_action, split_results

_ROUNDING = 1e-6  # Audio is float32.


def conversations(
    folder: str | Path, *, min_reward: float | None = None, object_arguments: bool = False
) -> Iterator[dict[str, Any]]:
    """Each episode's `messages` and `tools`, with its `case` and `reward`.

    Args:
        folder: A run's.
        min_reward: Leave out episodes that earned less.
        object_arguments: Give arguments as objects, as transformers' chat templates take them.
            By default they are JSON text, as in OpenAI's format.
    """
    run = RunFolder(folder)
    manifest = run.manifest()
    for row in run.rows():
        if min_reward is not None and not row["reward"] >= min_reward - _ROUNDING:
            continue
        messages = messages_of(as_episode(run.transcript(row)), manifest["prompt"])
        if object_arguments:
            for call in (call for message in messages for call in message.get("tool_calls") or ()):
                with suppress(TypeError, ValueError):  # An object already, or a broken call.
                    call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        in_words = messages[0].get("content") == manifest["text_prompt"]
        tools = [] if in_words else manifest["tool_schemas"]
        yield {"messages": messages, "tools": tools, "case": row["case"], "reward": row["reward"]}


def messages_of(episode: Episode, prompt: str) -> list[Message]:
    """The agent's own messages, or else its actions as tool calls. The last is the agent's."""
    if episode.messages:
        return episode.messages
    messages: list[Message] = [{"role": "system", "content": prompt}]
    ids: list[str] = []
    for step, (observation, action) in enumerate(
        zip(episode.observations, episode.actions, strict=False)
    ):
        results = zip(ids, split_results(observation, len(ids)), strict=True)
        answers = [{"role": "tool", "tool_call_id": id, "content": text} for id, text in results]
        messages += answers or [{"role": "user", "content": observation}]
        messages.append(_reply(action, step))
        ids = [call["id"] for call in messages[-1].get("tool_calls", ())]
    return messages


def _reply(action: str, step: int) -> Message:
    calls = parse_action(action)
    if not calls or any(call.problem for call in calls):
        return {"role": "assistant", "content": action}
    tool_calls = [
        {
            "id": f"c{step:04d}n{number:03d}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)},
        }
        for number, (name, arguments, _) in enumerate(calls)
    ]
    return {"role": "assistant", "content": "", "tool_calls": tool_calls}
