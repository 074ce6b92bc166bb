"""What the search tries on a track: a whole console, effects that no slope leads to, and cuts."""

from collections.abc import Iterator, Sequence

import numpy as np

from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.tap import Tap
from tomori_env.bench_cases.building.controls import HIGH_PASS_HZ, HIGH_PASS_ON, WIDTH
from tomori_env.bench_cases.edits import PAN
from tomori_env.bench_cases.fitting.alignment import correlations
from tomori_env.bench_cases.fitting.console import BANDS, CHAIN, Knob, Settings, knobs
from tomori_env.bench_cases.fitting.windows import LEAD, Window
from tomori_env.project import MASTER, Project

_NEUTRAL_WIDTH = {"Gain (dB)": -6, WIDTH: -3}
_SHORTEST_ECHO = RATE * 6 // 100  # A reverb's first reflections come sooner.
_CLEAR_PEAK = 7
"""In standard deviations of a correlation."""
_BLOCK = RATE // 100


def console(project: Project, track: int, windows: Sequence[Window]) -> Settings:
    """Gentle settings of the effects that descent can tune, at which each has a slope."""
    audio = _joined(project, Tap(track, "post_fx"), windows)
    threshold = np.clip(_levels_db(audio, [55])[0], -60, 0)
    squeeze = {"Threshold": threshold, "Ratio": 1.5, "Attack": 8, "Release": 60, "RMS size": 5}
    found = dict(knobs(track, "ReaComp", squeeze))
    if track != MASTER:
        room = {"Wet": -22, "Room size": 70, "Dampening": 50, "Width": 1, "Lowpass": 14_000}
        found |= knobs(track, "ReaVerbate", room)
        if np.std(audio[0] - audio[1]) > 0.03 * np.std(audio[0] + audio[1]):
            found |= knobs(track, "Stereo Width", _NEUTRAL_WIDTH)
    return found


def additions(
    project: Project, settings: Settings, track: int, windows: Sequence[Window]
) -> Iterator[list[Settings]]:
    """For each effect that the track lacks and might want, the alternatives to its settings."""
    present = {knob.effect for knob in settings if knob.track == track}
    if track == MASTER:
        return
    if "ReaGate" not in present:
        levels_db = _levels_db(_joined(project, Tap(track, "pre_fx"), windows), [15, 30, 50, 70])
        yield [
            knobs(track, "ReaGate", {"Release": release, "Threshold": round(level_db)})
            for level_db in levels_db
            for release in (100, 300)
            if level_db > -80
        ]
    if "ReaDelay" not in present and (length := _echo_length(project, track, windows)):
        echoes = ({**length, "1: Feedback": -14, "Wet": wet} for wet in (-24, -18, -12, -7))
        yield [knobs(track, "ReaDelay", echo) for echo in echoes]
    if settings.get(Knob(track, "Stereo Width", WIDTH), 0) < -8:
        yield [knobs(track, None, {"width": width}) for width in (0, 0.3, 0.6)]


def cuts(settings: Settings, track: int) -> Iterator[set[Knob]]:
    """The groups of a track's knobs that might go: effects, then bands, then single settings."""
    groups: list[tuple[str | None, Sequence[str]]] = [(effect, ()) for effect in reversed(CHAIN)]
    groups += [("ReaEQ", [f"{key}-{band}" for key in ("Freq", "Gain", "BW")]) for band in BANDS]
    groups += [("ReaEQ", [HIGH_PASS_ON, HIGH_PASS_HZ])]
    groups += [("ReaEQ", [f"BW-{band}"]) for band in BANDS]
    groups += [("ReaVerbate", [key]) for key in ("Lowpass", "Width", "Dampening")]
    groups += [("ReaComp", [key]) for key in ("RMS size", "Attack", "Release")]
    groups += [("ReaDelay", ["1: Feedback"])]
    groups += [(None, [key]) for key in (PAN, "width", "inverted")]
    for effect, controls in groups:
        own = (knob for knob in settings if knob[:2] == (track, effect))
        yield {knob for knob in own if not controls or knob.control in controls}


def _joined(project: Project, tap: Tap, windows: Sequence[Window]) -> Audio:
    return np.concatenate([window.audio(project, tap) for window in windows], axis=1)


def _levels_db(audio: Audio, percentiles: Sequence[float]) -> list[float]:
    """Percentiles of the level, over the 10 ms blocks that are within 60 dB of the loudest."""
    powers = np.square(audio).reshape(2, -1, _BLOCK).mean(axis=2).max(axis=0) + 1e-20
    sounding = powers[powers >= 1e-6 * powers.max()]
    return [float(level) for level in 10 * np.log10(np.percentile(sounding, percentiles))]


def _echo_length(project: Project, track: int, windows: Sequence[Window]) -> dict[str, float]:
    """The lag at which a track recurs in what the project leaves unexplained, if there is one."""
    heights = np.zeros(LEAD - _SHORTEST_ECHO)
    for window in windows:
        rest = (window.finished - window.audio(project)).sum(axis=0)
        source = window.audio(project, Tap(track, "post_fader")).sum(axis=0)
        heights += next(correlations(rest, [source], len(source)))[_SHORTEST_ECHO:LEAD]
    if heights.max() <= _CLEAR_PEAK * heights.std():
        return {}
    length_ms = 1000 * (_SHORTEST_ECHO + int(heights.argmax())) / RATE
    eighth_ms = 30_000 / project.tempo_bpm
    eighths = round(4 * length_ms / eighth_ms) / 4
    if abs(eighths * eighth_ms - length_ms) < 0.05:
        return {"1: Length (musical)": eighths}
    return {"1: Length (musical)": 0, "1: Length (time)": round(length_ms, 1)}
