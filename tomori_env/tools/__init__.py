"""The tools that a policy calls, each declared once."""

from typing import Any

from tomori_env.tools.editing import DELIVER, INSPECT_PROJECT, RUN_LUA
from tomori_env.tools.listening import MEASURE_AUDIO, RENDER
from tomori_env.tools.sandbox import sandbox_problem
from tomori_env.tools.search import SEARCH_DOCS
from tomori_env.tools.shell import SHELL
from tomori_env.tools.tool import Tool
from tomori_env.tools.workflows import Workflow

TOOLS: tuple[Tool[Any], ...] = (
    INSPECT_PROJECT,
    SEARCH_DOCS,
    RUN_LUA,
    MEASURE_AUDIO,
    RENDER,
    SHELL,
    DELIVER,
)


def tools_for(workflow: Workflow) -> dict[str, Tool[Any]]:
    """The tools that a workflow offers, by name. `shell` also needs a working sandbox."""
    allowed = (tool for tool in TOOLS if workflow.audio or not tool.hears)
    return {tool.name: tool for tool in allowed if tool is not SHELL or not sandbox_problem()}
