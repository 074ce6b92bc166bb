"""An agent that holds a conversation with a language model, wherever that model runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from tomori_env.agents.context import Message, shortened
from tomori_env.errors import TomoriError
from tomori_env.tools.actions import action, parse_action, split_results

USAGE = (
    "prompt_tokens",
    "completion_tokens",
    "replies",
    "replies_without_usage",
    "replies_without_call",
    "replies_cut_off",
    "replies_unreadable",
    "shortenings",
)
FAULTS = {
    "cut_off": "Your reply was cut off at the token limit, so none of it ran. Be briefer.",
    "unreadable": "Your tool call could not be read, so it did not run. Send it again.",
}


@dataclass(frozen=True)
class Reply:
    """What a model answered."""

    message: Message
    """An assistant message in OpenAI's format, as untidy as it came."""
    tokens: tuple[int, int] | None = None
    """Those of the prompt and of the completion, if known."""
    fault: Literal["cut_off", "unreadable"] | None = None
    lost_s: float = 0.0
    """The time that failed requests for it took, with the waits after them."""


class ContextFullError(TomoriError):
    """The conversation is too long for the model."""


class ChatModel(Protocol):
    """A language model. It keeps no conversation, so one serves any number of agents."""

    def reply(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply:
        """The next message. `tools` is empty in text mode.

        Raises:
            ContextFullError: The agent then asks again, with fewer or shorter messages.
        """


class ChatAgent:
    """Turns observations into chat messages, and a model's replies into actions.

    A reply with no call delivers. One that was cut off runs nothing, and costs a step.

    Args:
        model: The model, which may be shared.
        prompt: The system prompt that goes with `tools`.
        tools: The tools' schemas.
        text_prompt: The system prompt for text mode.
        text_mode: Describe the tools in words, for models or servers without tool calls.

    Attributes:
        messages: The whole conversation, even where the model has been sent less.
        usage: A count for each name in `USAGE`.
        closing_words: The last reply, if it held no call: a summary, or perhaps a question.
        lost_s: The last reply's, which runs do not charge to the episode.
    """

    def __init__(
        self,
        model: ChatModel,
        *,
        prompt: str,
        tools: Sequence[dict[str, Any]],
        text_prompt: str,
        text_mode: bool = False,
    ) -> None:
        self.messages: list[Message] = []
        self.usage = dict.fromkeys(USAGE, 0)
        self.closing_words, self.lost_s = "", 0.0
        self._model = model
        self._tools = [] if text_mode else list(tools)
        self._context: list[Message] = []
        self._request_at = 1
        self._add({"role": "system", "content": text_prompt if text_mode else prompt})

    def act(self, observation: str) -> str:
        """The next action. If this raises, it may be called again with the same observation."""
        self._observe(observation)
        reply = self._ask()
        self._count(reply)
        self.closing_words, self.lost_s = "", reply.lost_s
        message = _tidy(reply.message, self.usage["replies"])
        self._add(message)
        if reply.fault:
            self._observe(FAULTS[reply.fault])
            return ""
        if calls := reply.message.get("tool_calls"):
            # The environment gets the arguments as they came, so that it can say what is wrong.
            return json.dumps([_function(call) for call in calls], ensure_ascii=False)
        text = _text(message)
        if self._holds_call(text):
            return text
        self.usage["replies_without_call"] += 1
        self.closing_words = text.rpartition("</think>")[2].strip()
        return action("deliver")

    def end_request(self, observation: str) -> None:
        """Take the last observation of a request, so that the next one may bring another."""
        if self.messages[-1].get("tool_calls") or self.messages[-1]["role"] != "assistant":
            self._observe(observation)
            # Some chat templates refuse a user's message straight after a tool's.
            self._add({"role": "assistant", "content": "Done."})
        self._request_at = len(self._context)

    def resume(self, messages: Sequence[Message], usage: Mapping[str, int]) -> None:
        """Carry on an episode from another agent's `messages` and `usage`."""
        self.messages, self._context, self._request_at = list(messages), list(messages), 1
        self.usage |= usage

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self._context.append(message)

    def _observe(self, observation: str) -> None:
        """Answer the last reply, unless that is done already."""
        if self.messages[-1]["role"] in ("user", "tool"):
            return
        calls = self.messages[-1].get("tool_calls", [])
        for call, result in zip(calls, split_results(observation, len(calls)), strict=True):
            self._add({"role": "tool", "tool_call_id": call["id"], "content": result})
        if not calls:
            self._add({"role": "user", "content": observation})

    def _ask(self) -> Reply:
        while True:
            try:
                return self._model.reply(self._context, self._tools)
            except ContextFullError as error:
                shorter = shortened(self._context, self._request_at)
                if shorter is None:
                    raise TomoriError(
                        f"The model's context cannot hold even the prompt and request. {error}"
                    ) from error
                self._context, self._request_at = shorter, 1
                self.usage["shortenings"] += 1

    def _count(self, reply: Reply) -> None:
        prompt_tokens, completion_tokens = reply.tokens or (0, 0)
        self.usage["prompt_tokens"] += prompt_tokens
        self.usage["completion_tokens"] += completion_tokens
        self.usage["replies"] += 1
        self.usage["replies_without_usage"] += reply.tokens is None
        if reply.fault:
            self.usage[f"replies_{reply.fault}"] += 1

    def _holds_call(self, text: str) -> bool:
        """A model that calls `run_lua` properly and then shows Lua is quoting it, not acting."""
        calls = (call for message in self.messages for call in message.get("tool_calls", []))
        quoting = any(call["function"]["name"] == "run_lua" for call in calls)
        return bool(parse_action(text.replace("```lua", "```") if quoting else text))


def _tidy(message: Message, turn: int) -> Message:
    """A reply as servers will take it back, with all that they added, such as its reasoning."""
    tidy = {key: value for key, value in message.items() if value not in (None, [])}
    tidy |= {"role": "assistant", "content": message.get("content") or ""}
    calls: dict[str, Message] = {}
    for call in tidy.get("tool_calls", []):
        identifier, function = call.get("id"), _function(call)
        if not identifier or not isinstance(identifier, str) or identifier in calls:
            identifier = f"c{turn:04d}n{len(calls):03d}"  # Mistral wants nine letters or digits.
        function["arguments"] = _object_text(function["arguments"])
        calls[identifier] = call | {"id": identifier, "type": "function", "function": function}
    return tidy | {"tool_calls": list(calls.values())} if calls else tidy


def _function(call: Message) -> Message:
    function = call.get("function") or {}
    arguments = function.get("arguments")
    blank = isinstance(arguments, str) and arguments.strip() in ("", "null")
    return {"name": str(function.get("name") or "unnamed"), "arguments": {} if blank else arguments}


def _object_text(arguments: Any) -> str:
    """Servers parse past calls for their chat templates, and refuse any but a JSON object."""
    try:
        value = json.loads(arguments, strict=False) if isinstance(arguments, str) else arguments
        value = value if isinstance(value, dict) else {}
        return json.dumps(value, ensure_ascii=False, allow_nan=False).encode().decode()
    except (ValueError, RecursionError):
        return "{}"


def _text(message: Message) -> str:
    content = message["content"]
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    return str(content)
