"""Renders. The worker says what is wanted, and the parent makes it."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from tomori_env.project import Project
from tomori_env.project.item import source_of
from tomori_env.reascript.api.items import AddMediaItemToTrack, selected_items
from tomori_env.reascript.api.takes import add_take
from tomori_env.reascript.api.timeline import items_end_s, selection
from tomori_env.reascript.api.tracks import GetTrackName, insert_track, selected_tracks
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.files import absolute
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import MediaItem, MediaTrack
from tomori_env.reascript.registry import action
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
        1: [("", 0, items_end_s(daw))],
        2: [("", *selection(daw))],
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


def render(
    daw: Daw, project: Project, jobs: list[Job], channels: int, subtype: str, rate: int
) -> list[str]:
    """Have the parent render, and return the files."""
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


def add_render_track(daw: Daw, index: int, job: Job, file: str, name: str) -> MediaTrack:
    """Put a render on a new track."""
    track = insert_track(daw, index)
    track.view = track.view.replace(name=name)
    add_render(track, job, file)
    return track


def add_render(track: MediaTrack, job: Job, file: str) -> MediaItem:
    """Put a render on a track."""
    item = AddMediaItemToTrack(track.daw, track)
    item.view = item.view.replace(position_s=job.start_s, length_s=job.end_s - job.start_s, loop=0)
    add_take(item, source_of(file))
    return item


def _render_project(daw: Daw) -> None:
    view, config = daw.view, daw.view.render_format
    if config[:4] not in (b"", b"evaw"):
        raise ScriptError('only WAV can be rendered here: set RENDER_FORMAT to "evaw"')
    if view.render_normalize & (1 | 64 | 512 | 1024):
        raise ScriptError("RENDER_NORMALIZE is not modelled here: set it to 0")
    if view.render_channels not in (1, 2):
        raise ScriptError("RENDER_CHANNELS must be 1 or 2 here")
    jobs, subtype = _jobs(daw), _SUBTYPES.get([*config[4:], 24][0], "PCM_24")
    rate = view.render_rate or view.sample_rate
    files = render(daw, daw.sync(), jobs, view.render_channels, subtype, rate)
    for job, file in zip(jobs, files, strict=True) if view.render_adds & 1 else ():
        add_render_track(daw, len(daw.tracks), job, file, posixpath.basename(job.path)[:-4])


action((41824, 42230), "Render (bounce) the project with its RENDER_ settings.", _render_project)
