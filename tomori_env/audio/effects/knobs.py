"""An effect's parameters as its kernels need them: automated, finite and within bounds."""

import math
from collections.abc import Callable

import numpy as np

from tomori_env.audio.effects import filters
from tomori_env.audio.mixing.automation import LOUDEST, by_block
from tomori_env.audio.mixing.graph import Graph, Signal
from tomori_env.audio.mixing.kernels import Control, Doubles
from tomori_env.audio.tap import RenderError
from tomori_env.project import Fx

MOST_PARTS = 128
"""Bands in one ReaEQ, or taps in one ReaDelay."""
_OFF = 1.01e-6  # Older files store -120 dB for a level that is off.


class Knobs:
    """The parameters of one effect during one render."""

    def __init__(self, fx: Fx, graph: Graph, tempo_bpm: Callable[[], Control]) -> None:
        self.fx, self.graph, self.tempo_bpm = fx, graph, tempo_bpm

    def raw(self, key: str, low: float | None = None, high: float | None = None) -> Control:
        """A raw value, held within these bounds or else the parameter's own. NaN is the default."""
        control = self.fx.controls[key]
        low = control.scale.minimum if low is None else low
        high = control.scale.maximum if high is None else high
        raw = by_block(self.graph, self.fx.envelopes.get(key), self.fx.raw[key])
        if isinstance(raw, np.ndarray):
            return np.clip(np.nan_to_num(raw, nan=control.default), low, high)
        return float(control.default if math.isnan(raw) else min(max(raw, low), high))

    def value(self, key: str, low: float | None = None, high: float | None = None) -> Control:
        """The physical value of `raw`."""
        raw, physical = self.raw(key, low, high), self.fx.controls[key].scale.physical
        if isinstance(raw, np.ndarray):
            return np.fromiter(map(physical, raw.tolist()), np.float64)
        return physical(raw)

    def level(self, key: str) -> Control:
        """A linear gain. It may exceed the slider's top, as one typed into REAPER can."""
        gain = self.raw(key, 0, LOUDEST)
        heard: Control = np.multiply(gain, gain > _OFF)
        return heard

    def frames(self, key: str) -> Control:
        """A time in milliseconds, as frames."""
        return self.value(key) * self.graph.rate / 1000

    def fixed(self, key: str) -> float:
        """The physical value of a parameter that the kernels cannot change as they run."""
        value = self.value(key)
        if isinstance(value, np.ndarray):
            self.graph.lacks(f"an envelope on {key}")
            return float(value[0])
        return value

    def fixed_frames(self, key: str) -> int:
        return int(self.fixed(key) * self.graph.rate / 1000)

    def is_on(self, key: str) -> bool:
        return self.fixed(key) >= 0.5

    def require_default(self, *keys: str) -> None:
        """Note it if any of these parameters, whose processing is not modelled, is in use."""
        for key in keys:
            if np.any(np.abs(self.raw(key) - self.fx.controls[key].default) > _OFF):
                self.graph.lacks(f"{key} in use")

    def check_parts(self, count: int, what: str) -> None:
        if count > MOST_PARTS:
            raise RenderError(f"Cannot render more than {MOST_PARTS} {what} in a {self.fx.name}.")

    def cutoffs(self, prefix: str = "") -> Doubles:
        """The sections that `Lowpass` and `Hipass` set."""
        lowpass_hz, highpass_hz = self.value(f"{prefix}Lowpass"), self.value(f"{prefix}Hipass")
        return filters.cutoffs(lowpass_hz, highpass_hz, self.graph.rate)

    def blended(self, dry: Signal, wet: Signal) -> Signal:
        """Two signals at the levels of `Dry` and `Wet`."""
        levels = ((dry[:2], self.level("Dry")), (wet, self.level("Wet")))
        return self.graph.summed([self.graph.scaled(signal, gain) for signal, gain in levels])
