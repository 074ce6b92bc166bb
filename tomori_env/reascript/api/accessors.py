"""Reading audio from Lua. The worker says what is wanted, and the parent makes it."""

from __future__ import annotations

from tomori_env.project import Item, Project, Track
from tomori_env.project.rpp import Block, guid
from tomori_env.reascript.api.takes import PCM_source
from tomori_env.reascript.api.timeline import items_end_s
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import Handle, MediaItem_Take, MediaTrack
from tomori_env.reascript.registry import ReaperArray, Samples, api
from tomori_env.reascript.wire import diff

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
    return max((item.end_s for item in accessor.track.items), default=items_end_s(daw))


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
