"""REAPER's project text as an immutable tree in which untouched nodes keep their bytes."""

from __future__ import annotations

import math
import operator
import re
import uuid
from collections.abc import Iterable
from typing import Any, Final, TypeAlias

from tomori_env.errors import TomoriError
from tomori_env.project.lazy import lazy

MAX_DEPTH = 64
"""How deep blocks may nest. Real projects reach about 6, and a few more with FX containers."""
MAX_LINES, MAX_BLOCKS = 10_000_000, 1_000_000

Node: TypeAlias = "str | Block"
"""A block, or one line exactly as the file has it, indentation and line ending included."""
Value: TypeAlias = str | float

_BLANK = " \t\r\n\ufeff"
_QUOTES = "\"'`"
_TOKEN = re.compile(r"""\"[^"\r\n]*"?|'[^'\r\n]*'?|`[^`\r\n]*`?|[^ \t\r\n]+""")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BREAKS = str.maketrans("\r\n\0", "   ")


class ProjectError(TomoriError):
    """Project text or a value that REAPER's format cannot hold."""


def tokens(line: str) -> list[str]:
    """The fields of a line, each still in its quotes."""
    return _TOKEN.findall(line.lstrip(_BLANK))


def key_of(node: Node) -> str:
    """The first word of a line, or `<` and the name of a block."""
    if isinstance(node, Block):
        return "<" + node.name
    return node.strip(_BLANK).partition(" ")[0]


def unquote(token: str) -> str:
    """The text of one field."""
    return token[1:].removesuffix(token[0]) if token and token[0] in _QUOTES else token


def number(token: str) -> float:
    """The number in one field; 0 where it holds no finite one."""
    try:
        value = float(token)
    except ValueError:
        return 0.0
    return value if math.isfinite(value) else 0.0


def one_line(text: str) -> str:
    """Text with spaces for line breaks, which the format has no way to escape."""
    return text.translate(_BREAKS)


def quote(value: Value) -> str:
    """A value as one field."""
    if not isinstance(value, str):
        if not math.isfinite(value):
            raise ProjectError(f"a project can hold only finite numbers, not {value}")
        return f"{value + 0:.14g}"
    text = one_line(value)
    if text and text[0] not in _QUOTES + "#;" and " " not in text and "\t" not in text:
        return text
    mark = next((mark for mark in _QUOTES if mark not in text), None)
    return f"{mark}{text}{mark}" if mark else "`" + text.replace("`", "'") + "`"


def line(key: str, *values: Value) -> str:
    """A new line, which takes its indentation and ending from the block that it joins."""
    return " ".join([key, *map(quote, values)])


def guid(seed: str) -> str:
    """A GUID that depends only on `seed`, so that equal edits give equal projects."""
    return f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ascii(seed))}}}".upper()


class Block:
    """`<NAME arguments`, child nodes, and `>`. Never changed. Equal if their text is."""

    def __init__(self, head: str, children: tuple[Node, ...], foot: str) -> None:
        self.head: Final = head
        self.children: Final = children
        self.foot: Final = foot
        self.memo: dict[Any, Any] = {}
        """Whatever has been derived from this block, so that unchanged blocks are read once."""

    def __repr__(self) -> str:
        return f"Block({self.head.strip()!r}, {len(self.children)} children)"

    @staticmethod
    def new(head: str, children: Iterable[Node] = ()) -> Block:
        """A block from its opening line without the `<`."""
        return Block(f"<{head}\r\n", (), ">\r\n").with_children(children)

    def __eq__(self, other: object) -> bool:
        if self is other or not isinstance(other, Block):
            return self is other
        if "text" in self.__dict__ and "text" in other.__dict__:
            return self.text == other.text
        # An edit shares most of its children with the original, and so needs no text joined.
        return (self.children, self.head, self.foot) == (other.children, other.head, other.foot)

    def __hash__(self) -> int:
        return hash(self.text)

    @lazy
    def text(self) -> str:
        return self.head + text_of(self.children) + self.foot

    @lazy
    def name(self) -> str:
        return self.head.strip(_BLANK)[1:].partition(" ")[0]

    @lazy
    def arguments(self) -> list[str]:
        return [unquote(token) for token in tokens(self.head)[1:]]

    @lazy
    def positions(self) -> dict[str, list[int]]:
        """Where each key (see `key_of`) stands among the children."""
        found: dict[str, list[int]] = {}
        for position, child in enumerate(self.children):
            found.setdefault(key_of(child), []).append(position)
        return found

    def lines(self, key: str) -> list[str]:
        children: Any = self.children
        return [children[at] for at in self.positions.get(key, ())] if key[:1] != "<" else []

    def numbers(self, key: str) -> list[float]:
        """The fields of the first line with this key; none if there is no such line."""
        return [number(token) for text in self.lines(key)[:1] for token in tokens(text)[1:]]

    def blocks(self, name: str) -> list[Block]:
        children: Any = self.children
        return [children[at] for at in self.positions.get("<" + name, ())]

    def with_children(self, children: Iterable[Node]) -> Block:
        """This block around other children. Those that are new to it take its layout."""
        return Block(self.head, self._fitted(children, self.children), self.foot)

    def with_head(self, head: str) -> Block:
        """This block with another opening line, `<` included."""
        indent, ending = self._layout
        return Block(indent[:-2] + head + ending, self.children, self.foot)

    def spliced(self, start: int, stop: int, nodes: Iterable[Node]) -> Block:
        """This block with `children[start:stop]` replaced."""
        old = self.children[start:stop]
        fitted = self._fitted(nodes, old)
        block = Block(self.head, self.children[:start] + fitted + self.children[stop:], self.foot)
        if list(map(key_of, fitted)) == list(map(key_of, old)):
            block._inherit(self)
        return block

    def _inherit(self, twin: Block) -> None:
        """Take what is known of a block with the same head, and children with the same keys."""
        known = twin.__dict__
        for name in ("positions", "name", "arguments", "_layout"):
            if name in known:
                self.__dict__[name] = known[name]

    def with_all(self, key: str, nodes: Iterable[Node], *, before: Iterable[str] = ()) -> Block:
        """This block with `nodes` in place of its children of one key.

        Where it has none, they go ahead of the first child with a key in `before`, or last.
        """
        old = self.positions.get(key, [])
        later = [self.positions[other][0] for other in before if other in self.positions]
        start = old[0] if old else min(later, default=len(self.children))
        replaced = set(old)
        rest = [c for at, c in enumerate(self.children[start:], start) if at not in replaced]
        return self.with_children([*self.children[:start], *nodes, *rest])

    def with_blocks(self, name: str, blocks: list[Block], *, before: Iterable[str] = ()) -> Block:
        """`with_all`, but quick where few blocks differ, and this very block where none does."""
        old = self.positions.get("<" + name, [])
        if len(old) != len(blocks):
            return self.with_all("<" + name, blocks, before=before)
        children = list(self.children)
        for at, block in zip(old, blocks, strict=True):
            if block is not children[at]:
                (children[at],) = self._fitted([block], [children[at]])
        if all(map(operator.is_, children, self.children)):
            return self
        result = Block(self.head, tuple(children), self.foot)
        result._inherit(self)
        return result

    @lazy
    def _layout(self) -> tuple[str, str]:
        """The indentation and line ending of this block's children."""
        indent = self.head[: len(self.head) - len(self.head.lstrip(" \t"))]
        return indent + "  ", "\r\n" if self.head.endswith("\r\n") else "\n"

    def _fitted(self, nodes: Iterable[Node], replaced: Iterable[Node]) -> tuple[Node, ...]:
        # An edited block stays as its file laid it out, however that was.
        heads = {node.head for node in replaced if isinstance(node, Block)}
        return tuple(
            [n if isinstance(n, Block) and n.head in heads else self._fit(n) for n in nodes]
        )

    def _fit(self, node: Node) -> Node:
        indent, ending = self._layout
        if isinstance(node, str):
            return node if node.endswith("\n") else indent + node + ending
        if node._layout == (indent + "  ", ending) and node.foot.endswith("\n"):
            return node
        if (indent, ending) not in node.memo:
            shell = Block(f"{indent}{_bare(node.head)}{ending}", (), f"{indent}>{ending}")
            children = (_bare(c) if isinstance(c, str) else c for c in node.children)
            node.memo[indent, ending] = shell.with_children(children)
        fitted: Block = node.memo[indent, ending]
        return fitted


def _bare(text: str) -> str:
    return text.lstrip(_BLANK).rstrip("\r\n")


def text_of(nodes: Iterable[Node]) -> str:
    """The text of a series of nodes."""
    return "".join([node if isinstance(node, str) else node.text for node in nodes])


def parse(text: str) -> tuple[Node, ...]:
    """The top-level nodes of a project, a state chunk, a track template or an FX chain."""
    if text.count("\n") > MAX_LINES:
        raise ProjectError(f"it has more than the limit of {MAX_LINES:,} lines")
    if "\n" not in text and "\r" in text:
        raise ProjectError("its lines end in CR alone: save it with LF or CRLF")
    if text.count("<") > MAX_BLOCKS:
        raise ProjectError(f"it has more than the limit of {MAX_BLOCKS:,} blocks")
    children: list[Node] = []
    open_blocks: list[tuple[int, str, list[Node]]] = []
    for line_number, text_line in enumerate(_LINE.findall(text), 1):
        first = text_line.lstrip(_BLANK)[:1]
        if first == "<":
            if len(open_blocks) == MAX_DEPTH:
                raise ProjectError(f"line {line_number}: blocks nest more than {MAX_DEPTH} deep")
            open_blocks.append((line_number, text_line, children))
            children = []
        elif first == ">":
            if not open_blocks:
                raise ProjectError(f"line {line_number}: '>' closes no block")
            _, head, siblings = open_blocks.pop()
            siblings.append(Block(head, tuple(children), text_line))
            children = siblings
        else:
            children.append(text_line)
    if open_blocks:
        line_number, head, _ = open_blocks[-1]
        raise ProjectError(f"line {line_number}: {_bare(head)[:40]!r} is never closed by '>'")
    return tuple(children)
