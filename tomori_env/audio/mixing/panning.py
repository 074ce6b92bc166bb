"""REAPER's pan laws and width, as matrices. A pan runs from -1 (left) to 1."""

import math

import numpy as np

from tomori_env.audio.mixing.graph import Matrix
from tomori_env.audio.mixing.kernels import Control

STEREO_PAN, DUAL_PAN = 5, 6
LINEAR_TAPER = 2

_EQUAL_POWER = math.sqrt(0.5)


def width(amount: Control) -> Matrix:
    """1 changes nothing, 0 is mono, and -1 swaps the sides."""
    same, other = (1 + amount) / 2, (1 - amount) / 2
    return [[same, other], [other, same]]


def balance(pan: Control, law: float = 1.0, taper: int = 3) -> Matrix:
    """Each side at its own level. `law` is the gain at the centre."""
    return [[_side(pan, law, taper), 0.0], [0.0, _side(-pan, law, taper)]]


def stereo_pan(pan: Control, law: float, taper: int) -> Matrix:
    """As `balance`, with part of the far side fed into the near one."""
    left, right = _side(pan, law, taper), _side(-pan, law, taper)
    into_left, into_right = _positive(-pan) / 2, _positive(pan) / 2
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
    straight = _straight(away, law)
    # The curve is a sine at -3 dB, and straight at 0 dB and -6 dB. Between those it is blended.
    curved = min((1 - law) / (1 - _EQUAL_POWER), (law - 0.502) / (_EQUAL_POWER - 0.502))
    if taper == LINEAR_TAPER or curved <= 0:
        return straight
    sine: Control = np.sin((1 - away) * math.pi / 4)
    return straight + curved * (sine - _straight(away, _EQUAL_POWER))


def _straight(away: Control, law: float) -> Control:
    return law * (1 - _positive(away)) + (1 - law) * _positive(-away)


def _positive(value: Control) -> Control:
    return (value + abs(value)) / 2
