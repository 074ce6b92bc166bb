"""Renders. The worker says what is wanted, and the parent makes it."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from tomori_env.project import Project, Track
from tomori_env.project.item import source_of
from tomori_env.project.rpp import guid
from tomori_env.reascript.api.items import (
    AddMediaItemToTrack,
    DeleteTrackMediaItem,
    all_items,
    selected_items,
)
from tomori_env.reascript.api.takes import add_take
from tomori_env.reascript.api.timeline import GetSet_LoopTimeRange2
from tomori_env.reascript.api.tracks import GetTrackName, insert_track, selected_tracks
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.files import absolute
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import MediaItem, MediaTrack
from tomori_env.reascript.wire import diff

_SUBTYPES = {8: "PCM_U8", 16: "PCM_16", 24: "PCM_24", 32: "FLOAT", 64: "DOUBLE"}


class Job(NamedTuple):
    """One file to render."""

    path: str
    """As the script would have it."""
    track: int
    point: str
    start_s: float
    end_s: float


def _ranges(daw: Daw) -> list[tuple[str, float, float]]:
    view = daw.view
    ranges: dict[int, list[tuple[str, float, float]]] = {
        0: [("", view.render_start_s, view.render_end_s)],
        1: [("", 0, max((item.view.end_s for item in all_items(daw)), default=0))],
        2: [("", *GetSet_LoopTimeRange2(daw, None, False, False))],
        3: [(m.name, m.start_s, m.end_s) for m in daw.markers if m.end_s is not None],
        4: [("", item.view.position_s, item.view.end_s) for item in selected_items(daw)],
    }
    if view.render_bounds not in ranges:
        raise ScriptError(f"RENDER_BOUNDSFLAG {view.render_bounds} is not modelled: use 0 to 4")
    tail_s = view.render_tail_ms / 1000 if view.render_tails >> view.render_bounds & 1 else 0
    return [(name, a, b + tail_s) for name, a, b in ranges[view.render_bounds] if b > a]


def _jobs(daw: Daw) -> list[Job]:
    view = daw.view
    source = view.render_source & ~(4 | 16 | 256 | 512 | 1024 | 2048)  # Options, not sources.
    if source not in (0, 1, 2, 3):
        raise ScriptError(f"RENDER_SETTINGS {view.render_source} is not modelled: use 0, 1 or 2")
    tracks = [daw.master] * (source < 2) + selected_tracks(daw) * (source > 0)
    pattern = posixpath.join(view.render_file, view.render_pattern)
    if not view.render_pattern and not view.render_file.lower().endswith(".wav"):
        pattern += "project"
    jobs: dict[str, Job] = {}
    for region, start_s, end_s in _ranges(daw):
        for track in tracks:
            words = {"tracknumber": f"{daw.index(track) + 1:02}", "region": region}
            words |= {"track": GetTrackName(daw, track)[1], "project": "project"}
            name = pattern.rstrip("/")
            for word, text in words.items():
                name = name.replace(f"${word}", text.replace("/", "-"))
            name = absolute(re.sub(r"(?i)\.wav$", "", name))
            path = f"{name}-{len(jobs):03}.wav" if f"{name}.wav" in jobs else f"{name}.wav"
            jobs[path] = Job(path, daw.index(track), "post_fader", start_s, end_s)
    return list(jobs.values())


def render_targets(daw: Daw) -> str:
    """`RENDER_TARGETS`."""
    return ";".join(job.path for job in _jobs(daw))


def render_stats(daw: Daw) -> str:
    """`RENDER_STATS`."""
    parts = []
    for path, file in daw.scratch.get("rendered", {}).items():
        loudness, _, peak = (-150 if db is None else db for db in daw.ask("levels", file, 0, 0))
        parts.append(f"FILE:{path};PEAK:{peak:.6f};LUFSI:{loudness:.6f}")
    return ";".join(parts)


def _render(
    project: Project, daw: Daw, jobs: list[Job], channels: int, subtype: str, rate: int
) -> list[str]:
    if not jobs:
        raise ScriptError(
            "there is nothing to render: the time range is empty, or no track is chosen"
        )
    patch = diff(project.block, daw.original)
    files: list[str] = daw.ask("render", patch, list(map(tuple, jobs)), channels, subtype, rate)
    daw.scratch["rendered"] = {job.path: file for job, file in zip(jobs, files, strict=True)}
    for file in files:
        daw.say(f"[rendered {posixpath.basename(absolute(file))} into the episode's render folder]")
    return files


def _add_track(daw: Daw, index: int, job: Job, file: str, name: str) -> MediaTrack:
    track = insert_track(daw, index)
    track.view = track.view.replace(name=name)
    _add_item(track, job, file)
    return track


def _add_item(track: MediaTrack, job: Job, file: str) -> MediaItem:
    item = AddMediaItemToTrack(track.daw, track)
    item.view = item.view.replace(position_s=job.start_s, length_s=job.end_s - job.start_s, loop=0)
    add_take(item, source_of(file))
    return item


def render_project(daw: Daw) -> None:
    """Render with the project's settings."""
    view, config = daw.view, daw.view.render_format
    if config[:4] not in (b"", b"evaw"):
        raise ScriptError('only WAV can be rendered here: set RENDER_FORMAT to "evaw"')
    if view.render_normalize & (1 | 64 | 512 | 1024):
        raise ScriptError("RENDER_NORMALIZE is not modelled here: set it to 0")
    if view.render_channels not in (1, 2):
        raise ScriptError("RENDER_CHANNELS must be 1 or 2 here")
    jobs, subtype = _jobs(daw), _SUBTYPES.get([*config[4:], 24][0], "PCM_24")
    files = _render(
        daw.sync(), daw, jobs, view.render_channels, subtype, view.render_rate or view.sample_rate
    )
    for job, file in zip(jobs, files, strict=True) if view.render_adds & 1 else ():
        _add_track(daw, len(daw.tracks), job, file, posixpath.basename(job.path)[:-4])


def render_stems(daw: Daw, channels: int, point: str, selection: bool) -> None:
    """Render each selected track to a new track above it, and mute the original."""
    start_s, end_s = GetSet_LoopTimeRange2(daw, None, False, False) if selection else (0, 0)
    if end_s <= start_s:
        start_s, end_s = 0, max((item.view.end_s for item in all_items(daw)), default=0)
    tracks = [track for track in selected_tracks(daw) if end_s > 0]
    names = [f"stem-{daw.new_guid()[1:9]}.wav" for _ in tracks]
    jobs = [Job(n, daw.index(t), point, start_s, end_s) for n, t in zip(names, tracks, strict=True)]
    files = _render(daw.sync(), daw, jobs, channels, "FLOAT", daw.view.sample_rate)
    for track, job, file in zip(tracks, jobs, files, strict=True):
        stem = _add_track(daw, daw.index(track), job, file, f"{GetTrackName(daw, track)[1]} - stem")
        if point == "post_fx":
            stem.view = stem.view.replace(gain=track.view.gain, pan=track.view.pan)
        stem.view = stem.view.replace(selected=True)
        track.view = track.view.replace(mute=True, selected=False)


def glue_items(daw: Daw) -> None:
    """Replace each track's selected items with one render of them."""
    for track in daw.tracks:
        if items := [item for item in track.ordered_items() if item.view.selected]:
            alone = Track.new(guid("glue")).with_items(item.sync() for item in items)
            span = items[0].view.position_s, max(item.view.end_s for item in items)
            job = Job(f"glued-{daw.new_guid()[1:9]}.wav", 0, "pre_fx", *span)
            project = Project.new().with_tracks([alone])
            (file,) = _render(project, daw, [job], 2, "FLOAT", daw.view.sample_rate)
            for item in items:
                DeleteTrackMediaItem(daw, track, item)
            glued = _add_item(track, job, file)
            glued.view = glued.view.replace(selected=True)
