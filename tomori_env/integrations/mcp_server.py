"""The tools over the Model Context Protocol, on a benchmark case or on a user's own project."""

# ruff: noqa: E402

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tomori_env.env import TomoriMixEnv
from tomori_env.errors import TomoriError, import_extra
from tomori_env.integrations.own_project import OwnProject, claim_folder
from tomori_env.session import Rules
from tomori_env.tools.actions import action

import_extra("mcp", "mcp")

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

RESULT_FILE = "result.json"


def case_server(
    env: TomoriMixEnv, *, case: str | None = None, seed: int | None = None, out: Path | None = None
) -> Server[Any]:
    """Serve one episode, in which each call is a step. The last one's result has the scores."""
    if out:
        claim_folder(out, RESULT_FILE)
    observation, _ = env.reset(seed=seed, options={"case": case})
    rewards: list[float] = []

    def step(text: str) -> str:
        if env.session.finished:
            raise TomoriError("The episode has ended.")
        answer, reward, terminated, truncated, info = env.step(text)
        rewards.append(reward)
        if not (terminated or truncated):
            return answer
        result = json.dumps(
            {"case": info["case"], "backend": env.backend.name, "truncated": truncated}
            | {"reward": sum(rewards), "scores": info["scores"]}
        )
        if out:
            (out / RESULT_FILE).write_text(f"{result}\n", "utf-8")
            try:
                env.save_delivery(out)
            except TomoriError as error:
                answer += f"\nNot all could be saved: {error}"
        return f"{answer}\n{result}"

    return _server(env.rules, observation, step)


def project_server(own: OwnProject) -> Server[Any]:
    """Serve a project for any number of requests. Each edit is saved, and `deliver` renders."""
    session = own.session

    def step(text: str) -> str:
        session.steps = 0  # The user decides when to stop.
        answer = session.step(text)
        if session.delivered:
            session.start("")
            changes = own.changes_since(session.desk.original)
            return f"{answer} {own.deliver()}\n{changes}"
        if own.edited:
            own.save()
        return answer

    return _server(session.rules, "The user is the client. Begin with inspect_project.", step)


def serve_stdio(server: Server[Any]) -> None:
    """Serve until the client goes away."""

    async def serve() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)


def _server(rules: Rules, opening: str, step: Callable[[str], str]) -> Server[Any]:
    """The task is in the server's instructions, and in a prompt for clients that drop those."""
    task, turn = f"{rules.prompt}\n\n{opening}", anyio.Lock()
    tools = [
        types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters)
        for tool in rules.tools.values()
    ]

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            async with turn:
                text = action(call.name, **call.arguments or {})
                answer = await anyio.to_thread.run_sync(step, text)
        except (TomoriError, OSError) as error:
            answer = f"Error: {error}"
        content = types.TextContent(text=answer.encode(errors="replace").decode())
        return types.CallToolResult(content=[content], is_error=answer.startswith("Error:"))

    async def list_prompts(*_: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[types.Prompt(name="mix", description="The task.")])

    async def get_prompt(*_: Any) -> types.GetPromptResult:
        message = types.PromptMessage(role="user", content=types.TextContent(text=task))
        return types.GetPromptResult(messages=[message])

    return Server(
        "tomori",
        version=version("tomori-env"),
        instructions=task,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )
