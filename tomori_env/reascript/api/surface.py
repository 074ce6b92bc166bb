"""The calls that move a track's controls as a hand or a control surface would."""

from __future__ import annotations

from collections.abc import Callable

from tomori_env.project.effects import from_db
from tomori_env.project.view import Field, integer
from tomori_env.reascript.api.sends import GetTrackSendUIVolPan, set_send
from tomori_env.reascript.api.track_values import CUSTOM_COLOR, VALUES
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError, nearest
from tomori_env.reascript.live import MediaTrack
from tomori_env.reascript.registry import api, declare, stored


def _moved(key: str, old: float, value: float, relative: bool) -> float:
    if not relative:
        return value
    return old * from_db(min(value, 1000)) if key == "D_VOL" else old + value


def _knob(key: str) -> Callable[..., float]:
    def move(daw: Daw, track: MediaTrack, value: float, relative: bool) -> float:
        VALUES.set(track, key, _moved(key, VALUES.get(track, key), value, relative))
        daw.touched_track = track
        return float(VALUES.get(track, key))

    return move


def _send_knob(key: str, receives: bool) -> Callable[..., float]:
    def move(daw: Daw, track: MediaTrack, index: int, value: float, relative: bool) -> float:
        index, at = -1 - index if receives else index, 1 + (key == "D_PAN")
        old = GetTrackSendUIVolPan(daw, track, index)[at]
        set_send(track, index, key, _moved(key, old, value, relative))
        return GetTrackSendUIVolPan(daw, track, index)[at]

    return move


def press(track: MediaTrack, key: str, state: int) -> int:
    """Set a switch, or toggle it if `state` is negative, and return its new state."""
    state = not VALUES.get(track, key) if state < 0 else state
    # REAPER's solo button solos in place.
    VALUES.set(track, key, 2 if key == "I_SOLO" and state else state)
    return int(VALUES.get(track, key))


def _buttons(key: str) -> tuple[Callable[..., bool], Callable[..., int]]:
    def on_change(daw: Daw, track: MediaTrack, state: int) -> bool:
        return bool(press(track, key, state))

    def set_ui(daw: Daw, track: MediaTrack, state: int) -> int:
        return press(track, key, state)

    return on_change, set_ui


for _name, _key in {"Volume": "D_VOL", "Pan": "D_PAN", "Width": "D_WIDTH"}.items():
    _doc = f"Sets {_key} and returns it. A relative value is added{' in dB' * (_key == 'D_VOL')}."
    for _function in (f"CSurf_On{_name}Change", f"CSurf_On{_name}ChangeEx", f"SetTrackUI{_name}"):
        declare(_function, _knob(_key), _doc)
    for _kind in ("Send", "Recv") * (_key != "D_WIDTH"):
        declare(f"CSurf_On{_kind}{_name}Change", _send_knob(_key, _kind == "Recv"), _doc)

for _name, _ui_name, _key in (
    ("Mute", "Mute", "B_MUTE"),
    ("Solo", "Solo", "I_SOLO"),
    ("RecArm", "RecArm", "I_RECARM"),
    ("InputMonitor", "InputMonitor", "I_RECMON"),
    ("FX", "", "I_FXEN"),
    ("Selected", "", "I_SELECTED"),
    ("", "Polarity", "B_PHASE"),
):
    _doc = f"Sets {_key}, or toggles it if the state is negative, and returns it."
    for _suffix in ("Change", "ChangeEx") * bool(_name):
        declare(f"CSurf_On{_name}{_suffix}", _buttons(_key)[0], _doc)
    if _ui_name:
        declare(f"SetTrackUI{_ui_name}", _buttons(_key)[1], _doc)


@api
def GetTrackUIVolPan(daw: Daw, track: MediaTrack) -> tuple[bool, float, float]:
    """Returns true and the track's linear gain and pan."""
    return True, track.view.gain, track.view.pan


@api
def GetTrackUIPan(daw: Daw, track: MediaTrack) -> tuple[bool, float, float, int]:
    """Returns true, the pan and width (or both dual-pan positions), and the pan mode."""
    view = track.view
    mode = view.pan_mode if view.pan_mode >= 0 else daw.view.pan_mode
    return True, *((view.pan_left, view.pan_right) if mode == 6 else (view.pan, view.width)), mode


@api
def GetTrackUIMute(daw: Daw, track: MediaTrack) -> tuple[bool, bool]:
    """Returns true and whether the track is muted."""
    return True, track.view.mute


@api
def GetTrackState(daw: Daw, track: MediaTrack) -> tuple[str, int]:
    """The track's name and flags: 1 folder, 2 selected, 4 FX on, 8 muted, 16 soloed, 64 armed."""
    view = track.view
    bits = [view.folder_depth > 0, view.selected, view.fx_enabled, view.mute, view.solo > 0]
    bits += [view.solo in (2, 6), VALUES.get(track, "I_RECARM")]
    bits += [VALUES.get(track, "I_RECMON") == mode for mode in (1, 2)]
    bits += [not VALUES.get(track, key) for key in ("B_SHOWINTCP", "B_SHOWINMIXER")]
    return "MASTER" if track.is_master else view.name, sum(b << at for at, b in enumerate(bits))


@api
def MuteAllTracks(daw: Daw, mute: bool) -> None:
    """Mutes or unmutes every track."""
    for track in daw.tracks:
        VALUES.set(track, "B_MUTE", mute)


@api
def SoloAllTracks(daw: Daw, solo: int) -> None:
    """Sets every track's I_SOLO."""
    for track in daw.tracks:
        VALUES.set(track, "I_SOLO", solo)


@api
def ClearAllRecArmed(daw: Daw) -> None:
    """Disarms every track."""
    for track in daw.tracks:
        VALUES.set(track, "I_RECARM", 0)


@api
def BypassFxAllTracks(daw: Daw, bypass: int) -> None:
    """Bypasses (1) or enables (0) every track's FX chain; -1 bypasses them unless all are."""
    bypassed = any(track.view.fx_enabled for track in daw.tracks) if bypass < 0 else bypass
    for track in daw.tracks:
        VALUES.set(track, "I_FXEN", not bypassed)


@api
def AnyTrackSolo(daw: Daw) -> bool:
    """Whether any track is soloed."""
    return any(track.view.solo for track in daw.tracks)


@api
def GetMasterMuteSoloFlags(daw: Daw) -> int:
    """The master's flags: 1 muted, 4 mono."""
    return integer(daw.master.view.fields("MUTESOLO")[0])


@api
def GetTrackColor(daw: Daw, track: MediaTrack) -> int:
    """The track's colour with 0x1000000 added, or 0 if it has none."""
    color: int = VALUES.get(track, "I_CUSTOMCOLOR")
    return color if color & CUSTOM_COLOR else 0


@api
def SetTrackColor(daw: Daw, track: MediaTrack, color: int) -> None:
    """Colours a track. Make the colour with ColorToNative."""
    VALUES.set(track, "I_CUSTOMCOLOR", color & 0xFFFFFF | CUSTOM_COLOR)


@api
def GetTrackAutomationMode(daw: Daw, tr: MediaTrack) -> int:
    """The track's I_AUTOMODE."""
    return int(VALUES.get(tr, "I_AUTOMODE"))


@api
def SetTrackAutomationMode(daw: Daw, tr: MediaTrack, mode: int) -> None:
    """Sets the track's I_AUTOMODE."""
    VALUES.set(tr, "I_AUTOMODE", mode)


@api
def SetAutomationMode(daw: Daw, mode: int, onlySel: bool) -> None:
    """Sets I_AUTOMODE on every track, or on those selected."""
    for track in daw.tracks:
        if track.view.selected or not onlySel:
            VALUES.set(track, "I_AUTOMODE", mode)


@api
def IsTrackVisible(daw: Daw, track: MediaTrack, mixer: bool) -> bool:
    """Whether the track is shown in the mixer, or in the track list."""
    return bool(VALUES.get(track, "B_SHOWINMIXER" if mixer else "B_SHOWINTCP"))


_GROUP_FIELDS = [
    *(
        f"{control}_{role}"
        for control in ("VOLUME", "PAN", "MUTE", "SOLO", "RECARM", "POLARITY", "AUTOMODE")
        for role in ("LEAD", "FOLLOW")
    ),
    *("VOLUME_REVERSE", "PAN_REVERSE", "NO_LEAD_WHEN_FOLLOW", "WIDTH_REVERSE", "WIDTH_LEAD"),
    *("WIDTH_FOLLOW", "VOLUME_VCA_LEAD", "VOLUME_VCA_FOLLOW", "VOLUME_VCA_FOLLOW_ISPREFX"),
    *("MEDIA_EDIT_LEAD", "MEDIA_EDIT_FOLLOW"),
]


def _membership(line_key: str) -> Callable[..., int]:
    def run(daw: Daw, tr: MediaTrack, groupname: str, setmask: int, setvalue: int) -> int:
        name = groupname.upper().replace("MASTER", "LEAD").replace("SLAVE", "FOLLOW")
        if name not in _GROUP_FIELDS:
            near = nearest(name, _GROUP_FIELDS)
            raise ScriptError(f"no group {groupname[:80]!r}; the nearest is {near!r}")
        key = stored(Field(integer, line_key, _GROUP_FIELDS.index(name)), "")
        old: int = key.get(tr)
        key.write(tr, (old & ~setmask | setvalue & setmask) % 2**32)
        return old

    return run


for _suffix, _groups in (("", "1 to 32"), ("High", "33 to 64")):
    declare(
        f"GetSetTrackGroupMembership{_suffix}",
        _membership(f"GROUP_FLAGS{'_HIGH' * bool(_suffix)}"),
        f"Sets the bits of track groups {_groups} for a role such as VOLUME_LEAD, and returns the "
        "old ones. Groups move no other track here, and a VCA follower cannot be rendered.",
    )
