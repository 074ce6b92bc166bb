"""`Main_OnCommand`, and the actions on the project as a whole."""

from __future__ import annotations

from functools import partial

from tomori_env.reascript.api.markers import AddProjectMarker2
from tomori_env.reascript.api.rendering import render_project, render_stems
from tomori_env.reascript.api.timeline import (
    GetProjectLength,
    GetSet_LoopTimeRange2,
    SetEditCurPos2,
)
from tomori_env.reascript.api.undo import Undo_DoRedo2, Undo_DoUndo2
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.registry import ACTIONS, action, also, api


@also("Main_OnCommandEx")
def Main_OnCommand(daw: Daw, command: int, flag: int = 0) -> None:
    """Runs an action by number, such as 40406 (volume envelope), 40029 (undo) or 42230 (render)."""
    if command == 0 and "lookup" in daw.scratch:
        name = daw.scratch["lookup"][:80]
        raise ScriptError(f"no action {name!r}: extensions such as SWS are not installed")
    if command not in ACTIONS:
        near = min(ACTIONS, key=lambda number: abs(number - command))
        raise ScriptError(f"no action {command} here; the nearest is {near}: {ACTIONS[near].doc}")
    ACTIONS[command].run(daw)


@api
def NamedCommandLookup(daw: Daw, command_name: str) -> int:
    """The number of an action given as digits; 0 for an extension's or a script's."""
    daw.scratch["lookup"] = command_name
    return int(command_name[:9]) if command_name.isascii() and command_name.isdigit() else 0


@api
def ReverseNamedCommandLookup(daw: Daw, command_id: int) -> str | None:
    """Always nil, as for all of REAPER's own actions."""
    return None


@api
def GetToggleCommandStateEx(daw: Daw, section_id: int, command_id: int) -> int:
    """What SetToggleCommandState set in this script, or -1."""
    return int(daw.scratch.get(("toggle", section_id, command_id), -1))


@api
def GetToggleCommandState(daw: Daw, command_id: int) -> int:
    """GetToggleCommandStateEx for the main section."""
    return GetToggleCommandStateEx(daw, 0, command_id)


@api
def SetToggleCommandState(daw: Daw, section_id: int, command_id: int, state: int) -> bool:
    """Notes whether a toolbar button is lit."""
    daw.scratch["toggle", section_id, command_id] = state
    return True


def selection(daw: Daw) -> tuple[float, float]:
    """The time selection."""
    return GetSet_LoopTimeRange2(daw, None, False, False)


def select_time(daw: Daw, start_s: float, end_s: float) -> None:
    """Set the time selection."""
    GetSet_LoopTimeRange2(daw, None, True, False, start_s, end_s)


def _to_marker(daw: Daw, forwards: bool) -> None:
    times = [0, GetProjectLength(daw, None), *(marker.start_s for marker in daw.markers)]
    cursor_s = daw.view.cursor_s
    later = min((time for time in times if time > cursor_s), default=cursor_s)
    earlier = max((time for time in times if time < cursor_s), default=0)
    SetEditCurPos2(daw, None, later if forwards else earlier)


def _add_region(daw: Daw) -> None:
    start_s, end_s = selection(daw)
    if end_s > start_s:
        AddProjectMarker2(daw, None, True, start_s, end_s, "", -1)


action(40029, "Undo.", lambda daw: Undo_DoUndo2(daw, None))
action(40030, "Redo.", lambda daw: Undo_DoRedo2(daw, None))
action((40020, 40635, 40634), "Clear the time selection.", lambda daw: select_time(daw, 0, 0))
action(
    40625,
    "Start the time selection at the cursor.",
    lambda daw: select_time(daw, daw.view.cursor_s, max(selection(daw)[1], daw.view.cursor_s)),
)
action(
    40626,
    "End the time selection at the cursor.",
    lambda daw: select_time(daw, min(selection(daw)[0], daw.view.cursor_s), daw.view.cursor_s),
)
action(40042, "Cursor to the project's start.", lambda daw: SetEditCurPos2(daw, None, 0))
action(40043, "Cursor to its end.", lambda d: SetEditCurPos2(d, None, GetProjectLength(d, None)))
action(
    40630, "Cursor to the selection's start.", lambda d: SetEditCurPos2(d, None, selection(d)[0])
)
action(40631, "Cursor to the selection's end.", lambda d: SetEditCurPos2(d, None, selection(d)[1]))
action(40172, "Cursor to the previous marker.", partial(_to_marker, forwards=False))
action(40173, "Cursor to the next marker.", partial(_to_marker, forwards=True))
action(
    40157,
    "Add a marker at the cursor.",
    lambda daw: AddProjectMarker2(daw, None, False, daw.view.cursor_s, 0, "", -1),
)
action(40174, "Add a region over the time selection.", _add_region)
action((41824, 42230), "Render (bounce) the project with its RENDER_ settings.", render_project)

for _number, (_channels, _point, _selection) in {
    40788: (2, "post_fx", False),
    40789: (1, "post_fx", False),
    40405: (2, "post_fader", False),
    40537: (1, "post_fader", False),
    41719: (2, "post_fx", True),
    41721: (1, "post_fx", True),
    41716: (2, "post_fader", True),
    41718: (1, "post_fader", True),
}.items():
    action(
        _number,
        f"Render {'the time selection of ' * _selection}selected tracks to "
        f"{'mono' if _channels == 1 else 'stereo'} {_point.replace('_', '-')} stems; mute them.",
        partial(render_stems, channels=_channels, point=_point, selection=_selection),
    )

action(40026, "Save: succeeds, as the project is kept after every script.", lambda daw: None)
action(
    (
        *(65535, 1011, 1012, 1016, 40031, 40047, 40048, 40078, 40100, 40101, 40110, 40111),
        *(40112, 40113, 40150, 40151, 40245, 40271, 40291, 40293, 40295, 40441, 40638, 40667),
        *(40723, 40727, 40846, 40913, 41622),
    ),
    "Only concerns the screen or playback: succeeds and does nothing.",
    lambda daw: None,
)
action(
    (1156, 1157, 40041, 40070, 40145, 40309, 40753, 40754, 41117, 41118, 41119, 41120, 41121),
    "An option for editing with the mouse: succeeds and does nothing.",
    lambda daw: None,
)
