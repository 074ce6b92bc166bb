"""State chunks: tracks, items and envelopes as project text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tomori_env.project import Envelope, Item, Track
from tomori_env.project.rpp import Block, Node, key_of, line, parse, quote
from tomori_env.project.track import Master
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError, check_count
from tomori_env.reascript.live import MediaItem, MediaTrack, TrackEnvelope
from tomori_env.reascript.registry import api

_MAX_CHUNK_DEPTH = 32
_MASTER_KEYS = {
    **{name: key for key, name in Master.RENAMED.items()},
    "<MASTERFXLIST": "<FXCHAIN",
    "MASTERHWOUT": "HWOUT",
}
"""The key in the master's chunk of each of its lines in the project."""
_TRACK_LINES = (
    *("NAME", "PEAKCOL", "BEAT", "AUTOMODE", "VOLPAN", "MUTESOLO", "IPHASE", "PLAYOFFS", "ISBUS"),
    *("BUSCOMP", "SHOWINMIX", "SEL", "REC", "VU", "TRACKHEIGHT", "INQ", "NCHAN", "FX", "TRACKID"),
    *("PERF", "MIDIOUT", "MAINSEND"),
)
"""The lines that REAPER always gives, on which scripts' patterns rely."""
_COUNTS = {
    "PT": "points in an envelope",
    "<ITEM": "items on a track",
    "AUXRECV": "receives on a track",
    "TAKE": "takes in an item",
    "<VST": "effects in a chain",
    "<JS": "effects in a chain",
    "<TRACK": "tracks",
}


def _lines(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node.lstrip(" \t").rstrip("\r\n") + "\n"
    else:
        for child in (node.head, *node.children, ">"):
            yield from _lines(child)


def chunk_of(block: Block) -> str:
    """A block as REAPER hands it to scripts: no indentation, and LF."""
    return "".join(_lines(block))


def _check(block: Block, depth: int) -> None:
    if depth > _MAX_CHUNK_DEPTH:
        raise ScriptError(f"the limit is {_MAX_CHUNK_DEPTH} levels of blocks")
    for key in _COUNTS.keys() & block.positions.keys():
        check_count(len(block.positions[key]), _COUNTS[key])
    for child in block.children:
        if isinstance(child, Block):
            _check(child, depth + 1)


def blocks_in(daw: Daw, text: str) -> list[Block]:
    """The blocks of a script's text, once they have passed every limit and rule on media."""
    # One kind of line break and separator, so that REAPER can read nothing that we do not.
    lines = [row.lstrip(" \t\ufeff") for row in re.split(r"[\r\n]+", text)]
    lines = [re.sub(r"^([^ \t|]+)\t", r"\1 ", row) if "\t" in row else row for row in lines]
    unclosed = sum(row[:1] == "<" for row in lines) - sum(row[:1] == ">" for row in lines)
    for _ in range(-unclosed):
        if ">" in lines:
            del lines[len(lines) - 1 - lines[::-1].index(">")]
    nodes = parse("".join(f"{row}\n" for row in [*lines, *">" * unclosed] if row))
    blocks = [_indented(node) for node in nodes if isinstance(node, Block)]
    for block in blocks:
        _check(block, 0)
        daw.files.check_media(block)
    return blocks


def _indented(block: Block) -> Block:
    nodes = (c.rstrip("\n") if isinstance(c, str) else _indented(c) for c in block.children)
    return Block.new(block.head[1:].rstrip("\n"), nodes)


def _parsed(daw: Daw, text: str, name: str) -> Block | None:
    return next((block for block in blocks_in(daw, text)[:1] if block.name == name), None)


def _rekeyed(node: Node, key: str) -> Node:
    old = key_of(node)
    if isinstance(node, str):
        return node.strip().replace(old, key, 1)
    return node.with_head(node.head.strip().replace(old, key, 1))


def _master_key(node: Node) -> str | None:
    key = key_of(node)
    if re.fullmatch(r"<MASTER(VOL|PAN|WIDTH|MUTE)ENV\d?", key):
        return key.replace("MASTER", "")
    return _MASTER_KEYS.get(key)


def _set_master(daw: Daw, chunk: Block) -> None:
    own = {key: name for name, key in _MASTER_KEYS.items()}
    names = (own.get(key_of(c), key_of(c).replace("<", "<MASTER")) for c in chunk.children)
    nodes = [_rekeyed(child, name) for child, name in zip(chunk.children, names, strict=True)]
    root = daw.master.sync().block
    rest = [child for child in root.children if not _master_key(child)]
    at = next((at for at, child in enumerate(rest) if key_of(child) == "<TRACK"), len(rest))
    rest[at:at] = filter(_master_key, nodes)
    daw.master.reset(Master.of(root.with_children(rest)))


@api
def GetTrackStateChunk(
    daw: Daw, track: MediaTrack, text: str = "", isundo: bool = False
) -> tuple[bool, str]:
    """Returns true and the track's part of the project file."""
    block = track.sync().block
    if track.is_master:
        nodes = (_rekeyed(c, key) for c in block.children if (key := _master_key(c)))
        block = Block.new(f"TRACK {track.view.guid}", nodes)
    for at, key in reversed(list(enumerate(_TRACK_LINES))) if not track.is_master else ():
        if key not in block.positions:
            before = (*_TRACK_LINES[at + 1 :], "AUXRECV", "<FXCHAIN", "<ITEM")
            block = block.with_all(key, [f"{key} {Track.DEFAULTS[key]}"], before=before)
    return True, chunk_of(block.with_head("<TRACK"))


@api
def SetTrackStateChunk(daw: Daw, track: MediaTrack, text: str, isundo: bool = False) -> bool:
    """Replaces a track with project text. Handles to its items and envelopes may go stale."""
    block = _parsed(daw, text, "TRACK")
    if block is None:
        return False
    if chunk_of(block.with_head("<TRACK")) == GetTrackStateChunk(daw, track)[1]:
        return True
    if track.is_master:
        _set_master(daw, block)
        return True
    guid = Track.of(block).guid
    if not guid or any(other.view.guid == guid for other in daw.tracks if other is not track):
        guid = track.view.guid or daw.new_guid()
    block = block.with_head(f"<TRACK {quote(guid)}")
    track.reset(Track.of(block.with_all("TRACKID", [line("TRACKID", guid)], before=["MAINSEND"])))
    return True


@api
def GetItemStateChunk(
    daw: Daw, item: MediaItem, text: str = "", isundo: bool = False
) -> tuple[bool, str]:
    """Returns true and the item's part of the project file."""
    return True, chunk_of(item.sync().block)


@api
def SetItemStateChunk(daw: Daw, item: MediaItem, text: str, isundo: bool = False) -> bool:
    """Replaces an item with project text. It may name only the project's media, or renders."""
    block = _parsed(daw, text, "ITEM")
    if block and chunk_of(block) != GetItemStateChunk(daw, item)[1]:
        item.reset(Item.of(block))
        item.owner.items_moved = True
    return block is not None


@api
def GetEnvelopeStateChunk(
    daw: Daw, env: TrackEnvelope, text: str = "", isundo: bool = False
) -> tuple[bool, str]:
    """Returns true and the envelope's part of the project file. Its volumes are linear gain."""
    return True, chunk_of(env.current().block).replace("<MASTER", "<", 1)


@api
def SetEnvelopeStateChunk(daw: Daw, env: TrackEnvelope, text: str, isundo: bool = False) -> bool:
    """Replaces an envelope's settings and points with project text."""
    blocks = blocks_in(daw, text)
    if blocks and chunk_of(blocks[0]) != GetEnvelopeStateChunk(daw, env)[1]:
        env.reset(Envelope.of(blocks[0].with_head(env.view.block.head.strip())))
    return bool(blocks)
