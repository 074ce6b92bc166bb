"""The stock JS effects: Stereo Width, Volume/Pan Smoother and Volume Adjustment."""

import numpy as np

from tomori_env.audio.effects.knobs import Knobs
from tomori_env.audio.lanes import Floats
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing import panning
from tomori_env.audio.mixing.graph import Signal
from tomori_env.audio.mixing.kernels import BLOCK, Control, Doubles, table


def stereo_width(knobs: Knobs, pins: Signal) -> Signal:
    """Adds more of the mid and the side to the input, then rotates the image."""
    side, mid = _gain(knobs, "Width Boost (dB)"), _gain(knobs, "Center Boost (dB)") / 2
    angle = (knobs.value("Width Balance (%)") + 100) * np.pi / 400
    left, right = side * np.cos(angle), side * np.cos(np.pi / 2 - angle)
    # In this order, the side cancels exactly for a mono input, which therefore stays mono.
    middle, difference = knobs.graph.through([[1.0, 1.0], [1.0, -1.0]], pins)
    boosts = knobs.graph.through([[mid, left], [mid, -right]], [middle, difference])
    turn = np.radians(knobs.value("Width Rotation (deg)"))
    rotation = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    rotated = knobs.graph.through(rotation, knobs.graph.summed([pins, boosts]))
    return knobs.graph.scaled(rotated, _gain(knobs, "Gain (dB)"))


def volume_pan(knobs: Knobs, pins: Signal) -> Signal:
    """Gain and balance, with a pan law of its own."""
    pan, law = knobs.value("Pan") / 100, 10 ** (knobs.value("Pan Law (dB)") / 20)
    dip = np.minimum(law, 1 / law)
    lift = np.maximum(law, 1) * (dip + (1 - dip) * np.abs(pan) / (2 - np.abs(pan)))
    panned = knobs.graph.through(panning.balance(pan), pins)
    return knobs.graph.scaled(panned, lift * _gain(knobs, "Volume (dB)"))


def volume(knobs: Knobs, pins: Signal) -> Signal:
    """Gain, then a hard clip. Its decibels are sixths of a doubling."""
    settings = table(*(2 ** (knobs.value(k) / 6) for k in ("Adjustment (dB)", "Max Volume (dB)")))
    pins = knobs.graph.settled(pins)
    return [channel and knobs.graph.add(_clip, [channel], settings)[0] for channel in pins]


def _gain(knobs: Knobs, key: str) -> Control:
    """A JS slider takes typed values beyond its ends."""
    return 10 ** (knobs.value(key, -150, 60) / 20)


def _clip(out: Audio, source: Floats, settings: Doubles) -> None:
    gain, ceiling = settings.astype(np.float32).T[:, :, None]
    blocks = np.multiply(source.reshape(-1, BLOCK), gain, out=out.reshape(-1, BLOCK))
    np.clip(blocks, -ceiling, ceiling, out=blocks)
