"""An agent for a model behind any server that speaks OpenAI's chat completions."""

import json
import os
import random
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai
from cachetools import LRUCache, cached
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tomori_env.agents.chat import ChatAgent, ContextFullError, Reply
from tomori_env.agents.context import Message
from tomori_env.errors import InfrastructureError, TomoriError

_KEY_VARIABLE = "OPENAI_API_KEY"
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 120.0
_RETRIES_TO_CONNECT = 2
_SHORTEST_SECRET = 8

# Servers agree on neither a status nor a code for these, so their words decide.
_CONTEXT_FULL = re.compile(
    r"context[ _](length|size|window|limit)|maximum (model|prompt) length|"
    r"(prompt|input) is too long|input token count|too many (input )?tokens|token limit",
    re.IGNORECASE,
)
_BAD_GENERATION = re.compile(
    r"tool_use_failed|(failed to parse|error parsing) (tool call|input at pos)|"
    r"model produced output that does not match",
    re.IGNORECASE,
)


class ModelSettings(BaseModel):
    """Which model to ask, and how. It holds no key, so it is safe to record and to send."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    model: str = Field(min_length=1)
    base_url: str | None = None
    """Default: `OPENAI_BASE_URL`, or else OpenAI."""
    text_mode: bool = False
    """For servers without tool calls."""
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, gt=0)
    """For one reply. Like the temperature, it is left to the server unless set."""
    extra_body: dict[str, Any] = {}
    """More fields for each request, such as `reasoning_effort`."""
    api_key_env: str = Field(_KEY_VARIABLE, pattern="^[A-Z_][A-Z0-9_]*$")
    """The name of the environment variable that holds the key."""
    timeout_s: float = Field(600.0, gt=0)
    retries: int = Field(6, ge=0)


class OpenAIAgent(ChatAgent):
    """A chat agent on this process's shared client. `options` are those of `ModelSettings`."""

    def __init__(
        self,
        model: str,
        *,
        prompt: str,
        tools: Sequence[dict[str, Any]],
        text_prompt: str,
        seed: int = 0,
        **options: Any,
    ) -> None:
        del seed  # Some servers refuse one, and few promise to honour it.
        settings = _settings(model, options)
        shared = _shared_model(settings.model_dump_json(), _read_key(settings))
        super().__init__(
            shared,
            prompt=prompt,
            tools=tools,
            text_prompt=text_prompt,
            text_mode=settings.text_mode,
        )


class _Call(BaseModel):
    function: dict[str, Any] | None = None


class _Shape(BaseModel):
    """What a message must be, however untidy. No model decides this, so all else is a failure."""

    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None


class _Failure(NamedTuple):
    status: int
    """HTTP's, or 0 without an answer."""
    text: str
    wait_s: float = 0.0


class OpenAIModel:
    """One pool of connections, which any number of threads may share.

    Rate limits, server errors and lost connections are retried, and then raise
    `InfrastructureError`. What retrying cannot mend, such as a wrong key, raises `TomoriError`.
    """

    def __init__(self, settings: ModelSettings, key: str) -> None:
        self.settings, self._key, self._has_answered = settings, key, False
        # The library's retries go by status alone, and would give a model's bad call a new draw.
        self._client = openai.OpenAI(
            api_key=self._key or "none",
            base_url=settings.base_url or "https://api.openai.com/v1",
            timeout=openai.Timeout(settings.timeout_s, connect=10.0),
            max_retries=0,
        )
        official = self._client.base_url.host == "api.openai.com"
        options = {
            "temperature": settings.temperature,
            "max_completion_tokens" if official else "max_tokens": settings.max_tokens,
        }
        self._options = {name: value for name, value in options.items() if value is not None}

    def reply(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply:
        body = {"model": self.settings.model, "messages": messages, **self._options}
        body |= ({"tools": tools} if tools else {}) | self.settings.extra_body
        attempt, start, lost_s = 0, time.monotonic(), 0.0
        while isinstance(answer := self._post(body), _Failure):
            if _BAD_GENERATION.search(answer.text):
                return Reply({}, fault="unreadable", lost_s=lost_s)
            self._raise_if_final(answer, attempt)
            backoff_s = _FIRST_WAIT_S * 2**attempt * random.uniform(0.75, 1.25)
            time.sleep(min(answer.wait_s or backoff_s, _LONGEST_WAIT_S))
            attempt, lost_s = attempt + 1, time.monotonic() - start
        return replace(answer, lost_s=lost_s)

    def _post(self, body: dict[str, Any]) -> Reply | _Failure:
        """Failures are returned, so that no traceback chains to an error that quotes the key."""
        try:
            # The typed method would walk the whole conversation in Python, on every step.
            text = self._client.post("/chat/completions", body=body, cast_to=str)
        except openai.APIStatusError as error:
            self._has_answered = True
            wait = error.response.headers.get("retry-after", "")
            wait_s = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else 0.0
            return _Failure(error.status_code, error.response.text, wait_s)
        except openai.APIConnectionError as error:
            return _Failure(0, f"{error} {error.__cause__ or ''}")
        self._has_answered = True
        # A short key is a placeholder, such as "EMPTY", that a reply may hold by chance.
        return _read(self._hide_key(text) if len(self._key) >= _SHORTEST_SECRET else text)

    def _raise_if_final(self, failure: _Failure, attempt: int) -> None:
        status, settings = failure.status, self.settings
        text = " ".join(self._hide_key(failure.text).split())[:600]
        verb = f"answered {status}" if status else "did not answer"
        said = f"{self._client.base_url} {verb}: {text}"
        if status == 413 or (status != 429 and _CONTEXT_FULL.search(text)):
            raise ContextFullError(said)
        if status in (401, 403):
            raise TomoriError(f"Check the key in {settings.api_key_env}. {said}")
        if status == 404:
            raise TomoriError(f"Check the model {settings.model!r} and the base URL. {said}")
        if re.search(r"support tool|tools? .{0,30}(requires|not supported)", text):
            raise TomoriError(f"For a server without tool calls, set text_mode=true. {said}")
        if (300 <= status < 500 and status not in (408, 409, 429)) or "insufficient_quota" in text:
            raise TomoriError(said)
        if not self._has_answered and attempt >= _RETRIES_TO_CONNECT:
            raise TomoriError(f"Check the base URL, and that the server is running. {said}")
        if attempt >= settings.retries:
            raise InfrastructureError(f"After {attempt + 1} attempts, {said}")

    def _hide_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def _read(text: str) -> Reply | _Failure:
    """Gateways also report failures with status 200, in the body or as the reason to finish."""
    try:
        # Half of a surrogate pair is valid in JSON, but could be neither sent back nor saved.
        body = json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
        choice = body["choices"][0]
        message, reason = dict(choice["message"]), choice.get("finish_reason")
        usage = dict(body.get("usage") or {})
        _Shape.model_validate(message)
    except (ValueError, LookupError, TypeError):
        return _Failure(200, text)
    if reason in ("error", "abort", "insufficient_system_resource"):
        return _Failure(200, f"The reply ended with {reason!r}. {choice.get('error', '')}")
    tokens: Any = usage.get("prompt_tokens"), usage.get("completion_tokens")
    known = all(isinstance(count, int) for count in tokens)
    cut_off = reason in ("length", "model_length")
    return Reply(message, tokens if known else None, "cut_off" if cut_off else None)


@cached(LRUCache(16), condition=threading.Condition())
def _shared_model(settings_json: str, key: str) -> OpenAIModel:
    return OpenAIModel(ModelSettings.model_validate_json(settings_json), key)


def _settings(model: str, options: dict[str, Any]) -> ModelSettings:
    """No error repeats a value, which might be a key given by mistake."""
    base_url = options.get("base_url") or os.environ.get("OPENAI_BASE_URL") or None
    try:
        settings = ModelSettings.model_validate(options | {"model": model, "base_url": base_url})
    except ValidationError as error:
        problems = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        names = ", ".join(list(ModelSettings.model_fields)[1:])
        raise TomoriError(f"{problems}. The options of openai:MODEL are {names}.") from None
    if taken := settings.extra_body.keys() & {"model", "messages", "tools", "stream"}:
        raise TomoriError(f"extra_body cannot set {', '.join(sorted(taken))}.")
    if base_url:
        _check_url(base_url)
    return settings


def _read_key(settings: ModelSettings) -> str:
    variable = settings.api_key_env
    key = os.environ.get(variable, "").strip()
    if not key and (settings.base_url is None or variable != _KEY_VARIABLE):
        raise TomoriError(f"Set {variable} to your API key, or give a local server's base URL.")
    if not (key.isascii() and key.isprintable()):
        raise TomoriError(f"{variable} holds characters that no API key has.")
    return key


def _check_url(url: str) -> None:
    """The URL is recorded and shown, so it must hold no secret. Nor is a bad one repeated."""
    try:
        parts = urlsplit(url)
        plain = parts.port != 0 and not (parts.username or parts.password or parts.query)
    except ValueError:
        plain = False
    if not (plain and parts.scheme in ("http", "https") and parts.hostname):
        raise TomoriError(
            "The base URL must be like http://localhost:8000/v1, with no password or query. "
            "A key goes in an environment variable."
        )
