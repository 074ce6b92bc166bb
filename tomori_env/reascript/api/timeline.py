"""The edit cursor, the time selection, tempo and bars."""

from __future__ import annotations

from tomori_env.project.rpp import number
from tomori_env.project.tempo import TempoMap, TempoMarker, tempo_markers, with_tempo_markers
from tomori_env.project.view import Field
from tomori_env.reascript.api.items import all_items
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import check_count
from tomori_env.reascript.live import nth
from tomori_env.reascript.registry import ReaProject, also, api, stored, without_project

_LOOP_POINTS = [stored(Field(number, "SELECTION2", at), "") for at in (0, 1)]
_SLOWEST_BPM, _FASTEST_BPM = 1, 960
FRAME_RATE = 30


@without_project("GetCursorPosition")
def GetCursorPositionEx(daw: Daw, proj: ReaProject) -> float:
    """The edit cursor's time in seconds."""
    return daw.view.cursor_s


@without_project("SetEditCurPos")
def SetEditCurPos2(
    daw: Daw, proj: ReaProject, time: float, moveview: bool = False, seekplay: bool = False
) -> None:
    """Moves the edit cursor to a time in seconds."""
    daw.view = daw.view.replace(cursor_s=max(time, 0))


@api
def MoveEditCursor(daw: Daw, adjamt: float, dosel: bool = False) -> None:
    """Moves the edit cursor by some seconds, selecting the time passed if asked."""
    start_s = daw.view.cursor_s
    SetEditCurPos2(daw, None, start_s + adjamt)
    GetSet_LoopTimeRange2(daw, None, dosel, False, start_s, daw.view.cursor_s)


@without_project("GetSet_LoopTimeRange")
def GetSet_LoopTimeRange2(
    daw: Daw,
    proj: ReaProject,
    isSet: bool,
    isLoop: bool,
    start: float = 0,
    end: float = 0,
    allowautoseek: bool = False,
) -> tuple[float, float]:
    """Reads or sets the time selection, in seconds. The loop points are linked to it."""
    if isSet:
        start, end = sorted((max(start, 0), max(end, 0)))
        daw.view = daw.view.replace(selection_start_s=start, selection_end_s=end)
        for key, value in zip(_LOOP_POINTS, (start, end), strict=True):
            key.write(daw, value)
    start, end = sorted((daw.view.selection_start_s, daw.view.selection_end_s))
    return start, end


def selection(daw: Daw) -> tuple[float, float]:
    """The time selection."""
    return GetSet_LoopTimeRange2(daw, None, False, False)


def select_time(daw: Daw, start_s: float, end_s: float) -> None:
    """Set the time selection."""
    GetSet_LoopTimeRange2(daw, None, True, False, start_s, end_s)


def items_end_s(daw: Daw) -> float:
    """Where the last item ends."""
    return max((item.view.end_s for item in all_items(daw)), default=0)


@api
def GetProjectLength(daw: Daw, proj: ReaProject) -> float:
    """Where the last item, marker or region ends, in seconds."""
    return max([items_end_s(daw), *(marker.end_s or marker.start_s for marker in daw.markers)])


def _map(daw: Daw) -> TempoMap:
    return TempoMap.of(daw.view)


@api
def Master_GetTempo(daw: Daw) -> float:
    """The tempo in BPM at the edit cursor."""
    return _map(daw).bpm_at(daw.view.cursor_s)


@api
def SetCurrentBPM(daw: Daw, proj: ReaProject, bpm: float, wantUndo: bool = False) -> None:
    """Sets the tempo at the edit cursor. Items, points and markers keep their times."""
    at = FindTempoTimeSigMarker(daw, proj, daw.view.cursor_s)
    bpm = min(max(bpm, _SLOWEST_BPM), _FASTEST_BPM)
    if at < 0:
        daw.view = daw.view.replace(tempo_bpm=bpm)
    else:
        markers = tempo_markers(daw.view)
        markers[at] = markers[at]._replace(bpm=bpm)
        daw.view = with_tempo_markers(daw.view, markers, daw.new_guid())


@api
def CSurf_OnTempoChange(daw: Daw, bpm: float) -> None:
    """The same as SetCurrentBPM."""
    SetCurrentBPM(daw, None, bpm)


@without_project("GetProjectTimeSignature")
def GetProjectTimeSignature2(daw: Daw, proj: ReaProject) -> tuple[float, float]:
    """The project's opening tempo and beats per bar."""
    return daw.view.tempo_bpm, daw.view.numerator


@api
def TimeMap_GetTimeSigAtTime(daw: Daw, proj: ReaProject, time: float) -> tuple[int, int, float]:
    """The time signature's numerator and denominator, and the tempo, at a time."""
    metre = _map(daw).metre_at(_map(daw).qn_at(time))
    return metre.numerator, metre.denominator, _map(daw).bpm_at(time)


@without_project("TimeMap_GetDividedBpmAtTime")
def TimeMap2_GetDividedBpmAtTime(daw: Daw, proj: ReaProject, time: float) -> float:
    """The tempo at a time, in the time signature's own beats: doubled in 6/8."""
    _, denominator, bpm = TimeMap_GetTimeSigAtTime(daw, proj, time)
    return bpm * denominator / 4


@also("TimeMap_timeToQN_abs")
@without_project("TimeMap_timeToQN")
def TimeMap2_timeToQN(daw: Daw, proj: ReaProject, tpos: float) -> float:
    """Seconds as quarter notes."""
    return _map(daw).qn_at(tpos)


@also("TimeMap_QNToTime_abs")
@without_project("TimeMap_QNToTime")
def TimeMap2_QNToTime(daw: Daw, proj: ReaProject, qn: float) -> float:
    """Quarter notes as seconds."""
    return _map(daw).time_at(qn)


@api
def TimeMap2_timeToBeats(
    daw: Daw, proj: ReaProject, tpos: float
) -> tuple[float, int, int, float, int]:
    """For a time: beats into its bar, the bar from 0, beats per bar, all beats, denominator."""
    tempo = _map(daw)
    qn = tempo.qn_at(tpos)
    metre, bar = tempo.metre_at(qn), tempo.bar_at(qn)
    beats = max(qn - tempo.start_of(bar), 0) * metre.denominator / 4
    all_beats = metre.start_beat + (qn - metre.start_qn) * metre.denominator / 4
    return beats, bar, metre.numerator, all_beats, metre.denominator


@api
def TimeMap2_beatsToTime(
    daw: Daw, proj: ReaProject, tpos: float, measuresIn: int | None = None
) -> float:
    """The time of a beat, counted from the start of the project or of a bar (from 0)."""
    tempo = _map(daw)
    if measuresIn is None:
        metre = next((m for m in tempo.metres[::-1] if m.start_beat <= tpos), tempo.metres[0])
        return tempo.time_at(metre.start_qn + (tpos - metre.start_beat) * 4 / metre.denominator)
    start_qn = tempo.start_of(measuresIn)
    return tempo.time_at(start_qn + tpos * 4 / tempo.metre_at(start_qn).denominator)


@api
def TimeMap_GetMeasureInfo(
    daw: Daw, proj: ReaProject, measure: int
) -> tuple[float, float, float, int, int, float]:
    """For a bar from 0: its time, first and last quarter note, time signature and tempo."""
    start_qn, end_qn = _map(daw).start_of(measure), _map(daw).start_of(measure + 1)
    time_s = _map(daw).time_at(start_qn)
    return time_s, start_qn, end_qn, *TimeMap_GetTimeSigAtTime(daw, proj, time_s)


@api
def TimeMap_QNToMeasures(daw: Daw, proj: ReaProject, qn: float) -> tuple[int, float, float]:
    """The bar, from 1, that holds a quarter note, and its first and last quarter note."""
    bar = _map(daw).bar_at(qn)
    return bar + 1, _map(daw).start_of(bar), _map(daw).start_of(bar + 1)


@api
def TimeMap2_GetNextChangeTime(daw: Daw, proj: ReaProject, time: float) -> float:
    """The time of the next tempo marker, or -1."""
    return next((later for later in _map(daw).times[1:] if later > time), -1)


@api
def TimeMap_curFrameRate(daw: Daw, proj: ReaProject) -> tuple[float, bool]:
    """The video frame rate, always 30, and false for drop-frame."""
    return FRAME_RATE, False


@api
def CountTempoTimeSigMarkers(daw: Daw, proj: ReaProject) -> int:
    """How many tempo markers there are."""
    return len(tempo_markers(daw.view))


@api
def FindTempoTimeSigMarker(daw: Daw, proj: ReaProject, time: float) -> int:
    """The index of the last tempo marker at or before a time, or -1."""
    return sum(marker.time_s <= time for marker in tempo_markers(daw.view)) - 1


@api
def GetTempoTimeSigMarker(
    daw: Daw, proj: ReaProject, ptidx: int
) -> tuple[bool, float, int, float, float, int, int, bool]:
    """A tempo marker: ok, time, bar, beat, BPM, numerator, denominator (-1 if none), ramp."""
    m = nth(tempo_markers(daw.view), ptidx)
    if m is None:
        return False, 0, 0, 0, 0, 0, 0, False
    beat, bar, *_ = TimeMap2_timeToBeats(daw, proj, m.time_s)
    return True, m.time_s, bar, beat, m.bpm, m.numerator or -1, m.denominator or -1, m.ramp


@api
def SetTempoTimeSigMarker(
    daw: Daw,
    proj: ReaProject,
    ptidx: int,
    timepos: float,
    measurepos: int,
    beatpos: float,
    bpm: float,
    timesig_num: int,
    timesig_denom: int,
    lineartempo: bool,
) -> bool:
    """Changes a tempo marker, or adds one if ptidx is -1. Give a time, or -1 and a bar and beat."""
    markers = tempo_markers(daw.view)
    if ptidx >= len(markers) or not _SLOWEST_BPM <= bpm <= _FASTEST_BPM:
        return False
    check_count(len(markers) + 1, "tempo markers")
    if timepos < 0:
        timepos = TimeMap2_beatsToTime(daw, proj, beatpos, measurepos)
    metre = (timesig_num, timesig_denom) if 0 < min(timesig_num, timesig_denom) < 256 else (0, 0)
    if not markers and timepos > 0:
        markers.append(TempoMarker(0, daw.view.tempo_bpm))
    kept = [m for at, m in enumerate(markers) if at != ptidx and m.time_s != timepos]
    marker = TempoMarker(max(timepos, 0), bpm, metre[0] % 256, metre[1] % 256, lineartempo)
    daw.view = with_tempo_markers(daw.view, [*kept, marker], daw.new_guid())
    return True


@api
def AddTempoTimeSigMarker(
    daw: Daw, proj: ReaProject, time: float, bpm: float, num: int, denom: int, ramp: bool
) -> bool:
    """Adds a tempo marker at a time. A time signature of 0, 0 keeps the one before."""
    return SetTempoTimeSigMarker(daw, proj, -1, time, -1, -1, bpm, num, denom, ramp)


@api
def DeleteTempoTimeSigMarker(daw: Daw, proj: ReaProject, markerindex: int) -> bool:
    """Deletes a tempo marker by index from 0."""
    markers = tempo_markers(daw.view)
    if found := 0 <= markerindex < len(markers):
        del markers[markerindex]
        daw.view = with_tempo_markers(daw.view, markers, daw.new_guid())
    return found
