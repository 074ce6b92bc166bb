"""Automation items: lines on an envelope that each play a pool of points from the project."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from tomori_env.project import Point
from tomori_env.project.envelope import fader_gain, fader_position
from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import Block, line, number, tokens
from tomori_env.project.tempo import TempoMap
from tomori_env.project.view import Field, Name, View, flag, integer
from tomori_env.reascript.api.envelopes import rest_value
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import POINT_BYTES, ScriptError, check_count
from tomori_env.reascript.live import Line, MediaItem_Take, TrackEnvelope, nth
from tomori_env.reascript.registry import Key, Keys, api, stored

_KEY = "POOLEDENVINST"
_ONE_LOOP = 0x10000000
"""Added to an item's index, it asks for the points of one loop, which is all that is given here."""


class _Placing(View):
    DEFAULTS: ClassVar = {_KEY: "0 0 0 0 1 0 0.5 1 1"}

    pool_id = Field(integer, _KEY, 0)
    position_s = Field(number, _KEY, 1)
    length_s = Field(number, _KEY, 2)
    offset_s = Field(number, _KEY, 3)
    play_rate = Field(number, _KEY, 4)
    selected = Field(flag, _KEY, 5)
    baseline = Field(number, _KEY, 6)
    amplitude = Field(number, _KEY, 7)
    loop = Field(flag, _KEY, 8)


class _Pool(View):
    """Its points are in quarter notes from its start, and in shares of the envelope's range."""

    DEFAULTS: ClassVar = {"ID": "0", "NAME": '""', "SRCLEN": "0"}

    id = Field(integer, "ID")
    name = Name()
    length_qn = Field(number, "SRCLEN")

    @lazy
    def points(self) -> list[Point]:
        rows = ([*map(number, tokens(text)[1:]), *[0] * 5] for text in self.block.lines("PPT"))
        return [Point(row[0], row[1], int(row[2]), bool(row[4]), row[3]) for row in rows]

    def with_points(self, points: Iterable[Point]) -> _Pool:
        lines = (line("PPT", *p[:3], p.tension, p.selected) for p in points)
        return self.of(self.block.with_all("PPT", lines))


def _pools(daw: Daw) -> dict[int, _Pool]:
    return {pool.id: pool for pool in map(_Pool.of, daw.view.block.blocks("POOLEDENV"))}


class AutomationItem(Line[_Placing]):
    """One placing of a pool."""

    parent: TrackEnvelope

    @property
    def pool(self) -> _Pool:
        empty = Block.new("POOLEDENV", [line("ID", self.view.pool_id), 'NAME ""', "SRCLEN 0"])
        return _pools(self.parent.daw).get(self.view.pool_id) or _Pool.of(empty)

    @pool.setter
    def pool(self, pool: _Pool) -> None:
        daw = self.parent.daw
        blocks = [other.block for other in (_pools(daw) | {pool.id: pool}).values()]
        root = daw.view.block.with_blocks("POOLEDENV", blocks, before=["<TRACK"])
        daw.view = daw.view.with_block(root)

    def qn_at(self, time_s: float) -> float:
        """How far into the pool a time of the project is."""
        tempo, view = TempoMap.of(self.parent.daw.view), self.view
        start_qn = tempo.qn_at(view.position_s)
        offset_qn = tempo.qn_at(view.position_s + view.offset_s) - start_qn
        return offset_qn + (tempo.qn_at(time_s) - start_qn) * view.play_rate

    def time_at(self, qn: float) -> float:
        """The inverse of `qn_at`."""
        tempo, view = TempoMap.of(self.parent.daw.view), self.view
        elapsed_qn = (qn - self.qn_at(view.position_s)) / view.play_rate
        return tempo.time_at(tempo.qn_at(view.position_s) + elapsed_qn)

    def value_of(self, share: float) -> float:
        """The stored value at a share of the envelope's range."""
        low, high = self._range
        value = low + share * (high - low)
        return float(fader_gain(value)) if self.parent.view.fader_scaled else value

    def share_of(self, value: float) -> float:
        """The inverse of `value_of`."""
        low, high = self._range
        value = fader_position(value) if self.parent.view.fader_scaled else value
        return (value - low) / (high - low)

    @lazy
    def _range(self) -> Sequence[float]:
        block = self.parent.view.block
        if block.name == "PARMENV":
            return [number(text) for text in block.arguments[1:3]]
        if "VOL" in block.name:
            return 0, fader_position(2) if self.parent.view.fader_scaled else 2
        return (0, 1) if "MUTE" in block.name else (-1, 1)

    def opened(self) -> TrackEnvelope:
        """A stand-alone envelope with the points of one loop, in the envelope's own units."""
        envelope = TrackEnvelope(self.parent.owner, self.parent.view)
        envelope.points = [
            p._replace(time_s=self.time_at(p.time_s), value=self.value_of(p.value))
            for p in self.pool.points
        ]
        return envelope

    def keep(self, points: Sequence[Point]) -> None:
        """Make these the pool's points. They are in the units of `opened`."""
        self.pool = self.pool.with_points(
            p._replace(time_s=self.qn_at(p.time_s), value=self.share_of(p.value)) for p in points
        )


def items_on(envelope: TrackEnvelope) -> list[AutomationItem]:
    """An envelope's automation items."""
    positions = envelope.view.block.positions.get(_KEY, ())
    return [AutomationItem(envelope, at, _Placing) for at in positions]


def item_at(envelope: TrackEnvelope, index: int) -> AutomationItem | None:
    """The item that an `autoitem_idx` addresses."""
    return nth(items_on(envelope), index & ~_ONE_LOOP)


def _set_pool(field: str) -> Key:
    def set_(item: AutomationItem, value: float | str) -> None:
        item.pool = item.pool.replace(**{field: value})

    return Key("", lambda item: getattr(item.pool, field), set_)


_VALUES = Keys(
    "GetSetAutomationItemInfo",
    {
        "D_POOL_ID": stored(_Placing.pool_id, "The automation item's pool."),
        "D_POSITION": stored(_Placing.position_s, "Its start in seconds.", 0),
        "D_LENGTH": stored(_Placing.length_s, "Its length in seconds.", 0),
        "D_STARTOFFS": stored(_Placing.offset_s, "Its offset into the pool, in seconds."),
        "D_PLAYRATE": stored(_Placing.play_rate, "Its speed.", 0.001, 1000),
        "D_UISEL": stored(_Placing.selected, "1 if it is selected."),
        "D_BASELINE": stored(_Placing.baseline, "Its baseline, from 0 to 1.", 0, 1),
        "D_AMPLITUDE": stored(_Placing.amplitude, "Its amplitude, from -1 to 1.", -1, 1),
        "D_LOOPSRC": stored(_Placing.loop, "1 if it loops."),
        "D_POOL_QNLEN": _set_pool("length_qn")._replace(doc="Its pool's length in quarter notes."),
    },
)
_STRINGS = Keys(
    "GetSetAutomationItemInfo_String",
    {"P_POOL_NAME": _set_pool("name")._replace(doc="The name of the automation item's pool.")},
)


@api
def CountAutomationItems(daw: Daw, env: TrackEnvelope) -> int:
    """How many automation items the envelope has."""
    return len(items_on(env))


@api
def GetSetAutomationItemInfo(
    daw: Daw, env: TrackEnvelope, autoitem_idx: int, desc: str, value: float, is_set: bool
) -> float:
    """Reads or sets an automation item's number by key, such as D_POSITION."""
    item = item_at(env, autoitem_idx)
    if item and is_set:
        _VALUES.set(item, desc, value)
    return _VALUES.get(item, desc) if item else 0


@api
def GetSetAutomationItemInfo_String(
    daw: Daw, env: TrackEnvelope, autoitem_idx: int, desc: str, text: str, is_set: bool
) -> tuple[bool, str]:
    """Reads or sets an automation item's P_POOL_NAME. Returns ok and the string."""
    item = item_at(env, autoitem_idx)
    return _STRINGS.get_set(item, desc, text, is_set) if item else (False, "")


@api
def InsertAutomationItem(
    daw: Daw, env: TrackEnvelope, pool_id: int, position: float, length: float
) -> int:
    """Adds an automation item and returns its index. Pool -1 takes in the points beneath it.

    An envelope that has one cannot be rendered here: to be heard, use InsertEnvelopePoint.
    """
    if isinstance(env.owner, MediaItem_Take) or length <= 0:
        raise ScriptError("an automation item needs a track's envelope and a length above 0")
    placed, pools, end_s = items_on(env), _pools(daw), position + length
    check_count(len(placed) + 1, "automation items")
    check_count(len(pools) + 1, "automation items")
    new_id = pool_id if pool_id > 0 else max(pools, default=0) + 1
    lines, index = env.view.block.lines(_KEY), sum(p.view.position_s <= position for p in placed)
    lines.insert(index, line(_KEY, new_id, position, length, 0, 1, 0, 0.5, 1, 1))
    whole = env.current()
    env.view = whole.with_block(whole.block.with_all(_KEY, lines))
    item = items_on(env)[index]
    if new_id not in pools:
        item.pool = item.pool.replace(length_qn=item.qn_at(end_s))
    if pool_id < 0:
        inner = [p for p in whole.timeline if position < p.time_s < end_s]
        daw.spend(POINT_BYTES * len(inner))
        first, last = (
            Point(at, whole.value_at(at) if whole.points else rest_value(env))
            for at in (position, end_s)
        )
        item.keep([first, *inner, last])
        env.edit()[:] = [p for p in env.points if not position < p.time_s < end_s]
    return index
