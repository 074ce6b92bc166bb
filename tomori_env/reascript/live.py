"""The things that a script holds handles to: mutable shells around the project's immutable views.

A shell opens its parts (effects, items, points) into lists on first use, edits those in place, and
writes them back in `sync`. So a handle survives reordering, and many edits cost one rebuild.
"""

from __future__ import annotations

from bisect import insort
from itertools import pairwise
from operator import is_
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from tomori_env.project import Envelope, Fx, Item, Point, Send, Take, Track
from tomori_env.project.envelope import is_envelope
from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import Block, Node
from tomori_env.project.track import chain_in, effects_in, with_slots
from tomori_env.project.view import View, run_of

if TYPE_CHECKING:
    from tomori_env.reascript.daw import Daw

T = TypeVar("T")
V = TypeVar("V", bound=View)


class Handle:
    """Something that Lua sees as a pointer."""

    TYPE: ClassVar[str] = ""
    present = True
    """False once it has been deleted."""
    owner: Any = None

    @property
    def alive(self) -> bool:
        return self.present and (self.owner is None or self.owner.alive)


class Live(Handle, Generic[V]):
    """A view that can be replaced, with its envelopes and FX chains."""

    AFTER_ENVELOPES: ClassVar[tuple[str, ...]] = ()
    """The keys ahead of which a new envelope goes."""

    def __init__(self, daw: Daw, view: V, owner: Any = None) -> None:
        self.daw, self.view, self.owner = daw, view, owner

    def owns(self, envelope: Block) -> bool:
        return is_envelope(envelope)

    @lazy
    def envelopes(self) -> list[TrackEnvelope]:
        blocks = (child for child in self.view.block.children if isinstance(child, Block))
        return [TrackEnvelope(self, Envelope.of(b), b) for b in blocks if self.owns(b)]

    def chain(self, name: str) -> Chain:
        chains: dict[str, Chain] = self.__dict__.setdefault("chains", {})
        if name not in chains:
            chains[name] = Chain(self, name)
        return chains[name]

    def sync(self) -> V:
        """The view, with every edit to its parts."""
        for envelope in self.__dict__.get("envelopes", ()):
            envelope.sync()
        for chain in self.__dict__.get("chains", {}).values():
            chain.sync()
        return self.view

    def reset(self, view: V) -> None:
        """Become another view. Handles to the parts that it also has stay good."""
        for chain in self.__dict__.pop("chains", {}).values():
            for fx in chain.effects:
                fx.present = False
        old = {e.view.block.name: e for e in self.__dict__.pop("envelopes", ())}
        self.view = view
        for at, new in enumerate(self.envelopes if old else ()):
            if envelope := old.pop(new.view.block.name, None):
                envelope.reset(new.view)
                envelope.node, envelope.written = new.node, new.written
                self.envelopes[at] = envelope
        for envelope in old.values():
            envelope.present = False

    def put(self, old: Node | None, new: Block, before: tuple[str, ...]) -> Node:
        """Replace a child, or add one, and return it as the block now has it."""
        block = self.view.block
        if old is None:
            later = (block.positions[key][0] for key in before if key in block.positions)
            at = min(later, default=len(block.children))
        else:
            at = next(at for at, child in enumerate(block.children) if child is old)
        self.view = self.view.with_block(block.spliced(at, at + (old is not None), [new]))
        return self.view.block.children[at]


class TrackEnvelope(Handle):
    """An envelope of a track, send, effect or take."""

    TYPE = "TrackEnvelope"
    edited = False

    def __init__(self, owner: Live[Any], view: Envelope, node: Node | None = None) -> None:
        self.owner, self.daw, self.view = owner, owner.daw, view
        self.node, self.written = node, view
        """Without a node it is dormant: it joins the project when it is first changed."""

    @lazy
    def points(self) -> list[Point]:
        return list(self.view.points)

    @lazy
    def in_order(self) -> bool:
        return all(a.time_s <= b.time_s for a, b in pairwise(self.points))

    def edit(self) -> list[Point]:
        """The points, to be changed in place."""
        self.edited = True
        return self.points

    def reset(self, view: Envelope) -> None:
        self.view, self.edited = view, False
        for name in ("points", "in_order"):
            self.__dict__.pop(name, None)

    def current(self) -> Envelope:
        if self.edited and tuple(self.points) != self.view.points:
            self.view = self.view.with_points(self.points)
        self.edited = False
        return self.view

    def sync(self) -> None:
        if self.current() is not self.written:
            self.node = self.owner.put(self.node, self.view.block, self.owner.AFTER_ENVELOPES)
            self.written = self.view


class Effect(Live[Fx]):
    """A slot of an FX chain."""

    AFTER_ENVELOPES = ("WAK",)


class Chain:
    """The effects of a track, of its input, or of a take."""

    def __init__(self, owner: Live[Any], name: str) -> None:
        self.owner, self.name = owner, name
        self.written = effects_in(chain_in(owner.view.block, name))
        self.effects = [Effect(owner.daw, fx, owner) for fx in self.written]

    def sync(self) -> None:
        effects = tuple([effect.sync() for effect in self.effects])
        if not _same(effects, self.written):
            block = self.owner.view.block
            old = next(iter(block.blocks(self.name)), None)
            self.owner.put(old, with_slots(chain_in(block, self.name), effects), _AFTER_CHAINS)
            self.written = effects


_UNOPENED = len(("daw", "view", "owner"))
_AFTER_CHAINS = ("<ITEM", "<TRACK")


class Route(Live[Send]):
    """A send. Its owner is the receiving track."""

    def __init__(self, view: Send, source: MediaTrack | None, destination: MediaTrack) -> None:
        super().__init__(destination.daw, view, destination)
        self.source = source

    def connect(self) -> None:
        sends = self.daw.sends.setdefault(self.source, [])
        insort(sends, self, key=lambda route: self.daw.index(route.owner))
        self.owner.receives.append(self)

    def disconnect(self) -> None:
        self.daw.sends[self.source].remove(self)
        self.owner.receives.remove(self)
        self.present = False


class MediaTrack(Live[Track]):
    """A track, or the master."""

    TYPE = "MediaTrack"
    AFTER_ENVELOPES = ("<FXCHAIN", "<MASTERFXLIST", "<FXCHAIN_REC", *_AFTER_CHAINS)

    items_moved = False

    @property
    def is_master(self) -> bool:
        return self is self.daw.master

    def owns(self, envelope: Block) -> bool:
        return is_envelope(envelope) and not envelope.name.startswith("AUX")

    @property
    def effects(self) -> Chain:
        return self.chain(self.view.RENAMED.get("FXCHAIN", "FXCHAIN"))

    @lazy
    def items(self) -> list[MediaItem]:
        return [MediaItem(self.daw, item, self) for item in self.view.items]

    def ordered_items(self) -> list[MediaItem]:
        if self.items_moved:
            self.items.sort(key=lambda item: item.view.position_s)
            self.items_moved = False
        return self.items

    @property
    def sends(self) -> list[Route]:
        return self.daw.sends.get(self, [])

    def reset(self, view: Track) -> None:
        super().reset(view)
        for route in self.__dict__.pop("receives", ()):
            route.present = False
        self.daw.forget_routing()
        old = self.__dict__.pop("items", ())
        kept = {item.view.guid: item for item in old}
        for at, new in enumerate(self.items if old else ()):
            if item := kept.pop(new.view.guid, None):
                item.reset(new.view)
                self.items[at] = item
        for item in set(old).difference(self.items) if old else ():
            item.present = False

    @lazy
    def receives(self) -> list[Route]:
        tracks = self.daw.tracks
        return [
            Route(send, tracks[send.source] if 0 <= send.source < len(tracks) else None, self)
            for send in self.view.receives
        ]

    def sync(self) -> Track:
        if len(self.__dict__) == _UNOPENED:
            return self.view
        super().sync()
        if "items" in self.__dict__:
            blocks = [item.sync().block for item in self.ordered_items()]
            self.view = self.view.with_block(self.view.block.with_blocks("ITEM", blocks))
        if "receives" in self.__dict__:
            self.view = self.view.with_receives(
                route.sync().replace(source=self.daw.index(route.source))
                if route.source
                else route.sync()
                for route in self.receives
            )
        return self.view


class MediaItem(Live[Item]):
    """An item. Its owner is its track."""

    TYPE = "MediaItem"

    @lazy
    def takes(self) -> list[MediaItem_Take]:
        return [MediaItem_Take(self) for _ in self.view.takes]

    def reset(self, view: Item) -> None:
        old, self.view = self.__dict__.pop("takes", []), view
        self.takes[: len(old)] = old[: len(self.takes)]
        for take in old:
            take.present = take in self.takes
            if take.present:
                take.reset(take.view)

    def sync(self) -> Item:
        for take in self.__dict__.get("takes", ()):
            take.sync()
        return self.view


class MediaItem_Take(Live[Take]):
    """A take. It shares lines with its item, so its view is always read from the item's."""

    TYPE = "MediaItem_Take"

    def __init__(self, item: MediaItem) -> None:
        self.daw, self.owner = item.daw, item

    @property
    def view(self) -> Take:
        take: Take = self.owner.view.takes[self.owner.takes.index(self)]
        return take

    @view.setter
    def view(self, view: Take) -> None:
        takes = list(self.owner.view.takes)
        takes[self.owner.takes.index(self)] = view
        self.owner.view = self.owner.view.with_takes(takes)

    @property
    def effects(self) -> Chain:
        return self.chain("TAKEFX")


class Line(Generic[V]):
    """One line of a track or an envelope, read and written in place through a view."""

    def __init__(self, parent: Any, position: int, kind: type[V]) -> None:
        self.parent, self.position, self.kind = parent, position, kind

    @property
    def view(self) -> V:
        block = self.parent.view.block
        return self.kind.of(run_of(block, [block.children[self.position]]))

    @view.setter
    def view(self, view: V | None) -> None:
        old, lines = self.parent.view, view.block.children if view else ()
        self.parent.view = old.with_block(
            old.block.spliced(self.position, self.position + 1, lines)
        )


def _same(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(map(is_, a, b))


def nth(things: list[T] | tuple[T, ...], index: int) -> T | None:
    """The element at an index from 0, or None."""
    return things[index] if 0 <= index < len(things) else None
