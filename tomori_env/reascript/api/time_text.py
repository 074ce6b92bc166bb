"""Times as text."""

from __future__ import annotations

import math

from tomori_env.project.rpp import number
from tomori_env.reascript.api.timeline import (
    FRAME_RATE,
    TimeMap2_beatsToTime,
    TimeMap2_timeToBeats,
)
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.registry import api


@api
def format_timestr(daw: Daw, tpos: float, buf: str = "") -> str:
    """Seconds as text, such as "1:02.500"."""
    minutes, milliseconds = divmod(math.floor(abs(tpos) * 1000 + 1e-6), 60_000)
    start = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{'-' * (tpos < 0)}{start}:{milliseconds / 1000:06.3f}"


def _formatted(daw: Daw, time_s: float, mode: int, first: int) -> str:
    if mode in (1, 2):
        beats, bar, *_ = TimeMap2_timeToBeats(daw, None, time_s)
        return f"{bar + first}.{math.floor(beats * 100 + 1e-6) / 100 + first:.2f}"
    if mode == 5:
        seconds, frames = divmod(math.floor(time_s * FRAME_RATE + 1e-6), FRAME_RATE)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frames:02}"
    if mode == 4:
        return str(round(time_s * daw.view.sample_rate))
    return f"{time_s:.3f}" if mode == 3 else format_timestr(daw, time_s)


@api
def format_timestr_pos(daw: Daw, tpos: float, buf: str, modeoverride: int) -> str:
    """A time as text. Mode 0 minutes, 2 bars and beats, 3 seconds, 4 samples, 5 frames."""
    return _formatted(daw, tpos, modeoverride, 1)


@api
def format_timestr_len(daw: Daw, tpos: float, buf: str, offset: float, modeoverride: int) -> str:
    """A length as text, in the modes of format_timestr_pos."""
    return _formatted(daw, tpos, modeoverride, 0)


@api
def parse_timestr(daw: Daw, buf: str) -> float:
    """The seconds in text such as "1:02.5"."""
    parts = buf.strip().removeprefix("-").split(":")[::-1][:3]
    seconds = sum(number(part) * 60.0**at for at, part in enumerate(parts))
    return -seconds if buf.strip().startswith("-") else seconds


@api
def parse_timestr_pos(daw: Daw, buf: str, modeoverride: int) -> float:
    """The inverse of format_timestr_pos."""
    if modeoverride in (1, 2):
        bar, beat, hundredths, *_ = *map(number, buf.split(".")), 1.0, 0.0
        beats = beat - 1 + (hundredths / 100 if buf.count(".") > 1 else 0)
        return TimeMap2_beatsToTime(daw, None, beats, int(bar) - 1)
    if modeoverride == 5:
        clock, _, frames = buf.rpartition(":")
        return parse_timestr(daw, clock) + number(frames) / FRAME_RATE
    return number(buf) / daw.view.sample_rate if modeoverride == 4 else parse_timestr(daw, buf)
