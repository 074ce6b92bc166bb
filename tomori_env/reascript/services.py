"""What the parent does for a running script."""

from collections.abc import Callable
from typing import Any

from tomori_env.reascript.script import Permissions, Workspace

Render = Callable[..., Any]


class Services:
    """Answers one script's questions."""

    def __init__(self, workspace: Workspace, permissions: Permissions, render: Render) -> None:
        self.heard_audio = False

    def answer(self, name: str, *arguments: Any) -> tuple[bool | None, Any]:
        return True, None
