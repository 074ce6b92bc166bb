"""Sends, receives and hardware outputs."""

from __future__ import annotations

from typing import Any, ClassVar

from tomori_env.project import Send
from tomori_env.project.rpp import number
from tomori_env.project.view import Field, flag, integer
from tomori_env.reascript.api.envelopes import ENVELOPE_BY_CHUNK
from tomori_env.reascript.api.tracks import GetTrackName
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError, check_count
from tomori_env.reascript.live import Line, MediaTrack, Route, nth
from tomori_env.reascript.registry import Key, Keys, api, stored

_SEND_BYTES = 64


class _Output(Send):
    """A line that sends a track to the sound card, which no render hears."""

    DEFAULTS: ClassVar = {"HWOUT": "0 0 1 0 0 0 0 -1", **Send.DEFAULTS}

    destination_channels = Field(integer, "HWOUT", 0)
    mode = Field(integer, "HWOUT", 1)
    gain = Field(number, "HWOUT", 2)
    pan = Field(number, "HWOUT", 3)
    mute = Field(flag, "HWOUT", 4)
    inverted = Field(flag, "HWOUT", 5)
    source_channels = Field(integer, "HWOUT", 6)

    def holds(self, key: str) -> bool:
        return key == "HWOUT"


class _MasterOutput(_Output):
    RENAMED: ClassVar = {"HWOUT": "MASTERHWOUT"}


class _Hardware(Line[_Output]):
    """One of a track's hardware outputs, with a `Route`'s two ends."""

    owner = None

    def __init__(self, source: MediaTrack, position: int) -> None:
        super().__init__(source, position, _MasterOutput if source.is_master else _Output)
        self.source = source


def _routes(track: MediaTrack, category: int) -> list[Any]:
    if category <= 0:
        return track.receives if category else track.sends
    key = "MASTERHWOUT" if track.is_master else "HWOUT"
    return [_Hardware(track, at) for at in track.view.block.positions.get(key, ())]


def _send(track: MediaTrack, index: int) -> Any:
    """The calls without a category count hardware outputs first, and receives from -1 down."""
    if index < 0:
        return nth(track.receives, -1 - index)
    return nth(_routes(track, 1) + _routes(track, 0), index)


def _envelope(subject: tuple[Any, str]) -> Any:
    if isinstance(subject[0], _Hardware):
        raise ScriptError("hardware outputs have no envelopes here")
    return ENVELOPE_BY_CHUNK.get(subject)


_VALUES = Keys(
    "GetTrackSendInfo_Value, SetTrackSendInfo_Value",
    {
        "D_VOL": stored(Send.gain, "Send level as linear gain: 10^(dB/20)."),
        "D_PAN": stored(Send.pan, "Send pan, from -1 to 1.", -1, 1),
        "D_PANLAW": stored(Send.pan_law, "Its pan law; -1 for the project's."),
        "B_MUTE": stored(Send.mute, "1 mutes the send."),
        "B_PHASE": stored(Send.inverted, "1 inverts its polarity."),
        "B_MONO": stored(Send.mono, "1 sums it to mono."),
        "I_SENDMODE": stored(Send.mode, "0 post-fader, 1 pre-FX, 3 post-FX and pre-fader.", 0, 3),
        "I_SRCCHAN": stored(
            Send.source_channels, "First source channel from 0, +1024 for mono; -1 for none.", -1
        ),
        "I_DSTCHAN": stored(
            Send.destination_channels,
            "First destination channel from 0. 2 is the sidechain, on a track with I_NCHAN 4.",
            0,
        ),
        "I_MIDIFLAGS": stored(Field(integer, "AUXRECV", 10), "MIDI channels; 31 for none."),
        "I_AUTOMODE": stored(Field(integer, "AUXRECV", 11), "Automation mode; -1 the track's."),
        "P_SRCTRACK": Key("The sending track.", lambda route: route.source or 0),
        "P_DESTTRACK": Key("The receiving track.", lambda route: route.owner or 0),
        "P_ENV:": ENVELOPE_BY_CHUNK._replace(get=_envelope),
    },
)


@api
def GetTrackNumSends(daw: Daw, tr: MediaTrack, category: int) -> int:
    """How many sends (category 0), receives (-1) or hardware outputs (1) a track has."""
    return len(_routes(tr, category))


@api
def CreateTrackSend(daw: Daw, tr: MediaTrack, desttrIn: MediaTrack | None = None) -> int:
    """Routes a track to another, such as a reverb bus, post-fader at 0 dB. Returns the index.

    A track's sends are numbered in the order of their destinations. nil makes a hardware output.
    """
    daw.spend(_SEND_BYTES)
    if desttrIn is None:
        key, block = "MASTERHWOUT" if tr.is_master else "HWOUT", tr.view.block
        lines = [*block.lines(key), f"{key} {_Output.DEFAULTS['HWOUT']}"]
        tr.view = tr.view.with_block(block.with_all(key, lines, before=tr.AFTER_ENVELOPES))
        return len(lines) - 1
    if tr is desttrIn or tr.is_master or desttrIn.is_master:
        return -1
    check_count(len(desttrIn.receives) + 1, "receives on a track")
    route = Route(Send.new(0), tr, desttrIn)
    route.connect()
    return tr.sends.index(route)


@api
def RemoveTrackSend(daw: Daw, tr: MediaTrack, category: int, sendidx: int) -> bool:
    """Deletes a send (category 0), receive (-1) or hardware output (1)."""
    route = nth(_routes(tr, category), sendidx)
    if isinstance(route, Route):
        route.disconnect()
    elif route:
        route.view = None
    return route is not None


@api
def GetTrackSendInfo_Value(
    daw: Daw, tr: MediaTrack, category: int, sendidx: int, parmname: str
) -> float:
    """A number of a send (category 0) or receive (-1) by key: D_VOL, D_PAN, P_DESTTRACK..."""
    route = nth(_routes(tr, category), sendidx)
    return _VALUES.get(route, parmname) if route else 0


@api
def SetTrackSendInfo_Value(
    daw: Daw, tr: MediaTrack, category: int, sendidx: int, parmname: str, newvalue: float
) -> bool:
    """Sets the level (D_VOL), mode (I_SENDMODE) and so on of a send (category 0) or receive."""
    route = nth(_routes(tr, category), sendidx)
    return route is not None and _VALUES.set(route, parmname, newvalue)


def _name(track: MediaTrack | None) -> str:
    return GetTrackName(track.daw, track)[1] if track else "Output"


@api
def GetTrackSendName(daw: Daw, track: MediaTrack, send_index: int) -> tuple[bool, str]:
    """Returns true and the name of the track that a send goes to."""
    route = _send(track, send_index) if send_index >= 0 else None
    return (True, _name(route.owner)) if route else (False, "")


@api
def GetTrackReceiveName(daw: Daw, track: MediaTrack, recv_index: int) -> tuple[bool, str]:
    """Returns true and the name of the track that a receive comes from."""
    route = nth(track.receives, recv_index)
    return (True, _name(route.source)) if route else (False, "")


@api
def GetTrackSendUIVolPan(daw: Daw, track: MediaTrack, send_index: int) -> tuple[bool, float, float]:
    """Returns true and a send's linear gain and pan."""
    route = _send(track, send_index)
    return (True, route.view.gain, route.view.pan) if route else (False, 0, 0)


@api
def GetTrackReceiveUIVolPan(daw: Daw, track: MediaTrack, index: int) -> tuple[bool, float, float]:
    """Returns true and a receive's linear gain and pan."""
    return GetTrackSendUIVolPan(daw, track, -1 - index) if index >= 0 else (False, 0, 0)


@api
def GetTrackSendUIMute(daw: Daw, track: MediaTrack, send_index: int) -> tuple[bool, bool]:
    """Returns true and whether a send is muted."""
    route = _send(track, send_index)
    return route is not None, route is not None and route.view.mute


@api
def GetTrackReceiveUIMute(daw: Daw, track: MediaTrack, index: int) -> tuple[bool, bool]:
    """Returns true and whether a receive is muted."""
    return GetTrackSendUIMute(daw, track, -1 - index) if index >= 0 else (False, False)


def set_send(track: MediaTrack, index: int, key: str, value: float) -> bool:
    """Set a key of a send, or with an index from -1 down, of a receive."""
    route = _send(track, index)
    return route is not None and _VALUES.set(route, key, value)


@api
def SetTrackSendUIVol(daw: Daw, track: MediaTrack, idx: int, vol: float, isend: int = 0) -> bool:
    """Sets a send's linear gain. Receives count from -1 down."""
    return set_send(track, idx, "D_VOL", vol)


@api
def SetTrackSendUIPan(daw: Daw, track: MediaTrack, idx: int, pan: float, isend: int = 0) -> bool:
    """Sets a send's pan. Receives count from -1 down."""
    return set_send(track, idx, "D_PAN", pan)


@api
def ToggleTrackSendUIMute(daw: Daw, track: MediaTrack, send_idx: int) -> bool:
    """Mutes or unmutes a send. Receives count from -1 down."""
    return set_send(track, send_idx, "B_MUTE", not GetTrackSendUIMute(daw, track, send_idx)[1])
