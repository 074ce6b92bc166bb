"""The conversion of values between Lua and the API."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lupa import lua54

from tomori_env.reascript.limits import ScriptError, ScriptStopped
from tomori_env.reascript.live import Handle
from tomori_env.reascript.registry import Argument, Function
from tomori_env.reascript.text import decoded, encoded

if TYPE_CHECKING:
    from tomori_env.reascript.interpreter import Interpreter

_LONG_STRING = 256
LUA_TYPES = {type(None): "nil", bool: "boolean", int: "number", float: "number", bytes: "string"}


def read_arguments(lua: Interpreter, function: Function, values: tuple[Any, ...]) -> list[Any]:
    """The values of a call as the function declares them, or the error that REAPER would give."""
    declared, found = function.arguments, []
    for at, argument in enumerate(declared):
        value = values[at] if at < len(values) else None
        if value is None and not argument.required:
            found.append(argument.default)
            continue
        if at >= len(values) and (at or argument.type != "ReaProject"):
            least = sum(argument.required for argument in declared)
            raise ScriptError(f"'reaper.{function.name}': expected {least} arguments minimum")
        read = _READERS.get(argument.type) or _thing
        try:
            found.append(read(lua, argument, value))
        except ScriptError as error:
            raise ScriptError(f"bad argument #{at + 1} to '{function.name}' ({error})") from None
    return found


def _type_of(value: Any) -> str:
    return LUA_TYPES.get(type(value)) or str(lua54.lua_type(value))


def _number(lua: Interpreter, declared: Argument, value: Any) -> float:
    if type(value) is not float and type(value) is not int:
        number = lua.lua.globals().tonumber(value) if type(value) is bytes else None
        if number is None:
            raise ScriptError(f"number expected, got {_type_of(value)}")
        value = number
    if not math.isfinite(value):
        raise ScriptError(f"finite number expected, got {value}")
    return float(value)


def _integer(lua: Interpreter, declared: Argument, value: Any) -> int:
    if type(value) is int:
        return value
    if type(value) is bool:
        return int(value)
    number = _number(lua, declared, value)
    if not number.is_integer() or abs(number) >= 2**63:
        raise ScriptError("number has no integer representation")
    return int(number)


def _string(lua: Interpreter, declared: Argument, value: Any) -> str:
    if type(value) is bytes:
        if len(value) > _LONG_STRING:
            try:
                lua.daw.spend(len(value))
            except ScriptStopped as limit:
                lua.stop(str(limit))
        return decoded(value.partition(b"\0")[0])
    if type(value) in (int, float):
        return decoded(lua.lua.globals().tostring(value))
    raise ScriptError(f"string expected, got {_type_of(value)}")


def _project(lua: Interpreter, declared: Argument, value: Any) -> None:
    if type(value) not in (int, float, type(None)) and lua.thing(value) is not lua.daw:
        raise ScriptError("ReaProject expected")


def _thing(lua: Interpreter, declared: Argument, value: Any) -> Handle | None:
    thing = lua.thing(value)
    if thing is not None and declared.type == type(thing).TYPE and thing.alive:
        return thing
    if declared.nullable and value in (None, 0):
        return None
    raise ScriptError(f"{declared.type} expected")


_READERS: dict[str, Callable[[Interpreter, Argument, Any], Any]] = {
    "integer": _integer,
    "number": _number,
    "string": _string,
    "boolean": lambda lua, declared, value: value is not None and value != 0,
    "any": lambda lua, declared, value: lua.thing(value),
    "reaper.array": lambda lua, declared, value: None,
    "ReaProject": _project,
}
WRITERS: dict[str, Callable[[Any], Any]] = {
    "number": float,
    "boolean": bool,
    "string": encoded,
    "Samples": bytes,
}
