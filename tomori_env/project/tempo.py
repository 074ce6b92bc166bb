"""The tempo map: seconds, quarter notes and bars."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tomori_env.project.envelope import Envelope
from tomori_env.project.project import Project
from tomori_env.project.rpp import Block, line, number, tokens
from tomori_env.project.view import integer

_SLOWEST_BPM = 1.0


class TempoMarker(NamedTuple):
    """A change of tempo, and of metre too unless `numerator` is 0."""

    time_s: float
    bpm: float
    numerator: int = 0
    denominator: int = 0
    ramp: bool = False
    """Whether the tempo moves steadily to the next marker's."""


class Metre(NamedTuple):
    """A time signature, from the quarter note, beat and bar (all from 0) at which it starts."""

    start_qn: float
    start_beat: float
    bar: int
    numerator: int
    denominator: int

    @property
    def bar_qn(self) -> float:
        return 4 * self.numerator / self.denominator


def tempo_markers(project: Project) -> list[TempoMarker]:
    """The project's tempo markers, in order of time."""
    lines = [text for block in project.block.blocks("TEMPOENVEX") for text in block.lines("PT")]
    return sorted(map(_marker, lines), key=lambda marker: marker.time_s)


def with_tempo_markers(project: Project, markers: Sequence[TempoMarker], guid: str) -> Project:
    """Set the tempo markers. `guid` is for the envelope, if the project has none yet."""
    block = next(iter(project.block.blocks("TEMPOENVEX")), None)
    block = block or Envelope.new("TEMPOENVEX", guid).block
    kept = {_marker(text): text for text in block.lines("PT")}
    lines = [kept.get(marker) or _line(marker) for marker in sorted(markers, key=lambda m: m[0])]
    envelope = Envelope.of(block.with_all("PT", lines)).replace(active=bool(lines))
    root = project.block.with_all("<TEMPOENVEX", [envelope.block], before=["MARKER", "<TRACK"])
    project = project.with_block(root)
    for first in (marker for marker in markers if marker.time_s <= 0):
        project = project.replace(tempo_bpm=first.bpm)
        if first.numerator:
            project = project.replace(numerator=first.numerator, denominator=first.denominator)
    return project


def _marker(text: str) -> TempoMarker:
    time_s, bpm, shape, metre = [*tokens(text)[1:], *[""] * 4][:4]
    numerator, denominator = integer(metre) & 0xFFFF, integer(metre) >> 16 & 0xFFFF
    return TempoMarker(number(time_s), number(bpm), numerator, denominator, not integer(shape))


def _line(marker: TempoMarker) -> str:
    metre = (marker.numerator | marker.denominator << 16, 0, 1) if marker.numerator else ()
    return line("PT", marker.time_s, marker.bpm, not marker.ramp, *metre)


class TempoMap:
    """Converts between seconds and quarter notes. BPM counts quarter notes."""

    def __init__(self, project: Project) -> None:
        opening = TempoMarker(0, project.tempo_bpm, project.numerator, project.denominator)
        markers = [opening, *(m for m in tempo_markers(project) if m.time_s >= 0)]
        self.markers = [m._replace(bpm=max(m.bpm, _SLOWEST_BPM)) for m in markers]
        self.times = [marker.time_s for marker in self.markers]
        self.slopes, self.starts_qn = [], [0.0]
        for a, b in pairwise(self.markers):
            span_s = b.time_s - a.time_s
            self.slopes.append((b.bpm - a.bpm) / span_s if a.ramp and span_s else 0.0)
            self.starts_qn.append(self._qn(len(self.slopes) - 1, span_s))
        self.slopes.append(0.0)
        self.metres = [Metre(0, 0, 0, max(opening.numerator, 1), max(opening.denominator, 1))]
        for marker, qn in zip(self.markers[1:], self.starts_qn[1:], strict=True):
            if marker.numerator and marker.denominator:
                last = self.metres[-1]
                bars = math.ceil((qn - last.start_qn) / last.bar_qn - 1e-9)
                beat = last.start_beat + (qn - last.start_qn) * last.denominator / 4
                self.metres.append(
                    Metre(qn, beat, last.bar + bars, marker.numerator, marker.denominator)
                )

    @staticmethod
    def of(project: Project) -> TempoMap:
        """The map of a project, made once."""
        block: Block = project.block
        if TempoMap not in block.memo:
            block.memo[TempoMap] = TempoMap(project)
        found: TempoMap = block.memo[TempoMap]
        return found

    def _qn(self, at: int, elapsed_s: float) -> float:
        mean_bpm = self.markers[at].bpm + self.slopes[at] * max(elapsed_s, 0) / 2
        return self.starts_qn[at] + mean_bpm * elapsed_s / 60

    def bpm_at(self, time_s: float) -> float:
        at = max(bisect_right(self.times, time_s) - 1, 0)
        return self.markers[at].bpm + self.slopes[at] * (time_s - self.times[at])

    def qn_at(self, time_s: float) -> float:
        at = max(bisect_right(self.times, time_s) - 1, 0)
        return self._qn(at, time_s - self.times[at])

    def time_at(self, qn: float) -> float:
        at = max(bisect_right(self.starts_qn, qn) - 1, 0)
        beats, bpm = 60 * (qn - self.starts_qn[at]), self.markers[at].bpm
        reached_bpm = math.sqrt(max(bpm**2 + 2 * self.slopes[at] * beats, 0))
        return self.times[at] + 2 * beats / (bpm + reached_bpm)

    def metre_at(self, qn: float) -> Metre:
        return self.metres[max(bisect_right(self.metres, qn + 1e-9, key=lambda m: m[0]) - 1, 0)]

    def bar_at(self, qn: float) -> int:
        """The bar, from 0, that holds a quarter note."""
        metre = self.metre_at(qn)
        return metre.bar + math.floor((qn - metre.start_qn) / metre.bar_qn + 1e-9)

    def start_of(self, bar: int) -> float:
        """The quarter note at which a bar starts."""
        metre = self.metres[max(bisect_right(self.metres, bar, key=lambda m: m.bar) - 1, 0)]
        return metre.start_qn + (bar - metre.bar) * metre.bar_qn
