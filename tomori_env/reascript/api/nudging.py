"""The grid, and moving things by it and by other units."""

from __future__ import annotations

import math

from tomori_env.project.rpp import number
from tomori_env.project.tempo import TempoMap
from tomori_env.project.view import Field, flag
from tomori_env.reascript.api.items import VALUES, copy_item, selected_items, trim_start
from tomori_env.reascript.api.timeline import FRAME_RATE, SetEditCurPos2
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError, check_count
from tomori_env.reascript.live import MediaItem
from tomori_env.reascript.registry import ReaProject, api, stored

_GRID_QN = stored(Field(number, "GRID", 2), "", 1e-4, 1e4)
_SWINGS = stored(Field(flag, "GRID", 6), "")
_SWING = stored(Field(number, "GRID", 7), "", -1, 1)
_NOTES_QN = (1 / 64, 1 / 32, 1 / 16, 1 / 12, 1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 2, 4)
"""Nudge units 3 to 15: from a 256th note, with triplets from the 32nd to the quarter."""


@api
def GetSetProjectGrid(
    daw: Daw,
    proj: ReaProject,
    set_: bool,
    division: float | None = None,
    swingmode: int | None = None,
    swingamt: float | None = None,
) -> tuple[int, float, int, float]:
    """Reads or sets the grid. Returns 0, its size in whole notes, its swing mode and amount."""
    values = division and 4 * division, swingmode, swingamt
    for key, value in zip((_GRID_QN, _SWINGS, _SWING), values, strict=True):
        if set_ and value is not None:
            key.write(daw, value)
    return 0, _GRID_QN.get(daw) / 4, _SWINGS.get(daw), _SWING.get(daw)


@api
def SetProjectGrid(daw: Daw, proj: ReaProject, division: float) -> None:
    """Sets the grid in whole notes: 0.25 is a quarter note."""
    GetSetProjectGrid(daw, proj, True, division)


@api
def SnapToGrid(daw: Daw, proj: ReaProject, time_pos: float) -> float:
    """The time of the nearest grid line, without swing."""
    tempo, grid_qn = TempoMap.of(daw.view), _GRID_QN.get(daw)
    return tempo.time_at(round(tempo.qn_at(time_pos) / grid_qn) * grid_qn)


def grid_lines(daw: Daw, start_s: float, end_s: float) -> list[float]:
    """The times of the grid lines in a range."""
    tempo, grid_qn = TempoMap.of(daw.view), _GRID_QN.get(daw)
    first, last = (math.ceil(tempo.qn_at(at) / grid_qn) for at in (start_s + 1e-9, end_s - 1e-9))
    check_count(last - first, "items on a track")
    return [tempo.time_at(index * grid_qn) for index in range(first, last)]


def _later(daw: Daw, time_s: float, unit: int, amount: float, item: MediaItem | None) -> float:
    tempo = TempoMap.of(daw.view)
    qn = tempo.qn_at(time_s)
    if unit == 16:  # The whole part counts bars, and each tenth a beat.
        metre = tempo.metre_at(qn)
        beats = int(amount) * metre.numerator + 10 * (amount - int(amount))
        return tempo.time_at(qn + beats * 4 / metre.denominator)
    if 2 <= unit <= 15:
        return tempo.time_at(qn + amount * (_GRID_QN.get(daw), *_NOTES_QN)[unit - 2])
    seconds = {0: 0.001, 1: 1, 17: 1 / daw.view.sample_rate, 18: 1 / FRAME_RATE}
    seconds |= {20: item.view.length_s} if item else {}
    if unit not in seconds:
        raise ScriptError(f"nudge unit {unit} is not modelled here")
    return time_s + amount * seconds[unit]


@api
def ApplyNudge(
    daw: Daw,
    proj: ReaProject,
    nudgeflag: int,
    nudgewhat: int,
    nudgeunits: int,
    value: float,
    reverse: bool,
    copies: int = 1,
) -> bool:
    """Moves selected items or the cursor by an amount; with flag 1, to it; with 2, to the grid.

    nudgewhat: 0 position, 1 left trim, 2 left edge, 3 right edge, 4 contents, 5 duplicate,
    6 cursor. Units: 0 ms, 1 seconds, 2 grid, 13 quarter notes, 16 bars.beats, 17 samples.
    """

    def target(time_s: float, item: MediaItem | None = None) -> float:
        amount = -value if reverse and not nudgeflag & 1 else value
        time_s = _later(daw, 0 if nudgeflag & 1 else time_s, nudgeunits, amount, item)
        return SnapToGrid(daw, proj, time_s) if nudgeflag & 2 else time_s

    if nudgewhat == 6:
        SetEditCurPos2(daw, proj, target(daw.view.cursor_s))
        return True
    for item in selected_items(daw):
        old = item.view
        start_s = target(old.position_s, item)
        if nudgewhat == 1:
            trim_start(item, max(start_s, 0))
        elif nudgewhat in (0, 2):
            VALUES.set(item, "D_POSITION", start_s)
            VALUES.set(item, "D_LENGTH", old.end_s - start_s if nudgewhat else old.length_s)
        elif nudgewhat == 3:
            VALUES.set(item, "D_LENGTH", target(old.end_s, item) - old.position_s)
        for take in item.takes if nudgewhat == 4 else ():
            shift_s = (start_s - old.position_s) * take.view.play_rate
            take.view = take.view.replace(offset_s=take.view.offset_s - shift_s)
        for _ in range(max(copies, 1)) if nudgewhat == 5 else ():
            item, original = copy_item(item, item.owner), item
            VALUES.set(item, "D_POSITION", target(original.view.position_s, item))
            VALUES.set(original, "B_UISEL", 0)
    return 0 <= nudgewhat <= 5
