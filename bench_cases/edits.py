"""Reference edits, in physical units. Each applies itself to a project and writes its own Lua."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from tomori_env.project import PLUGINS, Fx, Project, Track
from tomori_env.project.effects import Scale, from_db
from tomori_env.project.effects.plugin import Js
from tomori_env.project.effects.reaeq import FREQUENCY
from tomori_env.project.rpp import guid

Family: TypeAlias = Literal["eq", "gain_pan", "reverb", "compression", "gate", "width", "delay"]
Kind: TypeAlias = Literal["normal", "overshoot", "repair"]
Difficulty: TypeAlias = Literal["easy", "medium", "hard"]

FAMILIES: tuple[Family, ...] = get_args(Family)
FAMILY_OF: dict[str | None, Family] = {
    None: "gain_pan",
    "ReaEQ": "eq",
    "ReaVerbate": "reverb",
    "ReaComp": "compression",
    "ReaGate": "gate",
    "Stereo Width": "width",
    "ReaDelay": "delay",
}
"""By effect. No effect stands for the track's own controls."""
EFFECT_OF = {family: effect for effect, family in FAMILY_OF.items()}

VOLUME = "volume"
"""A track's fader, in dB."""
PAN = "pan"
"""A track's pan, from -1 (left) to 1."""


@dataclass(frozen=True)
class Adjust:
    """Move one control of a track, or of the track's first effect of that name."""

    track: int
    effect: str | None
    control: str
    """`VOLUME` or `PAN` without an effect; otherwise a key of `Fx.controls`."""
    baseline: float
    target: float
    op: Literal["adjust"] = "adjust"

    def apply(self, project: Project) -> Project:
        track = project.tracks[self.track]
        if self.effect:
            slot = slot_of(track, self.effect)
            fx = track.effects[slot].with_value(self.control, self.target)
            track = track.with_effect(slot, fx)
        elif self.control == VOLUME:
            track = track.replace(gain=from_db(self.target))
        else:
            track = track.replace(pan=self.target)
        return project.with_track(self.track, track)

    def lua(self, track: Track) -> list[str]:
        if self.effect:
            slot = slot_of(track, self.effect)
            return [_set(track.effects[slot], str(slot), self.control, self.target)]
        if self.control == VOLUME:
            setting = f'"D_VOL", 10^({_number(self.target)}/20)'
        else:
            setting = f'"D_PAN", {_number(self.target)}'
        return [f"reaper.SetMediaTrackInfo_Value(track, {setting})"]


@dataclass(frozen=True)
class Insert:
    """Add an effect at the end of a track's chain."""

    track: int
    effect: str
    settings: Mapping[str, float]
    """Physical values by key. Every other control keeps REAPER's default."""
    op: Literal["insert"] = "insert"

    def apply(self, project: Project) -> Project:
        track = project.tracks[self.track]
        return project.with_track(self.track, track.with_effects([*track.effects, self.fx(track)]))

    def fx(self, track: Track) -> Fx:
        """The effect as it will stand on the track."""
        fx = Fx.new(PLUGINS[self.effect], guid(f"{track.guid} {self.effect}"))
        for control, value in self.settings.items():
            fx = fx.with_value(control, value)
        return fx

    def lua(self, track: Track) -> list[str]:
        container, fx = PLUGINS[self.effect].container, self.fx(track)
        # REAPER is known to find a JS effect by its path, but not by its description.
        name = f"JS: {container.path}" if isinstance(container, Js) else self.effect
        return [
            f'local fx = reaper.TrackFX_AddByName(track, "{name}", false, -1)',
            *(_set(fx, "fx", control, value) for control, value in self.settings.items()),
        ]


@dataclass(frozen=True)
class Remove:
    """Delete a track's first effect of that name."""

    track: int
    effect: str
    op: Literal["remove"] = "remove"

    def apply(self, project: Project) -> Project:
        track = project.tracks[self.track]
        effects = list(track.effects)
        del effects[slot_of(track, self.effect)]
        return project.with_track(self.track, track.with_effects(effects))

    def lua(self, track: Track) -> list[str]:
        return [f"reaper.TrackFX_Delete(track, {slot_of(track, self.effect)})"]


Edit: TypeAlias = Adjust | Insert | Remove


@dataclass(frozen=True)
class Rule:
    """The measurement that gives a step's amount, taken over the whole song.

    - `match_loudness`: after their faders, the track is as loud as track `other`.
    - `compress_peaks`: the threshold is the level that the track exceeds a quarter of the time.
    - `gate_floor`: the threshold lies half way between the track's quiet and loud levels.
    - `cut_resonance`: the band is cut by 5 dB at the centre of the track's strongest octave.

    All but the first measure the track before its effects.
    """

    name: Literal["match_loudness", "compress_peaks", "gate_floor", "cut_resonance"]
    other: int | None = None


@dataclass(frozen=True)
class Step:
    """One or two edits, made in answer to one request.

    An overshoot goes too far, or adds an effect that the mix does not want. A repair comes straight
    after its overshoot, and takes back the excess.
    """

    edits: tuple[Edit, ...]
    kind: Kind = "normal"
    rule: Rule | None = None

    @property
    def families(self) -> tuple[Family, ...]:
        return tuple(dict.fromkeys(FAMILY_OF[edit.effect] for edit in self.edits))

    @property
    def tags(self) -> tuple[str, ...]:
        """The operations used, and `signal_dependent` where a rule gives the amount."""
        operations = dict.fromkeys(edit.op for edit in self.edits)
        return (*operations, *(["signal_dependent"] if self.rule else []))

    @property
    def difficulty(self) -> Difficulty:
        """Hard needs a measurement or two families; medium an insert or two controls."""
        if self.rule or len(self.families) > 1:
            return "hard"
        return "medium" if len(self.edits) > 1 or "insert" in self.tags else "easy"

    def apply(self, project: Project) -> Project:
        for edit in self.edits:
            project = edit.apply(project)
        return project

    def lua(self, project: Project) -> str:
        """A script that does to `project` what `apply` does. It holds no text from the project."""
        lines: list[str] = []
        current = None
        for edit in self.edits:
            if edit.track != current:
                lines.append(f"{'' if lines else 'local '}track = reaper.GetTrack(0, {edit.track})")
            lines += edit.lua(project.tracks[edit.track])
            project, current = edit.apply(project), edit.track
        return "\n".join(lines)


def slot_of(track: Track, effect: str) -> int:
    """Where the first effect of that name stands in the track's chain."""
    return [fx.name for fx in track.effects].index(effect)


def _set(fx: Fx, slot: str, control: str, value: float) -> str:
    index = list(fx.controls).index(control)
    if index >= len(fx.parameters):
        return f'reaper.TrackFX_SetNamedConfigParm(track, {slot}, "{control}", "{value:.0f}")'
    raw = raw_lua(fx.controls[control].scale, _number(value))
    return f"reaper.TrackFX_SetParam(track, {slot}, {index}, {raw})  -- {control}"


def raw_lua(scale: Scale, value: str) -> str:
    """Lua for `scale.raw`, with the same arithmetic, so that the physical value stays in sight."""
    if scale is FREQUENCY:
        return f"math.log(1 + ({value} - 20) * 400 / 23980, 401)"
    if scale.midpoint is not None:
        return f"10^({value}/20)" + ("" if scale.midpoint == 1 else f" * {scale.midpoint:g}")
    offset, slope = scale.physical(0), scale.physical(1) - scale.physical(0)
    shifted = f"({value} {'-' if offset > 0 else '+'} {abs(offset):g})" if offset else value
    return shifted if slope == 1 else f"{shifted} / {slope:g}"


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
