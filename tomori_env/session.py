"""A project with its tools, workflow and budget. It knows nothing of references or scores."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

from tomori_env.backends import open_backend
from tomori_env.backends.protocol import Backend
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.project import Project
from tomori_env.reascript.script import Workspace
from tomori_env.tools import tools_for
from tomori_env.tools.actions import (
    HOW_TO_ACT,
    MAX_OBSERVATION,
    MAX_RESULT,
    Call,
    cut,
    join_results,
    parse_action,
)
from tomori_env.tools.readback import overview
from tomori_env.tools.tool import Desk, Tool
from tomori_env.tools.workflows import workflow_named

_ROLE = (
    "You are a mixing engineer working in a REAPER project. Carry out the client's request with "
    "the tools, change nothing else, and then deliver. Earlier requests are already done. Track, "
    "effect and parameter indices count from 0. Raw parameter values are not dB or Hz: look up "
    "their scales."
)
_WARNING_STEPS = 3


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What a session allows."""

    workflow: str = "full"
    max_steps: int = 40
    """The actions allowed for one request. An action may hold several calls."""
    script_timeout_s: float = 5.0

    def __post_init__(self) -> None:
        workflow_named(self.workflow)
        if self.max_steps < 1 or not self.script_timeout_s > 0:
            raise TomoriError(f"max_steps and script_timeout_s must be above 0: {self}")

    @cached_property
    def tools(self) -> dict[str, Tool[Any]]:
        return tools_for(workflow_named(self.workflow))

    @property
    def schemas(self) -> list[dict[str, Any]]:
        return [tool.schema for tool in self.tools.values()]

    @property
    def prompt(self) -> str:
        """The system prompt for a model that is given `schemas`."""
        return f"{_ROLE} {workflow_named(self.workflow).guidance}"

    @property
    def text_prompt(self) -> str:
        """The system prompt for a policy that is not: it also lists the tools and how to act."""
        usages = "\n".join(tool.usage for tool in self.tools.values())
        return f"{self.prompt}\n\nTools:\n{usages}\n\n{HOW_TO_ACT}"


class Session:
    """Answers text actions with text observations.

    A policy's mistake is an observation. Only an `InfrastructureError` is ever raised.
    """

    def __init__(
        self,
        project: Project,
        rules: Rules | None = None,
        *,
        backend: str | Backend = "embedded",
        prepare_audio: Callable[[], None] = lambda: None,
    ) -> None:
        self.rules = rules or Rules()
        self.desk = Desk(
            open_backend(backend),
            Workspace(project),
            workflow_named(self.rules.workflow),
            self.rules.script_timeout_s,
            partial(_prepare, prepare_audio),
            original=project,
        )
        self.steps = 0
        self.tool_calls = 0

    @property
    def project(self) -> Project:
        return self.desk.project

    @property
    def delivered(self) -> bool:
        return self.desk.delivered

    @property
    def steps_left(self) -> int:
        return self.rules.max_steps - self.steps

    @property
    def finished(self) -> bool:
        return self.delivered or self.steps_left <= 0

    def start(self, request: str, history: Sequence[str] = ()) -> str:
        """Take up a request, with a new budget of steps, and give its first observation."""
        self.steps, self.desk.delivered, self.desk.measured = 0, False, False
        earlier = ["Earlier requests:", *(f"- {text}" for text in history)] if history else []
        parts = [*earlier, f"Request: {request}", "", cut(overview(self.project), MAX_RESULT)]
        return cut("\n".join([*parts, f"Steps left: {self.steps_left}"]), MAX_OBSERVATION)

    def step(self, action: str) -> str:
        """Run the calls in one action."""
        calls = parse_action(action) or [Call("", {}, f"No tool call found. {HOW_TO_ACT}")]
        observation = join_results([self.call(call) for call in calls])
        self.steps += 1
        if not self.finished and self.steps_left <= _WARNING_STEPS:
            observation += f"\nSteps left: {self.steps_left}"
        return observation

    def call(self, call: Call) -> str:
        """Run one call, whatever the budget."""
        if self.delivered:
            return "Not run: the project has been delivered."
        self.tool_calls += bool(call.name)
        if call.problem:
            return f"Error: {call.problem}"
        if call.name not in self.rules.tools:
            offered = ", ".join(tool.signature for tool in self.rules.tools.values())
            return f"Error: there is no tool {call.name[:60]!r}. The tools are {offered}."
        try:
            return self.rules.tools[call.name](self.desk, call.arguments)
        except InfrastructureError:
            raise
        except TomoriError as error:
            return f"Error: {error}"

    def copy(self) -> Self:
        """An independent session in the same state. Projects are immutable, so this is cheap."""
        twin = copy.copy(self)
        twin.desk = self.desk.copy()
        return twin


def _prepare(prepare_audio: Callable[[], None]) -> None:
    """Missing or altered audio is never the policy's doing, so it must not be an observation."""
    try:
        prepare_audio()
    except TomoriError as error:
        raise InfrastructureError(str(error)) from error
