"""The manual of the ReaScript API, made from its declarations."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tomori_env.reascript.api import ACTIONS, FUNCTIONS, IN_LUA
from tomori_env.reascript.registry import KEYS


class Entry(NamedTuple):
    """One function, key or action."""

    name: str
    signature: str
    text: str


@cache
def entries() -> Sequence[Entry]:
    """Every function, then every key, then every action. A key's name may repeat."""
    functions = [Entry(f.name, f.signature, " ".join(f.doc.split())) for f in FUNCTIONS.values()]
    functions += [Entry(name, *entry) for name, entry in IN_LUA.items()]
    keys = [
        Entry(name, f'"{name}" in {table.functions}', key.doc + ("" if key.set else " Read only."))
        for table in KEYS
        for name, key in table.keys.items()
    ]
    actions = [
        Entry(str(number), f"reaper.Main_OnCommand({number}, 0)", action.doc)
        for number, action in ACTIONS.items()
    ]
    return (*functions, *keys, *actions)
