"""Media items and their takes."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile
from typing import ClassVar

from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import Block, guid, key_of, line, number, tokens, unquote
from tomori_env.project.view import Field, Name, View, flag, integer, split_runs

_SOURCE_TYPES = {"flac": "FLAC", "mp3": "MP3", "ogg": "VORBIS", "opus": "OPUS", "m4a": "VIDEO"}


class Take(View):
    """One take. The first has no opening line, and shares `VOLPAN` with its item."""

    DEFAULTS: ClassVar = {
        "NAME": '""',
        "VOLPAN": "1 0 1 -1",
        "TAKEVOLPAN": "0 1 -1",
        "SOFFS": "0",
        "PLAYRATE": "1 1 0 -1 0 0.0025",
        "CHANMODE": "0",
        "TAKECOLOR": "0 R",
        "GUID": '""',
    }

    name = Name()
    guid = Field(unquote, "GUID")
    pan = Field(number, "VOLPAN", 1)
    gain = Field(number, "VOLPAN", 2)
    offset_s = Field(number, "SOFFS")
    play_rate = Field(number, "PLAYRATE")
    pitch = Field(number, "PLAYRATE", 2)
    channel_mode = Field(integer, "CHANMODE")

    @lazy
    def source(self) -> Block | None:
        return next(iter(self.block.blocks("SOURCE")), None)

    @lazy
    def file(self) -> str | None:
        """The media path as the project spells it; None unless the source is a plain file."""
        lines = self.source.lines("FILE") if self.source else []
        return unquote([*tokens(lines[0]), ""][1]) if lines else None


class LaterTake(Take):
    """A take that follows a `TAKE` line."""

    pan = Field(number, "TAKEVOLPAN", 0)
    gain = Field(number, "TAKEVOLPAN", 1)


class Item(View):
    """A media item."""

    DEFAULTS: ClassVar = {
        "POSITION": "0",
        "LENGTH": "0",
        "SNAPOFFS": "0",
        "LOOP": "0",
        "FADEIN": "1 0 0 1 0 0 0",
        "FADEOUT": "1 0 0 1 0 0 0",
        "MUTE": "0 0",
        "SEL": "0",
        "IGUID": '""',
        "ALLTAKES": "0",
        "BEAT": "-1",
        "COLOR": "0 R",
        "GROUP": "0",
        "LOCK": "0",
        "YPOS": "0 1",
        "VOLPAN": "1 0 1 -1",
    }

    guid = Field(unquote, "IGUID")
    position_s = Field(number, "POSITION")
    length_s = Field(number, "LENGTH")
    loop = Field(flag, "LOOP")
    fade_in_shape = Field(integer, "FADEIN", 0)
    fade_in_s = Field(number, "FADEIN", 1)
    fade_out_shape = Field(integer, "FADEOUT", 0)
    fade_out_s = Field(number, "FADEOUT", 1)
    mute = Field(flag, "MUTE")
    selected = Field(flag, "SEL")
    gain = Field(number, "VOLPAN")

    @classmethod
    def new(cls, file: str, *, name: str, length_s: float, seed: str) -> Item:
        """An item at time 0 that plays `file` once. Its GUIDs derive from `seed`."""
        lines = [
            "POSITION 0",
            line("LENGTH", length_s),
            *(f"{key} {cls.DEFAULTS[key]}" for key in ("LOOP", "FADEIN", "FADEOUT", "MUTE", "SEL")),
            line("IGUID", guid(f"item {seed}")),
            line("NAME", name),
            *(f"{key} {Take.DEFAULTS[key]}" for key in ("VOLPAN", "SOFFS", "PLAYRATE", "CHANMODE")),
            line("GUID", guid(f"take {seed}")),
        ]
        return cls.of(Block.new("ITEM", [*lines, source_of(file)]))

    @property
    def end_s(self) -> float:
        return self.position_s + self.length_s

    @lazy
    def takes(self) -> tuple[Take, ...]:
        """The takes; none for an empty item."""
        positions = self.block.positions
        if "<SOURCE" not in positions:
            return ()
        starts = [0, *positions.get("TAKE", [])]
        first, *later = split_runs(self.block, starts, len(self.block.children))
        return (Take.of(first), *map(LaterTake.of, later))

    @lazy
    def active_take(self) -> Take | None:
        later = zip(self.takes[1:], self.block.lines("TAKE"), strict=False)
        chosen = [take for take, opening in later if "SEL" in tokens(opening)]
        return next(iter(chosen or self.takes), None)

    def with_takes(self, takes: Iterable[Take]) -> Item:
        return self.of(self.block.with_children(c for take in takes for c in take.block.children))

    def with_only_take(self, index: int) -> Item:
        take = self.takes[index]
        if index == 0:
            return self.with_takes([take])
        first = self.takes[0].block
        own = tuple(takewhile(lambda node: key_of(node) not in ("NAME", "<SOURCE"), first.children))
        kept = (n for n in take.block.children if key_of(n) not in ("TAKE", "TAKEVOLPAN"))
        own = tuple(node for node in own if key_of(node) != "VOLPAN")
        levels = line("VOLPAN", self.gain, take.pan, take.gain, -1)
        return self.of(self.block.with_children([*own, levels, *kept]))


def source_of(file: str) -> Block:
    """The source block that plays a file."""
    kind = _SOURCE_TYPES.get(file.rpartition(".")[2].lower(), "WAVE")
    return Block.new(f"SOURCE {kind}", [line("FILE", file)])
