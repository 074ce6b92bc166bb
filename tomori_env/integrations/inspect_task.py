"""The benchmark as an Inspect AI task: `inspect eval tomori_env/mix --model MODEL`."""

# ruff: noqa: E402

import json
from collections import defaultdict
from functools import lru_cache
from typing import Any

from tomori_env.agents.chat import FAULTS
from tomori_env.env.mix import TomoriMixEnv
from tomori_env.errors import TomoriError, import_extra
from tomori_env.evaluation.player import scored_in
from tomori_env.evaluation.statistics import ratios
from tomori_env.project import Project
from tomori_env.session import Session
from tomori_env.tools.actions import MAX_RESULT, Call, cut
from tomori_env.tools.tool import Tool

import_extra("inspect_ai", "inspect")

import anyio
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import (
    Metric,
    SampleScore,
    Score,
    Scorer,
    Target,
    grouped,
    mean,
    metric,
    scorer,
    stderr,
)
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef, ToolParams


@task
def mix(suite: str = "bench", **options: Any) -> Task:
    """Every case of a suite. `options` are those of `TomoriMixEnv`, such as `form`."""
    options |= {"suite": str(suite)}
    env = _environment(json.dumps(options))
    if env.suite.endless:
        raise TomoriError(f"The suite {suite} is endless: evaluate on a frozen one, such as bench.")
    samples = [
        Sample(
            id=case.id,
            input=case.request,
            metadata={"form": case.form, "transition": f"{case.song} {case.step}"},
        )
        for case in map(env.suite.case, env.suite.ids())
    ]
    return Task(
        dataset=samples,
        setup=open_session(options),
        solver=work(),
        scorer=reward(),
        turn_limit=env.rules.max_steps,
        metadata={
            "suite_checksum": env.suite.checksum,
            "backend": env.backend.name,
            "tools": list(env.rules.tools),
        },
    )


@lru_cache(maxsize=8)
def _environment(options_json: str) -> TomoriMixEnv:
    return TomoriMixEnv(**json.loads(options_json))


@solver
def open_session(options: dict[str, Any]) -> Solver:
    """Give a sample its prompt and its tools, for whichever solver follows."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        env = _environment(json.dumps(options)).copy()
        observation, _ = env.reset(options={"case": state.sample_id})
        state.store.set("options", options)
        state.messages = [
            ChatMessageSystem(content=env.rules.prompt),
            ChatMessageUser(content=observation),
        ]
        state.tools = [_bound(t, env.session, state).as_tool() for t in env.rules.tools.values()]
        return state

    return solve


def _bound(tool: Tool[Any], session: Session, state: TaskState) -> ToolDef:
    """The project goes into the sample's store, so that a log can be scored again."""

    async def execute(**kwargs: Any) -> str:
        result = await anyio.to_thread.run_sync(session.call, Call(tool.name, kwargs))
        if session.project != session.desk.original or "project" in state.store:
            state.store.set("project", session.project.text)
        state.store.set("delivered", session.delivered)
        return cut(result, MAX_RESULT)

    # The tool checks for stray arguments itself, and `deliver` forgives them.
    parameters = ToolParams(**tool.parameters, additionalProperties=True)
    return ToolDef(execute, tool.name, tool.description, parameters, max_output=0)


@solver
def work() -> Solver:
    """Ask the model until it delivers or makes no call. The task limits its turns."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        while not (state.completed or state.store.get("delivered")):
            state = await generate(state, tool_calls="single")
            if state.output.message.tool_calls:
                continue
            if state.output.stop_reason != "max_tokens":
                break
            state.messages.append(ChatMessageUser(content=FAULTS["cut_off"]))
        return state

    return solve


@metric(scores="unreduced")
def paper_scores() -> Metric:
    """The figures of `tomori eval`: accuracies pool controls, and the rest average cases."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        parts = defaultdict(list)
        for sample in scores:
            for name, ratio in (sample.score.metadata or {})["ratios"].items():
                parts[name].append(ratio)
        return {
            name: sum(part for part, _ in own) / sum(whole for _, whole in own)
            for name, own in parts.items()
        }

    return compute


@scorer(
    metrics=[
        mean(),
        stderr(cluster="transition"),
        grouped(mean(), "form", all=False),
        paper_scores(),
    ]
)
def reward() -> Scorer:
    """Score the project as the solver left it."""

    def evaluate(state: TaskState) -> Score:
        env = _environment(json.dumps(state.store.get("options")))
        case = env.suite.case(str(state.sample_id))
        text = state.store.get("project")
        project = case.before if text is None else Project.parse(text, case.before.folder)
        steps = sum(message.role == "assistant" for message in state.messages)
        row = scored_in(env, case, project, steps)
        figures = ratios(row | {"ended": None, "failures": 0, "usage": {}})
        unwanted = ("reward", "first_attempt")
        kept = {name: ratio for name, ratio in figures.items() if name not in unwanted}
        return Score(value=row["reward"], metadata=row | {"ratios": kept})

    async def score(state: TaskState, target: Target) -> Score:
        return await anyio.to_thread.run_sync(evaluate, state)

    return score
