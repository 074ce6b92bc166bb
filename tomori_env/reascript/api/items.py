"""Media items."""

from __future__ import annotations

from typing import Any

from tomori_env.project import Item
from tomori_env.project.rpp import Block, line, number
from tomori_env.project.view import Field, flag, integer
from tomori_env.reascript.api.extension_data import extension_key, guid_key, notes_key
from tomori_env.reascript.api.fx import renewed
from tomori_env.reascript.api.track_values import CUSTOM_COLOR
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError, check_count
from tomori_env.reascript.live import Live, MediaItem, MediaTrack, nth
from tomori_env.reascript.registry import Key, Keys, ReaProject, also, api, stored


def all_items(daw: Daw) -> list[MediaItem]:
    """Every item, by track and then by position."""
    return [item for track in daw.tracks for item in track.ordered_items()]


def selected_items(daw: Daw) -> list[MediaItem]:
    """The selected items."""
    return [item for item in all_items(daw) if item.view.selected]


def add_item(track: MediaTrack, view: Item) -> MediaItem:
    """Put a new item on a track."""
    track.daw.spend(len(view.block.text))
    item = MediaItem(track.daw, view)
    _attach(item, track)
    return item


def _attach(item: MediaItem, track: MediaTrack) -> None:
    if track.is_master:
        raise ScriptError("the master track holds no items")
    check_count(len(track.items) + 1, "items on a track")
    if item.owner:
        item.owner.items.remove(item)
    track.items.append(item)
    item.owner, track.items_moved = track, True


def copy_item(item: MediaItem, track: MediaTrack) -> MediaItem:
    """Put a copy of an item on a track."""
    return add_item(track, Item.of(renewed(item.daw, item.sync().block)))


def trim_start(item: MediaItem, start_s: float) -> None:
    """Move an item's left edge, leaving its audio where it is."""
    shift_s = start_s - item.view.position_s
    VALUES.set(item, "D_LENGTH", item.view.length_s - shift_s)
    VALUES.set(item, "D_POSITION", start_s)
    for take in item.takes:
        skipped_s = shift_s * take.view.play_rate
        take.view = take.view.replace(offset_s=take.view.offset_s + skipped_s)
        owners: list[Live[Any]] = [take, *take.effects.effects]
        for envelope in (envelope for owner in owners for envelope in owner.envelopes):
            envelope.edit()[:] = [p._replace(time_s=p.time_s - skipped_s) for p in envelope.points]


def set_active_take(item: MediaItem, index: float) -> bool:
    """Set `I_CURTAKE`."""
    if not 0 <= index < len(item.takes):
        return False
    for at, take in enumerate(item.takes[1:], 1):
        opening = take.view.block.children[0]
        words = [word for word in str(opening).split() if word != "SEL"] + ["SEL"] * (at == index)
        if words != str(opening).split():
            take.view = take.view.with_block(take.view.block.spliced(0, 1, [" ".join(words)]))
    return True


def active_index(item: MediaItem) -> int:
    """`I_CURTAKE`."""
    active = item.view.active_take
    return next((at for at, take in enumerate(item.view.takes) if take is active), 0)


_POSITION = stored(Item.position_s, "Where the item starts, in seconds.", 0)


def _set_position(item: MediaItem, position_s: float) -> bool:
    item.owner.items_moved = True
    return _POSITION.write(item, position_s)


def _fade(name: str, side: str, length: Field[Any], shape: Field[Any]) -> dict[str, Key]:
    key = length.key
    return {
        f"D_{key}LEN": stored(length, f"Length of the {name} in seconds.", 0),
        f"C_{key}SHAPE": stored(shape, f"Shape of the {name}: 0 linear, 1 {side}, 5 smooth.", 0, 6),
        f"D_{key}DIR": stored(Field(number, key, 5), f"Curvature of the {name}.", -1, 1),
        f"D_{key}LEN_AUTO": stored(Field(number, key, 2), f"Length of the automatic {name}.", 0),
    }


VALUES = Keys(
    "GetMediaItemInfo_Value, SetMediaItemInfo_Value",
    {
        "D_POSITION": _POSITION._replace(set=_set_position),
        "D_LENGTH": stored(Item.length_s, "The item's length in seconds.", 0),
        "D_VOL": stored(Item.gain, "Item volume (clip gain), linear."),
        "B_MUTE": stored(Item.mute, "1 mutes the item."),
        "B_MUTE_ACTUAL": stored(Item.mute, "The same as B_MUTE."),
        "B_LOOPSRC": stored(Item.loop, "1 repeats the media to fill the item."),
        "B_UISEL": stored(Item.selected, "1 if the item is selected."),
        **_fade("fade-in", "fast start", Item.fade_in_s, Item.fade_in_shape),
        **_fade("fade-out", "slow start", Item.fade_out_s, Item.fade_out_shape),
        "D_SNAPOFFSET": stored(Field(number, "SNAPOFFS"), "Its snap point, in seconds.", 0),
        "B_ALLTAKESPLAY": stored(Field(flag, "ALLTAKES"), "1 plays all its takes at once."),
        "C_BEATATTACHMODE": stored(Field(integer, "BEAT"), "Timebase: -1 the track's, 0 time."),
        "C_LOCK": stored(Field(integer, "LOCK"), "1 locks it against the mouse."),
        "I_GROUPID": stored(Field(integer, "GROUP"), "Its item group, or 0."),
        "I_CUSTOMCOLOR": stored(Field(integer, "COLOR"), "ColorToNative(r, g, b) | 0x1000000."),
        "F_FREEMODE_Y": stored(Field(number, "YPOS", 0), "Its top within the track, 0 to 1."),
        "F_FREEMODE_H": stored(Field(number, "YPOS", 1), "Its height within the track, 0 to 1."),
        "I_FIXEDLANE": Key("Fixed lanes are not modelled: always 0.", lambda item: 0),
        "I_LASTY": Key("Its top on screen: always 0.", lambda item: 0),
        "I_LASTH": Key("Its height on screen: always 0.", lambda item: 0),
        "I_CURTAKE": Key("The index of its active take.", active_index, set_active_take),
        "IP_ITEMNUMBER": Key("Its index on its track.", lambda i: i.owner.ordered_items().index(i)),
        "P_TRACK": Key("Its track.", lambda item: item.owner),
    },
)

_STRINGS = Keys(
    "GetSetMediaItemInfo_String",
    {
        "P_NOTES": notes_key("NOTES", "The item's notes."),
        "GUID": guid_key(Item.guid),
        "P_EXT:": extension_key(block_name="EXTI"),
    },
)


@api
def GetMediaItemInfo_Value(daw: Daw, item: MediaItem, parmname: str) -> float:
    """An item's number by key: D_POSITION, D_LENGTH, D_VOL, D_FADEINLEN, B_MUTE and others."""
    value: float = VALUES.get(item, parmname)
    return value


@api
def SetMediaItemInfo_Value(daw: Daw, item: MediaItem, parmname: str, newvalue: float) -> bool:
    """Sets an item's position, length, volume, fades (D_FADEINLEN, D_FADEOUTLEN) and so on."""
    return VALUES.set(item, parmname, newvalue)


@api
def GetSetMediaItemInfo_String(
    daw: Daw, item: MediaItem, parmname: str, text: str, setNewValue: bool
) -> tuple[bool, str]:
    """Reads or sets an item's P_NOTES or GUID. Returns ok and the string."""
    return _STRINGS.get_set(item, parmname, text, setNewValue)


@api
def CountMediaItems(daw: Daw, proj: ReaProject) -> int:
    """How many items (clips) the project has."""
    return sum(len(track.items) for track in daw.tracks)


@api
def GetMediaItem(daw: Daw, proj: ReaProject, itemidx: int) -> MediaItem | None:
    """An item by index from 0 over all tracks, or nil."""
    for track in daw.tracks:
        if itemidx < len(track.items):
            return nth(track.ordered_items(), itemidx)
        itemidx -= len(track.items)
    return None


@also("GetTrackNumMediaItems")
def CountTrackMediaItems(daw: Daw, track: MediaTrack) -> int:
    """How many items the track has."""
    return len(track.items)


@api
def GetTrackMediaItem(daw: Daw, tr: MediaTrack, itemidx: int) -> MediaItem | None:
    """A track's item by index from 0, in order of position, or nil."""
    return nth(tr.ordered_items(), itemidx)


@also("GetMediaItem_Track")
def GetMediaItemTrack(daw: Daw, item: MediaItem) -> MediaTrack:
    """The track that holds the item."""
    track: MediaTrack = item.owner
    return track


@api
def CountSelectedMediaItems(daw: Daw, proj: ReaProject) -> int:
    """How many items are selected."""
    return len(selected_items(daw))


@api
def GetSelectedMediaItem(daw: Daw, proj: ReaProject, selitem: int) -> MediaItem | None:
    """The selected item at an index from 0 among them, or nil."""
    return nth(selected_items(daw), selitem)


@api
def IsMediaItemSelected(daw: Daw, item: MediaItem) -> bool:
    """Whether the item is selected."""
    return item.view.selected


@api
def SetMediaItemSelected(daw: Daw, item: MediaItem, selected: bool) -> None:
    """Selects or unselects an item."""
    item.view = item.view.replace(selected=selected)


@api
def SelectAllMediaItems(daw: Daw, proj: ReaProject, selected: bool) -> None:
    """Selects or unselects every item."""
    for item in all_items(daw):
        SetMediaItemSelected(daw, item, selected)


@api
def SetMediaItemPosition(daw: Daw, item: MediaItem, position: float, refresh: bool = False) -> bool:
    """Moves an item to a time in seconds."""
    return VALUES.set(item, "D_POSITION", position)


@api
def SetMediaItemLength(daw: Daw, item: MediaItem, length: float, refresh: bool = False) -> bool:
    """Sets an item's length in seconds."""
    return VALUES.set(item, "D_LENGTH", length)


@api
def AddMediaItemToTrack(daw: Daw, tr: MediaTrack) -> MediaItem:
    """Adds an empty item, with no length, at time 0."""
    lines = ["POSITION 0", "LENGTH 0", "LOOP 1", "SEL 0", line("IGUID", daw.new_guid())]
    return add_item(tr, Item.of(Block.new("ITEM", lines)))


@api
def DeleteTrackMediaItem(daw: Daw, tr: MediaTrack, it: MediaItem) -> bool:
    """Deletes an item from its track."""
    if it.owner is tr:
        tr.items.remove(it)
        it.present = False
    return not it.present


@api
def MoveMediaItemToTrack(daw: Daw, item: MediaItem, desttr: MediaTrack) -> bool:
    """Moves an item to another track."""
    _attach(item, desttr)
    return True


@api
def SplitMediaItem(daw: Daw, item: MediaItem, position: float) -> MediaItem | None:
    """Splits an item at a time, adding no fades. Returns the right part, or nil if outside it."""
    if not item.view.position_s < position < item.view.end_s:
        return None
    right = copy_item(item, item.owner)
    trim_start(right, position)
    right.view = right.view.replace(fade_in_s=0)
    item.view = item.view.replace(length_s=position - item.view.position_s, fade_out_s=0)
    return right


@also("GetDisplayedMediaItemColor2")
def GetDisplayedMediaItemColor(daw: Daw, item: MediaItem) -> int:
    """The item's colour, or else its track's, or 0."""
    colors = VALUES.get(item, "I_CUSTOMCOLOR"), integer(item.owner.view.fields("PEAKCOL")[0])
    return next((color for color in colors if color & CUSTOM_COLOR), 0)


@api
def GetItemProjectContext(daw: Daw, item: MediaItem) -> Daw:
    """The project."""
    return daw
