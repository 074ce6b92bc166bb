"""The measurements behind signal-dependent steps. `edits.Rule` says what each one means."""

from tomori_env.audio.loudness import integrated_loudness
from tomori_env.audio.mixer import render
from tomori_env.audio.tap import Tap
from tomori_env.bench_cases.building.controls import value_of
from tomori_env.bench_cases.building.listening import Part
from tomori_env.bench_cases.building.moves import Move
from tomori_env.bench_cases.edits import VOLUME, Rule
from tomori_env.project import Project

OCTAVES_HZ = (31.5, 63, 125, 250, 500, 1000, 2000, 4000, 8000, 16000)
RESONANCE_CUT_DB = -5.0
MID_BAND_HZ = 1000
"""Where a new ReaEQ has its band 3."""

_CLEAR_LEAD_DB = 1.0  # Of the strongest octave over the next, so that there is one answer.
_LEAST_GATE_RANGE_DB = 15


def octave_levels_db(part: Part) -> list[float]:
    """The level of each of `OCTAVES_HZ`, relative to the whole track."""
    whole = part.readings.rms_dbfs or 0
    return [-120 if b.level_dbfs is None else b.level_dbfs - whole for b in part.readings.bands]


def compress_peaks(part: Part) -> Move:
    """A compressor that works on the loudest quarter of the track."""
    threshold = round(part.readings.level_percentiles_dbfs[75], 1)
    return Move(part.track, "ReaComp", {"Threshold": min(threshold, -1)}, Rule("compress_peaks"))


def gate_floor(part: Part) -> Move | None:
    """A gate between the track's quiet and loud levels, if those are far enough apart."""
    quiet, loud = (part.readings.level_percentiles_dbfs[share] for share in (10, 90))
    if loud - quiet < _LEAST_GATE_RANGE_DB:
        return None
    threshold = round((quiet + loud) / 2, 1)
    return Move(part.track, "ReaGate", {"Threshold": threshold}, Rule("gate_floor"))


def cut_resonance(part: Part) -> Move | None:
    """A cut by the nearer bell in the strongest octave, if one stands out above the bass."""
    (level, hz), (next_level, _), *_ = sorted(
        zip(octave_levels_db(part), OCTAVES_HZ, strict=True), reverse=True
    )
    if level - next_level < _CLEAR_LEAD_DB or not 125 <= hz <= 8000:
        return None
    band = "Band 2" if hz < MID_BAND_HZ else "Band 3"
    settings = {} if hz == MID_BAND_HZ else {f"Freq-{band}": float(hz)}
    settings[f"Gain-{band}"] = RESONANCE_CUT_DB
    return Move(part.track, "ReaEQ", settings, Rule("cut_resonance"))


def match_loudness(project: Project, track: int, other: int) -> Move | None:
    """The fader that makes one track as loud as another. None if the first may feed the second."""
    if project.tracks[other].receives or project.tracks[other].folder_depth > 0:
        return None
    ours, theirs = (
        integrated_loudness(render(project, 0, project.length_s, Tap(index, "post_fader")))
        for index in (track, other)
    )
    if ours is None or theirs is None:
        return None
    target = round(value_of(project.tracks[track], None, VOLUME) + theirs - ours, 1) + 0.0
    return Move(track, None, {VOLUME: target}, Rule("match_loudness", other))
