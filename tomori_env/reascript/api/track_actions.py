"""The actions on tracks."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import partial

from tomori_env.project.effects import from_db
from tomori_env.project.track import Master
from tomori_env.reascript.api.surface import BypassFxAllTracks, press
from tomori_env.reascript.api.track_values import CUSTOM_COLOR, VALUES
from tomori_env.reascript.api.tracks import (
    DeleteTrack,
    ReorderSelectedTracks,
    SetOnlyTrackSelected,
    arrange,
    children_of,
    depths,
    insert_copies,
    insert_track,
    last_touched,
    select_tracks,
    selected_tracks,
    set_folder_depth,
)
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.live import MediaTrack, Route, nth
from tomori_env.reascript.registry import action

_NUDGE_DB, _NUDGE_PAN = 0.05, 0.01


def for_tracks(number: int, doc: str, run: Callable[[MediaTrack], object]) -> None:
    """Declare an action that does the same to each selected track."""
    action(number, doc, lambda daw: [run(track) for track in selected_tracks(daw, master=True)])


def _press(number: int, doc: str, key: str, state: int, *, every: bool = False) -> None:
    if every:
        action(number, doc, lambda daw: [press(track, key, state) for track in daw.tracks])
    else:
        for_tracks(number, doc, lambda track: press(track, key, state))


def insertion_point(daw: Daw) -> int:
    """Where new tracks go: after the one last touched."""
    track = last_touched(daw)
    return daw.index(track) + 1 if track else len(daw.tracks)


def _with_children(daw: Daw) -> list[MediaTrack]:
    chosen = {t for track in selected_tracks(daw) for t in (track, *children_of(track))}
    return [track for track in daw.tracks if track in chosen]


def _duplicate(daw: Daw) -> None:
    nesting, copies = depths(daw), dict[MediaTrack, MediaTrack]()
    groups = [[track, *children_of(track)] for track in selected_tracks(daw)]
    for group in groups:
        if group[0] not in copies:
            views = [track.sync().with_receives(()) for track in group]
            made = insert_copies(daw, daw.index(group[-1]) + 1, views)
            copies.update(zip(group, made, strict=True))
    for route in [route for track in daw.tracks for route in track.receives]:
        if route.source and (route.source in copies or route.owner in copies):
            ends = copies.get(route.source, route.source), copies.get(route.owner, route.owner)
            daw.spend(len(route.view.block.text))
            Route(route.sync(), *ends).connect()
    nesting |= {copy: nesting[track] for track, copy in copies.items()}
    arrange(daw, {track: nesting[track] for track in daw.tracks})
    select_tracks(daw, list(copies.values()))


def _copy(daw: Daw, cut: bool) -> None:
    tracks = _with_children(daw)
    daw.scratch["clipboard"] = [track.sync().with_receives(()) for track in tracks]
    for track in tracks[::-1] if cut else ():
        DeleteTrack(daw, track)


def _step(daw: Daw, step: int, keep: bool) -> None:
    touched = last_touched(daw)
    track = nth(daw.tracks, daw.index(touched) + step if touched else 0) or touched
    if track:
        select_tracks(daw, [track, *selected_tracks(daw) * keep])
        daw.touched_track = track


def _select_number(daw: Daw, index: int) -> None:
    if track := nth(daw.tracks, index):
        SetOnlyTrackSelected(daw, track)


def _move(daw: Daw, step: int) -> None:
    indices = [daw.index(track) for track in _with_children(daw)]
    if indices:
        ReorderSelectedTracks(daw, indices[-1] + 2 if step > 0 else indices[0] - 1)


def _touch_first(daw: Daw) -> None:
    daw.touched_track = nth(selected_tracks(daw), 0)


def _random_color(seed: str) -> int:
    return zlib.crc32(seed.encode()) & 0xFFFFFF | CUSTOM_COLOR


def _one_color(daw: Daw) -> None:
    color = _random_color(daw.new_guid())
    for track in selected_tracks(daw):
        VALUES.set(track, "I_CUSTOMCOLOR", color)


def _set_offline(track: MediaTrack, offline: bool) -> None:
    for effect in track.effects.effects:
        effect.view = effect.view.replace(offline=offline)


def _toggle_folder(track: MediaTrack) -> None:
    set_folder_depth(track, {0: 1, 1: 0}.get(track.view.folder_depth, 0))


action(
    40001,
    "Insert a track after the last touched one.",
    lambda daw: SetOnlyTrackSelected(daw, insert_track(daw, insertion_point(daw))),
)
action(
    (40702, 41147),
    "Insert a track at the end.",
    lambda daw: SetOnlyTrackSelected(daw, insert_track(daw, len(daw.tracks))),
)
action(
    40005,
    "Remove selected tracks, and the children of folders.",
    lambda daw: [DeleteTrack(daw, track) for track in _with_children(daw)[::-1]],
)
action(40062, "Duplicate selected tracks.", _duplicate)
action(40210, "Copy selected tracks, without sends, for this script.", partial(_copy, cut=False))
action(40337, "Cut selected tracks, without sends, for this script.", partial(_copy, cut=True))
action(40296, "Select all tracks.", lambda daw: select_tracks(daw, daw.tracks))
action(40297, "Unselect all tracks.", lambda daw: select_tracks(daw, []))
action(40285, "Select only the next track.", partial(_step, step=1, keep=False))
action(40286, "Select only the previous track.", partial(_step, step=-1, keep=False))
action(40287, "Select the next track too.", partial(_step, step=1, keep=True))
action(40288, "Select the previous track too.", partial(_step, step=-1, keep=True))
action(40505, "Select the last touched track.", partial(_step, step=0, keep=False))
action(43647, "Move selected tracks up.", partial(_move, step=-1))
action(43648, "Move selected tracks down.", partial(_move, step=1))
action(40914, "Touch the first selected track.", _touch_first)
for _index in range(32):
    action(40939 + _index, f"Select track {_index + 1}.", partial(_select_number, index=_index))

for _number in (6, 40280):
    _press(_number, "Toggle mute on selected tracks.", "B_MUTE", -1)
for _number in (7, 40281):
    _press(_number, "Toggle solo on selected tracks.", "I_SOLO", -1)
for _number in (8, 40298):
    _press(_number, "Toggle FX bypass on selected tracks.", "I_FXEN", -1)
for _number in (9, 40294):
    _press(_number, "Toggle record arm on selected tracks.", "I_RECARM", -1)
_press(40282, "Invert the polarity of selected tracks.", "B_PHASE", -1)
_press(41199, "Toggle solo defeat on selected tracks.", "B_SOLO_DEFEAT", -1)
_press(40730, "Mute selected tracks.", "B_MUTE", 1)
_press(40731, "Unmute selected tracks.", "B_MUTE", 0)
_press(40728, "Solo selected tracks.", "I_SOLO", 1)
_press(40729, "Unsolo selected tracks.", "I_SOLO", 0)
_press(40359, "Give selected tracks the default colour.", "I_CUSTOMCOLOR", 16576)
_press(40341, "Mute all tracks.", "B_MUTE", 1, every=True)
_press(40339, "Unmute all tracks.", "B_MUTE", 0, every=True)
_press(40340, "Unsolo all tracks.", "I_SOLO", 0, every=True)
_press(40490, "Arm all tracks.", "I_RECARM", 1, every=True)
_press(40491, "Disarm all tracks.", "I_RECARM", 0, every=True)
_press(40342, "Bypass FX on all tracks.", "I_FXEN", 0, every=True)
_press(40343, "Enable FX on all tracks.", "I_FXEN", 1, every=True)
_press(40853, "Show or hide selected tracks in the track list.", "B_SHOWINTCP", -1)
for _mode, (_name, _selected, _all) in enumerate(
    zip(
        ("trim", "read", "touch", "write", "latch", "latch preview"),
        (40400, 40401, 40402, 40403, 40404, 42023),
        (40088, 40086, 40087, 40090, 40266, 42024),
        strict=True,
    )
):
    _press(_selected, f"Set selected tracks' automation mode to {_name}.", "I_AUTOMODE", _mode)
    _press(_all, f"Set all tracks' automation mode to {_name}.", "I_AUTOMODE", _mode, every=True)

action(40344, "Toggle FX bypass on all tracks.", lambda daw: BypassFxAllTracks(daw, -1))
action(14, "Toggle the master's mute.", lambda daw: press(daw.master, "B_MUTE", -1))
action(16, "Toggle the master's FX bypass.", lambda daw: press(daw.master, "I_FXEN", -1))
action(40360, "Give selected tracks one random colour.", _one_color)
for_tracks(
    40358,
    "Give selected tracks random colours.",
    lambda track: VALUES.set(track, "I_CUSTOMCOLOR", _random_color(track.daw.new_guid())),
)
for_tracks(40535, "Take selected tracks' effects offline.", partial(_set_offline, offline=True))
for_tracks(40536, "Put selected tracks' effects online.", partial(_set_offline, offline=False))
for_tracks(
    41726,
    "Toggle multichannel metering on selected tracks.",
    lambda track: VALUES.set(track, "I_VUMODE", VALUES.get(track, "I_VUMODE") ^ 2),
)
for_tracks(1041, "Make selected tracks folders, or plain tracks again.", _toggle_folder)
for_tracks(
    1042,
    "Cycle how far selected folders are collapsed.",
    lambda t: VALUES.set(t, "I_FOLDERCOMPACT", (VALUES.get(t, "I_FOLDERCOMPACT") + 1) % 3),
)


def _nudge(track: MediaTrack, gain_db: float = 0, pan: float = 0) -> None:
    VALUES.set(track, "D_VOL", track.view.gain * from_db(gain_db))
    VALUES.set(track, "D_PAN", track.view.pan + pan)


for_tracks(40115, f"Raise selected tracks by {_NUDGE_DB} dB.", partial(_nudge, gain_db=_NUDGE_DB))
for_tracks(40116, f"Lower selected tracks by {_NUDGE_DB} dB.", partial(_nudge, gain_db=-_NUDGE_DB))
for_tracks(40283, "Pan selected tracks 1% to the left.", partial(_nudge, pan=-_NUDGE_PAN))
for_tracks(40284, "Pan selected tracks 1% to the right.", partial(_nudge, pan=_NUDGE_PAN))


def _toggle_mono(daw: Daw) -> None:
    master = Master.of(daw.master.view.block)
    daw.master.view = master.replace(mono=not master.mono)


action(40917, "Toggle the master between stereo and mono.", _toggle_mono)
