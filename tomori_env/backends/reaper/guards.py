"""The functions that REAPER is given only once their arguments have been checked or rewritten."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tomori_env.project import PLUGINS
from tomori_env.project.effects.plugin import Js, Vst
from tomori_env.project.envelope import is_envelope
from tomori_env.project.rpp import Block, Node, key_of, parse
from tomori_env.reascript.api import ACTIONS, FUNCTIONS
from tomori_env.reascript.api.chunks import blocks_in, chunk_of
from tomori_env.reascript.api.fx import find_plugin
from tomori_env.reascript.api.parameters import setting
from tomori_env.reascript.files import PROJECT_FILE, absolute
from tomori_env.reascript.limits import ScriptError, nearest
from tomori_env.reascript.registry import KEYS, Key
from tomori_env.reascript.text import decoded

if TYPE_CHECKING:
    from tomori_env.backends.reaper.scripting import Script

Guard: TypeAlias = Callable[..., Sequence[Any]]
"""Takes the script, the function's name and its arguments, and gives its results."""

GUARDS: dict[str, Guard] = {}

_NORMALIZE_ITEMS = (40108, 40254)
_KEYS = {
    name.replace("TrackFX", owner): keys
    for keys in KEYS
    for name in keys.functions.split(", ")
    for owner in ("TrackFX", "TakeFX")
}
_PLAIN_BLOCKS = {"REAPER_PROJECT", "TRACK", "ITEM", "SOURCE", "PARMENV", "TEMPOENVEX"}
_PLAIN_BLOCKS |= {"FREEZE", "POOLEDENV"}
_PLAIN_BLOCKS |= {"FXCHAIN", "FXCHAIN_REC", "TAKEFX", "MASTERFXLIST", "RENDER_CFG"}
_TEXT_BLOCKS = {"NAME", "NOTES", "EXT", "EXTI", "EXTSTATE"}
_PICTURE_LINES = ("TRACKIMGFN", "RESOURCEFN")


def guard(names: str) -> Callable[[Guard], Guard]:
    """Declare the guard of some functions. `FX_` stands for both `TrackFX_` and `TakeFX_`."""

    def decorate(run: Guard) -> Guard:
        for owner in ("Track", "Take"):
            GUARDS.update(dict.fromkeys(re.sub(r"\bFX_", f"{owner}FX_", names).split(), run))
        return run

    return decorate


def key_position(name: str) -> int | None:
    """Which argument of a function is a key, counting from 1."""
    types = [argument.type for argument in FUNCTIONS[name].arguments]
    return types.index("string") + 1 if name in _KEYS else None


def find_key(name: str, arguments: Sequence[Any]) -> Key:
    """The key in a call. REAPER has many more, some of which name files."""
    key = arguments[(key_position(name) or 0) - 1]
    return _KEYS[name].find(None, setting(key))[0]


@guard(
    "GetSetMediaTrackInfo_String GetSetMediaItemInfo_String GetSetMediaItemTakeInfo_String "
    "GetSetEnvelopeInfo_String GetSetProjectInfo_String"
)
def _string(script: Script, name: str, thing: object, key: str, text: str, is_set: bool) -> Any:
    is_fixed = find_key(name, [thing, key]).set is None
    if is_fixed and name == "GetSetProjectInfo_String":
        return script.mirrored(name, thing, key, text, is_set)
    return (False, text) if is_fixed and is_set else script.native(name, thing, key, text, is_set)


@guard("FX_SetNamedConfigParm")
def _setting(script: Script, name: str, owner: object, fx: int, key: str, text: str) -> Any:
    if find_key(name, [owner, fx, key]).set is None:
        return [False]
    if key.upper() == "VST_CHUNK":
        title = script.native(name.replace("_Set", "_Get"), owner, fx, "fx_name")[1]
        if title not in (plugin.title for plugin in PLUGINS.values()):
            raise ScriptError("only the state of a stock effect can be set")
    return script.native(name, owner, fx, key, text)


@guard("FX_AddByName TrackFX_GetByName")
def _add_effect(script: Script, name: str, owner: object, wanted: str, *rest: int) -> Any:
    *chain, instantiate = [False, *rest] if name.endswith("GetByName") else rest
    name, plugin = name.replace("GetByName", "AddByName"), find_plugin(wanted)
    if instantiate >= 0:
        found = script.native(name, owner, wanted, *chain, 0)
        if found[0] >= 0 or not instantiate:
            return found
    if plugin is None:
        near = nearest(wanted, [plugin.title for plugin in PLUGINS.values()])
        script.daw.say(f"[no effect {wanted[:80]!r} here; the nearest is {near!r}]")
        return [-1]
    title = f"JS: {plugin.container.path}" if isinstance(plugin.container, Js) else plugin.title
    return script.native(name, owner, title, *chain, int(instantiate))


@guard("FX_SetPreset FX_SetPresetByIndex FX_NavigatePresets")
def _preset(script: Script, name: str, owner: object, fx: int, preset: str | int) -> Any:
    if name.endswith("ByIndex") and preset in (-1, -2):
        return script.native(name, owner, fx, -2)  # The factory's defaults, not the user's.
    script.daw.say(f"[no preset {str(preset)[:80]!r}: scripts cannot load presets]")
    return [False]


@guard("FX_GetUserPresetFilename")
def _preset_file(script: Script, name: str, *arguments: object) -> Any:
    return [""]


@guard("Main_OnCommand Main_OnCommandEx")
def _action(script: Script, name: str, command: int, flag: int) -> Any:
    if command not in ACTIONS:
        return script.hosted(name, command)
    if command in _NORMALIZE_ITEMS:
        _measure(script, "Main_OnCommand", command, 0)
        return []
    return script.routed(command, "Main_OnCommand", command, 0)


@guard("CreateTrackAudioAccessor CreateTakeAudioAccessor")
def _accessor(script: Script, name: str, subject: object) -> Any:
    script.listen()
    return script.native(name, subject)


@guard("CalculateNormalization")
def _measure(script: Script, name: str, *arguments: object) -> Any:
    script.listen()
    script.services.heard_audio = True
    return script.native(name, *arguments)


@guard("EnumProjects")
def _projects(script: Script, name: str, index: int) -> Any:
    return (script.native(name, -1)[0], PROJECT_FILE) if index <= 0 else (None, "")


@guard("PCM_Source_CreateFromFile PCM_Source_CreateFromFileEx")
def _source(script: Script, name: str, file: str) -> Any:
    path = script.stage.path_of(script.daw.files.find_media(file))
    return script.native("PCM_Source_CreateFromFile", path)


@guard("GetMediaSourceFileName")
def _source_file(script: Script, name: str, source: object) -> Any:
    path = script.native(name, source)[0]
    return [path and absolute(script.stage.spelling_of(path))]


@guard("GetTrackStateChunk GetItemStateChunk")
def _get_chunk(script: Script, name: str, thing: object, text: str, is_undo: bool) -> Any:
    ok, text = script.native(name, thing, "", False)
    blocks = [script.stage.unstaged(node) for node in parse(text) if isinstance(node, Block)]
    script.shown.update(blocks)
    return ok, "".join(map(chunk_of, blocks))


@guard("SetTrackStateChunk SetItemStateChunk SetEnvelopeStateChunk")
def _set_chunk(script: Script, name: str, thing: object, text: str, is_undo: bool) -> Any:
    blocks = _vetted(script, text)[:1]
    chunk = "".join(chunk_of(script.stage.staged(block)) for block in blocks)
    return script.native(name, thing, chunk, False)


@guard("Main_openProject")
def _open(script: Script, name: str, file: str) -> Any:
    path = absolute(file.removeprefix("noprompt:").removeprefix("template:"))
    _vetted(script, decoded(script.daw.files.own.get(path, b"")))
    return script.mirrored(name, file)


def _vetted(script: Script, text: str) -> list[Block]:
    """A script's project text. The embedded engine only keeps a plug-in, but REAPER runs it."""
    blocks, workspace = blocks_in(script.daw, text), script.workspace
    if doubtful := [node for block in blocks for node in _doubtful(block)]:
        earlier = (point.project.block for point in workspace.undo + workspace.redo)
        trusted = {workspace.project.block, *earlier, *script.shown}
        known = {tuple(_text(node).split()) for block in trusted for node in _doubtful(block)}
        for node in doubtful:
            if tuple(_text(node).split()) not in known:
                raise ScriptError(
                    "project text may add only the stock effects, and no picture or extension "
                    f"data, not {_text(node).strip().splitlines()[0][:80]!r}"
                )
    return blocks


def _text(node: Node) -> str:
    return node.text if isinstance(node, Block) else node


def _doubtful(node: Node) -> Iterator[Node]:
    """All that could make REAPER load code, or a file that is not media."""
    if isinstance(node, str):
        if key_of(node).strip("\"'`").upper() in _PICTURE_LINES:
            yield node
    elif node.name in _PLAIN_BLOCKS | _TEXT_BLOCKS or is_envelope(node) or _is_stock(node):
        for child in () if node.name in _TEXT_BLOCKS else node.children:
            yield from _doubtful(child)
    else:
        yield node


def _is_stock(block: Block) -> bool:
    for plugin in PLUGINS.values():
        if plugin.container.matches(block):
            if not isinstance(plugin.container, Vst):
                return True
            files = (plugin.container.file + end for end in (".dll", ".vst.so", ".vst.dylib"))
            return block.arguments[1] in files
    return False
