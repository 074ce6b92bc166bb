"""REAPER's pan laws and width, as matrices. A pan runs from -1 (left) to 1."""

import math

import numpy as np

from tomori_env.audio.mixing.graph import Matrix
from tomori_env.audio.mixing.kernels import Control

OLD_BALANCE, STEREO_PAN, DUAL_PAN = 0, 5, 6

_SINE_TAPER, _LINEAR_TAPER = 0, 2
_HALF_POWER_DB = 10 * math.log10(2)
_SINE_DROP_DB = (0, 0.122, 0.523, 1.34, _HALF_POWER_DB)
"""How far a 0 dB sine taper lies below constant power, from the centre to one side (scythe)."""


def width(amount: Control) -> Matrix:
    """1 changes nothing, 0 is mono, and -1 swaps the sides."""
    same, other = (1 + amount) / 2, (1 - amount) / 2
    return [[same, other], [other, same]]


def balance(pan: Control, law: float = 1.0, taper: int = 3) -> Matrix:
    """Each side at its own level. `law` is the gain at the centre."""
    return [[_side(pan, law, taper), 0.0], [0.0, _side(-pan, law, taper)]]


def old_balance(pan: Control, law: float, taper: int) -> Matrix:
    """REAPER 3's balance, which lifts both sides from `law` as the pan moves. It has no taper."""
    dip = min(law, 1 / law)
    lift = max(law, 1) * (dip + (1 - dip) * (np.abs(pan) / (2 - np.abs(pan))) ** 0.5)
    return [[lift * gain for gain in row] for row in balance(pan)]


def stereo_pan(pan: Control, law: float, taper: int) -> Matrix:
    """As `balance`, with part of the far side fed into the near one."""
    left, right = _side(pan, law, taper), _side(-pan, law, taper)
    whole = 2 if law == 1 else 1 + np.abs(pan)
    into_left, into_right = _positive(-pan) / whole, _positive(pan) / whole
    return [
        [left * (1 - into_left), left * into_left],
        [right * into_right, right * (1 - into_right)],
    ]


def dual_pan(left: Control, right: Control, law: float, taper: int) -> Matrix:
    """Each input placed by a pan of its own."""
    return [[_side(sign * pan, law, taper) for pan in (left, right)] for sign in (1, -1)]


def _side(away: Control, law: float, taper: int) -> Control:
    """The gain of one side, with the pan this far towards the other."""
    if law > 1:
        return law * _side(away, 1 / law, taper)
    straight = law * (1 - _positive(away)) + (1 - law) * _positive(-away)
    # From 1 at 0 dB, through 0 at -3 dB, where the curve is a sine, to -1 at -6 dB.
    above = 1 + 20 * math.log10(law) / _HALF_POWER_DB
    curved = 1 - (max(-above, 0) if taper == _SINE_TAPER else abs(above))
    if taper == _LINEAR_TAPER or curved <= 0:
        return straight
    drop_db = max(above, 0) * np.interp(4 * np.abs(away), range(5), _SINE_DROP_DB)
    sine: Control = law * math.sqrt(2) * np.sin((1 - away) * math.pi / 4) * 10 ** (-drop_db / 20)
    return straight + curved * (sine - straight)


def _positive(value: Control) -> Control:
    part: Control = np.maximum(value, 0)
    return part
