"""Tracks, the master track, and the sends between tracks."""

from __future__ import annotations

from collections.abc import Iterable
from operator import is_
from typing import ClassVar, Self

from tomori_env.project.envelope import Envelope, envelopes_in
from tomori_env.project.fx import PLUGIN_BLOCKS, Fx
from tomori_env.project.item import Item
from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import Block, key_of, line, number, unquote
from tomori_env.project.view import (
    Bit,
    Field,
    Name,
    View,
    end_of_run,
    flag,
    integer,
    run_of,
    split_runs,
)


class Send(View):
    """A send, which the file keeps on the receiving track, with its envelopes."""

    DEFAULTS: ClassVar = {"AUXRECV": "0 0 1 0 0 0 0 0 0 -1:U 0 -1 ''"}

    source = Field(integer, "AUXRECV", 0)
    """The index of the sending track."""
    mode = Field(integer, "AUXRECV", 1)
    """0 after the fader, 1 before the effects, 2 or 3 between them."""
    gain = Field(number, "AUXRECV", 2)
    pan = Field(number, "AUXRECV", 3)
    mute = Field(flag, "AUXRECV", 4)
    mono = Field(flag, "AUXRECV", 5)
    inverted = Field(flag, "AUXRECV", 6)
    source_channels = Field(integer, "AUXRECV", 7)
    destination_channels = Field(integer, "AUXRECV", 8)
    pan_law = Field(lambda token: number(token.partition(":")[0]), "AUXRECV", 9)

    @classmethod
    def new(cls, source: int) -> Send:
        return cls.of(Block.new("TRACK", [f"AUXRECV {source}{cls.DEFAULTS['AUXRECV'][1:]}"]))

    @lazy
    def envelopes(self) -> dict[str, Envelope]:
        return envelopes_in(self.block)


class Track(View):
    """A track. Gains are linear, and pan runs from -1 (left) to 1."""

    DEFAULTS: ClassVar = {
        "NAME": '""',
        "VOLPAN": "1 0 -1 -1 1",
        "MUTESOLO": "0 0 0",
        "IPHASE": "0",
        "ISBUS": "0 0",
        "SEL": "0",
        "NCHAN": "2",
        "FX": "1",
        "MAINSEND": "1 0",
        "WIDTH": "1",
        "PANMODE": "-1",
        "PANLAWFLAGS": "-1",
        "TRACKID": '""',
        "PEAKCOL": "16576",
        "AUTOMODE": "0",
        "BEAT": "-1",
        "BUSCOMP": "0 0 0 0 0",
        "FREEMODE": "0",
        "MIDIOUT": "-1",
        "PERF": "0",
        "PLAYOFFS": "0 1",
        "REC": "0 0 1 0 0 0 0 0",
        "AUTO_RECARM": "0",
        "SHOWINMIX": "1 0.6667 0.5 1 0.5 0 0 0",
        "TRACKHEIGHT": "0 0 0 0 0 0",
        "TRACKIMGFN": '""',
        "LAYOUTS": '"" ""',
        "SPACER": "0",
        "VU": "2",
        "INQ": "0 0 0 0.5 100 0 0 100",
        "GROUP_FLAGS": "0 " * 25,
        "GROUP_FLAGS_HIGH": "0 " * 25,
    }

    name = Name()
    gain = Field(number, "VOLPAN", 0)
    pan = Field(number, "VOLPAN", 1)
    pan_law = Field(number, "VOLPAN", 2)
    """Negative, like `pan_mode` and `pan_taper`, where the project's applies."""
    pan_left = Field(number, "VOLPAN", 3)
    pan_right = Field(number, "VOLPAN", 4)
    pan_mode = Field(integer, "PANMODE")
    pan_taper = Field(integer, "PANLAWFLAGS")
    width = Field(number, "WIDTH")
    mute = Field(flag, "MUTESOLO", 0)
    solo = Field(integer, "MUTESOLO", 1)
    solo_defeat = Field(flag, "MUTESOLO", 2)
    inverted = Field(flag, "IPHASE")
    folder_role = Field(integer, "ISBUS", 0)
    folder_depth = Field(integer, "ISBUS", 1)
    selected = Field(flag, "SEL")
    automation_mode = Field(integer, "AUTOMODE")
    channels = Field(integer, "NCHAN")
    fx_enabled = Field(flag, "FX")
    main_send = Field(flag, "MAINSEND", 0)
    main_send_offset = Field(integer, "MAINSEND", 1)

    @classmethod
    def new(cls, guid: str, name: str = "") -> Track:
        keys = ("NAME", "VOLPAN", "MUTESOLO", "IPHASE", "ISBUS", "SEL", "NCHAN", "FX", "MAINSEND")
        lines = [*(f"{key} {cls.DEFAULTS[key]}" for key in keys), line("TRACKID", guid)]
        return cls.of(Block.new(line("TRACK", guid), lines)).replace(name=name)

    @lazy
    def guid(self) -> str:
        """Empty where a hand-written project gives none."""
        return unquote(self.fields("TRACKID")[0]) or "".join(self.block.arguments[:1])

    @lazy
    def chain(self) -> Block:
        return chain_in(self.block, self.RENAMED.get("FXCHAIN", "FXCHAIN"))

    @lazy
    def effects(self) -> tuple[Fx, ...]:
        return effects_in(self.chain)

    def with_effects(self, effects: Iterable[Fx]) -> Self:
        effects = tuple(effects)
        if effects == self.effects:
            return self
        chain = with_slots(self.chain, effects)
        return self.with_block(self.block.with_all(key_of(chain), [chain], before=_LAST))

    def with_effect(self, slot: int, fx: Fx) -> Self:
        return self.with_effects((*self.effects[:slot], fx, *self.effects[slot + 1 :]))

    @lazy
    def items(self) -> tuple[Item, ...]:
        return tuple(map(Item.of, self.block.blocks("ITEM")))

    def with_items(self, items: Iterable[Item]) -> Self:
        return self.with_block(self.block.with_all("<ITEM", [item.block for item in items]))

    @lazy
    def receives(self) -> tuple[Send, ...]:
        return tuple(Send.of(run_of(self.block, self.block.children[s])) for s in self._receives)

    @lazy
    def _receives(self) -> list[slice]:
        starts = self.block.positions.get("AUXRECV", [])
        return [slice(at, end_of_run(self.block, at + 1, "<AUX")) for at in starts]

    def with_receives(self, receives: Iterable[Send]) -> Self:
        receives = tuple(receives)
        if receives == self.receives:
            return self
        old = {at for span in self._receives for at in range(span.start, span.stop)}
        rest = [child for at, child in enumerate(self.block.children) if at not in old]
        blocks = (at for at, child in enumerate(rest) if isinstance(child, Block))
        start = min(old) if old else next(blocks, len(rest))
        nodes = (node for send in receives for node in send.block.children)
        rest[start:start] = [node.strip() if isinstance(node, str) else node for node in nodes]
        return self.with_block(self.block.with_children(rest))

    @lazy
    def envelopes(self) -> dict[str, Envelope]:
        """The track's own envelopes, by block name: `VOLENV2`, `PANENV2`, `MUTEENV` and so on."""
        found = envelopes_in(self.block)
        return {name: envelope for name, envelope in found.items() if not name.startswith("AUX")}

    def with_envelope(self, envelope: Envelope) -> Self:
        before = (key_of(self.chain), *_LAST)
        block = self.block.with_all(key_of(envelope.block), [envelope.block], before=before)
        return self.with_block(block)


class Master(Track):
    """The master track, whose lines stand in the project's own block."""

    RENAMED: ClassVar = {
        "VOLPAN": "MASTER_VOLUME",
        "MUTESOLO": "MASTERMUTESOLO",
        "SEL": "MASTER_SEL",
        "NCHAN": "MASTER_NCH",
        "FX": "MASTER_FX",
        "WIDTH": "MASTER_WIDTH",
        "PANMODE": "MASTER_PANMODE",
        "PANLAWFLAGS": "MASTER_PANLAWFLAGS",
        "FXCHAIN": "MASTERFXLIST",
        "AUTOMODE": "MASTERAUTOMODE",
        "PEAKCOL": "MASTERPEAKCOL",
        "TRACKHEIGHT": "MASTERTRACKHEIGHT",
    }

    mute = Bit(1, "MUTESOLO")
    mono = Bit(4, "MUTESOLO")

    def holds(self, key: str) -> bool:
        return key in self.RENAMED

    def fields(self, key: str) -> list[str]:
        return super().fields(key) if self.holds(key) else self.DEFAULTS[key].split()

    @lazy
    def guid(self) -> str:
        return "{00000000-0000-0000-0000-000000000000}"

    @lazy
    def envelopes(self) -> dict[str, Envelope]:
        """The master's envelopes, under the names that a track's have."""
        found = envelopes_in(self.block).items()
        return {name.removeprefix("MASTER"): e for name, e in found if name.startswith("MASTER")}


_LAST = ("<ITEM", "<TRACK")


def effects_in(chain: Block) -> tuple[Fx, ...]:
    """The slots of an FX chain. Each starts at the `BYPASS` line ahead of its plug-in."""
    effects: tuple[Fx, ...] | None = chain.memo.get(Fx)
    if effects is None:
        plugins = sorted(at for name in PLUGIN_BLOCKS for at in chain.positions.get("<" + name, ()))
        bypasses = set(chain.positions.get("BYPASS", ()))
        starts = [at - 1 if at - 1 in bypasses else at for at in plugins]
        effects = chain.memo[Fx] = tuple(map(_slot, split_runs(chain, starts, len(chain.children))))
    return effects


def _slot(run: Block) -> Fx:
    """An edit makes a new chain, in which the other effects keep their views."""
    memo = next(node for node in run.children if isinstance(node, Block)).memo
    known: Fx | None = memo.get(_slot)
    if known is None or (known.block.head, known.block.children) != (run.head, run.children):
        known = memo[_slot] = Fx.of(run)
    return known


def chain_in(block: Block, name: str) -> Block:
    """The FX chain of this name in a block, or an empty one."""
    found = block.blocks(name)
    return found[0] if found else Block.new(name, ["SHOW 0", "LASTSEL 0", "DOCKED 0"])


def with_slots(chain: Block, effects: Iterable[Fx]) -> Block:
    """An FX chain with other effects."""
    old, effects = effects_in(chain), tuple(effects)
    start = len(chain.children) - sum([len(fx.block.children) for fx in old])
    changed = [at for at, (a, b) in enumerate(zip(old, effects, strict=False)) if a is not b]
    if len(old) == len(effects) and len(changed) == 1:
        (at,) = changed
        if effects[at].block.head == chain.head:  # An edit of one slot: the rest stay as read.
            start += sum([len(fx.block.children) for fx in old[:at]])
            stop = start + len(old[at].block.children)
            edited = chain.spliced(start, stop, effects[at].block.children)
            nodes_now = edited.children[start : start + len(effects[at].block.children)]
            if all(map(is_, nodes_now, effects[at].block.children)):
                edited.memo[Fx] = effects
            return edited
    own = set(map(id, chain.children))
    nodes = [
        node.strip() if isinstance(node, str) and id(node) not in own else node
        for fx in effects
        for node in fx.block.children
    ]
    return chain.with_children([*chain.children[:start], *nodes])
