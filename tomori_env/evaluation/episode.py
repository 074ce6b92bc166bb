"""One agent on one request, within its budgets and under the recovery policy.

The policy: a step that fails for reasons of infrastructure is tried again, and the episode goes on
from there. It never starts afresh, so no failure can take back an action.
"""

import copy
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from math import isfinite
from numbers import Real
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from tomori_env.agents import Agent
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.session import Session

FIRST_WAIT_S = 1.0
"""The wait before a step's first retry. Each later one doubles it."""

TOKENS = ("prompt_tokens", "completion_tokens")

T = TypeVar("T")


@dataclass(frozen=True)
class Budget:
    """An episode's limits besides steps. They are checked before each action is asked for."""

    max_tokens: int | None = None
    max_seconds: float | None = None


@dataclass
class Episode:
    """What happened, as plain data."""

    observations: list[str] = field(default_factory=list)
    """The first observation, and then the answer to each action."""
    actions: list[str] = field(default_factory=list)
    messages: list[dict[str, Any]] | None = None
    usage: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    """Spent in the agent and the tools, without queueing and failed tries."""
    failures: list[str] = field(default_factory=list)
    ended: str | None = None
    """`delivered`; `steps`, `tokens` or `seconds` if that ran out; None if cut short."""

    @property
    def tokens(self) -> float:
        return sum(self.usage.get(name, 0) for name in TOKENS)


@dataclass(frozen=True)
class Recovery:
    """How often a failed step is tried again, and the signal that calls everything off."""

    retries: int = 2
    stop: threading.Event = field(default_factory=threading.Event)

    def attempt(self, episode: Episode, step: Callable[[], T]) -> T:
        for retry in range(self.retries + 1):
            if self.stop.wait(FIRST_WAIT_S * 2 ** (retry - 1) if retry else 0):
                episode.failures.append("The run was stopped.")
                break
            try:
                return step()
            except InfrastructureError as error:
                episode.failures.append(str(error))
        raise InfrastructureError(episode.failures[-1])


def run_episode(
    session: Session,
    observation: str,
    agent: Agent,
    *,
    budget: Budget | None = None,
    recovery: Recovery | None = None,
    episode: Episode | None = None,
    turn: AbstractContextManager[Any] | None = None,
) -> Episode:
    """Let an agent work until it delivers or a budget runs out. The result is `session.project`.

    Args:
        session: Just started, such as an environment's after `reset`.
        observation: Its first observation.
        agent: A new agent.
        budget: By default, only the session's steps are limited.
        recovery: By default, two retries.
        episode: Filled in as things happen. If it was cut short before, it goes on from there.
        turn: Held while tools run, to bound how many do at once.

    Raises:
        InfrastructureError: If a step keeps failing.
    """
    recovery, budget = recovery or Recovery(), budget or Budget()
    episode = episode or Episode()
    episode.observations, episode.ended = episode.observations or [observation], None

    def step(action: str) -> tuple[str, float]:
        with turn or nullcontext():
            return _timed(lambda: _step(session, action))

    if episode.actions:
        recovery.attempt(episode, lambda: _remind(agent, episode))
    while not (ended := _ending(session, episode, budget)):
        if session.steps == len(episode.actions):
            recovery.attempt(episode, lambda: _ask(agent, episode))
        answer, seconds = recovery.attempt(episode, lambda: step(episode.actions[session.steps]))
        if session.steps == len(episode.observations):  # Else it was only replayed.
            episode.observations.append(answer)
            episode.seconds += seconds
    episode.ended = ended
    return episode


def _ending(session: Session, episode: Episode, budget: Budget) -> str | None:
    if session.delivered:
        return "delivered"
    if session.finished:
        return "steps"
    if session.steps < len(episode.actions):
        return None
    if budget.max_tokens and episode.tokens >= budget.max_tokens:
        return "tokens"
    return "seconds" if budget.max_seconds and episode.seconds >= budget.max_seconds else None


def _ask(agent: Agent, episode: Episode) -> None:
    action, seconds = _timed(lambda: agent.act(episode.observations[-1]))
    if not isinstance(action, str):
        kind = type(action).__name__
        raise TomoriError(f"{type(agent).__name__}.act must return text, but returned a {kind}.")
    episode.actions.append(action)
    episode.seconds += seconds - getattr(agent, "lost_s", 0.0)
    episode.messages = _own_messages(agent)
    usage = dict(getattr(agent, "usage", None) or {})
    counts = {str(name): float(n) for name, n in usage.items() if isinstance(n, Real)}
    episode.usage = {k: int(n) if n.is_integer() else n for k, n in counts.items() if isfinite(n)}


def _own_messages(agent: Agent) -> list[dict[str, Any]] | None:
    """As plain data: agents often keep a client library's own objects among their messages."""
    own = getattr(agent, "messages", None) or []
    messages = [_plain(message) for message in own]
    is_chat = all(isinstance(message, dict) and "role" in message for message in messages)
    return messages if messages and is_chat else None


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_plain(entry) for entry in value]
    if isinstance(value, str):  # The library refuses half a surrogate pair.
        return value
    return to_jsonable_python(value, exclude_none=True, inf_nan_mode="null", fallback=str)


def _remind(agent: Agent, episode: Episode) -> None:
    """Bring a new agent to where the last one stood. Its answers change nothing."""
    if episode.messages and hasattr(agent, "resume"):
        agent.resume(copy.deepcopy(episode.messages), dict(episode.usage))
    else:
        for observation in episode.observations[: len(episode.actions)]:
            agent.act(observation)


def _step(session: Session, action: str) -> str:
    """Run an action whole or not at all, so that trying it again repeats none of its calls."""
    desk, tool_calls = copy.copy(session.desk), session.tool_calls
    try:
        return session.step(action)
    except InfrastructureError:
        session.desk, session.tool_calls = desk, tool_calls
        raise


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.monotonic()
    return work(), time.monotonic() - start
