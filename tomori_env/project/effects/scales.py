"""The three scales of an effect parameter: raw, normalized, and physical as displayed."""

import math
from collections.abc import Callable
from dataclasses import dataclass

OFF = 3.1623e-8
"""The gain that REAPER stores for a level that is switched off: -150 dB."""


def to_db(gain: float) -> float:
    """A linear gain in decibels; minus infinity for silence."""
    return -math.inf if gain <= 0 else 20 * math.log10(gain)


def from_db(gain_db: float) -> float:
    """The inverse of `to_db`."""
    return float(10 ** (gain_db / 20))


@dataclass(frozen=True)
class Scale:
    """How a raw value, as `TrackFX_GetParam` gives it, maps to the other two scales."""

    unit: str
    physical: Callable[[float], float]
    raw: Callable[[float], float]
    """The inverse of `physical`."""
    law: str
    """`physical` in words, for the documentation."""
    decimals: int = 0
    minimum: float = 0.0
    maximum: float = 1.0
    midpoint: float | None = None
    """The raw value at normalized 0.5, where that is not half way."""
    show: Callable[[float], str] | None = None
    """Writes a raw value as REAPER does, where that is not just the physical number."""

    @property
    def middle(self) -> float:
        return (self.minimum + self.maximum) / 2 if self.midpoint is None else self.midpoint

    def normalized(self, raw: float) -> float:
        end = self.minimum if raw < self.middle else self.maximum
        return 0.5 + 0.5 * (raw - self.middle) / abs(end - self.middle)

    def denormalized(self, normalized: float) -> float:
        end = self.minimum if normalized < 0.5 else self.maximum
        return self.middle + (2 * normalized - 1) * abs(end - self.middle)

    def holds(self, raw: float) -> bool:
        return self.minimum <= raw <= self.maximum

    def formatted(self, raw: float) -> str:
        """What `TrackFX_GetFormattedParamValue` returns: no unit."""
        return self.show(raw) if self.show else f"{self.physical(raw):.{self.decimals}f}"


def linear(
    unit: str,
    slope: float,
    offset: float = 0.0,
    *,
    decimals: int = 0,
    minimum: float = 0.0,
    maximum: float = 1.0,
    show: Callable[[float], str] | None = None,
) -> Scale:
    """The scale on which the physical value is `slope * raw + offset`."""
    return Scale(
        unit,
        lambda raw: slope * raw + offset,
        lambda value: (value - offset) / slope,
        (f"{slope:g}*raw" if slope != 1 else "raw") + (f"{offset:+g}" if offset else ""),
        decimals,
        minimum,
        maximum,
        show=show,
    )


def switch(off: str = "0", on: str = "1", *, maximum: float = 1.0) -> Scale:
    """The scale of a parameter that is either off or on."""
    return linear("switch", 1, maximum=maximum, show=lambda raw: on if raw >= 0.5 else off)


def level(unity: float, maximum: float, *, sign: str = "") -> Scale:
    """The scale of a gain shown in dB, whose 0 dB lies at raw `unity` and normalized 0.5."""
    return Scale(
        "dB",
        lambda raw: to_db(raw / unity),
        lambda gain_db: unity * from_db(gain_db),
        "20*log10(raw)" if unity == 1 else f"20*log10({1 / unity:g}*raw)",
        decimals=1,
        maximum=maximum,
        midpoint=unity,
        show=lambda raw: "-inf" if raw <= 1.01 * OFF else f"{to_db(raw / unity):{sign}.1f}",
    )


AMPLITUDE = level(1, 2, sign="+")
BIPOLAR = linear("", 2, -1, decimals=2)
CUTOFF = linear("Hz", 20_000)
PLAIN = linear("", 1)
SWITCH = switch()
