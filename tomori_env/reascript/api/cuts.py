"""The actions that split, trim and crossfade items, and that take time out of the project."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import pairwise

from tomori_env.reascript.api.envelopes import envelopes_of
from tomori_env.reascript.api.item_actions import for_items, in_selection, select_where
from tomori_env.reascript.api.items import (
    VALUES,
    DeleteTrackMediaItem,
    SplitMediaItem,
    all_items,
    selected_items,
)
from tomori_env.reascript.api.nudging import grid_lines
from tomori_env.reascript.api.timeline import select_time, selection
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.live import MediaItem
from tomori_env.reascript.registry import action


def _split(daw: Daw, time_s: float, keep: str = "both") -> None:
    for item in selected_items(daw) or all_items(daw):
        right = SplitMediaItem(daw, item, time_s)
        if right and keep != "both":
            item.view = item.view.replace(selected=keep == "left")
            right.view = right.view.replace(selected=keep == "right")


def _split_at_selection(daw: Daw) -> None:
    start_s, end_s = selection(daw)
    if end_s > start_s:
        if not selected_items(daw):
            select_where(daw, in_selection)
        _split(daw, start_s, "right")
        _split(daw, end_s, "left")


def _split_at_all(item: MediaItem, times: Iterable[float]) -> list[MediaItem]:
    parts = [item]
    for time_s in sorted(times):
        parts += filter(None, [SplitMediaItem(item.daw, parts[-1], time_s)])
    return parts


def _remove_area(item: MediaItem, inside: bool = True) -> None:
    start_s, end_s = selection(item.daw)
    if end_s > start_s and in_selection(item):
        for part in _split_at_all(item, (start_s, end_s)):
            if (start_s < part.view.position_s + part.view.length_s / 2 < end_s) == inside:
                DeleteTrackMediaItem(item.daw, part.owner, part)


def _shift(daw: Daw, start_s: float, by_s: float) -> None:
    """Move all that follows a time. What a move to the left passes over is dropped."""

    def moved(time_s: float) -> float:
        return max(time_s + by_s, start_s) if time_s > start_s - 1e-9 else time_s

    def stays(time_s: float) -> bool:
        return not start_s < time_s < start_s - by_s

    for item in all_items(daw):
        VALUES.set(item, "D_POSITION", moved(item.view.position_s))
    for envelope in (e for track in (daw.master, *daw.tracks) for e in envelopes_of(track)):
        kept = [point for point in envelope.points if stays(point.time_s)]
        envelope.edit()[:] = [point._replace(time_s=moved(point.time_s)) for point in kept]
    daw.markers = [
        m._replace(start_s=moved(m.start_s), end_s=m.end_s and moved(m.end_s))
        for m in daw.markers
        if stays(m.start_s) or stays(m.end_s or m.start_s)
    ]


def _remove_time(daw: Daw) -> None:
    start_s, end_s = selection(daw)
    for item in all_items(daw):
        _remove_area(item)
    _shift(daw, start_s, start_s - end_s)
    select_time(daw, 0, 0)


def _insert_time(daw: Daw) -> None:
    start_s, end_s = selection(daw)
    for item in all_items(daw) if end_s > start_s else ():
        SplitMediaItem(daw, item, start_s)
    _shift(daw, start_s, end_s - start_s)


def _crossfade(daw: Daw) -> None:
    for left, right in pairwise(selected_items(daw)):
        overlap_s = min(left.view.end_s, right.view.end_s) - right.view.position_s
        if left.owner is right.owner and overlap_s > 0:
            VALUES.set(left, "D_FADEOUTLEN", overlap_s)
            VALUES.set(right, "D_FADEINLEN", overlap_s)


action((40012, 40757), "Split items at the cursor.", lambda daw: _split(daw, daw.view.cursor_s))
action(40758, "Split at the cursor, selecting left.", lambda d: _split(d, d.view.cursor_s, "left"))
action(
    40759, "Split at the cursor, selecting right.", lambda d: _split(d, d.view.cursor_s, "right")
)
action(40061, "Split items at the time selection.", _split_at_selection)
for_items(
    40931,
    "Split selected items at markers.",
    lambda item: _split_at_all(item, (marker.start_s for marker in item.daw.markers)),
)
for_items(
    40932,
    "Split selected items at the grid.",
    lambda item: _split_at_all(item, grid_lines(item.daw, item.view.position_s, item.view.end_s)),
)
for_items(40312, "Remove the time selection from selected items.", _remove_area)
for_items(40508, "Trim selected items to the time selection.", partial(_remove_area, inside=False))
action(40201, "Remove the time selection from the project, and close the gap.", _remove_time)
action(40200, "Insert empty time at the time selection.", _insert_time)
action(41059, "Crossfade selected items where they overlap.", _crossfade)
