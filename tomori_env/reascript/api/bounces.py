"""The actions that render tracks or items back into the project."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from tomori_env.project import Item, Project, Track
from tomori_env.project.item import source_of
from tomori_env.project.rpp import Block, guid
from tomori_env.project.track import chain_in, effects_in, with_slots
from tomori_env.reascript.api.item_actions import for_items
from tomori_env.reascript.api.items import VALUES, DeleteTrackMediaItem, add_item, set_active_take
from tomori_env.reascript.api.rendering import Job, add_render, add_render_track, render
from tomori_env.reascript.api.takes import add_take
from tomori_env.reascript.api.timeline import items_end_s, selection
from tomori_env.reascript.api.track_actions import for_tracks
from tomori_env.reascript.api.tracks import GetTrackName, selected_tracks
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import MediaItem, MediaTrack
from tomori_env.reascript.registry import action

_TAIL_S = 1
"""What a freeze adds for reverb, as REAPER does by default."""
_LAYOUTS = {1: "mono", 2: "stereo"}


def _job(daw: Daw, kind: str, track: int, point: str, span: tuple[float, float]) -> Job:
    return Job(f"{kind}-{daw.new_guid()[1:9]}.wav", track, point, *span)


def _bounce(daw: Daw, project: Project, jobs: list[Job], channels: int) -> list[str]:
    return render(daw, project, jobs, channels, "FLOAT", daw.view.sample_rate)


def _alone(daw: Daw, track: Track, items: Iterable[Item]) -> Project:
    """The project with nothing in it but some items on one track."""
    return daw.view.with_tracks([track.with_receives(()).with_items(items)])


def _render_stems(daw: Daw, channels: int, point: str, selected_time: bool) -> None:
    start_s, end_s = selection(daw)
    span = (start_s, end_s) if selected_time and end_s > start_s else (0, items_end_s(daw))
    tracks = selected_tracks(daw) if span[1] > 0 else []
    jobs = [_job(daw, "stem", daw.index(track), point, span) for track in tracks]
    files = _bounce(daw, daw.sync(), jobs, channels)
    for track, job, file in zip(tracks, jobs, files, strict=True):
        name = f"{GetTrackName(daw, track)[1]} - stem"
        stem = add_render_track(daw, daw.index(track), job, file, name)
        if point == "post_fx":
            stem.view = stem.view.replace(gain=track.view.gain, pan=track.view.pan)
        stem.view = stem.view.replace(selected=True)
        track.view = track.view.replace(mute=True, selected=False)


def _glue(daw: Daw, selected_time: bool) -> None:
    for track in daw.tracks:
        if items := [item for item in track.ordered_items() if item.view.selected]:
            edges = [edge for item in items for edge in (item.view.position_s, item.view.end_s)]
            start_s, end_s = selection(daw)
            edges += [start_s, end_s] * (selected_time and end_s > start_s)
            job = _job(daw, "glued", 0, "pre_fx", (min(edges), max(edges)))
            alone = _alone(daw, Track.new(guid("glue")), (item.sync() for item in items))
            (file,) = _bounce(daw, alone, [job], 2)
            for item in items:
                DeleteTrackMediaItem(daw, track, item)
            VALUES.set(add_render(track, job, file), "B_UISEL", 1)


def _apply_effects(item: MediaItem, channels: int) -> None:
    daw, view = item.daw, item.sync()
    bare = view.replace(gain=1, mute=False, fade_in_s=0, fade_out_s=0)
    track = Track.new(guid("apply")).with_effects(item.owner.sync().effects)
    track = track.replace(fx_enabled=item.owner.view.fx_enabled)
    job = _job(daw, "render", 0, "post_fx", (view.position_s, view.end_s))
    (file,) = _bounce(daw, _alone(daw, track, [bare]), [job], channels)
    add_take(item, source_of(file))
    set_active_take(item, len(item.takes) - 1)


def _freeze(track: MediaTrack, channels: int) -> None:
    daw = track.daw
    if track.is_master or track.receives or track.view.folder_depth > 0:
        raise ScriptError("only a track that no other feeds can be frozen here")
    if not track.items:
        return
    view = track.sync()
    span = view.items[0].position_s, max(item.end_s for item in view.items) + _TAIL_S
    job = _job(daw, "freeze", daw.index(track), "post_fx", span)
    (file,) = _bounce(daw, daw.sync(), [job], channels)
    chain = with_slots(view.chain, [fx for fx in view.effects if not fx.offline])
    kept = Block.new("FREEZE 0", [chain, *(item.block for item in view.items)])
    view = view.with_items([]).with_effects(fx for fx in view.effects if fx.offline)
    frozen = [*view.block.blocks("FREEZE"), kept]
    track.reset(view.with_block(view.block.with_all("<FREEZE", frozen)))
    VALUES.set(add_render(track, job, file), "C_LOCK", 1)


def _unfreeze(track: MediaTrack) -> None:
    view = track.sync()
    if frozen := view.block.blocks("FREEZE"):
        *earlier, kept = frozen
        effects = (*effects_in(chain_in(kept, "FXCHAIN")), *view.effects)
        view = view.with_block(view.block.with_all("<FREEZE", earlier))
        track.reset(view.with_items([]).with_effects(effects))
        for block in kept.blocks("ITEM"):
            add_item(track, Item.of(block))


for _numbers, _channels, _point in (
    ((40788, 41719), 2, "post_fx"),
    ((40789, 41721), 1, "post_fx"),
    ((40405, 41716), 2, "post_fader"),
    ((40537, 41718), 1, "post_fader"),
):
    for _number, _selected in zip(_numbers, (False, True), strict=True):
        action(
            _number,
            f"Render {'the time selection of ' * _selected}selected tracks to "
            f"{_LAYOUTS[_channels]} {_point.replace('_', '-')} stems; mute them.",
            partial(_render_stems, channels=_channels, point=_point, selected_time=_selected),
        )
for _channels, _applying, _freezing in ((1, 40361, 40901), (2, 40209, 41223)):
    _doc = (
        f"Render selected items through their track's effects to new {_LAYOUTS[_channels]} takes."
    )
    for_items(_applying, _doc, partial(_apply_effects, channels=_channels))
    _doc = f"Freeze (render) selected tracks to {_LAYOUTS[_channels]}."
    for_tracks(_freezing, _doc, partial(_freeze, channels=_channels))
for_tracks(41644, "Unfreeze selected tracks.", _unfreeze)
action(40362, "Glue (render) each track's selected items.", partial(_glue, selected_time=False))
action(41588, "Glue (render) them out to the time selection.", partial(_glue, selected_time=True))
