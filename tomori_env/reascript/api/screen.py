"""Windows, the mouse, dialogs, playback and the computer's folders: there are none of them."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from typing import Any

from tomori_env.reascript.api.timeline import GetProjectLength
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.files import absolute
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import nth
from tomori_env.reascript.registry import FUNCTIONS, Function, ReaProject, also, api

_NO_EFFECT = "Succeeds and does nothing: there is no screen."
_NO_SCREEN = "There is no screen or mouse, so this always gives"
_NOT_PLAYING = "Nothing ever plays, so this always gives"

_CONSTANTS: list[tuple[str, str, Any, str]] = [
    (
        "PreventUIRefresh UpdateArrange UpdateTimeline UpdateItemInProject UpdateItemLanes "
        "TrackList_AdjustWindows TrackList_UpdateAllExternalSurfaces ClearConsole RefreshToolbar "
        "RefreshToolbar2 TrackCtl_SetToolTip Help_Set ThemeLayout_RefreshAll DockWindowRefresh "
        "Main_UpdateLoopInfo MarkTrackItemsDirty ClearPeakCache CSurf_FlushUndo adjustZoom "
        "CSurf_OnZoom CSurf_OnScroll CSurf_SetTrackListChange CSurf_SetSurfaceVolume "
        "CSurf_SetSurfacePan CSurf_SetSurfaceMute CSurf_SetSurfaceSolo CSurf_SetSurfaceSelected "
        "SetMixerScroll SetMasterTrackVisibility PCM_Source_Destroy set_action_options "
        "OnStopButton OnStopButtonEx CSurf_OnStop",
        "None",
        None,
        _NO_EFFECT,
    ),
    (
        "GetMainHwnd MIDIEditor_GetActive MIDIEditor_GetTake GetMixerScroll GetItemFromPoint "
        "GetTrackFromPoint",
        "Any",
        None,
        f"{_NO_SCREEN} nil.",
    ),
    ("GetMousePosition", "tuple[int, int]", (0, 0), f"{_NO_SCREEN} 0, 0."),
    ("GetThingFromPoint", "tuple[Any, str]", (None, ""), f"{_NO_SCREEN} nil."),
    ("GetMasterTrackVisibility GetThemeColor GetEnvelopeUIState", "int", 0, f"{_NO_SCREEN} 0."),
    ("CountTCPFXParms", "int", 0, f"{_NO_SCREEN} 0."),
    ("GetUserFileNameForRead", "tuple[bool, str]", (False, ""), "Always cancelled: false."),
    ("GetHZoomLevel", "float", 100, f"{_NO_SCREEN} 100 pixels a second."),
    ("my_getViewport", "tuple[int, int, int, int]", (0, 0, 1920, 1080), f"{_NO_SCREEN} full HD."),
    ("PCM_Source_BuildPeaks", "int", 0, "No waveforms are drawn, so this always gives 0."),
    ("GetPlayState GetPlayStateEx GetAllProjectPlayStates", "int", 0, f"{_NOT_PLAYING} 0."),
    ("Track_GetPeakInfo", "float", 0, f"{_NOT_PLAYING} 0. Use an audio accessor."),
    ("Track_GetPeakHoldDB", "float", -1.5, f"{_NOT_PLAYING} -1.5. Use an audio accessor."),
    ("GetOutputLatency", "float", 0, f"{_NOT_PLAYING} 0."),
    ("GetNumAudioInputs GetNumAudioOutputs", "int", 2, "Always 2."),
    ("GetAudioDeviceInfo get_config_var_string", "tuple[bool, str]", (False, ""), "Always false."),
    ("GetResourcePath GetExePath", "str", "/reaper", "Always /reaper, which starts out empty."),
    ("get_ini_file", "str", "/reaper/reaper.ini", "Always /reaper/reaper.ini, which is absent."),
    ("RecursiveCreateDirectory", "int", 1, "Succeeds: a script's files need no folders."),
    ("EnumerateSubdirectories", "Any", None, "Always nil: a script's files have no folders."),
    ("AddRemoveReaScript", "int", 0, "Always 0, for failure: scripts cannot be registered."),
]


def _always(value: Any) -> Callable[[Daw], Any]:
    return lambda daw: value


for _names, _returns, _value, _doc in _CONSTANTS:
    for _name in _names.split():
        FUNCTIONS[_name] = Function(_name, _always(_value), _doc, tuple, _returns)


@api
def get_action_context(daw: Daw) -> tuple[bool, str, int, int, int, int, int, str]:
    """As for a script run from the action list. The second result is its path, in /scripts."""
    return False, f"/scripts/{daw.ask('script_name')}", 0, 0, -1, -1, -1, ""


@api
def LocalizeString(daw: Daw, src_string: str) -> str:
    """Returns the text as it is."""
    return src_string


@also("MB")
def ShowMessageBox(daw: Daw, msg: str, title: str = "", type_: int = 0) -> int:
    """Prints the message and answers OK (1), or Yes (6) or Retry (4) where there is no OK."""
    daw.say(f"{title}: {msg}" if title else msg)
    return {2: 4, 3: 6, 4: 6, 5: 4}.get(type_ & 15, 1)


@api
def ReaScriptError(daw: Daw, errmsg: str) -> None:
    """Prints the message. One that starts with ! ends the script with an error."""
    if errmsg.startswith("!"):
        raise ScriptError(errmsg[1:])
    daw.say(errmsg)


@api
def GetUserInputs(
    daw: Daw, title: str, num_inputs: int, captions_csv: str, retvals_csv: str
) -> tuple[bool, str]:
    """Nobody is there to type, so this accepts the default values, or cancels if there are none."""
    dialog = daw.scratch["dialogs"] = daw.scratch.get("dialogs", -1) + 1
    if (typed := daw.ask("typed", dialog)) is not None:
        return True, typed
    accepted = bool(retvals_csv.strip(","))
    daw.say(f"[{title}: nobody to ask, so it was {'left as it is' if accepted else 'cancelled'}]")
    return accepted, retvals_csv


@api
def GetSet_ArrangeView2(daw: Daw, proj: ReaProject) -> tuple[float, float]:
    """The visible range of time, which is always the whole project."""
    return 0, GetProjectLength(daw, proj)


@also("GetPlayPosition2", "GetPlayPositionEx", "GetPlayPosition2Ex")
def GetPlayPosition(daw: Daw) -> float:
    """Nothing ever plays, so this is the edit cursor's time."""
    return daw.view.cursor_s


@also("GetCursorContext2")
def GetCursorContext(daw: Daw) -> int:
    """What SetCursorContext last chose: 0 tracks (at first), 1 items, 2 envelopes."""
    return int(daw.scratch.get("context", 0))


@api
def file_exists(daw: Daw, path: str) -> bool:
    """Whether a path is one of the script's own files, the project's media, or a render."""
    known = absolute(path) in daw.files.own or absolute(path) in daw.files.media
    return known or daw.ask("find_render", path) is not None


@api
def EnumerateFiles(daw: Daw, path: str, fileindex: int) -> str | None:
    """The name of one of the script's own files or the project's media in a folder, or nil."""
    paths = map(posixpath.split, sorted({*daw.files.own, *daw.files.media}))
    return nth([name for folder, name in paths if folder == absolute(path)], fileindex)
