"""`Main_OnCommand`, and the actions on the project as a whole."""

from __future__ import annotations

from functools import partial

from tomori_env.reascript.api.markers import AddProjectMarker2, GoToMarker
from tomori_env.reascript.api.nudging import SetProjectGrid
from tomori_env.reascript.api.settings import GetSetRepeatEx
from tomori_env.reascript.api.timeline import (
    GetProjectLength,
    SetEditCurPos2,
    select_time,
    selection,
)
from tomori_env.reascript.api.undo import Undo_DoRedo2, Undo_DoUndo2
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.registry import ACTIONS, action, also, api

_RECORDING_OPTIONS = {
    40364: "the metronome",
    41818: "pre-roll on play",
    41819: "pre-roll on record",
}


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
    """What this script has set: at first, 0 for a recording option and otherwise -1."""
    at_first = 0 if command_id in _RECORDING_OPTIONS else -1
    return int(daw.scratch.get(("toggle", section_id, command_id), at_first))


@api
def GetToggleCommandState(daw: Daw, command_id: int) -> int:
    """GetToggleCommandStateEx for the main section."""
    return GetToggleCommandStateEx(daw, 0, command_id)


@api
def SetToggleCommandState(daw: Daw, section_id: int, command_id: int, state: int) -> bool:
    """Notes whether a toolbar button is lit."""
    daw.scratch["toggle", section_id, command_id] = state
    return True


def _toggle(daw: Daw, command: int) -> None:
    SetToggleCommandState(daw, 0, command, int(not GetToggleCommandState(daw, command)))


def _to_marker(daw: Daw, forwards: bool) -> None:
    times = [0, GetProjectLength(daw, None), *(marker.start_s for marker in daw.markers)]
    cursor_s = daw.view.cursor_s
    later = min((time for time in times if time > cursor_s), default=cursor_s)
    earlier = max((time for time in times if time < cursor_s), default=0)
    SetEditCurPos2(daw, None, later if forwards else earlier)


def _to_selection(daw: Daw, edge: int) -> None:
    SetEditCurPos2(daw, None, selection(daw)[edge])


def _add_region(daw: Daw) -> None:
    start_s, end_s = selection(daw)
    if end_s > start_s:
        AddProjectMarker2(daw, None, True, start_s, end_s, "", -1)


action(40029, "Undo.", lambda daw: Undo_DoUndo2(daw, None))
action(40030, "Redo.", lambda daw: Undo_DoRedo2(daw, None))
action(
    (40020, 40635, 40634, 40624), "Clear the time selection.", lambda daw: select_time(daw, 0, 0)
)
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
action((40630, 40632), "Cursor to the selection's start.", partial(_to_selection, edge=0))
action((40631, 40633), "Cursor to the selection's end.", partial(_to_selection, edge=1))
action(40172, "Cursor to the previous marker.", partial(_to_marker, forwards=False))
action(40173, "Cursor to the next marker.", partial(_to_marker, forwards=True))
action(
    40157,
    "Add a marker at the cursor.",
    lambda daw: AddProjectMarker2(daw, None, False, daw.view.cursor_s, 0, "", -1),
)
action(40174, "Add a region over the time selection.", _add_region)
action(1068, "Toggle looped playback.", lambda daw: GetSetRepeatEx(daw, None, 2))
for _number, _option in _RECORDING_OPTIONS.items():
    action(_number, f"Toggle {_option}, which is never heard.", partial(_toggle, command=_number))
for _number in range(1, 10):
    _go = partial(GoToMarker, proj=None, marker_index=_number, use_timeline_order=False)
    action(40160 + _number, f"Cursor to marker {_number}.", _go)
for _number, _note in zip((40781, 40780, 40779, 40778, 40776, 40775), range(6), strict=True):
    _set = partial(SetProjectGrid, proj=None, division=0.5**_note)
    action(_number, f"Set the grid to 1/{2**_note}.", _set)

action(
    (40622, 40623),
    "Copy between the time selection and the loop points, which are linked: does nothing.",
    lambda daw: None,
)
action(40026, "Save: succeeds, as the project is kept after every script.", lambda daw: None)
action(
    (
        *(65535, 1011, 1012, 1016, 40031, 40047, 40048, 40078, 40100, 40101, 40110, 40111),
        *(40112, 40113, 40150, 40151, 40245, 40271, 40291, 40293, 40295, 40441, 40638, 40667),
        *(40723, 40727, 40846, 40913, 41622, 40251, 40302, 40326, 40346, 40605, 40651, 40768),
        *(40906, 41157, 41325, 41326, *range(40454, 40464)),
    ),
    "Only concerns the screen or playback: succeeds and does nothing.",
    lambda daw: None,
)
action(
    (1156, 1157, 40041, 40070, 40145, 40309, 40753, 40754, 41117, 41118, 41119, 41120, 41121),
    "An option for editing with the mouse: succeeds and does nothing.",
    lambda daw: None,
)
