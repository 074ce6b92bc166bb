"""Runs a script on a worker, and makes its outcome."""

from typing import Any

from tomori_env.project import Project
from tomori_env.reascript.pool import POOL
from tomori_env.reascript.script import Outcome, Permissions, UndoPoint, Workspace
from tomori_env.reascript.services import Services
from tomori_env.reascript.wire import patched


def run_script(workspace: Workspace, code: str, permissions: Permissions) -> Outcome:
    """Run one script."""
    project, points = workspace.project, workspace.undo + workspace.redo
    services = Services(workspace, permissions)
    names = [(point.description, at) for at, point in enumerate(points)]
    history = names[: len(workspace.undo)], names[len(workspace.undo) :]
    request = code, permissions.timeout_s, workspace.ext_state, workspace.files, *history
    kind, *reply = POOL.run(project.block, request, services.answer)
    if kind == "stopped":
        reason, output = reply
        error = f"The script was stopped: {reason}. The project is as it was before the script."
        return Outcome(workspace, "stopped", output, (), error, services.heard_audio)
    status, output, results, error, root, (ext_state, files, *history) = reply

    def point(description: str, state: Any) -> UndoPoint:
        if isinstance(state, int):
            return points[state]
        return UndoPoint(description, with_root(patched(state, project.block)))

    def with_root(block: Any) -> Project:
        return project if block is project.block else project.with_block(block)

    undo, redo = (tuple([point(*entry) for entry in entries]) for entries in history)
    after = Workspace(with_root(root), ext_state, files, undo, redo)
    return Outcome(after, status, output, results, error, services.heard_audio)
