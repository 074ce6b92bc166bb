"""The actions on envelopes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from tomori_env.project import Point
from tomori_env.reascript.api.actions import Main_OnCommand
from tomori_env.reascript.api.automation_items import InsertAutomationItem
from tomori_env.reascript.api.envelopes import (
    NAMES,
    Envelope_GetParentTrack,
    GetSelectedEnvelope,
    built_in,
    envelopes_of,
    parameter_envelope,
    rest_value,
)
from tomori_env.reascript.api.item_actions import for_takes, select_where
from tomori_env.reascript.api.points import add_point, value_at
from tomori_env.reascript.api.screen import GetCursorContext
from tomori_env.reascript.api.timeline import selection
from tomori_env.reascript.api.track_actions import for_tracks
from tomori_env.reascript.api.tracks import last_touched, select_tracks
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.live import Live, MediaItem_Take, MediaTrack, TrackEnvelope
from tomori_env.reascript.registry import action

_EDGE_S = 0.0005


def _toggle(owner: Live[Any], kind: str, field: str) -> None:
    envelope = built_in(owner, kind)
    view = envelope.view
    if view.active or view.visible:
        envelope.view = view.replace(**{field: not getattr(view, field)})
    else:
        envelope.view = view.replace(active=True, visible=True)


def _toggle_take(take: MediaItem_Take, kind: str) -> None:
    envelope = built_in(take, kind)
    envelope.view = envelope.view.replace(active=not envelope.view.active)
    envelope.view = envelope.view.replace(visible=envelope.view.active)


def _select(daw: Daw, kind: str) -> None:
    if track := last_touched(daw):
        envelope = daw.selected_envelope = built_in(track, kind)
        unused = not envelope.view.visible and envelope.node is None
        envelope.view = envelope.view.replace(visible=True, active=envelope.view.active or unused)


def _select_next(daw: Daw, step: int) -> None:
    shown = [e for t in (daw.master, *daw.tracks) for e in envelopes_of(t) if e.view.visible]
    if (selected := GetSelectedEnvelope(daw, None)) in shown:
        daw.selected_envelope = shown[(shown.index(selected) + step) % len(shown)]
    elif shown:
        near = [e for e in shown if Envelope_GetParentTrack(daw, e)[0] is last_touched(daw)]
        daw.selected_envelope = (near or shown)[0 if step > 0 else -1]


def _set_all(track: MediaTrack, **fields: bool) -> None:
    for envelope in envelopes_of(track):
        envelope.view = envelope.view.replace(**fields)


def _for_all(number: int, doc: str, **fields: bool) -> None:
    def run(daw: Daw) -> None:
        for track in (daw.master, *daw.tracks):
            _set_all(track, **fields)

    action(number, doc, run)


def _for_selected(number: int, doc: str, run: Callable[[TrackEnvelope], object]) -> None:
    action(number, doc, lambda daw: (envelope := GetSelectedEnvelope(daw, None)) and run(envelope))


def _flip(envelope: TrackEnvelope, field: str) -> None:
    envelope.view = envelope.view.replace(**{field: not getattr(envelope.view, field)})


def _each_point(number: int, doc: str, change: Callable[[Point, bool], Point | None]) -> None:
    """`change` is told whether the point is in the time selection, and gives None to delete it."""

    def run(envelope: TrackEnvelope) -> None:
        start_s, end_s = selection(envelope.daw)
        points = (change(p, start_s <= p.time_s <= end_s > start_s) for p in envelope.points)
        envelope.edit()[:] = [point for point in points if point is not None]

    _for_selected(number, doc, run)


def _reshape(point: Point, _: bool, shape: int) -> Point:
    return point._replace(shape=shape) if point.selected else point


def _add_points(envelope: TrackEnvelope, times: dict[float, bool]) -> None:
    for point in [Point(at, value_at(envelope, at), 0, chosen) for at, chosen in times.items()]:
        add_point(envelope, point)


def _add_four(envelope: TrackEnvelope) -> None:
    start_s, end_s = selection(envelope.daw)
    if end_s - start_s > 2 * _EDGE_S:
        inner = {start_s + _EDGE_S: True, end_s - _EDGE_S: True}
        _add_points(envelope, {start_s: False, **inner, end_s: False})


def _insert_item(envelope: TrackEnvelope) -> None:
    start_s, end_s = selection(envelope.daw)
    InsertAutomationItem(envelope.daw, envelope, -1, start_s, end_s - start_s)


def _toggle_touched(daw: Daw) -> None:
    effect, index = daw.touched_parameter or (None, 0)
    shown = parameter_envelope(effect, index, create=False)
    if shown:
        _flip(shown, "visible")
    else:
        parameter_envelope(effect, index, create=True)


def _remove_focused(daw: Daw) -> None:
    Main_OnCommand(daw, {1: 40006, 2: 40333}.get(GetCursorContext(daw), 40005))


def _clear(envelope: TrackEnvelope) -> None:
    envelope.edit()[:] = [Point(0, rest_value(envelope))]


def _unselect_everything(daw: Daw) -> None:
    select_tracks(daw, [])
    select_where(daw, lambda item: False)
    if envelope := GetSelectedEnvelope(daw, None):
        envelope.edit()[:] = [point._replace(selected=False) for point in envelope.points]


for _kind, _numbers in {
    "VOLENV2": (40406, 40052, 41866),
    "PANENV2": (40407, 40053, 41868),
    "VOLENV": (40408, 40050, 41865),
    "PANENV": (40409, 40051, 41867),
    "MUTEENV": (40867, 40866, 41871),
    "VOLENV3": (42020, 0, 0),
    "WIDTHENV": (0, 0, 41869),
    "WIDTHENV2": (0, 0, 41870),
}.items():
    _name = f'the "{NAMES[MediaTrack][_kind]}" envelope'
    for _number, _field in zip(_numbers, ("visible", "active"), strict=False):
        if _number:
            _doc = f"Create {_name} on selected tracks, or toggle whether it is {_field}."
            for_tracks(_number, _doc, partial(_toggle, kind=_kind, field=_field))
    if _numbers[2]:
        _doc = f"Select {_name} of the last touched track, creating it if need be."
        action(_numbers[2], _doc, partial(_select, kind=_kind))

for _number, _kind in {
    40693: "VOLENV",
    40694: "PANENV",
    40695: "MUTEENV",
    41612: "PITCHENV",
}.items():
    _doc = f'Toggle the "{NAMES[MediaItem_Take][_kind]}" envelope of selected takes.'
    for_takes(_number, _doc, partial(_toggle_take, kind=_kind))

for_tracks(40888, "Show the envelopes of selected tracks.", partial(_set_all, visible=True))
for_tracks(41148, "Show the envelopes of selected tracks.", partial(_set_all, visible=True))
for_tracks(40889, "Hide the envelopes of selected tracks.", partial(_set_all, visible=False))
_for_all(41149, "Show every track's envelopes.", visible=True)
_for_all(40926, "Show every track's envelopes.", visible=True)
_for_all(41150, "Hide every track's envelopes.", visible=False)
_for_all(41163, "Disarm every envelope.", armed=False)
_for_selected(40883, "Toggle bypass on the selected envelope.", partial(_flip, field="active"))
_for_selected(40884, "Show or hide the selected envelope.", partial(_flip, field="visible"))
_for_selected(40863, "Arm or disarm the selected envelope.", partial(_flip, field="armed"))
_for_selected(40065, "Clear the selected envelope.", _clear)
_for_selected(42082, "Add an automation item over the time selection.", _insert_item)
action(41863, "Select the previous visible envelope.", partial(_select_next, step=-1))
action(41864, "Select the next visible envelope.", partial(_select_next, step=1))
action(41142, "Create, show or hide the last touched parameter's envelope.", _toggle_touched)
action(40697, "Remove selected tracks, items or points, by SetCursorContext.", _remove_focused)
_for_selected(40726, "Add four points at the edges of the time selection.", _add_four)
_for_selected(
    40106,
    "Add a point at the cursor to the selected envelope.",
    lambda envelope: _add_points(envelope, {envelope.daw.view.cursor_s: True}),
)
_each_point(40332, "Select all its points.", lambda point, _: point._replace(selected=True))
_each_point(40331, "Unselect all its points.", lambda point, _: point._replace(selected=False))
_each_point(
    40330, "Select points in the time selection.", lambda p, inside: p._replace(selected=inside)
)
_each_point(40333, "Delete selected points.", lambda point, _: None if point.selected else point)
_each_point(40089, "Delete points in the time selection.", lambda p, inside: None if inside else p)
for _shape, _number in enumerate((40189, 40190, 40424, 40428, 40429, 40683)):
    _each_point(_number, f"Give selected points shape {_shape}.", partial(_reshape, shape=_shape))
action(40769, "Unselect all tracks, items and envelope points.", _unselect_everything)
