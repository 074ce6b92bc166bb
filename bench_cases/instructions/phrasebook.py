"""The phrasings, which are model-written data, and how one is chosen and filled in.

A phrasing starts in lower case. `{name}` is a slot, and `[is|are]` agrees with the track.
"""

import functools
import random
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, Literal, TypeAlias, get_args

from tomori_env.bench_cases.case import Language

Split: TypeAlias = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

_AGREEMENT = re.compile(r"\[([^][|]*)\|([^][|]*)\]")
_SLOT = re.compile(r"\{(\w+)\}")
_NEEDS_SPACE = re.compile(r"[一-鿿][-+0-9A-Za-z]|[%0-9A-Za-z][一-鿿]")


@dataclass(frozen=True)
class Ask:
    """One thing that a request asks of one track, before it is put into words.

    Attributes:
        intent: The key of its phrasings.
        asides: Keys of short sentences that follow it, such as "keep it gentle".
    """

    track: int
    intent: str
    slots: Mapping[str, str] = field(default_factory=dict)
    asides: tuple[str, ...] = ()


@functools.cache
def load(name: str) -> dict[str, Any]:
    """A data file, such as `en/train`."""
    path = resources.files(__package__) / "data" / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8"))


@dataclass(frozen=True)
class Phrasebook:
    """The words open to one request, and the dice that choose among them."""

    language: Language
    split: Split
    dice: random.Random

    @property
    def terms(self) -> dict[str, Any]:
        """The names of things, which all splits share."""
        return load(f"{self.language}/terms")

    def term(self, table: str, key: str, /, **slots: str) -> str:
        found = self.terms[table][key]
        return fill(found if isinstance(found, str) else self.dice.choice(found), slots)

    def phrase(self, table: str, key: str, slots: Mapping[str, str], plural: bool = False) -> str:
        phrasings = load(f"{self.language}/{self.split}")[table][key]
        return fill(self.dice.choice(phrasings), slots, plural)

    def listing(self, items: Sequence[str]) -> str:
        """Items as running text: a, b and c."""
        *first, last = items
        if not first:
            return last
        return self.term(
            "grammar", "and", first=self.terms["grammar"]["comma"].join(first), last=last
        )


def fill(phrasing: str, slots: Mapping[str, str], plural: bool = False) -> str:
    """Put values into slots in one pass, so that no value is ever read as a phrasing.

    A value that opens a sentence gets a capital, and Chinese is set apart from Latin text.
    """
    pieces = _SLOT.split(_AGREEMENT.sub(r"\2" if plural else r"\1", phrasing))
    pieces[1::2] = [slots[name] for name in pieces[1::2]]
    text = ""
    for piece in pieces:
        if text.endswith((". ", "? ", "! ")):
            piece = capitalised(piece)
        text += " " * bool(_NEEDS_SPACE.fullmatch(text[-1:] + piece[:1])) + piece
    return text


def capitalised(text: str) -> str:
    """The text with a capital first letter, and the rest as it was."""
    return text[:1].upper() + text[1:]
