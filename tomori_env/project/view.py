"""Typed, immutable views of blocks, whose fields are declared by line and position."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Generic, Self, TypeVar, overload

from tomori_env.project.rpp import (
    Block,
    Node,
    Value,
    key_of,
    number,
    one_line,
    quote,
    tokens,
    unquote,
)

T = TypeVar("T")
V = TypeVar("V", bound="View")


class View:
    """A block read as one kind of thing. Every edit returns a new view."""

    DEFAULTS: ClassVar[Mapping[str, str]] = {}
    """For each line that has fields, what REAPER assumes where it is absent or short."""
    RENAMED: ClassVar[Mapping[str, str]] = {}
    """Keys that this kind of block spells differently from the class that declares them."""

    def __init__(self, block: Block) -> None:
        self.block = block

    @classmethod
    def of(cls, block: Block) -> Self:
        """The one view of `block`, which remembers what it has already read."""
        view: Self | None = block.memo.get(cls)
        if view is None:
            view = block.memo[cls] = cls(block)
        return view

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.block == other.block

    def __hash__(self) -> int:
        return hash(self.block)

    def with_block(self, block: Block) -> Self:
        return self.of(block)

    def replace(self, **values: Value) -> Self:
        """A copy with the named fields set. Only their lines change, and only if they differ."""
        view = self
        for name, value in values.items():
            if getattr(view, name) != value:
                view = view.with_block(getattr(type(view), name).write(view, value))
        return view

    def holds(self, key: str) -> bool:
        """Whether this kind of block can have a line with this key."""
        return True

    def place_of(self, key: str) -> int:
        """Where a missing line goes: second, which is after any line that opens a run."""
        return 1

    def fields(self, key: str) -> list[str]:
        """The quoted fields of a line, after its key, completed from `DEFAULTS`."""
        lines = self.block.lines(self.RENAMED.get(key, key))
        found = tokens(lines[0])[1:] if lines else []
        return found + self.DEFAULTS[key].split()[len(found) :]


class Field(Generic[T]):
    """One field of one line of a view's block."""

    name = ""

    def __init__(self, read: Callable[[str], T], key: str, position: int = 0) -> None:
        self.read, self.key, self.position = read, key, position

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, view: None, owner: type) -> Self: ...
    @overload
    def __get__(self, view: View, owner: type) -> T: ...
    def __get__(self, view: View | None, owner: type) -> Any:
        if view is None:
            return self
        value = view.__dict__[self.name] = self.value(view)
        return value

    def value(self, view: View) -> T:
        return self.read(view.fields(self.key)[self.position])

    def write(self, view: View, value: Value) -> Block:
        key, block = view.RENAMED.get(self.key, self.key), view.block
        fields = view.fields(self.key)
        fields[self.position] = quote(value)
        text = " ".join([key, *fields])
        if key in block.positions:
            at = block.positions[key][0]
            return block.spliced(at, at + 1, [text])
        at = view.place_of(key)
        return block.spliced(at, at, [text])


class Bit(Field[bool]):
    """One bit of a field."""

    def __init__(self, mask: int, key: str, position: int = 0) -> None:
        super().__init__(lambda token: bool(integer(token) & mask), key, position)
        self.mask = mask

    def write(self, view: View, value: Value) -> Block:
        bits = integer(view.fields(self.key)[self.position])
        return super().write(view, bits | self.mask if value else bits & ~self.mask)


class Name(Field[str]):
    """`NAME`. One with all three kinds of quote is also kept, exactly, in a `<NAME` block."""

    def __init__(self) -> None:
        super().__init__(unquote, "NAME")

    def value(self, view: View) -> str:
        exact = [text for block in view.block.blocks("NAME") for text in block.children]
        if exact and isinstance(exact[0], str):
            return exact[0].partition("|")[2].rstrip("\r\n")
        return super().value(view)

    def write(self, view: View, value: Value) -> Block:
        block = super().write(view, value).with_all("<NAME", [])
        if not all(mark in str(value) for mark in "\"'`"):
            return block
        after = block.positions["NAME"][0] + 1
        return block.spliced(after, after, [Block.new("NAME", ["|" + one_line(str(value))])])


def remembered(read: Callable[[V], T]) -> Callable[[V], T]:
    """Keep a function's result for as long as the block of the view that it was given lives."""

    def recall(view: V) -> T:
        memo = view.block.memo
        if read not in memo:
            memo[read] = read(view)
        found: T = memo[read]
        return found

    return recall


def integer(token: str) -> int:
    """The whole number in one field."""
    return int(number(token))


def flag(token: str) -> bool:
    """Whether one field is non-zero."""
    return number(token) != 0


def run_of(parent: Block, nodes: Iterable[Node]) -> Block:
    """Neighbouring children of `parent` that make one thing, as a block of their own."""
    return Block(parent.head, tuple(nodes), parent.foot)


def split_runs(parent: Block, starts: list[int], stop: int) -> list[Block]:
    """The runs of `parent`'s children that begin at `starts`, the last one ending at `stop`."""
    stops = [*starts[1:], stop]
    return [run_of(parent, parent.children[a:b]) for a, b in zip(starts, stops, strict=False)]


def end_of_run(parent: Block, start: int, prefix: str) -> int:
    """Where the children from `start` on stop having keys that begin with `prefix`."""
    rest = enumerate(parent.children[start:], start)
    return next((at for at, c in rest if not key_of(c).startswith(prefix)), len(parent.children))
