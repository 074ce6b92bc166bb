"""The strings that scripts keep in the project: `P_EXT:` keys and project extended state."""

from __future__ import annotations

import base64
import re
from typing import Any

from tomori_env.project.rpp import Block, Node, line, tokens, unquote
from tomori_env.project.view import Field
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import nth
from tomori_env.reascript.registry import Key, ReaProject, api, stored
from tomori_env.reascript.text import decoded, encoded

_PLAIN_NAME = re.compile(r"[^\s<>\"'`\ufeff][^\r\n\"'`]*")
_GUID = re.compile(r"\{[0-9A-Fa-f-]{36}\}")


def _entry(node: Node) -> tuple[str, str]:
    if isinstance(node, Block):
        data = b"".join(base64.b64decode(text) for text in node.children if isinstance(text, str))
        return "".join(node.arguments[:1]), decoded(data.partition(b"\0")[0])
    name, value, *_ = *map(unquote, tokens(node)), "", ""
    return name, value


def _node(name: str, value: str) -> Node:
    """A line, or base64 in a `<BIN` block for what a line cannot hold."""
    if not _PLAIN_NAME.fullmatch(name):
        raise ScriptError(f"{name[:80]!r} cannot be the name of a key")
    text = line("", name, value).lstrip(" ")
    if _entry(text) == (name, value) and len(text) < 1000:
        return text
    data = base64.b64encode(encoded(value) + b"\0").decode()
    return Block.new(line("BIN", name), (data[at : at + 128] for at in range(0, len(data), 128)))


def _entries(block: Block | None) -> dict[str, str]:
    return dict(map(_entry, block.children)) if block else {}


def _with_entry(block: Block, name: str, value: str) -> Block:
    kept = [node for node in block.children if _entry(node)[0] != name]
    return block.with_children([*kept, _node(name, value)] if value else kept)


def _with_child(parent: Block, child: Block) -> Block:
    # An item's own blocks come before its first take, whose lines start at NAME.
    before = ["NAME"] if child.name in ("EXTI", "NOTES") else ["PT", "<ITEM"]
    nodes = [child] if child.children else []
    return parent.with_all("<" + child.name, nodes, before=[*before, "<TRACK"])


def notes_key(block_name: str, doc: str) -> Key:
    """The key of a block of text, each line of which starts with a bar."""

    def get(thing: Any) -> str:
        lines = [text for block in thing.view.block.blocks(block_name) for text in block.children]
        return "\r\n".join(str(text).partition("|")[2].rstrip("\r\n") for text in lines)

    def set_(thing: Any, value: str) -> None:
        if value != get(thing):
            lines = [f"|{text}" for text in re.split(r"\r\n|\r|\n", value)] if value else []
            block = _with_child(thing.view.block, Block.new(block_name, lines))
            thing.view = thing.view.with_block(block)

    return Key(doc, get, set_)


def extension_key(fixed: str = "", doc: str = "", block_name: str = "EXT") -> Key:
    """The `P_EXT:` key, or with `fixed`, a key that is kept as one of those."""

    def get(subject: Any) -> str | None:
        thing, name = (subject, fixed) if fixed else subject
        found = _entries(nth(thing.view.block.blocks(block_name), 0))
        return found.get(name, "" if fixed else None)

    def set_(subject: Any, value: str) -> None:
        thing, name = (subject, fixed) if fixed else subject
        block = thing.view.block
        child = nth(block.blocks(block_name), 0) or Block.new(block_name)
        if (get(subject) or "") != value:
            thing.view = thing.view.with_block(_with_child(block, _with_entry(child, name, value)))

    return Key(doc or "With any name after the colon: a string kept in the project.", get, set_)


def guid_key(field: Field[str]) -> Key:
    """The `GUID` key, which takes only a GUID."""
    key = stored(field, "Its GUID.")

    def set_(thing: Any, value: str) -> bool:
        return _GUID.fullmatch(value) is not None and key.write(thing, value.upper())

    return key._replace(set=set_)


def _section(daw: Daw, name: str) -> tuple[Block, Block]:
    state = nth(daw.view.block.blocks("EXTSTATE"), 0) or Block.new("EXTSTATE")
    name = re.sub(r"[\s\"'`\ufeff]", "_", name.upper()) or "_"
    return state, nth(state.blocks(name), 0) or Block.new(name)


@api
def GetProjExtState(daw: Daw, proj: ReaProject, extname: str, key: str) -> tuple[int, str]:
    """Returns 1 and the string that SetProjExtState kept, or 0 and an empty string."""
    value = _entries(_section(daw, extname)[1]).get(key.upper(), "")
    return bool(value), value


@api
def SetProjExtState(daw: Daw, proj: ReaProject, extname: str, key: str, value: str) -> int:
    """Keeps a string in the project. An empty value deletes the key; an empty key, all keys."""
    state, section = _section(daw, extname)
    section = _with_entry(section, key.upper(), value) if key else section.with_children([])
    root = daw.view.block
    if section.children or state.blocks(section.name):
        daw.view = daw.view.with_block(_with_child(root, _with_child(state, section)))
    return len(section.children)


@api
def EnumProjExtState(daw: Daw, proj: ReaProject, extname: str, idx: int) -> tuple[bool, str, str]:
    """Returns true, a key and its value, by index from 0; false past the last."""
    entry = nth(sorted(_entries(_section(daw, extname)[1]).items()), idx)
    return entry is not None, *(entry or ("", ""))
