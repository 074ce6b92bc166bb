"""What studio tasks are made of. Each operation writes the Lua that REAPER needs to perform it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import Field

from tomori_env.bench_cases import edits
from tomori_env.bench_cases.building.controls import fx_of, has_effect, value_of
from tomori_env.project import MASTER, Project, Track

Shape: TypeAlias = Literal["linear", "square", "slow start/end", "fast start", "fast end"]
SHAPES: tuple[Shape, ...] = get_args(Shape)
"""REAPER's envelope point shapes, by their number."""
FADE_SHAPES = {"linear": 0, "fast start": 1, "slow start/end": 5}
_SEND_MODES = {"post-fader": 0, "pre-fx": 1, "pre-fader": 3}
_TRACK_ENVELOPES = {edits.VOLUME: ("Volume", 40406), edits.PAN: ("Pan", 40407)}


@dataclass(frozen=True)
class Set:
    """Set the track's volume or pan, or controls of an effect, which is added if it is missing."""

    track: str
    to: Mapping[str, float]
    effect: str | None = None
    op: Literal["set"] = "set"

    def lua(self, project: Project) -> list[str]:
        index, track = index_of(project, self.track), _named(project, self.track)
        if self.effect and not has_effect(track, self.effect):
            lines = edits.Insert(index, self.effect, self.to).lua(track)
        else:
            steps = (edits.Adjust(index, self.effect, key, 0, to) for key, to in self.to.items())
            lines = [line for step in steps for line in step.lua(track)]
        return [_get(project, self.track), *(line.replace("10^(-inf/20)", "0") for line in lines)]


@dataclass(frozen=True)
class Remove:
    """Delete an effect."""

    track: str
    effect: str
    op: Literal["remove"] = "remove"

    def lua(self, project: Project) -> list[str]:
        removal = edits.Remove(index_of(project, self.track), self.effect)
        return [_get(project, self.track), *removal.lua(_named(project, self.track))]


@dataclass(frozen=True)
class Move:
    """Move an effect to another slot of its chain."""

    track: str
    effect: str
    slot: int
    op: Literal["move"] = "move"

    def lua(self, project: Project) -> list[str]:
        now = edits.slot_of(_named(project, self.track), self.effect)
        move = f"reaper.TrackFX_CopyToTrack(track, {now}, track, {self.slot}, true)"
        return [_get(project, self.track), move]


@dataclass(frozen=True)
class Bus:
    """Add an empty track after the others."""

    track: str
    op: Literal["bus"] = "bus"

    def lua(self, project: Project) -> list[str]:
        count = len(project.tracks)
        return [
            f"reaper.InsertTrackAtIndex({count}, true)",
            f"local track = reaper.GetTrack(0, {count})",
            f'reaper.GetSetMediaTrackInfo_String(track, "P_NAME", {json.dumps(self.track)}, true)',
        ]


@dataclass(frozen=True)
class Send:
    """Set the send from `source` to `track`, making it if need be. No level removes it."""

    source: str
    track: str
    level_db: float | None = None
    mode: Literal["post-fader", "pre-fx", "pre-fader"] = "post-fader"
    op: Literal["send"] = "send"

    def lua(self, project: Project) -> list[str]:
        source, track = index_of(project, self.source), _named(project, self.track)
        sources = [send.source for send in track.receives]
        lines = [_get(project, self.track)]
        if source in sources:
            send = f"track, -1, {sources.index(source)}"
        else:
            lines += _create_send(project, self.source)
            send = "source, 0, send"
        if self.level_db is None:
            return [*lines, f"reaper.RemoveTrackSend({send})"]
        return [
            *lines,
            f'reaper.SetTrackSendInfo_Value({send}, "D_VOL", {_gain(self.level_db)})',
            f'reaper.SetTrackSendInfo_Value({send}, "I_SENDMODE", {_SEND_MODES[self.mode]})',
        ]


@dataclass(frozen=True)
class Key:
    """Make the track's compressor or gate listen to `source`, on channels 3 and 4."""

    source: str
    track: str
    effect: Literal["ReaComp", "ReaGate"] = "ReaComp"
    op: Literal["key"] = "key"

    def lua(self, project: Project) -> list[str]:
        track = _named(project, self.track)
        slot = edits.slot_of(track, self.effect)
        detector = list(track.effects[slot].controls).index("SignIn")
        return [
            _get(project, self.track),
            'reaper.SetMediaTrackInfo_Value(track, "I_NCHAN", 4)',
            *_create_send(project, self.source),
            'reaper.SetTrackSendInfo_Value(source, 0, send, "I_DSTCHAN", 2)',
            f"reaper.TrackFX_SetParam(track, {slot}, {detector}, 2 / 1084)  -- SignIn",
        ]


@dataclass(frozen=True)
class Draw:
    """Replace a stretch of an envelope with these (seconds, physical value, shape) points."""

    track: str
    points: tuple[tuple[float, float, Shape], ...]
    control: str = edits.VOLUME
    effect: str | None = None
    op: Literal["draw"] = "draw"

    def lua(self, project: Project) -> list[str]:
        first, last = self.points[0][0] - 0.01, self.points[-1][0] + 0.01
        return [
            _get(project, self.track),
            *self._envelope(project),
            "local mode = reaper.GetEnvelopeScalingMode(envelope)",
            "local function point(time, value, shape)",
            "  value = reaper.ScaleToEnvelopeMode(mode, value)",
            "  reaper.InsertEnvelopePoint(envelope, time, value, shape, 0, false, true)",
            "end",
            f"reaper.DeleteEnvelopePointRange(envelope, {first:g}, {last:g})",
            *(
                f"point({time_s:g}, {self._stored(project, value)}, {SHAPES.index(shape)})"
                for time_s, value, shape in self.points
            ),
            "reaper.Envelope_SortPoints(envelope)",
        ]

    def _envelope(self, project: Project) -> list[str]:
        track = _named(project, self.track)
        if self.effect:
            slot = edits.slot_of(track, self.effect)
            index = list(track.effects[slot].controls).index(self.control)
            return [f"local envelope = reaper.GetFXEnvelope(track, {slot}, {index}, true)"]
        name, action = _TRACK_ENVELOPES[self.control]
        create = ["reaper.SetOnlyTrackSelected(track)", f"reaper.Main_OnCommand({action}, 0)"]
        exists = f"{name[:3].upper()}ENV2" in track.envelopes
        get = f'local envelope = reaper.GetTrackEnvelopeByName(track, "{name}")'
        return [get] if exists else [*create, get]

    def _stored(self, project: Project, value: float) -> str:
        if self.effect:
            fx = fx_of(_named(project, self.track), self.effect)
            return edits.raw_lua(fx.controls[self.control].scale, f"{value:g}")
        # A pan envelope's positive side is the left.
        return _gain(value) if self.control == edits.VOLUME else f"{0 - value:g}"


@dataclass(frozen=True)
class Ride:
    """Hold a control at `to` through regions, with straight ramps just outside them."""

    track: str
    regions: tuple[str, ...]
    to: float
    ramp_s: float = 0.5
    control: str = edits.VOLUME
    effect: str | None = None
    op: Literal["ride"] = "ride"

    def draw(self, project: Project) -> Draw:
        track = _named(project, self.track)
        rest = value_of(track, self.effect, self.control) if self.effect else 0.0
        points: list[tuple[float, float, Shape]] = []
        for region in (marker for marker in project.markers if marker.name in self.regions):
            start_s, end_s = region.start_s, region.end_s or region.start_s
            times_s = (start_s - self.ramp_s, start_s, end_s, end_s + self.ramp_s)
            values = (rest, self.to, self.to, rest)
            points += [(t, value, "linear") for t, value in zip(times_s, values, strict=True)]
        return Draw(self.track, tuple(points), self.control, self.effect)

    def lua(self, project: Project) -> list[str]:
        return self.draw(project).lua(project)


@dataclass(frozen=True)
class Fade:
    """Set a fade of the track's item."""

    track: str
    edge: Literal["in", "out"]
    length_s: float
    shape: Literal["linear", "fast start", "slow start/end"] = "fast start"
    op: Literal["fade"] = "fade"

    def lua(self, project: Project) -> list[str]:
        fade = f"FADE{self.edge.upper()}"
        values = {f"D_{fade}LEN": self.length_s, f"C_{fade}SHAPE": FADE_SHAPES[self.shape]}
        return [_get(project, self.track), _GET_ITEM, *_set_item(values)]


@dataclass(frozen=True)
class Trim:
    """Cut the track's item down to a stretch of the song, with hard edges."""

    track: str
    start_s: float = 0
    end_s: float | None = None
    op: Literal["trim"] = "trim"

    def lua(self, project: Project) -> list[str]:
        length_s = (self.end_s or project.length_s) - self.start_s
        take = "reaper.GetActiveTake(item)"
        return [
            _get(project, self.track),
            _GET_ITEM,
            *_set_item({"D_POSITION": self.start_s, "D_LENGTH": length_s}),
            f'reaper.SetMediaItemTakeInfo_Value({take}, "D_STARTOFFS", {self.start_s:g})',
        ]


Operation: TypeAlias = Annotated[
    Set | Remove | Move | Bus | Send | Key | Draw | Ride | Fade | Trim, Field(discriminator="op")
]

_GET_ITEM = "local item = reaper.GetTrackMediaItem(track, 0)"


def index_of(project: Project, name: str) -> int:
    """The index of the track of that name, or of "Master"."""
    return MASTER if name == "Master" else [track.name for track in project.tracks].index(name)


def _named(project: Project, name: str) -> Track:
    return project.track(index_of(project, name))


def _get(project: Project, name: str, variable: str = "track") -> str:
    index = index_of(project, name)
    call = "GetMasterTrack(0)" if index == MASTER else f"GetTrack(0, {index})"
    return f"local {variable} = reaper.{call}"


def _create_send(project: Project, source: str) -> list[str]:
    return [_get(project, source, "source"), "local send = reaper.CreateTrackSend(source, track)"]


def _set_item(values: Mapping[str, float]) -> list[str]:
    return [f'reaper.SetMediaItemInfo_Value(item, "{key}", {to:g})' for key, to in values.items()]


def _gain(level_db: float) -> str:
    return "0" if level_db == -math.inf else f"10^({level_db:g}/20)" if level_db else "1"
