"""One script in REAPER: Python's half of its API, and the making of its outcome."""

import time
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NoReturn

from tomori_env.audio.media import Audio
from tomori_env.audio.tap import RenderError, Tap
from tomori_env.backends.reaper import rendering
from tomori_env.backends.reaper.command import Command, RefusalError
from tomori_env.backends.reaper.guards import GUARDS, find_key, key_position
from tomori_env.backends.reaper.link import Handle
from tomori_env.backends.reaper.records import Record
from tomori_env.backends.reaper.resave import with_edits
from tomori_env.backends.reaper.staging import Stage
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.project import Project
from tomori_env.project.media_paths import find_media
from tomori_env.project.rpp import Block
from tomori_env.reascript.api import FUNCTIONS
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.files import media_in
from tomori_env.reascript.interpreter import Interpreter
from tomori_env.reascript.limits import MAX_LUA_BYTES, OUT_OF_MEMORY, ScriptError, ScriptStopped
from tomori_env.reascript.script import Outcome, Permissions, Workspace
from tomori_env.reascript.services import Services
from tomori_env.reascript.text import encoded, readable
from tomori_env.reascript.values import read_arguments

GRACE_S = 2.0
"""How long after its time limit a script that the bridge cannot stop is given up."""

ROUTES: dict[str | int, str] = {
    name: route.removesuffix("_actions")
    for route, names in tomllib.loads(
        Path(__file__).with_name("functions.toml").read_text()
    ).items()
    for name in names
}

_SCALARS = ("integer", "number", "string", "boolean")


class _Services(Services):
    """REAPER makes the audio of a script's renders, in a second tab."""

    command: Command

    def mix(self, project: Project, start_s: float, end_s: float, tap: Tap, rate: int) -> Audio:
        playing = rendering.playing_only(project, start_s, end_s, tap)
        self.command.call("add_tab")
        try:
            audio = rendering.render(self.command, playing, start_s, end_s, rate)
        except RenderError:
            self.command.call("drop_tab")
            raise
        self.command.call("drop_tab")
        return audio


class Script:
    """Runs one script. A `Daw` beside REAPER holds what REAPER must not: see functions.toml."""

    command: Command
    stage: Stage

    def __init__(self, workspace: Workspace, permissions: Permissions, record: Record) -> None:
        self.workspace, self.permissions, self.record = workspace, permissions, record
        self.running = False
        self.output = ""
        self.shown: set[Block] = set()
        """The state chunks that REAPER has given the script, which it may therefore give back."""
        self.services = _Services(workspace, permissions)
        self.daw = Daw(workspace.project.block, self._ask, *workspace.memory)
        self._lua = Interpreter(_stop)
        self._lua.daw = self.daw
        self._audio_s = 0.0
        self._listening = False

    def run(self, command: Command, code: str) -> Outcome:
        project = self.workspace.project
        if not all(find_media(project, file) for file in media_in(project.block)):
            self.permissions.prepare_audio()
        self.command = self.services.command = command
        self.stage, command.answer = Stage(project, command.folder), self._answer
        self._open(project.block)
        self.record.keep_parameters("before", command.call("parameters")[0])
        status, error, *results = (readable(encoded(text)) for text in self._execute(code))
        if status in ("stopped", "memory"):
            return self._stopped(error if status == "stopped" else OUT_OF_MEMORY)
        self.record.keep_parameters("after", command.call("parameters")[0])
        self._catch_up()
        if self.daw.sync().block == project.block == self.daw.checkpoint:
            self.daw.load(project.block)  # REAPER's copy is equal: keep the very same blocks.
        after = self.workspace.after(*self.daw.finish())
        heard = self.services.heard_audio
        ending: Literal["ok", "error"] = "ok" if status == "ok" else "error"
        return Outcome(after, ending, self.output, tuple(results), error, heard)

    def cut_short(self, *, crashed: bool) -> Outcome:
        """The outcome of a script that took REAPER with it."""
        late = f"{self._too_long}, or waited for a dialog"
        return self._stopped("it brought down REAPER" if crashed else late)

    def native(self, name: str, *arguments: object) -> list[Any]:
        """Call REAPER's own function, on the script's time."""
        try:
            left_s = max(self.command.deadline - time.monotonic(), GRACE_S)
            results: list[Any] = self.command.call(name, *arguments, seconds=left_s)
        except RefusalError as error:
            raise _Unprefixed(str(error).replace(" to '?'", f" to '{name}'")) from None
        return results

    def hosted(self, name: str, *values: object) -> Sequence[Any]:
        """Call the embedded API's function."""
        ok, *results = self._lua.call(name.encode(), *map(self._for_lua, values))
        if not ok:
            raise _Unprefixed(readable(results[0]))
        return results

    def mirrored(self, name: str, *values: object) -> Sequence[Any]:
        """Call the embedded API's function on the project as REAPER has it."""
        self._catch_up()
        before = self.daw.sync().block
        try:
            return self.hosted(name, *values)
        finally:
            if (after := self.daw.sync().block) != before:
                self._open(after)

    def routed(self, route_of: str | int, name: str, *values: object) -> Sequence[Any]:
        """Call a function in the way that functions.toml gives for it or for its action."""
        if route_of not in ROUTES:
            raise ScriptError(f"{route_of} is not passed on to REAPER")
        call: Callable[..., Sequence[Any]] = getattr(self, ROUTES[route_of])
        return call(name, *values)

    def listen(self) -> None:
        """Refuse unless the script may hear the project's audio."""
        self._ask("prepare")
        if self.stage.missing:
            raise ScriptError(f"{self.stage.missing[0]} is missing")
        if not self._listening:
            self._listening = True
            self.command.deadline += self.permissions.audio_timeout_s

    @property
    def _too_long(self) -> str:
        return f"it ran past the time limit of {self.permissions.timeout_s:g} s"

    def _stopped(self, reason: str) -> Outcome:
        return Outcome.stopped(self.workspace, reason, self.output, self.services.heard_audio)

    def _execute(self, code: str) -> list[str]:
        audio_s = self.permissions.audio_timeout_s
        limits = {
            "seconds": self.permissions.timeout_s,
            "too_long": self._too_long,
            "bytes": MAX_LUA_BYTES,
            "too_large": OUT_OF_MEMORY,
            "audio_s": audio_s,
            "too_much_audio": f"it ran past the {audio_s:g} s allowed for audio",
        }
        output, seconds = self.command.link.folder / "output", self.permissions.timeout_s + GRACE_S
        output.write_bytes(b"")
        self.running = True
        try:
            texts: list[str] = self.command.call("run", code, limits, seconds=seconds)
        finally:
            self.output = readable(output.read_bytes())
        self.running = False
        return texts

    def _open(self, root: Block) -> None:
        self.command.open(self.stage.staged(root))
        self._root = root
        self._loaded = self._seen = self.stage.unstaged(self.command.save())

    def _catch_up(self) -> None:
        """Give the `Daw` the edits that REAPER has made."""
        saved = self.stage.unstaged(self.command.save())
        if saved.children != self._seen.children:
            checkpoint = self.daw.checkpoint
            self.daw.load(with_edits(self._root, self._loaded, saved))
            self.daw.checkpoint, self._seen = checkpoint, saved
            self.shown.add(saved)

    def _ask(self, *question: Any) -> Any:
        since = time.monotonic()
        ok, answer = self.services.answer(*question)
        self._audio_s += time.monotonic() - since
        if not ok:
            raise (ScriptStopped if ok is None else ScriptError)(answer)
        return answer

    def _answer(self, question: str, *values: Any) -> Sequence[object]:
        """The seconds that went on audio, and then what `script.lua` says of its `ask`."""
        reply: Sequence[object]
        try:
            reply = getattr(self, f"_on_{question}")(*values)
        except ScriptStopped as limit:
            reply = None, str(limit)
        except _Unprefixed as error:
            reply = False, str(error)
        except InfrastructureError:
            raise
        except (ScriptError, TomoriError) as error:
            reply = False, f"'reaper.{values[0]}': {error}"
        if self.daw.output:
            with (self.command.link.folder / "output").open("ab") as output:
                output.writelines(self.daw.output)
            self.daw.output.clear()
        audio_s, self._audio_s = self._audio_s, 0.0
        self.command.deadline += audio_s
        return audio_s, *reply

    def _on_lookup(self, name: str) -> Sequence[object]:
        if name not in FUNCTIONS:
            return [True]
        types = [argument.type for argument in FUNCTIONS[name].arguments]
        return True, ROUTES.get(name, "guarded"), types, key_position(name)

    def _on_key(self, name: str, *values: Any) -> Sequence[object]:
        find_key(name, self._arguments(name, values))
        return [True]

    def _on_call(self, name: str, *values: Any) -> Sequence[object]:
        if name in GUARDS:
            return True, *GUARDS[name](self, name, *self._arguments(name, values))
        return True, *self.routed(name, name, *values)

    def _on_serve(self, *values: Any) -> Sequence[object]:
        return self._lua.serve(*map(self._for_lua, values))

    def _on_heard(self) -> Sequence[object]:
        self.services.heard_audio = True
        return [True]

    def _arguments(self, name: str, values: Sequence[Any]) -> list[Any]:
        """As the embedded API reads them, so that REAPER is given just what a guard has seen."""
        function = FUNCTIONS[name]
        types = tuple(
            a if a.type in _SCALARS else a._replace(type="any") for a in function.arguments
        )
        try:
            given = tuple(map(self._for_lua, values))
            read = read_arguments(self._lua, replace(function, declare=lambda: types), given)
        except ScriptError as error:
            raise _Unprefixed(str(error)) from None
        return [
            values[at] if types[at].type == "any" and at < len(values) else value
            for at, value in enumerate(read)
        ]

    def _for_lua(self, value: object) -> Any:
        if isinstance(value, Handle | list):
            return self._lua.lua.table()
        return encoded(value) if isinstance(value, str) else value


class _Unprefixed(Exception):
    """A Lua error whose message already names the function."""


def _stop(reason: str) -> NoReturn:
    raise ScriptStopped(reason)
