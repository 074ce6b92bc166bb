"""An FX chain: the host's side of each slot, around the effect itself."""

import base64
import struct
from collections.abc import Callable

import numpy as np

from tomori_env.audio.effects import delay, dynamics, eq, js, reverb
from tomori_env.audio.effects.knobs import Knobs
from tomori_env.audio.mixing.graph import Graph, Signal, added
from tomori_env.audio.mixing.kernels import Control
from tomori_env.project import Fx, Track
from tomori_env.project.effects.plugin import vst_parts
from tomori_env.project.rpp import Block

EFFECTS: dict[str, Callable[[Knobs, Signal], Signal]] = {
    "ReaEQ": eq.reaeq,
    "ReaComp": dynamics.reacomp,
    "ReaGate": dynamics.reagate,
    "ReaLimit": dynamics.realimit,
    "ReaVerbate": reverb.reaverbate,
    "ReaDelay": delay.readelay,
    "Stereo Width": js.stereo_width,
    "Volume/Pan Smoother": js.volume_pan,
    "Volume/Pan Smoother v5": js.volume_pan,
    "Volume Adjustment": js.volume,
}
"""From an effect's input pins to its two outputs, by the names in `PLUGINS`."""

_SIDECHAINED = ("ReaComp", "ReaGate")


def through_chain(
    graph: Graph, track: Track, signal: Signal, tempo_bpm: Callable[[], Control], label: str
) -> Signal:
    """A signal after a track's effects."""
    if not track.fx_enabled:
        return signal
    graph.count("effects", len(track.chain.positions.get("BYPASS", ())) or len(track.effects))
    oversampled = _is_oversampled(track.chain)
    for slot, fx in enumerate(track.effects):
        if oversampled and fx.active:
            graph.lacks("oversampling in its chain")
        signal = through_slot(Knobs(fx, graph, tempo_bpm), signal)
        signal = graph.blamed(signal, f"{label}: effect {slot + 1}, {fx.title[:60]!r},")
    return signal


def through_slot(knobs: Knobs, signal: Signal) -> Signal:
    """A signal after one effect, with its pin mappings, bypass, mix knob and delta."""
    graph, fx = knobs.graph, knobs.fx
    if fx.offline:
        return signal
    if any(fx.block.numbers("PARALLEL")):
        graph.lacks("been set to run in parallel")
        return signal
    is_on = np.multiply(1.0, knobs.raw(":bypass") < 0.5)
    if _is_zero(is_on):
        return signal
    wet, dry = is_on * knobs.raw(":wet"), 1 - is_on * (knobs.raw(":delta") >= 0.5)
    if _is_zero(wet) and _is_zero(1 - dry):
        return signal
    masks = _pin_masks(fx) if fx.plugin else None
    if masks is None:
        graph.lacks("no model in this engine, or a state that cannot be read")
        return signal
    if fx.block.blocks("PROGRAMENV"):
        graph.lacks("parameter modulation or linking")
    inputs, outputs = masks
    pins = [added(c for at, c in enumerate(signal) if mask >> at & 1) for mask in inputs]
    made = EFFECTS[fx.name](knobs, pins)
    result = list(signal)
    for at, channel in enumerate(signal):
        sources = [made[pin] for pin, mask in enumerate(outputs) if mask >> at & 1]
        if sources:
            result[at] = graph.through([[wet, dry - wet]], [added(sources), channel])[0]
    return result


def _is_oversampled(chain: Block) -> bool:
    """No description of the format gives these lines' keys, so any that says so counts."""
    return any("OVERSAMP" in key and any(chain.numbers(key)) for key in chain.positions)


def _is_zero(control: Control) -> bool:
    return not (control.any() if isinstance(control, np.ndarray) else control)


def _pin_masks(fx: Fx) -> tuple[list[int], list[int]] | None:
    """For each input pin and each output pin, a bit for each track channel that it is wired to."""
    try:
        inputs, outputs = _stored_masks(fx)
    except (ValueError, struct.error):
        return None
    return [*inputs, 0, 0, 0, 0][: 4 if fx.name in _SIDECHAINED else 2], outputs[:2]


def _stored_masks(fx: Fx) -> tuple[list[int], list[int]]:
    if fx.plugin_block.name == "VST":
        data, at, gap = vst_parts(fx.plugin_block)[0], 8, 0
    elif maps := fx.block.blocks("JS_PINMAP"):
        lines = (text for text in maps[0].children if isinstance(text, str))
        data, at, gap = b"".join(map(base64.b64decode, lines)), 4, 12
    else:
        return [1, 2], [1, 2]
    sides = []
    for _ in ("inputs", "outputs"):
        (count,) = struct.unpack_from("<I", data, at + gap)
        sides.append(list(struct.unpack_from(f"<{count}Q", data, at + gap + 4)))
        at += gap + 4 + 8 * count
    return sides[0], sides[1]
