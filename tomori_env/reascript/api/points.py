"""Envelope points. The API's values are fader positions where the file's are linear gain."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from tomori_env.project import Point
from tomori_env.project.effects import to_db
from tomori_env.project.envelope import fader_gain, fader_position, value_on
from tomori_env.reascript.api.automation_items import item_at, items_on
from tomori_env.reascript.api.envelopes import rest_value
from tomori_env.reascript.api.program import mkpanstr
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import POINT_BYTES, check_count
from tomori_env.reascript.live import Effect, TrackEnvelope, nth
from tomori_env.reascript.registry import FUNCTIONS, Argument, F, Function, api, arguments_of

_TIME = attrgetter("time_s")


def _on_items(run: Callable[..., Any], otherwise: Any) -> Function:
    """A call on points as its `Ex` twin, which gives `otherwise` for a missing automation item."""

    def twin(daw: Daw, envelope: TrackEnvelope, autoitem_idx: int, *values: Any) -> Any:
        if autoitem_idx < 0:
            return run(daw, envelope, *values)
        item = item_at(envelope, autoitem_idx)
        if item is None:
            return otherwise
        result = run(daw, opened := item.opened(), *values)
        if opened.edited:
            item.keep(opened.points)
        return result

    def arguments() -> tuple[Argument, ...]:
        first, *rest = arguments_of(run)
        return first, Argument("integer", "autoitem_idx"), *rest

    doc = f"{run.__name__} on an automation item, or with -1 on the envelope itself."
    return Function(f"{run.__name__}Ex", twin, doc, arguments, run.__annotations__["return"])


def with_ex(otherwise: Any, *, plain: bool = True) -> Callable[[F], F]:
    """Declare the `Ex` twin of a call on points, and the call itself if REAPER has it."""

    def decorate(run: F) -> F:
        twin = _on_items(run, otherwise)
        FUNCTIONS[twin.name] = twin
        return api(run) if plain else run

    return decorate


def timeline(envelope: TrackEnvelope) -> list[Point]:
    """The points in order of time, without sorting the envelope's own."""
    return envelope.points if envelope.in_order else sorted(envelope.points, key=_TIME)


def value_at(envelope: TrackEnvelope, time_s: float) -> float:
    """The stored value at a time."""
    points = timeline(envelope)
    if not points:
        return rest_value(envelope)
    passed = bisect_right(points, time_s, key=_TIME)
    return float(value_on(points, passed, time_s, envelope.view.fader_scaled))


def add_point(envelope: TrackEnvelope, point: Point, *, sort: bool = True) -> None:
    """Add a point, after any others at its time."""
    check_count(len(envelope.points) + 1, "points in an envelope")
    envelope.daw.spend(POINT_BYTES)
    if sort:
        Envelope_SortPoints(envelope.daw, envelope)
        insort(envelope.edit(), point, key=_TIME)
    else:
        envelope.in_order &= not envelope.points or envelope.points[-1].time_s <= point.time_s
        envelope.edit().append(point)


@api
def GetEnvelopeScalingMode(daw: Daw, env: TrackEnvelope) -> int:
    """1 if point values are fader positions (0 dB is about 716), as in new volume envelopes."""
    return env.view.fader_scaled


@api
def ScaleToEnvelopeMode(daw: Daw, scaling_mode: int, val: float) -> float:
    """Turns a linear gain into a volume point's value, given GetEnvelopeScalingMode(env)."""
    return fader_position(val) if scaling_mode == 1 else val


@api
def ScaleFromEnvelopeMode(daw: Daw, scaling_mode: int, val: float) -> float:
    """Turns a volume point's value into linear gain, given GetEnvelopeScalingMode(env)."""
    return float(fader_gain(min(max(val, 0), 1e6))) if scaling_mode == 1 else val


@with_ex(0)
def CountEnvelopePoints(daw: Daw, envelope: TrackEnvelope) -> int:
    """How many points the envelope has."""
    return len(envelope.points)


@with_ex((False, 0, 0, 0, 0, False))
def GetEnvelopePoint(
    daw: Daw, envelope: TrackEnvelope, ptidx: int
) -> tuple[bool, float, float, int, float, bool]:
    """A point by index from 0: ok, time, value, shape, tension, selected."""
    point = nth(envelope.points, ptidx)
    if point is None:
        return False, 0, 0, 0, 0, False
    value = ScaleToEnvelopeMode(daw, envelope.view.fader_scaled, point.value)
    return True, point.time_s, value, point.shape, point.tension, point.selected


@with_ex(-1)
def GetEnvelopePointByTime(daw: Daw, envelope: TrackEnvelope, time: float) -> int:
    """The index of the last point at or before a time, or -1."""
    return bisect_right(envelope.points, time, key=_TIME) - 1


@with_ex(False)
def InsertEnvelopePoint(
    daw: Daw,
    envelope: TrackEnvelope,
    time: float,
    value: float,
    shape: int,
    tension: float,
    selected: bool,
    noSortIn: bool = False,
) -> bool:
    """Adds an automation point at a time in seconds. Shape 0 is linear, 1 square, 2 smooth.

    For volume, pass ScaleToEnvelopeMode(GetEnvelopeScalingMode(envelope), linear gain). In a pan
    envelope, 1 is left and -1 is right. After noSortIn, call Envelope_SortPoints.
    """
    value = ScaleFromEnvelopeMode(daw, envelope.view.fader_scaled, value)
    add_point(envelope, Point(time, value, shape, selected, tension), sort=not noSortIn)
    return True


@with_ex(False)
def SetEnvelopePoint(
    daw: Daw,
    envelope: TrackEnvelope,
    ptidx: int,
    timeIn: float | None = None,
    valueIn: float | None = None,
    shapeIn: int | None = None,
    tensionIn: float | None = None,
    selectedIn: bool | None = None,
    noSortIn: bool = False,
) -> bool:
    """Changes a point. Whatever is nil stays as it is."""
    old = nth(envelope.points, ptidx)
    if old is None:
        return False
    if valueIn == GetEnvelopePoint(daw, envelope, ptidx)[2]:
        valueIn = None
    elif valueIn is not None:
        valueIn = ScaleFromEnvelopeMode(daw, envelope.view.fader_scaled, valueIn)
    given: tuple[Any, ...] = (timeIn, valueIn, shapeIn, selectedIn, tensionIn)
    point = Point._make(a if b is None else b for a, b in zip(old, given, strict=True))
    envelope.edit()[ptidx] = point
    times = list(map(_TIME, envelope.points[max(ptidx - 1, 0) : ptidx + 2]))
    envelope.in_order &= times == sorted(times)
    return noSortIn or Envelope_SortPoints(daw, envelope)


@with_ex(False)
def Envelope_SortPoints(daw: Daw, envelope: TrackEnvelope) -> bool:
    """Puts the points in order of time."""
    if not envelope.in_order:
        envelope.edit().sort(key=_TIME)
        envelope.in_order = True
    return True


@with_ex(False)
def DeleteEnvelopePointRange(
    daw: Daw, envelope: TrackEnvelope, time_start: float, time_end: float
) -> bool:
    """Deletes the points from time_start up to, but not including, time_end."""
    points, count = envelope.edit(), len(envelope.points)
    if envelope.in_order:
        start, end = (bisect_left(points, time, key=_TIME) for time in (time_start, time_end))
        del points[start:end]
    else:
        points[:] = [point for point in points if not time_start <= point.time_s < time_end]
    return len(points) < count


@with_ex(False, plain=False)
def DeleteEnvelopePoint(daw: Daw, envelope: TrackEnvelope, ptidx: int) -> bool:
    """Deletes a point by index from 0."""
    if found := 0 <= ptidx < len(envelope.points):
        del envelope.edit()[ptidx]
    return found


def _played_value(envelope: TrackEnvelope, time_s: float) -> float:
    """`value_at`, or that of the last automation item over the time, without its edges' ramps."""
    for item in items_on(envelope)[::-1]:
        view, length_qn = item.view, item.pool.length_qn
        if 0 <= time_s - view.position_s < view.length_s:
            looped_s = item.time_at(item.qn_at(time_s) % length_qn) if length_qn else time_s
            share = item.share_of(value_at(item.opened(), looped_s if view.loop else time_s))
            return item.value_of(view.baseline + (share - 0.5) * view.amplitude)
    return value_at(envelope, time_s)


@api
def Envelope_Evaluate(
    daw: Daw, envelope: TrackEnvelope, time: float, samplerate: float, samplesRequested: int
) -> tuple[int, float, float, float, float]:
    """Returns samplesRequested, the value at a time, its change per sample, 0 and 0."""
    value, later = (
        ScaleToEnvelopeMode(daw, envelope.view.fader_scaled, _played_value(envelope, at))
        for at in (time, time + 1 / max(samplerate, 1))
    )
    return samplesRequested, value, later - value if samplerate > 0 else 0, 0, 0


@api
def Envelope_FormatValue(daw: Daw, env: TrackEnvelope, value: float) -> str:
    """A point's value as text."""
    kind = env.view.block.name
    if isinstance(env.owner, Effect):
        fx = env.owner.view
        control = fx.controls.get(fx.envelope_key(env.view.block))
        return control.scale.formatted(value) if control else f"{value:.2f}"
    if "VOL" in kind:
        return f"{to_db(ScaleFromEnvelopeMode(daw, env.view.fader_scaled, value)):+.2f}dB"
    return mkpanstr(daw, "", -value) if "PAN" in kind else f"{value:.2f}"
