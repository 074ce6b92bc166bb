"""Automation envelopes of tracks, sends and effect parameters."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import Block, line, number, tokens, unquote
from tomori_env.project.view import Field, View, flag

_FADER_TOP = 10**0.6  # +12 dB, at position 1000


def fader_gain(position: Any) -> Any:
    """The linear gain at a fader position, or an array of them, from 0 to 1000. Unity is 716."""
    share = position / 1000
    x = share * share * share
    return _FADER_TOP / 2 * x * (1 + x)


def fader_position(gain: float) -> float:
    """The inverse of `fader_gain`."""
    x = ((1 + 8 * max(gain, 0) / _FADER_TOP) ** 0.5 - 1) / 2
    return float(1000 * x ** (1 / 3))


def progress(shape: int, x: Any, tension: float = 0.0, slopes: tuple[float, float] = (1, 1)) -> Any:
    """The share of the way to the next point after a share `x` (or an array) of the time.

    `slopes` are a bezier's at its two ends, relative to the straight line.
    """
    match shape:
        case 1:
            return 0 * x
        case 2:
            return x * x * (3 - 2 * x)
        case 3:
            return 1 - (1 - x) ** 3
        case 4:
            return x**3
        case 5:
            return _bezier(x, min(max(tension, -1), 1), slopes)
    return x


def _bezier(x: Any, tension: float, slopes: tuple[float, float]) -> Any:
    """The handles start a quarter of the way in, and the tension pulls them to a corner."""
    corner = (1, 0) if tension > 0 else (0, 1)
    rises = [min(max(slope / 4, 0), 1) for slope in slopes]
    handles = ((0.25, 0.75), (rises[0], 1 - rises[1]))

    def along(axis: int, s: Any) -> Any:
        a, b = (h + abs(tension) * (corner[axis] - h) for h in handles[axis])
        return s * (3 * a + s * (3 * b - 6 * a + s * (1 + 3 * a - 3 * b)))

    # REAPER plays the curve as 256 straight pieces. Bisection finds the one that holds x.
    start, step = 0 * x, 1.0
    for _ in range(8):
        step /= 2
        start = start + step * (along(0, start + step) <= x)
    x0, y0, x1, y1 = (along(axis, s) for s in (start, start + step) for axis in (0, 1))
    return y0 + (y1 - y0) * (x - x0) / (x1 - x0)


class Point(NamedTuple):
    """One envelope point, with its value as the file stores it: linear gain, or a raw value."""

    time_s: float
    value: float
    shape: int = 0
    selected: bool = False
    tension: float = 0.0


def value_on(timeline: Sequence[Point], passed: int, time_s: Any, fader_scaled: bool) -> Any:
    """The stored value at a time, or an array of times, by which `passed` points have passed."""
    before, first, second, after = (
        timeline[min(max(passed + step, 0), len(timeline) - 1)] for step in (-2, -1, 0, 1)
    )
    slopes = (1.0, 1.0)
    if first.shape == 5 and first.value != second.value:
        # Only a neighbour that is a bezier point itself bends that end of a bezier.
        before = before if before.shape == 5 else first
        after = after if after.shape == 5 else second
        scale = (second.time_s - first.time_s) / (second.value - first.value)
        slopes = (
            scale * (second.value - before.value) / (second.time_s - before.time_s),
            scale * (after.value - first.value) / (after.time_s - first.time_s),
        )
    return value_between(first, second, time_s, fader_scaled, slopes)


def value_between(
    first: Point,
    second: Point,
    time_s: Any,
    fader_scaled: bool,
    slopes: tuple[float, float] = (1, 1),
) -> Any:
    """The stored value at a time, or an array of times, between two neighbouring points."""
    if first.value == second.value or first.shape == 1:
        return first.value
    x = (time_s - first.time_s) / (second.time_s - first.time_s)
    share = progress(first.shape, x, first.tension, slopes)
    if not fader_scaled:
        return first.value + share * (second.value - first.value)
    start, end = fader_position(first.value), fader_position(second.value)
    return fader_gain(start + share * (end - start))


class Envelope(View):
    """An envelope block. Its name, such as `VOLENV2` or `PARMENV`, says what it moves."""

    DEFAULTS: ClassVar = {
        "EGUID": '""',
        "ACT": "1 -1",
        "VIS": "1 1 1",
        "ARM": "0",
        "DEFSHAPE": "0 -1 -1",
        "VOLTYPE": "0",
    }

    guid = Field(unquote, "EGUID")
    active = Field(flag, "ACT")
    visible = Field(flag, "VIS")
    armed = Field(flag, "ARM")
    fader_scaled = Field(flag, "VOLTYPE")

    @classmethod
    def new(cls, head: str, guid: str) -> Envelope:
        """An active envelope without points. Volume envelopes get fader scaling, as in REAPER 7."""
        lines = [f"EGUID {guid}", "ACT 1 -1", "VIS 1 1 1", "LANEHEIGHT 0 0", "ARM 1"]
        scaling = ["VOLTYPE 1"] if "VOLENV" in head.partition(" ")[0] else []
        return cls.of(Block.new(head, [*lines, "DEFSHAPE 0 -1 -1", *scaling]))

    @lazy
    def points(self) -> tuple[Point, ...]:
        """The points in the file's order, which a script may have left unsorted."""
        return tuple(map(_read_point, self.block.lines("PT")))

    @lazy
    def timeline(self) -> tuple[Point, ...]:
        """The points in order of time."""
        return tuple(sorted(self.points, key=lambda point: point.time_s))

    def value_at(self, time_s: float) -> float:
        """The stored value at a time. The envelope must have a point."""
        passed = bisect_right(self.timeline, time_s, key=lambda point: point.time_s)
        return float(self.value_after(passed, time_s))

    def value_after(self, passed: int, time_s: Any) -> Any:
        """`value_at` for a time, or an array of times, by which `passed` points have passed."""
        return value_on(self.timeline, passed, time_s, self.fader_scaled)

    def with_points(self, points: Iterable[Point]) -> Envelope:
        kept = dict(zip(self.points, self.block.lines("PT"), strict=True))
        points = tuple(points)
        lines = [kept.get(point) or _point_line(point) for point in points]
        return self.of(self.block.with_all("PT", lines))


def envelopes_in(block: Block) -> dict[str, Envelope]:
    """The envelopes directly inside a block, by their block's name."""
    blocks = (child for child in block.children if isinstance(child, Block))
    return {b.name: Envelope.of(b) for b in blocks if is_envelope(b)}


def is_envelope(block: Block) -> bool:
    """Whether a block is an envelope, other than the tempo map."""
    return block.name.rstrip("23").endswith(("ENV", "ENVL"))


def _read_point(text: str) -> Point:
    time_s, value, shape, _, selected, _, tension = [*map(number, tokens(text)[1:]), *[0.0] * 7][:7]
    return Point(time_s, value, int(shape), bool(selected), tension)


def _point_line(point: Point) -> str:
    extra = (0, point.selected, 0, point.tension) if point.selected or point.tension else ()
    return line("PT", point.time_s, point.value, point.shape, *extra)
