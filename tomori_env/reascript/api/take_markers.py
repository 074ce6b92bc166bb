"""Stretch markers and take markers."""

from __future__ import annotations

from tomori_env.project.rpp import line, number, tokens, unquote
from tomori_env.project.view import integer
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import check_count
from tomori_env.reascript.live import MediaItem_Take, nth
from tomori_env.reascript.registry import api


def _stretch_markers(take: MediaItem_Take) -> list[list[float]]:
    text = " + ".join(" ".join(tokens(text)[1:]) for text in take.view.block.lines("SM"))
    return [[*map(number, entry.split()), 0, 0] for entry in text.split("+") if entry.strip()]


@api
def GetTakeNumStretchMarkers(daw: Daw, take: MediaItem_Take) -> int:
    """How many stretch markers the take has. A take that has any cannot be rendered."""
    return len(_stretch_markers(take))


@api
def GetTakeStretchMarker(daw: Daw, take: MediaItem_Take, idx: int) -> tuple[int, float, float]:
    """A stretch marker's index (or -1), its position in the item, and that in the media."""
    marker = nth(_stretch_markers(take), idx)
    return (idx, marker[0], marker[1]) if marker else (-1, 0, 0)


def _set_stretch_markers(take: MediaItem_Take, markers: list[list[float]]) -> None:
    text = " + ".join(line("", *marker[:3]).strip() for marker in markers)
    block = take.view.block.with_all("SM", [f"SM {text}"] * bool(markers), before=["<SOURCE"])
    take.view = take.view.with_block(block)


@api
def SetTakeStretchMarker(
    daw: Daw, take: MediaItem_Take, idx: int, pos: float, srcposIn: float | None = None
) -> int:
    """Changes a stretch marker, or adds one if the index is negative. Returns its index, or -1."""
    markers = _stretch_markers(take)
    if idx >= len(markers):
        return -1
    check_count(len(markers) + 1, "markers and regions")
    old = markers.pop(idx) if idx >= 0 else [pos, take.view.offset_s + pos, 0]
    marker = [pos, old[1] if srcposIn is None else srcposIn, old[2]]
    _set_stretch_markers(take, markers := sorted([*markers, marker]))
    return markers.index(marker)


@api
def DeleteTakeStretchMarkers(daw: Daw, take: MediaItem_Take, idx: int, countIn: int = 1) -> int:
    """Deletes stretch markers from an index on, and returns how many."""
    markers = _stretch_markers(take)
    kept = [marker for at, marker in enumerate(markers) if not idx <= at < idx + countIn]
    if len(kept) < len(markers):
        _set_stretch_markers(take, kept)
    return len(markers) - len(kept)


@api
def GetNumTakeMarkers(daw: Daw, take: MediaItem_Take) -> int:
    """How many markers the take has."""
    return len(take.view.block.lines("TKM"))


@api
def GetTakeMarker(daw: Daw, take: MediaItem_Take, idx: int) -> tuple[float, str, int]:
    """A take marker's position in the media (or -1), its name and its colour."""
    _, time_s, name, color, *_ = (
        *tokens(nth(take.view.block.lines("TKM"), idx) or "TKM -1"),
        *[""] * 3,
    )
    return number(time_s), unquote(name), integer(color)


def _set_markers(take: MediaItem_Take, lines: list[str]) -> None:
    lines.sort(key=lambda text: number([*tokens(text), ""][1]))
    take.view = take.view.with_block(take.view.block.with_all("TKM", lines, before=["<SOURCE"]))


@api
def SetTakeMarker(
    daw: Daw,
    take: MediaItem_Take,
    idx: int,
    nameIn: str,
    srcposIn: float | None = None,
    colorIn: int | None = None,
) -> int:
    """Changes a take marker, or adds one if the index is negative. Returns its index, or -1."""
    lines, (time_s, _, color) = take.view.block.lines("TKM"), GetTakeMarker(daw, take, idx)
    if idx >= len(lines):
        return -1
    check_count(len(lines) + 1, "markers and regions")
    time_s = max(time_s, 0) if srcposIn is None else srcposIn
    new = line("TKM", time_s, nameIn, color if colorIn is None else colorIn)
    lines = [text for at, text in enumerate(lines) if at != idx] + [new]
    _set_markers(take, lines)
    return lines.index(new)


@api
def DeleteTakeMarker(daw: Daw, take: MediaItem_Take, idx: int) -> bool:
    """Deletes a take marker."""
    lines = take.view.block.lines("TKM")
    _set_markers(take, [text for at, text in enumerate(lines) if at != idx])
    return 0 <= idx < len(lines)
