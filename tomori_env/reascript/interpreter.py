"""A Lua state, and the conversion of values between it and the API."""

import math
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from lupa import lua54

from tomori_env.errors import TomoriError
from tomori_env.reascript.api import FUNCTIONS, lacking
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import (
    MAX_LUA_BYTES,
    OUT_OF_MEMORY,
    ScriptError,
    ScriptStopped,
    check_count,
)
from tomori_env.reascript.live import Handle
from tomori_env.reascript.registry import Argument, Function
from tomori_env.reascript.text import decoded, encoded, readable

_SMALL_STATE_BYTES = 2**19
_LONG_STRING = 256
_LUA_TYPES = {type(None): "nil", bool: "boolean", int: "number", float: "number", bytes: "string"}


def _deny(*_: Any) -> str:
    raise AttributeError("scripts have no access to Python")


def _runtime() -> Any:
    return lua54.LuaRuntime(
        encoding=None,
        register_eval=False,
        register_builtins=False,
        unpack_returned_tuples=True,
        attribute_filter=_deny,
        max_memory=MAX_LUA_BYTES,
    )


@cache
def _bytecode(name: bytes) -> bytes:
    source = (Path(__file__).with_name("lua") / f"{name.decode()}.lua").read_bytes()
    return bytes(_runtime().execute(b"return string.dump(assert(load(...)), true)", source))


class Interpreter:
    """Runs scripts in turn, each among new globals. `stop` ends one, whatever it is doing."""

    daw: Daw

    def __init__(self, stop: Callable[[str], NoReturn]) -> None:
        self.stop = stop
        self.things: list[Handle] = []
        """What the script has been given handles to, in that order."""
        self.handles: dict[Handle, Any] = {}
        self._open()

    def _open(self) -> None:
        self.lua = _runtime()
        self._sandbox, self._mint, self._serials = self.lua.execute(
            _bytecode(b"host"), self.call, self.serve
        )
        self._minted: list[Any] = []
        self._start = self._sandbox()

    def run(self, daw: Daw, code: str) -> tuple[str, str, tuple[str, ...]]:
        """The script's status, error and results. Call `renew` before the next script."""
        self.daw = daw
        try:
            status, *texts = self._start(encoded(code))
        except lua54.LuaMemoryError:
            status = b"memory"
        if status == b"memory":
            self.stop(OUT_OF_MEMORY)
        error, *results = map(readable, texts)
        return status.decode(), error, tuple(results)

    def renew(self) -> None:
        """Drop all that the last script made. A state that has grown is replaced as a whole."""
        self.things, self.handles, self._start = [], {}, None
        self._start = self._sandbox()
        if self.lua.get_memory_used() > _SMALL_STATE_BYTES:
            self._open()

    def serve(self, name: bytes, *values: Any) -> tuple[Any, ...]:
        """What `host.lua` needs beside the API."""
        try:
            match name, *values:
                case b"exists", function:
                    return True, function.decode("latin-1") in FUNCTIONS
                case b"write", text:
                    self.daw.output.append(text)
                case b"module", module:
                    return True, _bytecode(module)
                case (b"names",):
                    return True, *map(encoded, FUNCTIONS)
                case b"lacking", function:
                    return True, encoded(lacking(decoded(function)))
                case b"read_file", bytes(path):
                    return True, self.daw.files.read(decoded(path))
                case b"write_file", bytes(path), bytes() | None as data:
                    self.daw.files.write(decoded(path), data)
                case _:
                    return False, b"a file's path and contents must be strings"
        except ScriptStopped as limit:
            self.stop(str(limit))
        except ScriptError as error:
            return False, encoded(str(error))
        return True, None

    def call(self, name: bytes, *values: Any) -> tuple[Any, ...]:
        """Call an API function: true and its results, or false and a message."""
        function = FUNCTIONS[name.decode()]
        try:
            arguments = self.arguments(function, values)
        except ScriptError as error:
            return False, encoded(str(error))
        try:
            result = function.run(self.daw, *arguments)
            types = function.results
            if len(types) == 1:
                return True, self._to_lua(types[0], result)
            return True, *map(self._to_lua, types, result or ())
        except ScriptStopped as limit:
            self.stop(str(limit))
        except (MemoryError, lua54.LuaMemoryError):
            self.stop(OUT_OF_MEMORY)
        except (ScriptError, TomoriError) as error:
            return False, encoded(f"'reaper.{function.name}': {error}")
        except (ArithmeticError, LookupError, ValueError, struct.error) as error:
            return False, encoded(f"'reaper.{function.name}' cannot use these values: {error}")
        except Exception as error:  # No Python object may reach Lua, not even an exception.
            return False, encoded(f"'reaper.{function.name}' failed in the engine: {error!r}")

    def arguments(self, function: Function, values: tuple[Any, ...]) -> list[Any]:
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
                found.append(read(self, argument, value))
            except ScriptError as error:
                raise ScriptError(
                    f"bad argument #{at + 1} to '{function.name}' ({error})"
                ) from None
        return found

    def thing(self, value: Any) -> Handle | None:
        """What a handle stands for, whether or not it still exists."""
        serial = None if type(value) in _LUA_TYPES else self._serials[value]
        return self.things[serial - 1] if serial and serial <= len(self.things) else None

    def _to_lua(self, declared: Argument, value: Any) -> Any:
        if value is None:
            return None
        if isinstance(value, Handle):
            if value not in self.handles:
                check_count(len(self.things) + 1, "handles")
                if len(self._minted) == len(self.things):
                    self._minted.append(self._mint(len(self._minted) + 1))
                self.handles[value] = self._minted[len(self.things)]
                self.things.append(value)
            return self.handles[value]
        if declared.type == "integer":
            return min(max(int(value), -(2**63)), 2**63 - 1)
        return _WRITERS[declared.type](value)


def _type_of(value: Any) -> str:
    return _LUA_TYPES.get(type(value)) or str(lua54.lua_type(value))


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
_WRITERS: dict[str, Callable[[Any], Any]] = {
    "number": float,
    "boolean": bool,
    "string": encoded,
    "Samples": bytes,
}
