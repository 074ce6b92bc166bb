"""A Lua state, and the calls that its scripts make to the API."""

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
from tomori_env.reascript.registry import Argument
from tomori_env.reascript.text import decoded, encoded, readable
from tomori_env.reascript.values import LUA_TYPES, WRITERS, read_arguments

_SMALL_STATE_BYTES = 2**19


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
        except (MemoryError, lua54.LuaMemoryError):
            self.stop(OUT_OF_MEMORY)
        except ScriptError as error:
            return False, encoded(str(error))
        return True, None

    def call(self, name: bytes, *values: Any) -> tuple[Any, ...]:
        """Call an API function: true and its results, or false and a message."""
        function = FUNCTIONS[name.decode()]
        try:
            arguments = read_arguments(self, function, values)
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

    def thing(self, value: Any) -> Handle | None:
        """What a handle stands for, whether or not it still exists."""
        serial = None if type(value) in LUA_TYPES else self._serials[value]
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
        return WRITERS[declared.type](value)
