"""One slot of an FX chain: a plug-in, its state and the host's controls around it."""

from __future__ import annotations

import math
import struct
from typing import ClassVar, NamedTuple

from tomori_env.project.effects import PLUGINS, Parameter, Plugin
from tomori_env.project.effects.plugin import float32
from tomori_env.project.effects.scales import linear, switch
from tomori_env.project.envelope import Envelope
from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import Block, Node, ProjectError, line, number, unquote
from tomori_env.project.view import Field, View, flag

PLUGIN_BLOCKS = ("VST", "JS", "AU", "CLAP", "LV2", "DX", "CONTAINER", "VIDEO_EFFECT")

HOST_PARAMETERS = {
    "bypass": Parameter("Bypass", switch("normal", "bypassed"), 0, "1 bypasses the effect."),
    "wet": Parameter("Wet", linear("%", 100), 1, "The slot's mix knob, not the plug-in's own Wet."),
    "delta": Parameter("Delta", switch("normal", "enabled"), 0, "Plays output minus input."),
}
"""The three parameters that REAPER adds after every plug-in's own, by their `Fx` field."""


class _Model(NamedTuple):
    plugin: Plugin | None
    state: bytes
    parameters: tuple[Parameter, ...]
    raw: tuple[float, ...]


class Fx(View):
    """An effect slot.

    Parameters are addressed by REAPER's index, or by a key: a plug-in parameter's name, an
    option's name such as `BANDENABLED4`, or `:bypass`, `:wet` and `:delta` for the host's.
    """

    DEFAULTS: ClassVar = {"BYPASS": "0 0 0", "WET": "1 0", "FXID": '""'}

    guid = Field(unquote, "FXID")
    bypass = Field(flag, "BYPASS", 0)
    offline = Field(flag, "BYPASS", 1)
    wet = Field(number, "WET", 0)
    delta = Field(number, "WET", 1)

    @classmethod
    def new(cls, plugin: Plugin, guid: str) -> Fx:
        """A new instance with REAPER's defaults."""
        block = plugin.container.write(plugin.container.new(plugin.title), plugin.default_state)
        nodes: list[Node] = [
            "BYPASS 0 0 0",
            block,
            "FLOATPOS 0 0 0 0",
            line("FXID", guid),
            "WAK 0 0",
        ]
        return cls.of(Block.new("FXCHAIN", nodes))

    def place_of(self, key: str) -> int:
        return self.block.children.index(self.plugin_block) + (key != "BYPASS")

    @lazy
    def plugin_block(self) -> Block:
        for child in self.block.children:
            if isinstance(child, Block) and child.name in PLUGIN_BLOCKS:
                return child
        raise ProjectError("an effect slot holds no plug-in")

    @lazy
    def _model(self) -> _Model:
        memo = self.plugin_block.memo
        if _Model not in memo:
            memo[_Model] = _read(self.plugin_block)
        model: _Model = memo[_Model]
        return model

    @property
    def plugin(self) -> Plugin | None:
        """None for a plug-in that the engine does not model, or whose state is unreadable."""
        return self._model.plugin

    @property
    def state(self) -> bytes:
        return self._model.state

    @lazy
    def name(self) -> str:
        """Which plug-in this is, whatever the user has renamed it to."""
        if self.plugin:
            return self.plugin.name
        block = self.plugin_block
        title = next(iter(block.arguments), block.name)
        return f"JS: {title}" if block.name == "JS" else title

    @property
    def title(self) -> str:
        """What `TrackFX_GetFXName` gives: the user's name for it, if there is one."""
        position = 3 if self.plugin_block.name == "VST" else 1
        renamed = self.plugin_block.arguments[position : position + 1]
        known = self.plugin_block.name in ("VST", "JS")
        return "".join(renamed if known else []) or (
            self.plugin.title if self.plugin else self.name
        )

    @property
    def active(self) -> bool:
        return not (self.bypass or self.offline)

    @lazy
    def parameters(self) -> tuple[Parameter, ...]:
        """Every parameter in REAPER's order. Of an unknown plug-in, only the host's three."""
        return (*self._model.parameters, *HOST_PARAMETERS.values())

    @lazy
    def controls(self) -> dict[str, Parameter]:
        """Every parameter and option, by key, parameters first and in REAPER's order."""
        options = self.plugin.options(self.state) if self.plugin else ()
        own = {parameter.name: parameter for parameter in self._model.parameters}
        host = {f":{name}": parameter for name, parameter in HOST_PARAMETERS.items()}
        return own | host | {option.name: option for option in options}

    @lazy
    def raw(self) -> dict[str, float]:
        """The raw value of each of `controls`."""
        known = (*self._model.raw, float(self.bypass), self.wet, self.delta)
        options = list(self.controls.values())[len(known) :]
        values = (*known, *(option.read(self.state) for option in options))
        return dict(zip(self.controls, values, strict=True))

    def key(self, index: int) -> str:
        """The key of the parameter at one of REAPER's indices."""
        return list(self.controls)[index]

    @lazy
    def indices(self) -> dict[str, int]:
        """The inverse of `key`."""
        return {key: index for index, key in enumerate(self.controls)}

    def value(self, key: str) -> float:
        """A control's physical value: dB, Hz, ms and so on."""
        return self.controls[key].scale.physical(self.raw[key])

    def with_value(self, key: str, value: float) -> Fx:
        return self.with_raw(key, self.controls[key].scale.raw(value))

    def with_raw(self, key: str, raw: float) -> Fx:
        """Set a control. As in REAPER, it passes through 32 bits and may lie out of range."""
        control = self.controls[key]
        if not math.isfinite(raw):
            raise ProjectError(f"{self.name}'s {control.name} needs a finite number, not {raw}")
        if control.format == "<I" and not control.scale.holds(raw):
            raise ProjectError(f"{key} runs from 0 to {control.scale.maximum:g}, not {raw:g}")
        raw = float32(raw)
        if raw == float32(self.raw[key]):
            return self
        if key.startswith(":"):
            return self.replace(**{key[1:]: raw if key == ":wet" else raw >= 0.5})
        state = control.write(self.state, raw)
        edited = self.with_state(state)
        if control.format != "<I":  # Only options rename parameters, so there is little to re-read.
            values = self.raw | {key: control.read(state)}
            own = tuple(values.values())[: len(self._model.raw)]
            model = edited.plugin_block.memo[_Model] = self._model._replace(state=state, raw=own)
            edited.__dict__.update(_model=model, raw=values, controls=self.controls)
        return edited

    def with_state(self, state: bytes) -> Fx:
        assert self.plugin is not None
        return self.with_plugin_block(self.plugin.container.write(self.plugin_block, state))

    def with_plugin_block(self, block: Block) -> Fx:
        at = self.block.positions["<" + self.plugin_block.name][0]
        return self.of(self.block.spliced(at, at + 1, [block]))

    @lazy
    def envelopes(self) -> dict[str, Envelope]:
        """Parameter envelopes by key, or by the file's own address where that is unknown."""
        blocks = self.block.blocks("PARMENV")
        return {self.envelope_key(block): Envelope.of(block) for block in blocks}

    def envelope_key(self, envelope: Block) -> str:
        address = "".join(envelope.arguments[:1])
        index, _, ident = address.partition(":")
        if ident in HOST_PARAMETERS:
            return f":{ident}"
        if self.plugin and 0 <= number(index) < len(self.parameters):
            return self.key(int(number(index)))
        return address


def _read(block: Block) -> _Model:
    for plugin in PLUGINS.values():
        if plugin.container.matches(block):
            try:
                state = plugin.container.read(block)
                # Older versions saved fewer parameters; the rest have their defaults.
                if not plugin.container.chunked:
                    state += plugin.default_state[len(state) :]
                parameters = tuple(plugin.layout(state))
                return _Model(plugin, state, parameters, tuple(p.read(state) for p in parameters))
            except (ValueError, struct.error):
                break
    return _Model(None, b"", (), ())
