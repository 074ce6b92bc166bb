"""The calls that address ReaEQ's bands by type."""

from __future__ import annotations

from tomori_env.project.effects.reaeq import REAEQ, BandType, bands
from tomori_env.reascript.api.fx import add_by_name, fx_api
from tomori_env.reascript.api.parameters import GetParamNormalized, SetParam, SetParamNormalized
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.live import Effect, MediaTrack, nth
from tomori_env.reascript.registry import api

_GLOBAL_GAIN = -1
_TYPES = {
    BandType.HIGH_PASS: 0,
    BandType.LOW_SHELF: 1,
    BandType.BAND: 2,
    BandType.BAND_ALT: 2,
    BandType.BAND_ALT_2: 2,
    BandType.NOTCH: 3,
    BandType.HIGH_SHELF: 4,
    BandType.LOW_PASS: 5,
    BandType.BAND_PASS: 6,
    BandType.PARALLEL_BAND_PASS: 7,
    BandType.ALL_PASS: 8,
}


def _types(effect: Effect) -> list[int]:
    fx = effect.view
    return [_TYPES[band.type] for band in bands(fx.state)] if fx.plugin is REAEQ else []


def _band(effect: Effect, bandtype: int, bandidx: int) -> int | None:
    return nth([at for at, kind in enumerate(_types(effect)) if kind == bandtype], bandidx)


@api
def TrackFX_GetEQ(daw: Daw, track: MediaTrack, instantiate: bool) -> int:
    """The index of the track's first ReaEQ, or -1. It can add one if there is none."""
    return add_by_name(track.effects, REAEQ.name, instantiate)


@fx_api((False, 0, 0, 0, 0), takes=False)
def GetEQParam(effect: Effect, paramidx: int) -> tuple[bool, int, int, int, float]:
    """For a ReaEQ parameter index: ok, bandtype, bandidx, paramtype and the normalized value.

    The numbers are those of TrackFX_SetEQParam.
    """
    types = _types(effect)
    if effect.view.plugin is not REAEQ or not 0 <= paramidx <= 3 * len(types):
        return False, 0, 0, 0, 0
    band, paramtype = divmod(paramidx, 3)
    value = GetParamNormalized(effect, paramidx)
    if band == len(types):
        return True, _GLOBAL_GAIN, 0, 0, value
    return True, types[band], types[:band].count(types[band]), paramtype, value


@fx_api(False, takes=False)
def SetEQParam(
    effect: Effect, bandtype: int, bandidx: int, paramtype: int, val: float, isnorm: bool
) -> bool:
    """Sets the frequency, gain or bandwidth of a ReaEQ band. False if it has no such band.

    bandtype: -1 global gain, 0 high pass, 1 low shelf, 2 band, 3 notch, 4 high shelf, 5 low pass.
    bandidx counts from 0 within that type. paramtype: 0 frequency, 1 gain, 2 bandwidth. With
    isnorm false, val is Hz, linear gain (10^(dB/20)) or octaves. A disabled band stays disabled.
    """
    band = _band(effect, bandtype, bandidx)
    if bandtype == _GLOBAL_GAIN and effect.view.plugin is REAEQ:
        index, paramtype = 3 * len(_types(effect)), 1
    elif band is not None and 0 <= paramtype <= 2:
        index = 3 * band + paramtype
    else:
        return False
    if isnorm:
        return SetParamNormalized(effect, index, val)
    scale = effect.view.parameters[index].scale
    return SetParam(effect, index, val * scale.middle if paramtype == 1 else scale.raw(val))


@fx_api(False, takes=False)
def GetEQBandEnabled(effect: Effect, bandtype: int, bandidx: int) -> bool:
    """Whether a ReaEQ band, addressed as in TrackFX_SetEQParam, exists and is on."""
    band = _band(effect, bandtype, bandidx)
    return band is not None and bands(effect.view.state)[band].enabled


@fx_api(False, takes=False)
def SetEQBandEnabled(effect: Effect, bandtype: int, bandidx: int, enable: bool) -> bool:
    """Turns a ReaEQ band on or off. The high-pass filter is bandtype 0, bandidx 0."""
    band = _band(effect, bandtype, bandidx)
    if band is not None:
        effect.view = effect.view.with_raw(f"BANDENABLED{band}", enable)
    return band is not None
