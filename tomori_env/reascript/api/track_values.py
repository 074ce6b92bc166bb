"""A track's numbers and strings, by key."""

from __future__ import annotations

from tomori_env.project import Track
from tomori_env.project.rpp import number, unquote
from tomori_env.project.view import Field, flag, integer
from tomori_env.reascript.api.envelopes import ENVELOPE_BY_CHUNK
from tomori_env.reascript.api.extension_data import extension_key, guid_key
from tomori_env.reascript.api.tracks import GetParentTrack, set_folder_depth
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.live import MediaTrack
from tomori_env.reascript.registry import Key, Keys, api, stored

CUSTOM_COLOR = 0x1000000
_HEIGHT = 72

_CHANNELS = stored(Track.channels, "Channel count, even. A sidechain needs 4.", 2, 128)
_SOLO = stored(Track.solo, "0 off, 1 solo, 2 solo in place (its sends stay audible).", 0, 6)
_COLOR = stored(Field(integer, "PEAKCOL"), "ColorToNative(r, g, b) | 0x1000000.", 0, 2**31)


def _set_solo(track: MediaTrack, value: float) -> bool:
    return not track.is_master and _SOLO.write(track, value)


def _set_channels(track: MediaTrack, count: float) -> bool:
    return _CHANNELS.write(track, int(count) + int(count) % 2)


def _height(track: MediaTrack) -> int:
    return integer(track.view.fields("TRACKHEIGHT")[0]) or _HEIGHT


def _top(track: MediaTrack) -> int:
    return sum(map(_height, track.daw.tracks[: max(track.daw.index(track), 0)]))


def _screen(doc: str, value: int) -> Key:
    return Key(f"{doc} There is no screen, so it is always {value}.", lambda track: value)


VALUES = Keys(
    "GetMediaTrackInfo_Value, SetMediaTrackInfo_Value",
    {
        "D_VOL": stored(Track.gain, "Track fader volume as linear gain: 10^(dB/20)."),
        "D_PAN": stored(Track.pan, "Track pan, from -1 (left) to 1 (right).", -1, 1),
        "D_WIDTH": stored(Track.width, "Stereo width: 1 full, 0 mono, -1 swapped.", -1, 1),
        "D_DUALPANL": stored(Track.pan_left, "Left channel's pan in pan mode 6.", -1, 1),
        "D_DUALPANR": stored(Track.pan_right, "Right channel's pan in pan mode 6.", -1, 1),
        "D_PANLAW": stored(Track.pan_law, "Centre gain, linear; negative for the project's."),
        "I_PANMODE": stored(Track.pan_mode, "3 balance, 5 stereo pan, 6 dual, -1 project's."),
        "I_PANLAW_FLAGS": stored(Track.pan_taper, "Pan taper: 0 sine, 2 linear, 3 hybrid."),
        "B_MUTE": stored(Track.mute, "1 mutes the track."),
        "I_SOLO": _SOLO._replace(set=_set_solo),
        "B_SOLO_DEFEAT": stored(Track.solo_defeat, "1 keeps it audible when others are soloed."),
        "B_PHASE": stored(Track.inverted, "1 inverts the polarity (phase)."),
        "I_FXEN": stored(Track.fx_enabled, "0 bypasses the whole FX chain."),
        "I_NCHAN": _CHANNELS._replace(set=_set_channels),
        "I_SELECTED": stored(Track.selected, "1 if the track is selected."),
        "B_MAINSEND": stored(Track.main_send, "1 if it feeds its folder or the master."),
        "C_MAINSEND_OFFS": stored(Track.main_send_offset, "First channel that it feeds.", 0, 127),
        "C_MAINSEND_NCH": Key("Channels that it feeds; 0 for all.", lambda track: 0),
        "I_FOLDERDEPTH": Key(
            "1 opens a folder (bus), 0 is a plain track, -1 closes one folder, -2 two.",
            lambda track: track.view.folder_depth,
            set_folder_depth,
        ),
        "IP_TRACKNUMBER": Key(
            "The track's number from 1; -1 for the master.",
            lambda track: track.daw.index(track) + 1 or -1,
        ),
        "P_PARTRACK": Key("The folder track, or 0.", lambda t: GetParentTrack(t.daw, t) or 0),
        "P_PROJECT": Key("The project.", lambda track: track.daw),
        "P_ENV:": ENVELOPE_BY_CHUNK,
        "I_CUSTOMCOLOR": _COLOR,
        "I_AUTOMODE": stored(Field(integer, "AUTOMODE"), "0 trim, 1 read, 2 touch, 3 write."),
        "D_PLAY_OFFSET": stored(Field(number, "PLAYOFFS"), "Media playback offset."),
        "I_PLAY_OFFSET_FLAG": stored(Field(integer, "PLAYOFFS", 1), "1 offset off, 2 samples."),
        "I_RECARM": stored(Field(flag, "REC", 0), "1 if armed for recording."),
        "I_RECINPUT": stored(Field(integer, "REC", 1), "Recording input; negative for none."),
        "I_RECMON": stored(Field(integer, "REC", 2), "Input monitoring: 0 off, 1 on, 2 auto."),
        "I_RECMODE": stored(Field(integer, "REC", 3), "What is recorded; 0 is the input."),
        "I_RECMONITEMS": stored(Field(flag, "REC", 4), "1 plays items while recording."),
        "I_RECMODE_FLAGS": stored(Field(integer, "REC", 6), "Where output is recorded from."),
        "B_AUTO_RECARM": stored(Field(flag, "AUTO_RECARM"), "1 arms it when it is selected."),
        "I_MIDIHWOUT": stored(Field(integer, "MIDIOUT"), "MIDI hardware output; -1 for none."),
        "I_PERFFLAGS": stored(Field(integer, "PERF"), "Buffering options."),
        "I_VUMODE": stored(Field(integer, "VU"), "What the meter shows."),
        "C_BEATATTACHMODE": stored(Field(integer, "BEAT"), "Timebase: -1 project's, 0 time."),
        "B_FREEMODE": stored(Field(flag, "FREEMODE"), "1 for free item positioning."),
        "I_FREEMODE": stored(Field(integer, "FREEMODE"), "1 free item positioning, 2 lanes."),
        "I_NUMFIXEDLANES": Key("Fixed lanes are not modelled: always 1.", lambda track: 1),
        "I_FOLDERCOMPACT": stored(Field(integer, "BUSCOMP"), "0 open, 1 small, 2 collapsed."),
        "B_SHOWINMIXER": stored(Field(flag, "SHOWINMIX", 0), "1 shows it in the mixer."),
        "B_SHOWINTCP": stored(Field(flag, "SHOWINMIX", 3), "1 shows it in the track list."),
        "F_MCP_FXSEND_SCALE": stored(Field(number, "SHOWINMIX", 1), "Size of its FX and sends."),
        "F_MCP_SENDRGN_SCALE": stored(Field(number, "SHOWINMIX", 2), "Size of its send list."),
        "F_MCP_FXPARM_SCALE": stored(Field(number, "SHOWINMIX", 4), "Size of its FX controls."),
        "I_HEIGHTOVERRIDE": stored(Field(integer, "TRACKHEIGHT"), "Height in pixels, or 0."),
        "B_HEIGHTLOCK": stored(Field(flag, "TRACKHEIGHT", 2), "1 locks its height."),
        "I_SPACER": stored(Field(flag, "SPACER"), "1 puts a gap above it."),
        "I_WNDH": Key("Height in pixels.", _height),
        "I_TCPH": Key("Height in pixels.", _height),
        "I_TCPY": Key("Top edge in pixels.", _top),
        "I_MCPX": _screen("Left edge in the mixer.", 0),
        "I_MCPY": _screen("Top edge in the mixer.", 0),
        "I_MCPW": _screen("Width in the mixer.", 86),
        "I_MCPH": _screen("Height in the mixer.", 300),
    },
)

_NAME = stored(Track.name, "The track's name. The master has none.")
STRINGS = Keys(
    "GetSetMediaTrackInfo_String",
    {
        "P_NAME": _NAME._replace(get=lambda track: None if track.is_master else track.view.name),
        "GUID": guid_key(Field(unquote, "TRACKID"))._replace(get=lambda track: track.view.guid),
        "P_ICON": stored(Field(unquote, "TRACKIMGFN"), "The track's icon."),
        "P_TCP_LAYOUT": stored(Field(unquote, "LAYOUTS", 0), "Its layout in the track list."),
        "P_MCP_LAYOUT": stored(Field(unquote, "LAYOUTS", 1), "Its layout in the mixer."),
        "P_RAZOREDITS": extension_key("razor edits", "Razor edit areas: kept, with no effect."),
        "P_RAZOREDITS_EXT": extension_key("razor edits", "The same as P_RAZOREDITS."),
        "P_EXT:": extension_key(),
    },
)


@api
def GetMediaTrackInfo_Value(daw: Daw, tr: MediaTrack, parmname: str) -> float:
    """A track's number by key: D_VOL (linear gain), D_PAN, D_WIDTH, B_MUTE, I_SOLO and others."""
    value: float = VALUES.get(tr, parmname)
    return value


@api
def SetMediaTrackInfo_Value(daw: Daw, tr: MediaTrack, parmname: str, newvalue: float) -> bool:
    """Sets a track's fader volume (D_VOL, linear: 10^(dB/20)), pan (D_PAN, -1 to 1) and so on."""
    return VALUES.set(tr, parmname, newvalue)


@api
def GetSetMediaTrackInfo_String(
    daw: Daw, tr: MediaTrack, parmname: str, text: str, setnewvalue: bool
) -> tuple[bool, str]:
    """Reads a track's string, such as its name (P_NAME), or sets it. Returns ok and the string."""
    return STRINGS.get_set(tr, parmname, text, setnewvalue)
