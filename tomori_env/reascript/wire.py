"""Messages between a worker and its parent, and the patches in which projects travel."""

import marshal
from collections.abc import Sequence
from itertools import compress, count
from operator import is_not
from typing import IO, Any, TypeAlias, cast

from tomori_env.project.rpp import Block, Node

Patch: TypeAlias = "tuple[str, str, int, int, list[str | int | tuple[int, Patch]]] | None"
"""A block in terms of an older one; None for the same block.

It holds the head, the foot, how many children are kept at each end, and those between: a line, the
position of an old child, or such a position (-1 for none) and a patch to it.
"""

ROOT = -1
"""The place of a project's own block, beside those of its children."""

_NOTHING = Block("", (), "")


def send(pipe: IO[bytes], message: tuple[Any, ...]) -> None:
    """Write one message of plain values. Raises `EOFError` if the other process has gone."""
    data = marshal.dumps(message)
    try:
        pipe.write(len(data).to_bytes(8) + data)
        pipe.flush()
    except OSError as error:  # Windows reports a closed pipe as EINVAL, not as a broken pipe.
        raise EOFError from error


def receive(pipe: IO[bytes]) -> Any:
    """Read one message. Raises `EOFError` if the other process has gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(8))))


def diff(new: Block, old: Block = _NOTHING) -> Patch:
    """The patch that makes `new` from `old`, sharing every block that they share."""
    if new is old:
        return None
    if len(new.children) == len(old.children):
        changed = list(compress(count(), map(is_not, new.children, old.children)))
        if len(changed) == 1:  # The usual edit, which needs no search for moved blocks.
            (at,) = changed
            child, was = new.children[at], old.children[at]
            end = len(new.children) - at - 1
            if isinstance(child, str):
                return new.head, new.foot, at, end, [child]
            if isinstance(was, Block):
                return new.head, new.foot, at, end, [(at, diff(child, was))]
    if Block not in map(type, new.children):
        return new.head, new.foot, 0, 0, cast(Any, list(new.children))
    start = _common(new.children, old.children)
    end = _common(new.children[start:][::-1], old.children[start:][::-1])
    between = new.children[start : len(new.children) - end]
    olds = enumerate(old.children[start : len(old.children) - end], start)
    blocks = {at: child for at, child in olds if isinstance(child, Block)}
    same = {id(child): at for at, child in blocks.items()}
    kept = set(map(id, between))
    similar = {child.head: at for at, child in blocks.items() if id(child) not in kept}

    def entry(child: Node) -> str | int | tuple[int, Patch]:
        if isinstance(child, str):
            return child
        if id(child) in same:
            return same[id(child)]
        at = similar.get(child.head, -1)
        return at, diff(child, blocks.get(at, _NOTHING))

    return new.head, new.foot, start, end, list(map(entry, between))


def patched(patch: Patch, old: Block = _NOTHING) -> Block:
    """The inverse of `diff`."""
    if patch is None:
        return old
    head, foot, start, end, entries = patch
    olds: Any = old.children
    between = [
        entry
        if isinstance(entry, str)
        else olds[entry]
        if isinstance(entry, int)
        else patched(entry[1], olds[entry[0]] if entry[0] >= 0 else _NOTHING)
        for entry in entries
    ]
    return Block(head, (*olds[:start], *between, *olds[len(olds) - end :]), foot)


def new_blocks(edited: Block, old: Block) -> list[tuple[int, Block]]:
    """The blocks of an edited project that both sides now hold, by place, down to its tracks."""
    if edited is old:
        return []
    kept, nodes = set(map(id, old.children)), enumerate((edited, *edited.children), ROOT)
    return [(at, node) for at, node in nodes if id(node) not in kept and isinstance(node, Block)]


def _common(a: Sequence[Node], b: Sequence[Node]) -> int:
    return next(compress(count(), map(is_not, a, b)), min(len(a), len(b)))
