"""Markers and regions. Their list is in order of time; each kind has its own numbers."""

from __future__ import annotations

from bisect import bisect_right, insort
from itertools import count

from tomori_env.project import Marker
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import check_count
from tomori_env.reascript.live import nth
from tomori_env.reascript.registry import ReaProject, also, api, without_project

_MARKER_BYTES = 64


def _numbers(daw: Daw, is_region: bool) -> set[int]:
    """The numbers in use, kept up to date so that adding many markers stays quick."""
    key = "marker numbers", is_region
    markers, numbers = daw.scratch.get(key, (None, set()))
    if markers is not daw.markers:
        numbers = {m.number for m in daw.markers if (m.end_s is not None) == is_region}
        daw.scratch[key] = daw.markers, numbers
    return numbers  # type: ignore[no-any-return]


def _put(daw: Daw, marker: Marker) -> None:
    insort(daw.markers, marker, key=lambda other: other.start_s)
    _numbers(daw, marker.end_s is not None).add(marker.number)


def _find(daw: Daw, number: int, is_region: bool) -> int:
    kinds = ((marker.number, marker.end_s is not None) for marker in daw.markers)
    return next((at for at, kind in enumerate(kinds) if kind == (number, is_region)), -1)


@api
def CountProjectMarkers(daw: Daw, proj: ReaProject) -> tuple[int, int, int]:
    """How many markers and regions there are in all, then markers, then regions."""
    regions = sum(marker.end_s is not None for marker in daw.markers)
    return len(daw.markers), len(daw.markers) - regions, regions


@api
def EnumProjectMarkers3(
    daw: Daw, proj: ReaProject, idx: int
) -> tuple[int, bool, float, float, str, int, int]:
    """As EnumProjectMarkers, with the colour as a last result."""
    m = nth(daw.markers, idx)
    if m is None:
        return 0, False, 0, 0, "", 0, 0
    return idx + 1, m.end_s is not None, m.start_s, m.end_s or 0, m.name, m.number, m.color


@without_project("EnumProjectMarkers")
def EnumProjectMarkers2(
    daw: Daw, proj: ReaProject, idx: int
) -> tuple[int, bool, float, float, str, int]:
    """A marker or region (section) by index: idx + 1 (or 0), isrgn, start, end, name, number."""
    return EnumProjectMarkers3(daw, proj, idx)[:6]


@also("AddProjectMarker")
def AddProjectMarker2(
    daw: Daw,
    proj: ReaProject,
    isrgn: bool,
    pos: float,
    rgnend: float,
    name: str,
    wantidx: int,
    color: int = 0,
) -> int:
    """Adds a marker or region and returns its number: wantidx, or a free one if that is -1."""
    check_count(len(daw.markers) + 1, "markers and regions")
    daw.spend(_MARKER_BYTES)
    taken = _numbers(daw, isrgn)
    if wantidx < 0 or wantidx in taken:
        gapless = len(taken) in taken and len(taken) + 1 not in taken
        wantidx = next(n for n in count(len(taken) if gapless else 1) if n not in taken)
    _put(daw, _marker(wantidx, isrgn, pos, rgnend, name, color))
    return wantidx


def _marker(number: int, isrgn: bool, pos: float, end: float, name: str, color: int) -> Marker:
    start_s, end_s = (min(pos, end), max(pos, end)) if isrgn else (pos, None)
    return Marker(number % 2**31, name, start_s, end_s, color % 2**32)


@api
def DeleteProjectMarkerByIndex(daw: Daw, proj: ReaProject, markrgnidx: int) -> bool:
    """Deletes a marker or region by index from 0."""
    marker = nth(daw.markers, markrgnidx)
    if marker:
        _numbers(daw, marker.end_s is not None).discard(marker.number)
        del daw.markers[markrgnidx]
    return marker is not None


@api
def DeleteProjectMarker(daw: Daw, proj: ReaProject, number: int, isrgn: bool) -> bool:
    """Deletes a marker or region by its number."""
    return DeleteProjectMarkerByIndex(daw, proj, _find(daw, number, isrgn))


@also("SetProjectMarkerByIndex")
def SetProjectMarkerByIndex2(
    daw: Daw,
    proj: ReaProject,
    markrgnidx: int,
    isrgn: bool,
    pos: float,
    rgnend: float,
    IDnumber: int,
    name: str,
    color: int,
    flags: int = 0,
) -> bool:
    """Changes a marker or region by index. Colour 0 keeps the old; so does "" unless flags is 1."""
    old = nth(daw.markers, markrgnidx)
    if old is None:
        return False
    number = old.number if IDnumber < 0 else IDnumber
    renumbered = (number, True) != (old.number, old.end_s is not None)
    if isrgn and renumbered and number in _numbers(daw, True):
        return False
    DeleteProjectMarkerByIndex(daw, proj, markrgnidx)
    name = name or ("" if flags & 1 else old.name)
    _put(daw, _marker(number, isrgn, pos, rgnend, name, color or old.color))
    return True


@also("SetProjectMarker2", "SetProjectMarker3")
def SetProjectMarker4(
    daw: Daw,
    proj: ReaProject,
    number: int,
    isrgn: bool,
    pos: float,
    rgnend: float,
    name: str,
    color: int = 0,
    flags: int = 0,
) -> bool:
    """Changes a marker or region by its number, as SetProjectMarkerByIndex2 does by index."""
    at = _find(daw, number, isrgn)
    return SetProjectMarkerByIndex2(daw, proj, at, isrgn, pos, rgnend, number, name, color, flags)


@api
def SetProjectMarker(
    daw: Daw, number: int, isrgn: bool, pos: float, rgnend: float, name: str
) -> bool:
    """Changes a marker or region by its number."""
    return SetProjectMarker4(daw, None, number, isrgn, pos, rgnend, name)


@api
def GetLastMarkerAndCurRegion(daw: Daw, proj: ReaProject, time: float) -> tuple[int, int]:
    """The index of the last marker by a time, and of the region that holds it; -1 for none."""
    begun = list(enumerate(daw.markers[: bisect_right(daw.markers, time, key=lambda m: m.start_s)]))
    markers = [at for at, marker in begun if marker.end_s is None]
    regions = [at for at, marker in begun if marker.end_s is not None and time < marker.end_s]
    return max(markers, default=-1), max(regions, default=-1)


def _go_to(daw: Daw, is_region: bool, number: int, in_order: bool) -> None:
    kind = [marker for marker in daw.markers if (marker.end_s is not None) == is_region]
    marker = nth(kind, number - 1) if in_order else nth(daw.markers, _find(daw, number, is_region))
    if marker:
        daw.view = daw.view.replace(cursor_s=marker.start_s)


@api
def GoToMarker(daw: Daw, proj: ReaProject, marker_index: int, use_timeline_order: bool) -> None:
    """Moves the edit cursor to a marker, by its number or by its place from 1."""
    _go_to(daw, False, marker_index, use_timeline_order)


@api
def GoToRegion(daw: Daw, proj: ReaProject, region_index: int, use_timeline_order: bool) -> None:
    """Moves the edit cursor to a region, by its number or by its place from 1."""
    _go_to(daw, True, region_index, use_timeline_order)
