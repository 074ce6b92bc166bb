"""The parameters, named settings and pins of effects."""

from __future__ import annotations

import base64
import re
import struct

from tomori_env.project import PLUGINS, Fx, Parameter
from tomori_env.project.effects.plugin import float32, vst_parts, with_vst_parts
from tomori_env.project.rpp import number
from tomori_env.reascript.api.fx import fx_api, rename
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import Effect, nth
from tomori_env.reascript.registry import Key, Keys


def key_at(effect: Effect, index: int) -> str | None:
    """The key of a parameter index, or None if the effect has no such parameter."""
    fx = effect.view
    if 0 <= index < len(fx.parameters):
        return fx.key(index)
    return None


def modelled(effect: Effect) -> Fx:
    """The effect's view, unless its plug-in is one whose parameters we do not know."""
    if effect.view.plugin is None:
        raise ScriptError(
            f"the parameters of {effect.view.name} are not known here; those of "
            f"{', '.join(PLUGINS)} are"
        )
    return effect.view


def _read(effect: Effect, index: int) -> tuple[Parameter, float] | None:
    fx, key = modelled(effect), key_at(effect, index)
    return None if key is None else (fx.controls[key], float32(fx.raw[key]))


def _write(effect: Effect, index: int, raw: float) -> bool:
    fx, key = modelled(effect), key_at(effect, index)
    if key is not None:
        effect.view = fx.with_raw(key, raw)
        effect.daw.touched_parameter = effect, index
    return key is not None


def ident(fx: Fx, index: int) -> str:
    """What `TrackFX_GetParamIdent` and an envelope's block call a parameter."""
    key = fx.key(index)
    return (
        f"{index}{key}" if key.startswith(":") else f"{index}:_{re.sub('[^0-9A-Za-z]', '_', key)}"
    )


@fx_api(0)
def GetNumParams(effect: Effect) -> int:
    """How many parameters the effect has. The last three are REAPER's: Bypass, Wet and Delta."""
    return len(modelled(effect).parameters)


@fx_api((False, ""))
def GetParamName(effect: Effect, param: int) -> tuple[bool, str]:
    """Returns true and the name of the parameter at an index from 0."""
    found = _read(effect, param)
    return (True, found[0].name) if found else (False, "")


@fx_api((False, ""))
def GetParamIdent(effect: Effect, param: int) -> tuple[bool, str]:
    """Returns true and the parameter's identifier."""
    return (True, ident(effect.view, param)) if _read(effect, param) else (False, "")


@fx_api(-1)
def GetParamFromIdent(effect: Effect, ident_str: str) -> int:
    """The index of a parameter by identifier, such as ":wet" or ":bypass"; -1 if there is none."""
    fx = modelled(effect)
    idents = (ident(fx, index) for index in range(len(fx.parameters)))
    spellings = ((name, name[name.index(":") :], name.partition(":")[2]) for name in idents)
    return next((at for at, names in enumerate(spellings) if ident_str in names), -1)


@fx_api((-1, 0, 0, 0))
def GetParamEx(effect: Effect, param: int) -> tuple[float, float, float, float]:
    """A parameter's raw value, its minimum, its maximum, and its value at normalized 0.5."""
    if found := _read(effect, param):
        scale = found[0].scale
        return found[1], scale.minimum, scale.maximum, scale.middle
    return -1, 0, 0, 0


@fx_api((-1, 0, 0))
def GetParam(effect: Effect, param: int) -> tuple[float, float, float]:
    """A parameter's raw value (not dB, Hz or ms), its minimum and its maximum."""
    return GetParamEx(effect, param)[:3]


@fx_api(False)
def SetParam(effect: Effect, param: int, val: float) -> bool:
    """Sets an effect parameter to a raw value (not dB, Hz or ms). It is not held to its range."""
    return _write(effect, param, val)


@fx_api(-1)
def GetParamNormalized(effect: Effect, param: int) -> float:
    """A parameter's value on the scale from 0 to 1."""
    found = _read(effect, param)
    return found[0].scale.normalized(found[1]) if found else -1


@fx_api(False)
def SetParamNormalized(effect: Effect, param: int, value: float) -> bool:
    """Sets an effect parameter on the scale from 0 to 1."""
    found = _read(effect, param)
    return found is not None and _write(effect, param, found[0].scale.denormalized(value))


@fx_api((False, ""))
def GetFormattedParamValue(effect: Effect, param: int) -> tuple[bool, str]:
    """Returns true and the parameter as displayed, in dB, Hz or ms, but without the unit."""
    found = _read(effect, param)
    return (True, found[0].scale.formatted(found[1])) if found else (False, "")


@fx_api((False, ""))
def FormatParamValue(effect: Effect, param: int, val: float) -> tuple[bool, str]:
    """Returns true and what a raw value would display as. Nothing changes."""
    found = _read(effect, param)
    return (True, found[0].scale.formatted(float32(val))) if found else (False, "")


@fx_api((False, ""))
def FormatParamValueNormalized(effect: Effect, param: int, value: float) -> tuple[bool, str]:
    """Returns true and what a normalized value would display as. Nothing changes."""
    found = _read(effect, param)
    return FormatParamValue(effect, param, found[0].scale.denormalized(value) if found else 0)


@fx_api((False, 0, 0, 0, False))
def GetParameterStepSizes(effect: Effect, param: int) -> tuple[bool, float, float, float, bool]:
    """Returns whether the parameter has steps, the usual, small and large step, and istoggle."""
    found = _read(effect, param)
    toggle = found is not None and found[0].scale.unit == "switch"
    return toggle, toggle, toggle, toggle, toggle


@fx_api(False)
def EndParamEdit(effect: Effect, param: int) -> bool:
    """Ends a touch of the parameter. Nothing changes."""
    return True


def _option(effect: Effect, name: str) -> str | None:
    return f"{effect.view.raw[name]:g}" if name in effect.view.raw else None


def _set_option(effect: Effect, name: str, value: str) -> bool:
    if name not in effect.view.raw:
        return False
    enabling = name.startswith("BANDENABLED")
    effect.view = effect.view.with_raw(
        name, bool(number(value)) if enabling else int(number(value))
    )
    return not enabling


def _chunk(effect: Effect) -> str | None:
    block = effect.view.plugin_block
    return base64.b64encode(vst_parts(block)[1]).decode() if block.name == "VST" else None


def _set_chunk(effect: Effect, text: str) -> bool:
    if modelled(effect).plugin_block.name != "VST":
        return False
    changed = effect.view.with_state(base64.b64decode(text))
    effect.view = changed if changed.plugin else effect.view
    return changed.plugin is not None


def _refuse_modulation(subject: object, value: str) -> None:
    if number(value):
        raise ScriptError("parameter modulation and links are not modelled here: use an envelope")


def _title(fx: Fx) -> str:
    return fx.plugin.title if fx.plugin else fx.name


def _file(effect: Effect) -> str:
    block = effect.view.plugin_block
    return "".join(block.arguments[block.name != "JS" :][:1])


_SETTINGS = Keys(
    "TrackFX_GetNamedConfigParm, TrackFX_SetNamedConfigParm",
    {
        "BANDTYPE:": Key(
            "Written BANDTYPE0, BANDTYPE1...: the filter type of a ReaEQ band. 0 low shelf, 1 high "
            "shelf, 3 low pass, 4 high pass, 5 all pass, 6 notch, 7 band pass, 8 band.",
            lambda at: _option(at[0], f"BANDTYPE{at[1]}"),
            lambda at, value: _set_option(at[0], f"BANDTYPE{at[1]}", value),
        ),
        "BANDENABLED:": Key(
            'Written BANDENABLED0, BANDENABLED1...: "1" turns a ReaEQ band on. As in REAPER, '
            "setting it works but returns false.",
            lambda at: _option(at[0], f"BANDENABLED{at[1]}"),
            lambda at, value: _set_option(at[0], f"BANDENABLED{at[1]}", value),
        ),
        "PARAM:": Key(
            "Written param.0.mod.active and so on. Modulation, links and learning are not "
            "modelled: reading gives false, and switching one on is refused.",
            lambda _: None,
            _refuse_modulation,
        ),
        "FX_NAME": Key("The plug-in's own name.", lambda effect: _title(effect.view)),
        "ORIGINAL_NAME": Key("The plug-in's own name.", lambda effect: _title(effect.view)),
        "RENAMED_NAME": Key(
            "The user's name for the effect.",
            lambda effect: "" if effect.view.title == _title(effect.view) else effect.view.title,
            rename,
        ),
        "FX_TYPE": Key("VST, JS and so on.", lambda effect: _title(effect.view).partition(":")[0]),
        "FX_IDENT": Key("The plug-in's file.", _file),
        "VST_CHUNK": Key("The plug-in's state, in base64.", _chunk, _set_chunk),
        **{
            name: Key("Reads as 0, and cannot be set here.", lambda _: "0")
            for name in ("PARALLEL", "IS_INSTRUMENT", "FORCE_AUTO_BYPASS", "CHAIN_PDC_ACTUAL")
        },
        "PDC": Key("Latency in samples. Renders make up for it, so it is 0.", lambda _: "0"),
        "CONTAINER_COUNT": Key("Containers are not opened: always false.", lambda _: None),
        "PARENT_CONTAINER": Key("Containers are not opened: always false.", lambda _: None),
        "GAINREDUCTION_DB": Key("Nothing is playing, so it is 0.", lambda _: "0"),
    },
)


def setting(name: str) -> str:
    """A named setting as `_SETTINGS` spells it."""
    return re.sub(r"(?i)^(BANDTYPE|BANDENABLED|PARAM)(?=[\d.])", r"\1:", name)


@fx_api((False, ""))
def GetNamedConfigParm(effect: Effect, parmname: str) -> tuple[bool, str]:
    """Returns ok and a named setting, such as ReaEQ's BANDTYPE0 or BANDENABLED4, or fx_name."""
    return _SETTINGS.get_set(effect, setting(parmname), "", False)


@fx_api(False)
def SetNamedConfigParm(effect: Effect, parmname: str, value: str) -> bool:
    """Sets a named setting, such as ReaEQ's BANDTYPE0 or BANDENABLED4, to a string."""
    return _SETTINGS.set(effect, setting(parmname), value)


def _pins(effect: Effect) -> list[list[int]]:
    """Where the header of a VST's block keeps each input's and each output's channel mask."""
    block = effect.view.plugin_block
    if block.name != "VST":
        return [[], []]
    header, found, at = vst_parts(block)[0], [], 8
    for _ in ("inputs", "outputs"):
        (count,) = struct.unpack_from("<I", header, at)
        found.append(list(range(at + 4, at + 4 + 8 * count, 8)))
        at += 4 + 8 * count
    return found


@fx_api((-1, 0, 0))
def GetIOSize(effect: Effect) -> tuple[int, int, int]:
    """Returns the plug-in's kind (2 JS, 3 VST) and its numbers of input and output pins."""
    inputs, outputs = _pins(effect)
    return (3, len(inputs), len(outputs)) if effect.view.plugin_block.name == "VST" else (2, 2, 2)


@fx_api((0, 0))
def GetPinMappings(effect: Effect, isoutput: int, pin: int) -> tuple[int, int]:
    """The track channels that a pin is wired to, as two 32-bit masks."""
    at = nth(_pins(effect)[bool(isoutput)], pin)
    if at is None:
        return 1 << pin if effect.view.plugin_block.name == "JS" and pin in (0, 1) else 0, 0
    return struct.unpack_from("<ii", vst_parts(effect.view.plugin_block)[0], at)


@fx_api(False)
def SetPinMappings(effect: Effect, isoutput: int, pin: int, low32bits: int, hi32bits: int) -> bool:
    """Wires a pin of a VST effect to the track channels in two 32-bit masks."""
    at = nth(_pins(effect)[bool(isoutput)], pin)
    if at is not None and GetPinMappings(effect, isoutput, pin) != (low32bits, hi32bits):
        block = effect.view.plugin_block
        header, *rest = vst_parts(block)
        masks = struct.pack("<II", low32bits % 2**32, hi32bits % 2**32)
        header = header[:at] + masks + header[at + 8 :]
        effect.view = effect.view.with_plugin_block(with_vst_parts(block, header, *rest))
    return at is not None
