"""Just enough of MIDI for mixing scripts to recognise it and read its notes."""

from __future__ import annotations

from tomori_env.project.midi import TICKS_PER_QN, midi_events, ticks_per_qn
from tomori_env.project.rpp import Block
from tomori_env.project.tempo import TempoMap
from tomori_env.reascript.api.items import AddMediaItemToTrack
from tomori_env.reascript.api.takes import add_take
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.live import MediaItem, MediaItem_Take, MediaTrack, nth
from tomori_env.reascript.registry import api


def _notes(take: MediaItem_Take) -> list[list[int]]:
    notes: list[list[int]] = []
    sounding: dict[tuple[int, int], list[int]] = {}
    for tick, kind, message in midi_events(take.view.source):
        if len(message) == 3 and message[0] >> 4 in (8, 9):
            channel, pitch, velocity = message[0] & 15, message[1], message[2]
            if earlier := sounding.pop((channel, pitch), None):
                earlier[3] = tick
            if message[0] >> 4 == 9 and velocity:
                notes.append([kind[0] == "e", "m" in kind, tick, tick, channel, pitch, velocity])
                sounding[channel, pitch] = notes[-1]
    return notes


@api
def TakeIsMIDI(daw: Daw, take: MediaItem_Take) -> bool:
    """Whether the take holds MIDI, which can be read here but not edited or heard."""
    source = take.view.source
    return source is not None and "".join(source.arguments).startswith("MIDI")


@api
def MIDI_CountEvts(daw: Daw, take: MediaItem_Take) -> tuple[int, int, int, int]:
    """How many events the take has in all, and how many notes, controllers and texts."""
    messages = [message for _, _, message in midi_events(take.view.source)[:-1]]
    notes, texts = len(_notes(take)), messages.count(b"")
    controllers = sum(message >= b"\xa0" for message in messages)
    return 2 * notes + controllers + texts, notes, controllers, texts


@api
def MIDI_GetNote(
    daw: Daw, take: MediaItem_Take, noteidx: int
) -> tuple[bool, bool, bool, float, float, int, int, int]:
    """A note: ok, selected, muted, start and end in ticks, channel, pitch and velocity."""
    note = nth(_notes(take), noteidx)
    selected, muted, start, end, channel, pitch, velocity = note or [0] * 7
    return note is not None, bool(selected), bool(muted), start, end, channel, pitch, velocity


@api
def MIDI_Sort(daw: Daw, take: MediaItem_Take) -> None:
    """Does nothing: events are always in order."""


def _start_qn(take: MediaItem_Take) -> float:
    start_s = take.owner.view.position_s - take.view.offset_s / take.view.play_rate
    return TempoMap.of(take.daw.view).qn_at(start_s)


@api
def MIDI_GetPPQPosFromProjTime(daw: Daw, take: MediaItem_Take, projtime: float) -> float:
    """The take's tick at a time in seconds."""
    elapsed_qn = TempoMap.of(daw.view).qn_at(projtime) - _start_qn(take)
    return elapsed_qn * ticks_per_qn(take.view.source) * take.view.play_rate


@api
def MIDI_GetProjTimeFromPPQPos(daw: Daw, take: MediaItem_Take, ppqpos: float) -> float:
    """The time in seconds of one of the take's ticks."""
    elapsed_qn = ppqpos / ticks_per_qn(take.view.source) / take.view.play_rate
    return TempoMap.of(daw.view).time_at(_start_qn(take) + elapsed_qn)


@api
def CreateNewMIDIItemInProj(
    daw: Daw, track: MediaTrack, starttime: float, endtime: float, qnIn: bool = False
) -> MediaItem:
    """Adds a MIDI item with no notes, between two times in seconds or in quarter notes."""
    tempo = TempoMap.of(daw.view)
    start_s, end_s = (tempo.time_at(at) if qnIn else at for at in (starttime, endtime))
    ticks = round(max(tempo.qn_at(end_s) - tempo.qn_at(start_s), 0) * TICKS_PER_QN)
    item = AddMediaItemToTrack(daw, track)
    item.view = item.view.replace(position_s=max(start_s, 0), length_s=max(end_s - start_s, 0))
    lines = [f"HASDATA 1 {TICKS_PER_QN} QN", f"E {ticks} b0 7b 00"]
    add_take(item, Block.new("SOURCE MIDI", lines))
    return item
