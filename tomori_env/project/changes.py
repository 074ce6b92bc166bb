"""The net changes between two versions of a project: the nodes and links of its edit graph."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from tomori_env.project.content import (
    Address,
    Amount,
    Curve,
    Part,
    Setting,
    counted,
    project_part,
    track_keys,
    track_parts,
)
from tomori_env.project.lazy import lazy
from tomori_env.project.project import MASTER, Project

_PROJECT = Address("", "project")


class Change(NamedTuple):
    """One changed control, or one inserted or removed part together with its settings."""

    kind: Literal["adjust", "insert", "remove"]
    address: Address
    control: str = ""


class Link(NamedTuple):
    """An adjacency in a track's effect chain that was added or removed."""

    added: bool
    track: str
    source: str
    target: str


class Version:
    """A project whose parts are read on demand, with tracks keyed as in `original`."""

    def __init__(self, project: Project, original: Project) -> None:
        self.project = project
        self.indices = track_keys(project, original)
        self._keys = {index: key for key, index in self.indices.items()}
        self._parts: dict[str, Mapping[Address, Part]] = {}

    def parts(self, track: str) -> Mapping[Address, Part]:
        if track not in self._parts and not track:
            self._parts[track] = {_PROJECT: project_part(self.project)}
        elif track not in self._parts and track in self.indices:
            self._parts[track] = track_parts(self.project, self.indices[track], self._keys)
        return self._parts.get(track, {})

    def part(self, address: Address) -> Part | None:
        return self.parts(address.track).get(address)

    @lazy
    def signatures(self) -> dict[str, object]:
        """By track, and "" for the project's own: equal in two versions only if the parts are."""
        project = self.project
        tracks = {id(track.block) for track in project.tracks}
        outside = [node for node in project.block.children if id(node) not in tracks]
        found: dict[str, object] = {"": outside}
        for index, (track, parent) in enumerate(zip(project.tracks, project.parents, strict=True)):
            neighbours = [parent, *[send.source for send in track.receives]]
            found[self._keys[index]] = track.block, list(map(self._keys.get, neighbours))
        return found | {"master": outside}

    def chain(self, track: str) -> list[Address]:
        """The track's effects, in order."""
        effects = self.project.track(self.indices[track]).effects if track in self.indices else ()
        return [Address(track, "effect", *entry) for entry in counted(fx.name for fx in effects)]

    def links(self, track: str) -> list[tuple[str, str]]:
        names = (_numbered(address.name, address.occurrence) for address in self.chain(track))
        return list(pairwise(["input", *names, "output"]))


@dataclass(frozen=True)
class Difference:
    """How `after` differs from `before`. Selection, view and render settings do not count."""

    before: Version
    after: Version

    @staticmethod
    def between(before: Project, after: Project) -> Difference:
        return Difference(Version(before, before), Version(after, before))

    def __bool__(self) -> bool:
        return bool(self.changes or self.links)

    @lazy
    def _touched(self) -> list[str]:
        old, new = self.before.signatures, self.after.signatures
        return [key for key in old | new if old.get(key) != new.get(key)]

    @lazy
    def changes(self) -> tuple[Change, ...]:
        found = [change for key in self._touched for change in self._changes_on(key)]
        kept = [key for key in self.after.indices if key in self.before.indices]
        if kept != [key for key in self.before.indices if key in self.after.indices]:
            found.append(Change("adjust", _PROJECT, "track order"))
        return tuple(found)

    def _changes_on(self, track: str) -> Iterator[Change]:
        old, new = self.before.parts(track), self.after.parts(track)
        for address in {**old, **new}:
            if address not in old or address not in new:
                yield Change("insert" if address in new else "remove", address)
            else:
                for control in differing(old[address].settings, new[address].settings):
                    yield Change("adjust", address, control)

    @lazy
    def links(self) -> tuple[Link, ...]:
        found = []
        for key in self._touched:
            old, new = self.before.links(key), self.after.links(key)
            if old != new:
                found += [Link(False, key, *pair) for pair in sorted({*old} - {*new})]
                found += [Link(True, key, *pair) for pair in sorted({*new} - {*old})]
        return tuple(found)

    @lazy
    def reordered(self) -> tuple[str, ...]:
        """The tracks on which effects that both versions have changed places."""
        found = []
        for key in dict.fromkeys(link.track for link in self.links):
            old, new = self.before.chain(key), self.after.chain(key)
            if [fx for fx in old if fx in new] != [fx for fx in new if fx in old]:
                found.append(key)
        return tuple(found)

    def settings(self, change: Change) -> dict[str, tuple[Setting | None, Setting | None]]:
        """The controls that a change sets, each with its baseline and its new value."""
        old, new = self.before.part(change.address), self.after.part(change.address)
        if new is None:
            return {}
        baseline = old.settings if old else new.neutral
        controls = [change.control] if old else differing(baseline, new.settings)
        return {key: (baseline.get(key), new.settings.get(key)) for key in controls}

    def describe(self) -> list[str]:
        """A line for each change, and for each chain whose effects changed places."""
        lines = [self.describe_change(change) for change in self.changes]
        for key in self.reordered:
            order = ", ".join(source for source, _ in self.after.links(key)[1:])
            lines.append(f"{self.track_name(key)}: effects reordered to {order}")
        return lines

    def describe_change(self, change: Change) -> str:
        track, kind, name, occurrence = change.address
        labels = {"effect": name, "send": f"send from {self.track_name(name)}", "item": "item"}
        part = _numbered(labels.get(kind, f"{name} {kind}".strip()), occurrence)
        settings = self.settings(change).items()
        if change.kind == "adjust":
            subject = "" if kind in ("track", "project") else f"{part} "
            text = "".join(f"{subject}{key}{_movement(old, new)}" for key, (old, new) in settings)
        else:
            values = ", ".join(f"{key} {_shown(new)}".strip() for key, (_, new) in settings)
            text = f"{change.kind} {part}" + (f" ({values})" if values else "")
        return f"{self.track_name(track) or 'Project'}: {text}"

    def track_name(self, key: str) -> str:
        version = self.after if key in self.after.indices else self.before
        index = version.indices.get(key)
        if index is None or index == MASTER:
            return key.title()
        return version.project.tracks[index].name or f"Track {index + 1}"


def differing(old: Mapping[str, Setting], new: Mapping[str, Setting]) -> list[str]:
    """The controls whose settings differ."""
    if old is new:
        return []
    return [key for key in {**old, **new} if not same(old.get(key), new.get(key))]


def same(first: Setting | None, second: Setting | None) -> bool:
    """Whether two settings agree, but for the rounding of 32-bit parameters and of saved text."""
    if first == second:
        return True
    if isinstance(first, Amount) and isinstance(second, Amount):
        if first.normalized is None or second.normalized is None:
            close = math.isclose(first.value, second.value, abs_tol=1e-6)
            return close and first.valid == second.valid
        return math.isclose(first.normalized, second.normalized, rel_tol=3e-7, abs_tol=3e-8)
    if isinstance(first, Curve) and isinstance(second, Curve):
        return _outline(first) == _outline(second)
    return False


def _outline(curve: Curve) -> object:
    points = [
        (round(p.time_s, 6), round(p.value, 6), p.shape, p.tension) for p in curve.envelope.points
    ]
    return points, curve.envelope.fader_scaled, curve.envelope.block.lines("POOLEDENVINST")


def _numbered(name: str, occurrence: int) -> str:
    return f"{name} #{occurrence + 1}" if occurrence else name


def _movement(old: Setting | None, new: Setting | None) -> str:
    return f" {_shown(old)} -> {_shown(new)}" if _shown(old) and _shown(new) else " changed"


def _shown(setting: Setting | None) -> str:
    match setting:
        case Amount(value, unit):
            suffix = unit if unit in ("dB", "Hz", "ms", "s", "oct", "%", "BPM") else ""
            return f"{round(value, 2) + 0:g} {suffix}".strip()
        case Curve(envelope):
            return f"({len(envelope.points)})"
        case str() if len(setting) <= 40 and not setting.startswith(("[", "(")):
            return setting
    return ""
