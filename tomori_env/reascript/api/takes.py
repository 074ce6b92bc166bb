"""Takes and their media sources."""

from __future__ import annotations

from tomori_env.project import Take
from tomori_env.project.item import source_of
from tomori_env.project.midi import midi_events, ticks_per_qn
from tomori_env.project.rpp import Block, line, number, tokens
from tomori_env.project.view import Field, flag, integer
from tomori_env.reascript.api.extension_data import extension_key, guid_key
from tomori_env.reascript.api.items import (
    AddMediaItemToTrack,
    active_index,
    all_items,
    set_active_take,
)
from tomori_env.reascript.api.tracks import insert_track, last_touched
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.files import absolute
from tomori_env.reascript.limits import ScriptError, check_count
from tomori_env.reascript.live import Handle, MediaItem, MediaItem_Take, MediaTrack, nth
from tomori_env.reascript.registry import Key, Keys, ReaProject, also, api, stored


class PCM_source(Handle):
    """A `<SOURCE` block."""

    TYPE = "PCM_source"

    def __init__(self, block: Block) -> None:
        self.block = block

    @property
    def file(self) -> str | None:
        return Take.of(Block("", (self.block,), "")).file

    @property
    def kind(self) -> str:
        return "".join(self.block.arguments[:1])


def _source(daw: Daw, block: Block | None) -> PCM_source | None:
    if block is None:
        return None
    source: PCM_source = daw.scratch.setdefault((PCM_source, id(block)), PCM_source(block))
    return source


def add_take(item: MediaItem, source: Block) -> MediaItem_Take:
    """Add a take after the others."""
    check_count(len(item.takes) + 1, "takes in an item")
    item.daw.spend(len(source.text))
    lines = ['NAME ""', "SOFFS 0", line("GUID", item.daw.new_guid())]
    block = item.view.block
    nodes = [*block.children, *["TAKE"] * bool(item.takes), *lines, source]
    item.view = item.view.with_block(block.with_children(nodes))
    item.takes.append(MediaItem_Take(item))
    return item.takes[-1]


VALUES = Keys(
    "GetMediaItemTakeInfo_Value, SetMediaItemTakeInfo_Value",
    {
        "D_VOL": stored(Take.gain, "Take volume, linear. A negative one inverts the polarity."),
        "D_PAN": stored(Take.pan, "Take pan, from -1 to 1.", -1, 1),
        "D_PANLAW": Key("Its pan law: always -1, the project's.", lambda take: -1),
        "D_STARTOFFS": stored(Take.offset_s, "Where in the media it starts, in seconds."),
        "D_PLAYRATE": stored(Take.play_rate, "Its speed. Only 1 can be rendered.", 0.001, 1000),
        "D_PITCH": stored(Take.pitch, "Its pitch shift in semitones. Only 0 can be rendered."),
        "B_PPITCH": stored(Field(flag, "PLAYRATE", 1), "1 keeps the pitch at other speeds."),
        "I_PITCHMODE": stored(Field(integer, "PLAYRATE", 3), "Pitch shifter; -1 the project's."),
        "I_CHANMODE": stored(Take.channel_mode, "0 normal, 1 swapped, 2 mono, 3 left, 4 right."),
        "I_CUSTOMCOLOR": stored(Field(integer, "TAKECOLOR"), "ColorToNative(r, g, b) | 0x1000000."),
        "IP_TAKENUMBER": Key("Its index in its item.", lambda take: take.owner.takes.index(take)),
        "P_ITEM": Key("Its item.", lambda take: take.owner),
        "P_TRACK": Key("Its track.", lambda take: take.owner.owner),
        "P_SOURCE": Key("Its source.", lambda take: _source(take.daw, take.view.source) or 0),
    },
)
_STRINGS = Keys(
    "GetSetMediaItemTakeInfo_String",
    {
        "P_NAME": stored(Take.name, "The take's name."),
        "GUID": guid_key(Take.guid),
        "P_EXT:": extension_key(),
    },
)


@api
def GetMediaItemTakeInfo_Value(daw: Daw, take: MediaItem_Take, parmname: str) -> float:
    """A take's number by key: D_VOL, D_PAN, D_STARTOFFS, D_PLAYRATE, I_CHANMODE and others."""
    value: float = VALUES.get(take, parmname)
    return value


@api
def SetMediaItemTakeInfo_Value(daw: Daw, take: MediaItem_Take, parmname: str, value: float) -> bool:
    """Sets a take's number by key."""
    return VALUES.set(take, parmname, value)


@api
def GetSetMediaItemTakeInfo_String(
    daw: Daw, tk: MediaItem_Take, parmname: str, text: str, setnewvalue: bool
) -> tuple[bool, str]:
    """Reads or sets a take's P_NAME or GUID. Returns ok and the string."""
    return _STRINGS.get_set(tk, parmname, text, setnewvalue)


@also("GetMediaItemNumTakes")
def CountTakes(daw: Daw, item: MediaItem) -> int:
    """How many takes the item has."""
    return len(item.takes)


@also("GetMediaItemTake")
def GetTake(daw: Daw, item: MediaItem, takeidx: int) -> MediaItem_Take | None:
    """An item's take by index from 0, or nil. -1 gives the active one."""
    return nth(item.takes, active_index(item) if takeidx == -1 else takeidx)


@api
def GetActiveTake(daw: Daw, item: MediaItem) -> MediaItem_Take | None:
    """The take that the item plays, or nil."""
    return GetTake(daw, item, -1)


@api
def SetActiveTake(daw: Daw, take: MediaItem_Take) -> None:
    """Makes this the take that its item plays."""
    set_active_take(take.owner, take.owner.takes.index(take))


@api
def AddTakeToMediaItem(daw: Daw, item: MediaItem) -> MediaItem_Take:
    """Adds an empty take."""
    return add_take(item, Block.new("SOURCE EMPTY"))


@api
def GetTakeName(daw: Daw, take: MediaItem_Take) -> str:
    """The take's name."""
    return take.view.name


@api
def GetMediaItemTake_Item(daw: Daw, take: MediaItem_Take) -> MediaItem:
    """The take's item."""
    item: MediaItem = take.owner
    return item


@api
def GetMediaItemTake_Track(daw: Daw, take: MediaItem_Take) -> MediaTrack:
    """The take's track."""
    track: MediaTrack = take.owner.owner
    return track


@api
def GetMediaItemTakeByGUID(daw: Daw, proj: ReaProject, guid: str) -> MediaItem_Take | None:
    """The take with this GUID, or nil."""
    takes = (take for item in all_items(daw) for take in item.takes)
    return next((take for take in takes if take.view.guid == guid), None)


@api
def GetMediaItemTake_Source(daw: Daw, take: MediaItem_Take) -> PCM_source | None:
    """The take's media."""
    return _source(daw, take.view.source)


@api
def SetMediaItemTake_Source(daw: Daw, take: MediaItem_Take, source: PCM_source) -> bool:
    """Makes a take play other media."""
    daw.spend(len(source.block.text))
    take.view = take.view.with_block(take.view.block.with_all("<SOURCE", [source.block]))
    return True


@also("PCM_Source_CreateFromFileEx")
def PCM_Source_CreateFromFile(daw: Daw, filename: str) -> PCM_source:
    """A source for one of the project's media files or of the episode's renders. No other."""
    return PCM_source(source_of(daw.files.find_media(filename)))


@api
def GetMediaSourceFileName(daw: Daw, source: PCM_source) -> str:
    """The source's file. The project's folder appears as /project."""
    return absolute(source.file) if source.file else ""


@api
def GetMediaSourceType(daw: Daw, source: PCM_source) -> str:
    """WAVE, FLAC, MIDI, SECTION and so on."""
    return source.kind


@api
def GetMediaSourceParent(daw: Daw, src: PCM_source) -> PCM_source | None:
    """The source inside a section or a reversed source, or nil."""
    return _source(daw, nth(src.block.blocks("SOURCE"), 0))


def _header(daw: Daw, source: PCM_source) -> tuple[int, int, float]:
    """Rate, channels and seconds; all 0 for media that is missing, as in REAPER."""
    if inner := GetMediaSourceParent(daw, source):
        length = nth(source.block.lines("LENGTH"), 0)
        rate, channels, seconds = _header(daw, inner)
        return rate, channels, number(tokens(length)[-1]) if length else seconds
    if source.file and ("header", source.file) not in daw.scratch:
        daw.scratch["header", source.file] = daw.ask("probe", source.file)
    header: tuple[int, int, float] = daw.scratch.get(("header", source.file), (0, 0, 0))
    return header


@api
def GetMediaSourceSampleRate(daw: Daw, source: PCM_source) -> int:
    """The media's sample rate, or 0 if it is missing or not audio."""
    return _header(daw, source)[0]


@api
def GetMediaSourceNumChannels(daw: Daw, source: PCM_source) -> int:
    """How many channels the media has."""
    return _header(daw, source)[1]


@api
def GetMediaSourceLength(daw: Daw, source: PCM_source) -> tuple[float, bool]:
    """The media's length, and whether that is in quarter notes (MIDI) rather than seconds."""
    if source.kind.startswith("MIDI"):
        ticks = max((tick for tick, _, _ in midi_events(source.block)), default=0)
        return ticks / ticks_per_qn(source.block), True
    return _header(daw, source)[2], False


@api
def PCM_Source_GetSectionInfo(daw: Daw, src: PCM_source) -> tuple[bool, float, float, bool]:
    """Whether the source is a section, its offset, its length, and whether it is reversed."""
    start, mode = (tokens(nth(src.block.lines(key), 0) or "0")[-1] for key in ("STARTPOS", "MODE"))
    return src.kind == "SECTION", number(start), _header(daw, src)[2], bool(integer(mode) & 2)


@api
def InsertMedia(daw: Daw, file: str, mode: int) -> int:
    """Puts the project's media, or a render, at the cursor: mode 0 this track, 1 a new one."""
    if mode not in (0, 1):
        raise ScriptError("only modes 0 and 1 are modelled here")
    source = PCM_Source_CreateFromFile(daw, file)
    track = (mode == 0 and last_touched(daw)) or insert_track(daw, len(daw.tracks))
    item = AddMediaItemToTrack(daw, track)
    item.view = item.view.replace(position_s=daw.view.cursor_s, length_s=_header(daw, source)[2])
    take = add_take(item, source.block)
    take.view = take.view.replace(name=absolute(file).rpartition("/")[2])
    return 1
