"""Audio accessors and renders. The worker says what is wanted, and the parent makes it."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from tomori_env.project import Item, Project, Track
from tomori_env.project.item import source_of
from tomori_env.project.rpp import Block, guid
from tomori_env.reascript.api.items import AddMediaItemToTrack, all_items, selected_items
from tomori_env.reascript.api.takes import PCM_source, add_take
from tomori_env.reascript.api.timeline import GetSet_LoopTimeRange2
from tomori_env.reascript.api.tracks import GetTrackName, insert_track, selected_tracks
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.files import absolute
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import Handle, MediaItem_Take, MediaTrack
from tomori_env.reascript.registry import ReaperArray, Samples, api
from tomori_env.reascript.wire import diff

_SUBTYPES = {8: "PCM_U8", 16: "PCM_16", 24: "PCM_24", 32: "FLOAT", 64: "DOUBLE"}
_MAX_ARRAY = 2**22


class AudioAccessor(Handle):
    """The audio of a track or take, as it was when the accessor was made or last updated."""

    TYPE = "AudioAccessor"

    def __init__(self, subject: MediaTrack | MediaItem_Take) -> None:
        self.subject = subject
        self.update()

    def update(self) -> None:
        self.track = self.current()
        daw = self.subject.daw
        if isinstance(self.subject, MediaTrack):
            root, index = daw.sync().block, daw.index(self.subject)
        else:
            root, index = Project.new().with_tracks([self.track]).block, 0
        self.number: int = daw.ask("listen", diff(root, daw.original), index)

    def current(self) -> Track:
        """What is heard: the track, or the bare take at time 0 on a track of its own."""
        if isinstance(self.subject, MediaTrack):
            return self.subject.sync()
        take, item = self.subject.view, self.subject.owner.view
        lines = ["POSITION 0", f"LENGTH {item.length_s}", f"LOOP {item.loop:d}"]
        lines += [t.strip() for k in ("SOFFS", "PLAYRATE", "CHANMODE") for t in take.block.lines(k)]
        bare = Item.of(Block.new("ITEM", [*lines, *take.block.blocks("SOURCE")]))
        return Track.new(guid("take")).with_items([bare])


@api
def CreateTrackAudioAccessor(daw: Daw, track: MediaTrack) -> AudioAccessor:
    """Gives access to a track's samples before its effects, in project time."""
    return AudioAccessor(track)


@api
def CreateTakeAudioAccessor(daw: Daw, take: MediaItem_Take) -> AudioAccessor:
    """Gives access to a take's samples before volume, fades and effects. Time 0 is its start."""
    return AudioAccessor(take)


@api
def DestroyAudioAccessor(daw: Daw, accessor: AudioAccessor) -> None:
    """Frees an accessor."""
    accessor.present = False


@api
def GetAudioAccessorStartTime(daw: Daw, accessor: AudioAccessor) -> float:
    """Where the accessor's audio starts, in seconds."""
    return min((item.position_s for item in accessor.track.items), default=0)


@api
def GetAudioAccessorEndTime(daw: Daw, accessor: AudioAccessor) -> float:
    """Where the accessor's audio ends, in seconds."""
    items = accessor.track.items or [item.view for item in all_items(daw)]
    return max((item.end_s for item in items), default=0)


@api
def AudioAccessorStateChanged(daw: Daw, accessor: AudioAccessor) -> bool:
    """Whether the track's items, or the take, have changed since the accessor last read them."""
    return not accessor.subject.alive or accessor.current().items != accessor.track.items


@api
def AudioAccessorUpdate(daw: Daw, accessor: AudioAccessor) -> None:
    """Makes the accessor follow the project as it now is."""
    if accessor.subject.alive:
        accessor.update()


@api
def AudioAccessorValidateState(daw: Daw, accessor: AudioAccessor) -> bool:
    """Updates the accessor, and returns whether its audio had changed."""
    changed = AudioAccessorStateChanged(daw, accessor)
    AudioAccessorUpdate(daw, accessor)
    return changed


@api
def GetAudioAccessorHash(daw: Daw, accessor: AudioAccessor) -> str:
    """Text that changes when the accessor's items do."""
    return guid("".join(item.block.text for item in accessor.track.items))


@api
def GetAudioAccessorSamples(
    daw: Daw,
    accessor: AudioAccessor,
    samplerate: int,
    numchannels: int,
    starttime_sec: float,
    numsamplesperchannel: int,
    samplebuffer: ReaperArray,
) -> Samples:
    """Fills a reaper.new_array with interleaved samples. Returns 1, 0 if silent, or -1 on error."""
    if min(samplerate, numchannels, numsamplesperchannel) < 1:
        return None
    if numchannels * numsamplesperchannel > _MAX_ARRAY:
        raise ScriptError(f"the limit is {_MAX_ARRAY:,} samples in one call")
    request = samplerate, numchannels, starttime_sec, numsamplesperchannel
    data: bytes = daw.ask("samples", accessor.number, *request)
    return data


@api
def CalculateNormalization(
    daw: Daw, source: PCM_source, normalizeTo: int, target_db: float, start: float, end: float
) -> float:
    """The linear gain that takes media to a level: normalizeTo 0 LUFS-I, 1 RMS, 2 peak.

    Start and end are seconds in the media; 0 and 0 mean all of it.
    """
    if normalizeTo not in (0, 1, 2):
        raise ScriptError("only 0 (LUFS-I), 1 (RMS) and 2 (peak) can be measured here")
    if source.file is None:
        return 1
    level_db: float | None = daw.ask("levels", source.file, start, end)[normalizeTo]
    return 1 if level_db is None else 10 ** ((target_db - level_db) / 20)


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


def _render(daw: Daw, jobs: list[Job], channels: int, subtype: str, rate: int) -> list[str]:
    if not jobs:
        raise ScriptError(
            "there is nothing to render: the time range is empty, or no track is chosen"
        )
    patch = diff(daw.sync().block, daw.original)
    files: list[str] = daw.ask("render", patch, list(map(tuple, jobs)), channels, subtype, rate)
    daw.scratch["rendered"] = {job.path: file for job, file in zip(jobs, files, strict=True)}
    for file in files:
        daw.say(f"[rendered {posixpath.basename(absolute(file))} into the episode's render folder]")
    return files


def _add_track(daw: Daw, index: int, job: Job, file: str, name: str) -> MediaTrack:
    track = insert_track(daw, index)
    track.view = track.view.replace(name=name)
    item = AddMediaItemToTrack(daw, track)
    item.view = item.view.replace(position_s=job.start_s, length_s=job.end_s - job.start_s, loop=0)
    add_take(item, source_of(file))
    return track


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
    files = _render(daw, jobs, view.render_channels, subtype, view.render_rate or view.sample_rate)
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
    files = _render(daw, jobs, channels, "FLOAT", daw.view.sample_rate)
    for track, job, file in zip(tracks, jobs, files, strict=True):
        stem = _add_track(daw, daw.index(track), job, file, f"{GetTrackName(daw, track)[1]} - stem")
        if point == "post_fx":
            stem.view = stem.view.replace(gain=track.view.gain, pan=track.view.pan)
        stem.view = stem.view.replace(selected=True)
        track.view = track.view.replace(mute=True, selected=False)
