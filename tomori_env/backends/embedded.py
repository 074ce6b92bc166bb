"""The default back end: Lua 5.4 in worker processes, and our own mixer."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakSet

from tomori_env.audio.tap import MIX, Tap
from tomori_env.project import Project
from tomori_env.reascript.pool import POOL
from tomori_env.reascript.script import Outcome, Permissions, Workspace
from tomori_env.reascript.services import Services

if TYPE_CHECKING:
    from tomori_env.audio.media import Audio

_open: WeakSet[EmbeddedBackend] = WeakSet()


class EmbeddedBackend:
    """Thread-safe and free to make: every instance in a process shares one pool of workers."""

    name = "embedded"

    def run_lua(self, workspace: Workspace, code: str, permissions: Permissions) -> Outcome:
        _open.add(self)
        services = Services(workspace, permissions)
        request = code, permissions.timeout_s, *workspace.memory
        status, output, *rest = POOL.run(workspace.project.block, request, services.answer)
        if status == "stopped":
            return Outcome.stopped(workspace, rest[0], output, services.heard_audio)
        results, error, root, changes = rest
        after = workspace.after(root, changes)
        return Outcome(after, status, output, results, error, services.heard_audio)

    def render(self, project: Project, start_s: float, end_s: float, tap: Tap = MIX) -> Audio:
        from tomori_env.audio.mixer import render

        return render(project, start_s, end_s, tap)

    def close(self) -> None:
        """Stop the workers, unless another back end that has used them is still open."""
        _open.discard(self)
        if not _open:
            POOL.stop_idle()
