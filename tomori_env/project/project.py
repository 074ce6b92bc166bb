"""A REAPER project as an immutable value."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from tomori_env.project.item import Item
from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import (
    Block,
    ProjectError,
    guid,
    line,
    number,
    parse,
    text_of,
    tokens,
    unquote,
)
from tomori_env.project.track import Master, Track
from tomori_env.project.view import Field, View, integer

MASTER = -1
"""The master's place wherever tracks are addressed by index."""


class Marker(NamedTuple):
    """A marker, or a region if it has an end."""

    number: int
    name: str
    start_s: float
    end_s: float | None = None
    color: int = 0


class Project(View):
    """A project, and the folder from which its relative media paths start."""

    DEFAULTS: ClassVar = {
        "TEMPO": "120 4 4",
        "PANLAW": "1",
        "PANMODE": "3",
        "PANLAWFLAGS": "3",
        "SAMPLERATE": "48000 0 0",
        "CURSOR": "0",
        "SELECTION": "0 0",
        "SELECTION2": "0 0",
        "LOOP": "0",
        "PLAYRATE": "1 0 0.25 4",
        "PROJOFFS": "0 0 0",
        "GRID": "3199 8 1 8 1 0 0 0",
        "GLOBAL_AUTO": "-1",
        "ITEMMIX": "1",
        "RIPPLE": "0",
        "TITLE": '""',
        "AUTHOR": '""',
        "RECORD_PATH": '"" ""',
        "RENDER_FILE": '""',
        "RENDER_PATTERN": '""',
        "RENDER_FMT": "0 2 0",
        "RENDER_RANGE": "1 0 0 0 1000",
        "RENDER_STEMS": "0",
        "RENDER_ADDTOPROJ": "0",
        "RENDER_DITHER": "0",
        "RENDER_NORMALIZE": "0 0.063096 1 0 0 1 1",
    }

    tempo_bpm = Field(number, "TEMPO")
    numerator = Field(integer, "TEMPO", 1)
    denominator = Field(integer, "TEMPO", 2)
    cursor_s = Field(number, "CURSOR")
    selection_start_s = Field(number, "SELECTION", 0)
    selection_end_s = Field(number, "SELECTION", 1)
    pan_law = Field(number, "PANLAW")
    pan_mode = Field(integer, "PANMODE")
    pan_taper = Field(integer, "PANLAWFLAGS")
    automation_override = Field(integer, "GLOBAL_AUTO")
    """Negative where each track has its own mode."""
    item_mix = Field(integer, "ITEMMIX")
    """Of overlapping items: 0 an enclosed one replaces, 1 all add, 2 a later one replaces."""
    sample_rate = Field(integer, "SAMPLERATE")
    render_file = Field(unquote, "RENDER_FILE")
    render_pattern = Field(unquote, "RENDER_PATTERN")
    render_channels = Field(integer, "RENDER_FMT", 1)
    render_rate = Field(integer, "RENDER_FMT", 2)
    render_bounds = Field(integer, "RENDER_RANGE", 0)
    render_start_s = Field(number, "RENDER_RANGE", 1)
    render_end_s = Field(number, "RENDER_RANGE", 2)
    render_tails = Field(integer, "RENDER_RANGE", 3)
    render_tail_ms = Field(number, "RENDER_RANGE", 4)
    render_source = Field(integer, "RENDER_STEMS")
    render_adds = Field(integer, "RENDER_ADDTOPROJ")
    render_normalize = Field(integer, "RENDER_NORMALIZE")

    def __init__(self, block: Block, folder: Path = Path()) -> None:
        super().__init__(block)
        self.folder = folder

    def __reduce__(self) -> tuple[Any, ...]:
        return Project.parse, (self.text, self.folder)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Project) and (self.block, self.folder) == (
            other.block,
            other.folder,
        )

    def __hash__(self) -> int:
        return hash(self.block)

    @staticmethod
    def parse(text: str, folder: Path = Path()) -> Project:
        """The project in the text of an `.rpp` file."""
        nodes = parse(text)
        at = next((at for at, node in enumerate(nodes) if isinstance(node, Block)), 0)
        root = nodes[at] if nodes else ""
        if isinstance(root, str) or root.name != "REAPER_PROJECT":
            raise ProjectError("not a REAPER project: it does not start with <REAPER_PROJECT")
        head, foot = text_of(nodes[:at]) + root.head, root.foot + text_of(nodes[at + 1 :])
        return Project(Block(head, root.children, foot), folder)

    @staticmethod
    def new(
        stems: Iterable[tuple[str, str, float]] = (),
        *,
        folder: Path = Path(),
        tempo_bpm: float = 120,
    ) -> Project:
        """A project with one track for each (name, media file, seconds)."""
        lines = [f"{key} {Project.DEFAULTS[key]}" for key in ("PANLAW", "PANMODE", "PANLAWFLAGS")]
        lines += ["SAMPLERATE 48000 1 0", line("TEMPO", tempo_bpm, 4, 4), "MASTER_NCH 2 2"]
        lines += ["MASTER_VOLUME 1 0 -1 -1 1", "MASTER_PANMODE 3", "MASTER_FX 1"]
        tracks = []
        for index, (name, file, seconds) in enumerate(stems):
            item = Item.new(file, name=name, length_s=seconds, seed=f"{index} {name}")
            tracks.append(Track.new(guid(f"track {index} {name}"), name).with_items([item]).block)
        return Project(Block.new('REAPER_PROJECT 0.1 "7.0" 0', [*lines, *tracks]), folder)

    def with_block(self, block: Block) -> Project:
        return Project(block, self.folder)

    @property
    def text(self) -> str:
        return self.block.text

    @property
    def render_format(self) -> bytes:
        """Four letters for the kind of file, backwards, and then its options."""
        lines = [text for block in self.block.blocks("RENDER_CFG") for text in block.children]
        return b"".join(base64.b64decode(text) for text in lines if isinstance(text, str))

    @lazy
    def tracks(self) -> tuple[Track, ...]:
        return tuple(map(Track.of, self.block.blocks("TRACK")))

    @lazy
    def master(self) -> Master:
        return Master(self.block)

    def track(self, index: int) -> Track:
        """A track by its index from 0, or `MASTER`."""
        return self.master if index == MASTER else self.tracks[index]

    def with_track(self, index: int, track: Track) -> Project:
        if index == MASTER:
            return self.with_block(track.block)
        at = self.block.positions["<TRACK"][index]
        return self.with_block(self.block.spliced(at, at + 1, [track.block]))

    def with_tracks(self, order: Sequence[int | Track]) -> Project:
        """Add, delete and reorder tracks: `order` holds indices of those kept, and new tracks.

        Sends follow their sources, and go when those do.
        """
        moved = {old: new for new, old in enumerate(order) if isinstance(old, int)}
        blocks = []
        for entry in order:
            track = self.tracks[entry] if isinstance(entry, int) else entry
            kept = (s.replace(source=moved[s.source]) for s in track.receives if s.source in moved)
            blocks.append(track.with_receives(kept).block)
        return self.with_block(self.block.with_all("<TRACK", blocks, before=["<EXTENSIONS"]))

    @lazy
    def parents(self) -> tuple[int, ...]:
        """For each track, the index of its folder track, or `MASTER`."""
        found, folders = [], list[int]()
        for index, track in enumerate(self.tracks):
            found.append(folders[-1] if folders else MASTER)
            if track.folder_depth > 0:
                folders.append(index)
            elif track.folder_depth < 0:
                del folders[track.folder_depth :]
        return tuple(found)

    @lazy
    def length_s(self) -> float:
        """Where the last item ends."""
        return max((item.end_s for track in self.tracks for item in track.items), default=0.0)

    @lazy
    def markers(self) -> tuple[Marker, ...]:
        """Markers and regions, in the file's order."""
        found: list[Marker] = []
        open_regions: dict[int, int] = {}
        for text in self.block.lines("MARKER"):
            label, time_s, name, flags, color = [*tokens(text)[1:], *[""] * 5][:5]
            marker = Marker(integer(label), unquote(name), number(time_s), None, integer(color))
            if not integer(flags) & 1:
                found.append(marker)
            elif (at := open_regions.pop(marker.number, None)) is not None:
                found[at] = found[at]._replace(end_s=marker.start_s)
            else:
                open_regions[marker.number] = len(found)
                found.append(marker._replace(end_s=marker.start_s))
        return tuple(found)

    def with_markers(self, markers: Iterable[Marker]) -> Project:
        """Set the markers and regions. The lines of those that stay the same are kept."""
        old = {tuple(tokens(text)[1:6]): text for text in self.block.lines("MARKER")}
        lines = []
        for m in markers:
            lines.append(line("MARKER", m.number, m.start_s, m.name, m.end_s is not None, m.color))
            if m.end_s is not None:
                lines.append(line("MARKER", m.number, m.end_s, "", 1))
        kept = [old.get(tuple(tokens(text)[1:]), text) for text in lines]
        return self.with_block(self.block.with_all("MARKER", kept, before=["<PROJBAY", "<TRACK"]))
