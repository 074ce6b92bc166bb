"""What a request calls a track: its name, or its instrument if no other track answers to it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tomori_env.bench_cases.instructions.phrasebook import Phrasebook, load
from tomori_env.bench_cases.songs.song import Role

BY_ROLE = 0.65
"""How often a track that can be called by its instrument is."""


class Mention(NamedTuple):
    """A noun phrase for a track."""

    text: str
    plural: bool = False


def mention(index: int, names: Sequence[str], roles: Sequence[Role], book: Phrasebook) -> Mention:
    """One of the unambiguous ways to call a track."""
    keys = [" ".join(name.casefold().split()) for name in names]
    if not keys[index] or keys.count(keys[index]) > 1:
        return Mention(book.term("track", "position", number=str(index)))
    nouns = [noun for noun in load("instruments")["nouns"] if _means(noun, index, keys, roles)]
    if nouns and book.dice.random() < BY_ROLE:
        noun = book.dice.choice(nouns)
        return Mention(noun[book.language], noun.get("plural", False))
    return Mention(book.term("track", "name", name=names[index]))


def _means(noun: Mapping[str, Any], index: int, keys: Sequence[str], roles: Sequence[Role]) -> bool:
    """Whether a noun can only be taken for this track."""
    if roles[index] not in noun["roles"] or not re.search(noun["names"], keys[index]):
        return False
    return not any(
        re.search(noun["names"], key) or role in noun.get("rivals", ())
        for other, (key, role) in enumerate(zip(keys, roles, strict=True))
        if other != index
    )
