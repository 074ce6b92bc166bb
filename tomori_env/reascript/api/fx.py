"""FX chains. Each call is declared once, for both `TrackFX_` and `TakeFX_`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tomori_env.project import PLUGINS, Fx, Plugin
from tomori_env.project.effects.plugin import Js
from tomori_env.project.rpp import Block, quote, tokens
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError, check_count, nearest
from tomori_env.reascript.live import Chain, Effect, MediaItem_Take, MediaTrack, nth
from tomori_env.reascript.registry import FUNCTIONS, Argument, F, Function, api, arguments_of

INPUT_FX = 0x1000000
"""Added to an index, it addresses the track's input chain."""

_PREFIXES = ("vst:", "vst2:", "vst3:", "vsti:", "vst3i:", "au:", "js:", "dx:", "clap:")
_OTHER_STOCK = ("reaverb", "reaxcomp", "reafir", "reapitch", "reatune", "reasynth", "reainsert")

Owner = MediaTrack | MediaItem_Take


def chain_at(owner: Owner, index: int) -> tuple[Chain, int]:
    """The chain that an FX index addresses, and the slot in it."""
    if index >= INPUT_FX and isinstance(owner, MediaTrack):
        return owner.chain("FXCHAIN_REC"), index - INPUT_FX
    return owner.effects, index


def effect_at(owner: Owner, index: int) -> Effect | None:
    """The effect that an FX index addresses."""
    chain, slot = chain_at(owner, index)
    return nth(chain.effects, slot)


def fx_api(otherwise: Any = None, *, takes: bool = True) -> Callable[[F], F]:
    """Declare a call on one effect. `otherwise` is its result where the index has none."""

    def decorate(run: F) -> F:
        def call(daw: Daw, owner: Owner, index: int, *values: Any) -> Any:
            effect = effect_at(owner, index)
            return otherwise if effect is None else run(effect, *values)

        def declare(prefix: str, owner: Argument, doc: str) -> None:
            name, returns = prefix + run.__name__, run.__annotations__["return"]
            first = owner, Argument("integer", "fx")
            FUNCTIONS[name] = Function(name, call, doc, lambda: first + arguments_of(run), returns)

        declare("TrackFX_", Argument("MediaTrack", "track"), run.__doc__ or "")
        if takes:
            doc = f"TrackFX_{run.__name__} for a take."
            declare("TakeFX_", Argument("MediaItem_Take", "take"), doc)
        return run

    return decorate


def _split(name: str) -> tuple[str, str]:
    name = name.strip().lower()
    prefix = next((prefix for prefix in _PREFIXES if name.startswith(prefix)), "")
    return prefix.replace("2", ""), name.removeprefix(prefix).strip().replace("\\", "/")


def _spellings(plugin: Plugin) -> list[str]:
    container: Any = plugin.container
    if isinstance(container, Js):
        files = [container.path, container.path.rpartition("/")[2]]
    else:
        files = [container.file + suffix for suffix in (".dll", ".vst.so", ".vst.dylib")]
    return [plugin.name.lower(), _split(plugin.title)[1], *files]


def find_plugin(name: str) -> Plugin | None:
    """The plug-in that `TrackFX_AddByName` adds: an exact name wins over part of one."""
    prefix, wanted = _split(name)
    plugins = [p for p in PLUGINS.values() if prefix in ("", f"{p.container.prefix.lower()}:")]
    if not wanted or wanted.partition(" ")[0] in _OTHER_STOCK:
        return None
    exact = (plugin for plugin in plugins if wanted in _spellings(plugin))
    partial = (plugin for plugin in plugins if wanted in plugin.title.lower())
    return next(exact, None) or next(partial, None)


def _find(chain: Chain, name: str) -> int:
    plugin, (prefix, wanted) = find_plugin(name), _split(name)
    for slot, effect in enumerate(chain.effects):
        fx = effect.view
        title = fx.title.lower()
        if fx.plugin and title == fx.plugin.title.lower():
            if fx.plugin is plugin:
                return slot
        elif (plugin and fx.plugin is plugin) or (
            wanted and wanted in title and title.startswith(prefix)
        ):
            return slot
    return -1


def insert_effect(chain: Chain, slot: int, fx: Fx) -> int:
    """Add an effect at a slot, or last if there is no such slot, and return where it is."""
    check_count(len(chain.effects) + 1, "effects in a chain")
    chain.owner.daw.spend(len(fx.block.text))
    slot = slot if 0 <= slot <= len(chain.effects) else len(chain.effects)
    chain.effects.insert(slot, Effect(chain.owner.daw, fx, chain.owner))
    return slot


def add_by_name(chain: Chain, name: str, instantiate: int) -> int:
    """`TrackFX_AddByName`."""
    if instantiate >= 0 and ((slot := _find(chain, name)) >= 0 or not instantiate):
        return slot
    daw, plugin = chain.owner.daw, find_plugin(name)
    if plugin is None:
        titles = [plugin.title for plugin in PLUGINS.values()]
        daw.say(f"[no effect {name[:80]!r} here; the nearest is {nearest(name, titles)!r}]")
        return -1
    return insert_effect(chain, -1000 - instantiate, Fx.new(plugin, daw.new_guid()))


@api
def TrackFX_AddByName(
    daw: Daw, track: MediaTrack, fxname: str, recFX: bool, instantiate: int
) -> int:
    """Inserts or finds an effect (plug-in) by name, such as "ReaComp". Returns its index, or -1.

    recFX is false for the normal chain. instantiate: 0 only finds, 1 adds it if absent, -1 always
    adds it last, -1000-k inserts it at slot k.
    """
    return add_by_name(chain_at(track, INPUT_FX * recFX)[0], fxname, instantiate)


@api
def TakeFX_AddByName(daw: Daw, take: MediaItem_Take, fxname: str, instantiate: int) -> int:
    """TrackFX_AddByName for a take."""
    return add_by_name(take.effects, fxname, instantiate)


@api
def TrackFX_GetByName(daw: Daw, track: MediaTrack, fxname: str, instantiate: bool = False) -> int:
    """The index of the first effect with this name, or -1. It can add one that is absent."""
    return add_by_name(track.effects, fxname, instantiate)


@api
def TrackFX_GetCount(daw: Daw, track: MediaTrack) -> int:
    """How many effects the track has. Their indices start at 0."""
    return len(track.effects.effects)


@api
def TrackFX_GetRecCount(daw: Daw, track: MediaTrack) -> int:
    """How many input effects the track has. Their indices start at 0x1000000."""
    return len(chain_at(track, INPUT_FX)[0].effects)


@api
def TakeFX_GetCount(daw: Daw, take: MediaItem_Take) -> int:
    """How many effects the take has."""
    return len(take.effects.effects)


@api
def TrackFX_GetInstrument(daw: Daw, track: MediaTrack) -> int:
    """The index of the first virtual instrument, or -1."""
    kinds = (effect.view.name.partition(":")[0] for effect in track.effects.effects)
    return next((slot for slot, kind in enumerate(kinds) if kind.endswith("i")), -1)


@api
def EnumInstalledFX(daw: Daw, index: int) -> tuple[bool, str, str]:
    """Returns true, the name and the identifier of an available effect, by index from 0."""
    plugin = nth(list(PLUGINS.values()), index)
    return (True, plugin.title, _spellings(plugin)[2]) if plugin else (False, "", "")


def renewed(daw: Daw, block: Block) -> Block:
    """A copy of a block in which everything has a new GUID."""

    def renew(node: str | Block) -> str | Block:
        if isinstance(node, Block):
            return renewed(daw, node)
        key = node.strip().partition(" ")[0]
        return f"{key} {daw.new_guid()}" if key in ("FXID", "EGUID", "IGUID", "GUID") else node

    return block.with_children(map(renew, block.children))


def _copy(effect: Effect, owner: Owner, index: int, is_move: bool) -> None:
    chain, slot = chain_at(owner, index)
    fx = effect.sync()
    if is_move and effect in chain.effects:
        chain.effects.remove(effect)
        chain.effects.insert(slot if slot >= 0 else len(chain.effects), effect)
        return
    insert_effect(chain, slot, fx if is_move else Fx.of(renewed(effect.daw, fx.block)))
    if is_move:
        Delete(effect)


@fx_api()
def CopyToTrack(effect: Effect, dest_track: MediaTrack, dest_fx: int, is_move: bool) -> None:
    """Copies or moves an effect to a slot of a track. Moving within one track reorders it."""
    _copy(effect, dest_track, dest_fx, is_move)


@fx_api()
def CopyToTake(effect: Effect, dest_take: MediaItem_Take, dest_fx: int, is_move: bool) -> None:
    """Copies or moves an effect to a slot of a take."""
    _copy(effect, dest_take, dest_fx, is_move)


@fx_api(False)
def Delete(effect: Effect) -> bool:
    """Removes an effect. Later ones move up."""
    for chain in effect.owner.chains.values():
        chain.effects = [other for other in chain.effects if other is not effect]
    effect.present = False
    return True


@fx_api((False, ""))
def GetFXName(effect: Effect) -> tuple[bool, str]:
    """Returns true and the effect's name, such as "VST: ReaEQ (Cockos)"."""
    return True, effect.view.title


@fx_api()
def GetFXGUID(effect: Effect) -> str | None:
    """The effect's GUID."""
    return effect.view.guid


@fx_api(False)
def GetEnabled(effect: Effect) -> bool:
    """False if the effect is bypassed."""
    return not effect.view.bypass


@fx_api()
def SetEnabled(effect: Effect, enabled: bool) -> None:
    """Enables or bypasses an effect."""
    effect.view = effect.view.replace(bypass=not enabled)


@fx_api(False)
def GetOffline(effect: Effect) -> bool:
    """Whether the effect is offline (unloaded)."""
    return effect.view.offline


@fx_api()
def SetOffline(effect: Effect, offline: bool) -> None:
    """Takes an effect offline, or back."""
    effect.view = effect.view.replace(offline=offline)


def rename(effect: Effect, name: str) -> None:
    """Give an effect the user's own name."""
    block = effect.view.plugin_block
    at = {"VST": 4, "JS": 2}.get(block.name)
    if at is None:
        raise ScriptError(f"only VST and JS effects can be renamed here, not {block.name}")
    fields = tokens(block.head)
    fields += ['""'] * (at + 1 - len(fields))
    fields[at] = quote(name)
    effect.view = effect.view.with_plugin_block(block.with_head(" ".join(fields)))
