"""The program itself: what it is, handles, extended state, and small conversions."""

from __future__ import annotations

import math
from typing import Any

from tomori_env.project.effects import from_db, to_db
from tomori_env.project.envelope import fader_gain, fader_position
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import MAX_KEPT_BYTES, ScriptError
from tomori_env.reascript.registry import FUNCTIONS, ReaProject, api, without_project

IN_LUA = {
    "ShowConsoleMsg": ("reaper.ShowConsoleMsg(string msg)", "Prints text, adding no line break."),
    "defer": (
        "boolean = reaper.defer(function callback)",
        "Runs the callback after the script. A script that keeps deferring ends after 300 cycles.",
    ),
    "runloop": ("boolean = reaper.runloop(function callback)", "The same as defer."),
    "atexit": ("reaper.atexit(function callback)", "Runs the callback when the script ends."),
    "time_precise": ("number = reaper.time_precise()", "A simulated clock, in seconds."),
    "new_array": (
        "reaper.array = reaper.new_array([table values], [integer size])",
        "A buffer of numbers, indexed from 1, for GetAudioAccessorSamples. Its methods, called "
        "with a dot, are clear, copy, table, resize, get_alloc, multiply, fft, ifft and fft_real.",
    ),
}
"""The signature and text of each function that the sandbox itself provides."""


@api
def APIExists(daw: Daw, function_name: str) -> bool:
    """Whether the reaper table has a function of this name."""
    return function_name in FUNCTIONS or function_name in IN_LUA


@api
def GetAppVersion(daw: Daw) -> str:
    """The version of REAPER that this engine follows."""
    return "7.66/linux-x86_64"


@api
def GetOS(daw: Daw) -> str:
    """Always "Other", as on Linux, so that scripts run alike everywhere."""
    return "Other"


@without_project("ValidatePtr")
def ValidatePtr2(daw: Daw, proj: ReaProject, pointer: Any, ctypename: str) -> bool:
    """Whether a handle is still good and of a type such as "MediaTrack*" or "MediaItem*"."""
    return pointer is not None and pointer.alive and ctypename.removesuffix("*") == pointer.TYPE


@api
def GetExtState(daw: Daw, section: str, key: str) -> str:
    """A value kept by SetExtState, or an empty string."""
    return daw.ext_state.get((section.lower(), key.lower()), "")


@api
def HasExtState(daw: Daw, section: str, key: str) -> bool:
    """Whether SetExtState has kept a value here."""
    return (section.lower(), key.lower()) in daw.ext_state


@api
def SetExtState(daw: Daw, section: str, key: str, value: str, persist: bool = False) -> None:
    """Keeps a string for later scripts of this episode, outside the project."""

    def size(name: tuple[str, str], text: str | None) -> int:
        return 0 if text is None else 64 + len(name[0]) + len(name[1]) + len(text)

    name = section.lower(), key.lower()
    kept = daw.scratch.get("kept") or sum(size(*item) for item in daw.ext_state.items())
    kept += size(name, value) - size(name, daw.ext_state.get(name))
    if kept > MAX_KEPT_BYTES:
        raise ScriptError(f"the limit is {MAX_KEPT_BYTES >> 20} MiB of extended state")
    daw.ext_state[name], daw.scratch["kept"] = value, kept


@api
def DeleteExtState(daw: Daw, section: str, key: str, persist: bool = False) -> None:
    """Forgets a value kept by SetExtState."""
    daw.ext_state.pop((section.lower(), key.lower()), None)
    daw.scratch["kept"] = None


@api
def DB2SLIDER(daw: Daw, x: float) -> float:
    """The fader position, from 0 to 1000, of a gain in dB. 0 dB is 716."""
    return 716 if x == 0 else min(fader_position(from_db(min(x, 100))), 1000)


@api
def SLIDER2DB(daw: Daw, y: float) -> float:
    """The gain in dB at a fader position from 0 to 1000."""
    return 0 if y == 716 else max(to_db(fader_gain(min(max(y, 0), 1000))), -1000)


@api
def mkvolstr(daw: Daw, text: str, vol: float) -> str:
    """A linear gain as text, such as "-6.02dB"."""
    gain_db = to_db(abs(vol))
    if gain_db <= -150:
        return "-inf dB"
    decimals = 2 if abs(gain_db) < 10 else 1 if abs(gain_db) < 100 else 0
    return f"{gain_db:{'+' if gain_db else ''}.{decimals}f}dB"


@api
def mkpanstr(daw: Daw, text: str, pan: float) -> str:
    """A pan position as text: "center", "30%L" or "30%R"."""
    percent = math.floor(abs(pan) * 100 + 0.5)
    return f"{percent}%{'L' if pan < 0 else 'R'}" if percent else "center"


@api
def mkvolpanstr(daw: Daw, text: str, vol: float, pan: float) -> str:
    """A linear gain and a pan position as text."""
    return f"{mkvolstr(daw, text, vol)} {mkpanstr(daw, text, pan)}"


@api
def parsepanstr(daw: Daw, text: str) -> float:
    """The pan position, from -1 to 1, in text such as "30%L"."""
    digits = text.upper().strip("%LR ")
    share = float(digits) / 100 if digits.lstrip("-").replace(".", "", 1).isdecimal() else 0
    return min(max(-share if "L" in text.upper() else share, -1), 1)


@api
def ColorToNative(daw: Daw, r: int, g: int, b: int) -> int:
    """A colour from red, green and blue, each 0 to 255. Add 0x1000000 to make it count."""
    return (r & 255) | (g & 255) << 8 | (b & 255) << 16


@api
def ColorFromNative(daw: Daw, col: int) -> tuple[int, int, int]:
    """The red, green and blue of a colour."""
    return col & 255, col >> 8 & 255, col >> 16 & 255


@api
def genGuid(daw: Daw, guid: str = "") -> str:
    """A new GUID."""
    return daw.new_guid()


@api
def guidToString(daw: Daw, guid: str, text: str = "") -> str:
    """Returns the GUID, which in Lua is already a string."""
    return guid


@api
def stringToGuid(daw: Daw, text: str, guid: str = "") -> str:
    """Returns the text, which in Lua is already a GUID."""
    return text
