"""Undo. A script that changes the project leaves an undo point, whether or not it asks for one."""

from __future__ import annotations

from tomori_env.reascript.daw import Daw, History
from tomori_env.reascript.registry import ReaProject, also, api, without_project


@without_project("Undo_BeginBlock")
def Undo_BeginBlock2(daw: Daw, proj: ReaProject) -> None:
    """Starts a group of edits that one undo takes back."""
    daw.undo_depth += 1


@without_project("Undo_EndBlock")
def Undo_EndBlock2(daw: Daw, proj: ReaProject, descchange: str, extraflags: int = -1) -> None:
    """Ends the group that Undo_BeginBlock started, and names it."""
    daw.undo_depth = max(daw.undo_depth - 1, 0)
    Undo_OnStateChange2(daw, proj, descchange)


@also("Undo_OnStateChangeEx2", "Undo_OnStateChange_Item")
@without_project("Undo_OnStateChangeEx")
@without_project("Undo_OnStateChange")
def Undo_OnStateChange2(daw: Daw, proj: ReaProject, descchange: str) -> None:
    """Makes a named undo point of the edits since the last one."""
    if not daw.undo_depth:
        daw.commit(descchange)


def _step(daw: Daw, back: bool) -> bool:
    present = daw.commit("ReaScript: Run")
    source: History = daw.undo if back else daw.redo
    if not source:
        return False
    description, state = daw.point(source.pop())
    (daw.redo if back else daw.undo).append((description, present))
    daw.load(state)
    return True


@api
def Undo_DoUndo2(daw: Daw, proj: ReaProject) -> int:
    """Takes back (reverts) the last edit, even an earlier script's. Returns 0 if there is none."""
    return _step(daw, back=True)


@api
def Undo_DoRedo2(daw: Daw, proj: ReaProject) -> int:
    """Makes the last undone edit again. Returns 0 if there is none."""
    return _step(daw, back=False)


@api
def Undo_CanUndo2(daw: Daw, proj: ReaProject) -> str | None:
    """The name of the edit that undo would take back, or nil."""
    return daw.point(daw.undo[-1])[0] if daw.undo else None


@api
def Undo_CanRedo2(daw: Daw, proj: ReaProject) -> str | None:
    """The name of the edit that redo would make, or nil."""
    return daw.point(daw.redo[-1])[0] if daw.redo else None


@also("IsProjectDirty")
def GetProjectStateChangeCount(daw: Daw, proj: ReaProject) -> int:
    """How many undo points there are."""
    return len(daw.undo)
