"""The declarations from which bindings, argument checks and documentation derive.

An API function is a Python function with REAPER's name. It takes the `Daw` and then REAPER's
arguments. Its annotations give the Lua types, and its docstring is its entry in the manual.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tomori_env.project.lazy import lazy
from tomori_env.project.view import Field, View, flag, integer
from tomori_env.reascript.limits import ScriptError, nearest

F = TypeVar("F", bound=Callable[..., Any])

ReaProject: TypeAlias = None
"""The project argument. There is one project, so it is checked and then passed as None."""

ReaperArray: TypeAlias = Any
Samples: TypeAlias = bytes | None
"""Packed floats, with which `array.lua` fills a `ReaperArray` before it returns an integer."""

_TYPES = {"int": "integer", "float": "number", "bool": "boolean", "str": "string", "Any": "any"}
_TYPES |= {"Daw": "ReaProject", "ReaperArray": "reaper.array"}


class Argument(NamedTuple):
    """An argument or a result, with its Lua type."""

    type: str
    name: str = ""
    nullable: bool = False
    required: bool = True
    default: Any = None


@dataclass(frozen=True)
class Function:
    """One function of the `reaper` table."""

    name: str
    run: Callable[..., Any]
    doc: str
    declare: Callable[[], tuple[Argument, ...]]
    returns: str

    @lazy
    def arguments(self) -> tuple[Argument, ...]:
        return self.declare()

    @lazy
    def results(self) -> tuple[Argument, ...]:
        types = self.returns.removeprefix("tuple[").removesuffix("]").split(", ")
        return tuple(_typed(name) for name in types if name != "None")

    @property
    def signature(self) -> str:
        shown = (
            f"{a.type} {a.name}" if a.required else f"[{a.type} {a.name}]" for a in self.arguments
        )
        results = ", ".join(result.type for result in self.results).replace("Samples", "integer")
        return f"{results}{' = ' if results else ''}reaper.{self.name}({', '.join(shown)})"


FUNCTIONS: dict[str, Function] = {}


def _typed(annotation: str) -> Argument:
    name = annotation.removesuffix(" | None")
    return Argument(_TYPES.get(name, name), nullable=name != annotation)


def arguments_of(run: Callable[..., Any], skip: int = 1) -> tuple[Argument, ...]:
    """The arguments that a Python function declares, after the first `skip`."""
    names = run.__code__.co_varnames[: run.__code__.co_argcount]
    defaults = dict(zip(names[::-1], (run.__defaults__ or ())[::-1], strict=False))
    return tuple(
        _typed(run.__annotations__[name])._replace(
            name=name.rstrip("_"), required=name not in defaults, default=defaults.get(name)
        )
        for name in names[skip:]
    )


def declare(name: str, run: Callable[..., Any], doc: str) -> None:
    """Declare `run` under a name of one's choice."""
    returns = run.__annotations__["return"]
    FUNCTIONS[name] = Function(name, run, doc, lambda: arguments_of(run), returns)


def api(run: F) -> F:
    """Declare an API function."""
    declare(run.__name__, run, run.__doc__ or "")
    return run


def also(*names: str) -> Callable[[F], F]:
    """Declare an API function that REAPER has under further names."""

    def decorate(run: F) -> F:
        for name in names:
            declare(name, run, f"The same as {run.__name__}.")
        return api(run)

    return decorate


def without_project(name: str) -> Callable[[F], F]:
    """Declare an API function, and its twin that has no project argument."""

    def decorate(run: F) -> F:
        def twin(daw: Any, *values: Any) -> Any:
            return run(daw, None, *values)

        doc, returns = run.__doc__ or "", run.__annotations__["return"]
        FUNCTIONS[name] = Function(name, twin, doc, lambda: arguments_of(run, 2), returns)
        return api(run)

    return decorate


class Action(NamedTuple):
    """One command of `Main_OnCommand`."""

    doc: str
    run: Callable[[Any], object]


ACTIONS: dict[int, Action] = {}


def action(numbers: int | tuple[int, ...], doc: str, run: Callable[[Any], object]) -> None:
    """Declare an action, which `run` performs on the `Daw`."""
    for number in numbers if isinstance(numbers, tuple) else [numbers]:
        ACTIONS[number] = Action(doc, run)


class Key(NamedTuple):
    """One key of an `Info_Value` or `Info_String` function."""

    doc: str
    get: Callable[[Any], Any]
    set: Callable[[Any, Any], bool | None] | None = None
    """Returns False where the value cannot be set on this object."""

    def write(self, thing: Any, value: Any) -> bool:
        return self.set is not None and self.set(thing, value) is not False


class Keys:
    """The keys that some functions share. A name that ends in `:` takes a suffix."""

    def __init__(self, functions: str, keys: dict[str, Key]) -> None:
        self.functions, self.keys = functions, keys
        KEYS.append(self)

    def find(self, thing: Any, name: str) -> tuple[Key, Any]:
        stem, colon, suffix = name.partition(":")
        key = self.keys.get(stem.upper() + colon)
        if key is None:
            raise ScriptError(f"no key {name[:80]!r}; the nearest is {nearest(name, self.keys)!r}")
        return key, (thing, suffix) if colon else thing

    def get(self, thing: Any, name: str) -> Any:
        key, subject = self.find(thing, name)
        return key.get(subject)

    def set(self, thing: Any, name: str, value: Any) -> bool:
        key, subject = self.find(thing, name)
        return key.write(subject, value)

    def get_set(self, thing: Any, name: str, value: str, is_set: bool) -> tuple[bool, str]:
        """A `GetSet..._String` call."""
        if is_set:
            return self.set(thing, name, value), value
        found = self.get(thing, name)
        return found is not None, found or ""


KEYS: list[Keys] = []


def stored(field: Field[Any], doc: str, low: float = -1e30, high: float = 1e30) -> Key:
    """The key of one field of the object's view. Numbers are held between `low` and `high`."""

    def own(view: View) -> Field[Any]:
        found: Field[Any] = getattr(type(view), field.name, field)
        return found

    def write(thing: Any, value: Any) -> bool:
        view: View = thing.view
        if not view.holds(own(view).key):
            return False
        if not isinstance(value, str):
            value = min(max(value, low), high)
            value = value != 0 if field.read is flag else value
            value = int(value) if field.read is integer else value
        if own(view).value(view) != value:
            thing.view = view.with_block(own(view).write(view, value))
        return True

    return Key(doc, lambda thing: own(thing.view).value(thing.view), write)
