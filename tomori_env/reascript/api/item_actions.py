"""The actions on items."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tomori_env.project import Item, Track
from tomori_env.project.effects import from_db
from tomori_env.reascript.api import takes
from tomori_env.reascript.api.accessors import CalculateNormalization
from tomori_env.reascript.api.fx import renewed
from tomori_env.reascript.api.items import (
    VALUES,
    DeleteTrackMediaItem,
    MoveMediaItemToTrack,
    active_index,
    add_item,
    all_items,
    copy_item,
    selected_items,
    set_active_take,
    trim_start,
)
from tomori_env.reascript.api.timeline import SetEditCurPos2, select_time, selection
from tomori_env.reascript.api.track_actions import insertion_point
from tomori_env.reascript.api.tracks import insert_copies, insert_track, last_touched, select_tracks
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import MediaItem, MediaItem_Take, MediaTrack, nth
from tomori_env.reascript.registry import action


def for_items(number: int, doc: str, run: Callable[[MediaItem], object]) -> None:
    """Declare an action that does the same to each selected item."""
    action(number, doc, lambda daw: [run(item) for item in selected_items(daw)])


def for_takes(number: int, doc: str, run: Callable[[MediaItem_Take], object]) -> None:
    """Declare an action that does the same to the active take of each selected item."""
    for_items(number, doc, lambda item: item.takes and run(item.takes[active_index(item)]))


def select_where(daw: Daw, wanted: Callable[[MediaItem], object]) -> None:
    """Select the items that are wanted, and no others."""
    for item in all_items(daw):
        item.view = item.view.replace(selected=bool(wanted(item)))


def _selects(number: int, doc: str, wanted: Callable[[MediaItem], object]) -> None:
    action(number, doc, partial(select_where, wanted=wanted))


def _sets(number: int, doc: str, key: str, value: Callable[[float], float]) -> None:
    for_items(number, doc, lambda item: VALUES.set(item, key, value(VALUES.get(item, key))))


def in_selection(item: MediaItem) -> bool:
    """Whether any of an item lies in the time selection."""
    start_s, end_s = selection(item.daw)
    return item.view.position_s < end_s and start_s < item.view.end_s


def _span(daw: Daw) -> tuple[float, float]:
    items = [item.view for item in selected_items(daw)]
    start_s = min((item.position_s for item in items), default=daw.view.cursor_s)
    return start_s, max((item.end_s for item in items), default=start_s)


def _duplicate(daw: Daw) -> None:
    start_s, end_s = _span(daw)
    for item in selected_items(daw):
        copy = copy_item(item, item.owner)
        VALUES.set(copy, "D_POSITION", item.view.position_s + end_s - start_s)
        VALUES.set(item, "B_UISEL", 0)


def _copy(daw: Daw, cut: bool) -> None:
    items = selected_items(daw)
    daw.scratch["clipboard"] = [(daw.index(item.owner), item.sync()) for item in items]
    for item in items if cut else ():
        DeleteTrackMediaItem(daw, item.owner, item)


def _track_at(daw: Daw, index: int) -> MediaTrack:
    return nth(daw.tracks, max(index, 0)) or insert_track(daw, len(daw.tracks))


def _paste(daw: Daw) -> None:
    copied = daw.scratch.get("clipboard")
    if not copied:
        raise ScriptError("the clipboard is empty: it lasts for one script")
    if isinstance(copied[0], Track):
        select_tracks(daw, insert_copies(daw, insertion_point(daw), copied))
        return
    touched = last_touched(daw)
    shift = (daw.index(touched) if touched else 0) - copied[0][0]
    shift_s = daw.view.cursor_s - min(view.position_s for _, view in copied)
    select_where(daw, lambda item: False)
    for index, view in copied:
        moved = Item.of(renewed(daw, view.block)).replace(position_s=view.position_s + shift_s)
        add_item(_track_at(daw, index + shift), moved)
    SetEditCurPos2(daw, None, _span(daw)[1])


def _change_track(item: MediaItem, step: int) -> None:
    MoveMediaItemToTrack(item.daw, item, _track_at(item.daw, item.daw.index(item.owner) + step))


def _group(daw: Daw) -> None:
    group = 1 + max((VALUES.get(item, "I_GROUPID") for item in all_items(daw)), default=0)
    for item in selected_items(daw):
        VALUES.set(item, "I_GROUPID", group)


def _select_groups(daw: Daw) -> None:
    groups = {VALUES.get(item, "I_GROUPID") for item in selected_items(daw)} - {0}
    select_where(daw, lambda item: item.view.selected or VALUES.get(item, "I_GROUPID") in groups)


def _normalizing_gain(take: MediaItem_Take) -> float:
    source, view = takes.GetMediaItemTake_Source(take.daw, take), take.view
    end_s = view.offset_s + take.owner.view.length_s * view.play_rate
    return CalculateNormalization(take.daw, source, 2, 0, view.offset_s, end_s) if source else 1


def _normalize(daw: Daw, together: bool) -> None:
    chosen = (item.takes[active_index(item)] for item in selected_items(daw) if item.takes)
    gains = {take: _normalizing_gain(take) for take in chosen}
    for take, gain in gains.items():
        take.view = take.view.replace(gain=min(gains.values()) if together else gain)


def _implode(daw: Daw) -> None:
    items = selected_items(daw)
    for item in items[1:]:
        MoveMediaItemToTrack(daw, item, items[0].owner)


def _delete_take(item: MediaItem) -> None:
    view, at = item.sync(), active_index(item)
    if len(view.takes) < 2:
        DeleteTrackMediaItem(item.daw, item.owner, item)
        return
    first = view.with_only_take(1).takes if at == 0 else view.takes[:at]
    item.takes.pop(at).present = False
    item.reset(view.with_takes([*first, *view.takes[max(at, 1) + 1 :]]))


def _step_item(daw: Daw, step: int) -> None:
    track, cursor_s = last_touched(daw), daw.view.cursor_s
    items = track.ordered_items()[::step] if track else []
    if found := next((i for i in items if (i.view.position_s - cursor_s) * step > 1e-9), None):
        select_where(daw, lambda item: item is found)
        SetEditCurPos2(daw, None, found.view.position_s)


def _edit_at_cursor(item: MediaItem, key: str) -> None:
    view, cursor_s = item.view, item.daw.view.cursor_s
    if view.position_s < cursor_s < view.end_s:
        if key == "D_POSITION":
            trim_start(item, cursor_s)
        else:
            edge_s = view.end_s if key == "D_FADEOUTLEN" else view.position_s
            VALUES.set(item, key, abs(cursor_s - edge_s))


def _move_to_cursor(daw: Daw) -> None:
    shift_s = daw.view.cursor_s - _span(daw)[0]
    for item in selected_items(daw):
        VALUES.set(item, "D_POSITION", item.view.position_s + shift_s)


def _crop_to_take(item: MediaItem) -> None:
    if len(item.takes) > 1:
        item.reset(item.sync().with_only_take(active_index(item)))


def _turn_take(item: MediaItem, step: int) -> None:
    set_active_take(item, (active_index(item) + step) % max(len(item.takes), 1))


_selects(40182, "Select all items.", lambda item: True)
_selects(40289, "Unselect all items.", lambda item: False)
_selects(41115, "Invert the selection of items.", lambda item: not item.view.selected)
_selects(40421, "Select the items on selected tracks.", lambda item: item.owner.view.selected)
_selects(40717, "Select the items in the time selection.", in_selection)
_selects(
    40718,
    "Select the items on selected tracks in the time selection.",
    lambda item: item.owner.view.selected and in_selection(item),
)
action(40034, "Select the items grouped with selected ones.", _select_groups)
action(40032, "Group selected items.", _group)
_sets(40033, "Ungroup selected items.", "I_GROUPID", lambda _: 0)
_sets(40175, "Toggle mute on selected items.", "B_MUTE", lambda mute: not mute)
_sets(40719, "Mute selected items.", "B_MUTE", lambda _: 1)
_sets(40720, "Unmute selected items.", "B_MUTE", lambda _: 0)
_sets(40687, "Toggle lock on selected items.", "C_LOCK", lambda lock: not lock)
_sets(40688, "Lock selected items.", "C_LOCK", lambda _: 1)
_sets(40689, "Unlock selected items.", "C_LOCK", lambda _: 0)
_sets(40636, "Toggle looping on selected items.", "B_LOOPSRC", lambda loop: not loop)
_sets(40707, "Give selected items the default colour.", "I_CUSTOMCOLOR", lambda _: 0)
_sets(41923, "Set selected items to 0 dB.", "D_VOL", lambda _: 1)
_sets(41924, "Lower selected items by 1 dB.", "D_VOL", lambda gain: gain * from_db(-1))
_sets(41925, "Raise selected items by 1 dB.", "D_VOL", lambda gain: gain * from_db(1))
for_items(40006, "Remove selected items.", lambda i: DeleteTrackMediaItem(i.daw, i.owner, i))
for_items(
    41193,
    "Remove the fades of selected items.",
    lambda item: [VALUES.set(item, key, 0) for key in ("D_FADEINLEN", "D_FADEOUTLEN")],
)
action(41205, "Move selected items to the cursor, keeping their spacing.", _move_to_cursor)
for_items(40131, "Keep only the active take of selected items.", _crop_to_take)
for _number, _doc, _key in (
    (40509, "Fade selected items in up to the cursor.", "D_FADEINLEN"),
    (40510, "Fade selected items out from the cursor.", "D_FADEOUTLEN"),
    (41305, "Trim the start of selected items to the cursor.", "D_POSITION"),
    (41311, "Trim the end of selected items to the cursor.", "D_LENGTH"),
):
    for_items(_number, _doc, partial(_edit_at_cursor, key=_key))
for_items(40117, "Move selected items up a track.", partial(_change_track, step=-1))
for_items(40118, "Move selected items down a track.", partial(_change_track, step=1))
for_items(40125, "Play the next take of selected items.", partial(_turn_take, step=1))
for_items(40126, "Play the previous take of selected items.", partial(_turn_take, step=-1))
for_items(40129, "Delete the active take of selected items.", _delete_take)
action(40644, "Move selected items onto the first one's track.", _implode)
action(40417, "Select and go to the next item on the track.", partial(_step_item, step=1))
action(40416, "Select and go to the previous item on the track.", partial(_step_item, step=-1))
action(40108, "Normalize selected items to a peak of 0 dB.", partial(_normalize, together=False))
action(40254, "Normalize selected items by one common gain.", partial(_normalize, together=True))
for _side, _first, _last in (("in", 41514, 41836), ("out", 41521, 41837)):
    for _shape, _number in enumerate((*range(_first, _first + 6), _last)):
        _set_shape = partial(VALUES.set, name=f"C_FADE{_side.upper()}SHAPE", value=_shape)
        for_items(_number, f"Give selected items fade-{_side} shape {_shape}.", _set_shape)
for_takes(40938, "Set selected takes to 0 dB.", lambda take: takes.VALUES.set(take, "D_VOL", 1))
for_takes(
    40181,
    "Invert the polarity of selected takes.",
    lambda take: takes.VALUES.set(take, "D_VOL", -take.view.gain),
)
for _mode, _name in enumerate(("normal", "swapped", "mono", "left only", "right only")):
    _set_mode = partial(takes.VALUES.set, name="I_CHANMODE", value=_mode)
    for_takes(40176 + _mode, f"Set the channels of selected takes to {_name}.", _set_mode)
action(41295, "Duplicate selected items.", _duplicate)
action(40698, "Copy selected items, for this script.", partial(_copy, cut=False))
action(40699, "Cut selected items, for this script.", partial(_copy, cut=True))
action((40058, 42398), "Paste the items or tracks that this script copied.", _paste)
action((40290, 41039), "Select the time of selected items.", lambda d: select_time(d, *_span(d)))
action(41173, "Cursor to the start of items.", lambda d: SetEditCurPos2(d, None, _span(d)[0]))
action(41174, "Cursor to the end of items.", lambda d: SetEditCurPos2(d, None, _span(d)[1]))
