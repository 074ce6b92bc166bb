"""The tools that measure and render audio."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from tomori_env.audio.media import RATE, Audio, write_wav
from tomori_env.audio.tap import Tap
from tomori_env.errors import TomoriError
from tomori_env.project import MASTER
from tomori_env.tools.readback import find_track, label
from tomori_env.tools.tool import Arguments, Desk, Tool

if TYPE_CHECKING:
    from tomori_env.audio.measure import Measurements

LONGEST_S = 900.0
SHORTEST_S = 0.05
RENDERS_KEPT = 8
_LEAD_IN_S = 5.0


class AudioArguments(Arguments):
    """Which audio a tool takes."""

    track: int | str | None = Field(None, description="A track's index or name. Default: the mix.")
    point: Literal["pre_fx", "post_fx", "post_fader"] = Field(
        "post_fader", description="pre_fx, post_fx or post_fader (the default)."
    )
    start_s: float = Field(0, ge=0, description="Default: 0.")
    end_s: float | None = Field(None, description="Default: the end of the project.")


def _audio(desk: Desk, arguments: AudioArguments) -> tuple[str, Audio]:
    """The audio and its name. Effects start early, so that they have settled when it begins."""
    project, start_s = desk.project, arguments.start_s
    track = MASTER if arguments.track is None else find_track(project, arguments.track)
    end_s = min(project.length_s if arguments.end_s is None else arguments.end_s, project.length_s)
    if not SHORTEST_S <= round(end_s - start_s, 6) <= LONGEST_S:
        raise TomoriError(
            f"start_s and end_s must span {SHORTEST_S} to {LONGEST_S:g} s within the project, "
            f"which ends at {project.length_s:.2f} s."
        )
    desk.prepare_audio()
    lead_in_s = min(start_s, _LEAD_IN_S)
    audio = desk.backend.render(project, start_s - lead_in_s, end_s, Tap(track, arguments.point))
    source = "mix" if track == MASTER else label(project, track)
    return f"{source}, {arguments.point}, {start_s:g}-{end_s:.5g} s", audio[
        :, round(lead_in_s * RATE) :
    ]


class MeasureArguments(AudioArguments):
    """Of `measure_audio`."""

    band_edges_hz: list[float] | None = Field(
        None, min_length=2, max_length=65, description="Rising band edges. Default: octaves."
    )


def _measure(desk: Desk, arguments: MeasureArguments) -> str:
    from tomori_env.audio.measure import OCTAVE_EDGES_HZ, measure

    name, audio = _audio(desk, arguments)
    result = measure(audio, band_edges_hz=arguments.band_edges_hz or OCTAVE_EDGES_HZ)
    desk.measured = True
    return f"{name}: silent" if result.peak_dbfs is None else f"{name}\n{_readings(result)}"


def _readings(m: "Measurements") -> str:
    bands = (f"{b.low_hz:g}-{b.high_hz:g} {_number(b.level_dbfs)}" for b in m.bands)
    return "\n".join(
        [
            f"loudness {_number(m.loudness_lufs)} LUFS, peak {_number(m.peak_dbfs)} dBFS, "
            f"RMS {_number(m.rms_dbfs)} dBFS, crest {_number(m.crest_factor_db)} dB, "
            f"active {m.active_share:.0%}",
            f"50 ms RMS percentiles, dBFS: {_percentiles(m.level_percentiles_dbfs)}",
            f"50 ms peak percentiles, dBFS: {_percentiles(m.peak_percentiles_dbfs)}",
            f"bands, Hz and dBFS: {', '.join(bands)}",
            f"width (side/mid) {_number(m.width_db)} dB, balance (R/L) {_number(m.balance_db)} dB, "
            f"correlation {_number(m.correlation, 2)}",
        ]
    )


def _percentiles(levels: Mapping[int, float]) -> str:
    return ", ".join(f"p{rank} {_number(level)}" for rank, level in levels.items()) or "none"


def _number(value: float | None, decimals: int = 1) -> str:
    return "none" if value is None else f"{round(value, decimals) + 0:.{decimals}f}"


def _render(desk: Desk, arguments: AudioArguments) -> str:
    name, audio = _audio(desk, arguments)
    earlier = sorted(desk.renders().glob("render-[0-9][0-9][0-9][0-9].wav"))
    for old in earlier[: 1 - RENDERS_KEPT]:
        old.unlink()
    number = int(earlier[-1].stem[-4:]) + 1 if earlier else 1
    path = desk.renders() / f"render-{number % 10_000:04d}.wav"
    write_wav(path, audio)
    return f"Rendered {name} to {path.name} (48 kHz stereo, 32-bit float)."


MEASURE_AUDIO = Tool(
    "measure_audio",
    "Measure loudness, peak, crest factor, band levels, width, correlation, and level percentiles "
    "of the active (not silent) time.",
    MeasureArguments,
    _measure,
    hears=True,
)
RENDER = Tool(
    "render",
    "Render a WAV file. Neither measuring nor delivering needs one.",
    AudioArguments,
    _render,
    hears=True,
)
