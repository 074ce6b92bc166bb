"""A step's edits as Lua that a small model can learn to write from the request alone.

A case's own solution holds indices and final values, which take look-ups and mental arithmetic.
Here every name and number is copied from the request or the overview, and Lua does the rest.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Edit, Insert, raw_lua
from tomori_env.project import PLUGINS, Fx, Project
from tomori_env.project.effects import Scale
from tomori_env.project.effects.plugin import Js
from tomori_env.project.effects.reaeq import FREQUENCY

_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")
_PLAIN_NAME = re.compile(r"[\w .&()+-]+")
_SILENT_DB = -149.0


def script_for(edits: Sequence[Edit], project: Project, request: str) -> str:
    """Lua for the edits. A control moves by a step unless the request states its final value."""
    stated = set(_NUMBER.findall(request))
    lines = []
    for index, group in groupby(edits, lambda edit: edit.track):
        body, effect = [], None
        for edit in group:
            if edit.effect not in (None, effect):
                body.append(f"fx=reaper.TrackFX_AddByName(t,'{_name(edit.effect)}',false,1)")
                effect = edit.effect
            body += _lines(edit, project, stated.__contains__)
            project = edit.apply(project)
        if known_by_name(project, index):
            name = project.tracks[index].name
            loop = "i=0 repeat t=reaper.GetTrack(0,i) i=i+1"
            lines += [loop, f"until select(2,reaper.GetTrackName(t))=='{name}'", *body]
        else:
            lines += [f"t=reaper.GetTrack(0,{index})", *body]
    return " ".join(lines)


def known_by_name(project: Project, index: int) -> bool:
    """Whether a track's name tells it from the others, and needs no escaping in Lua."""
    names = [track.name for track in project.tracks]
    return bool(_PLAIN_NAME.fullmatch(names[index])) and names.count(names[index]) == 1


def _name(effect: str | None) -> str:
    container = PLUGINS[str(effect)].container
    return f"JS: {container.path}" if isinstance(container, Js) else str(effect)


def _lines(edit: Edit, project: Project, stated: Callable[[str], bool]) -> list[str]:
    track = project.tracks[edit.track]
    if isinstance(edit, Insert):
        return [_set(edit.fx(track), key, value) for key, value in edit.settings.items()]
    if not isinstance(edit, Adjust):
        return ["reaper.TrackFX_Delete(t,fx)"]
    if not edit.effect:
        return [_set_track(edit, stated)]
    fx = next(fx for fx in track.effects if fx.name == edit.effect)
    final = _is_final(edit, fx.controls[edit.control].scale.unit, stated)
    return [_set(fx, edit.control, edit.target, None if final else edit.baseline)]


def _is_final(edit: Adjust, unit: str, stated: Callable[[str], bool]) -> bool:
    """Requests sign a final value in dB, and never a step. A halving reads as a step."""
    if unit == "dB":
        sign = "+" if edit.target > 0 else ""
        return stated(sign + _digits(edit.target)) or min(edit.baseline, edit.target) <= _SILENT_DB
    size = 100 * abs(edit.target) if unit == PAN else edit.target
    return (not size or stated(_digits(size))) and not math.isclose(edit.baseline, 2 * edit.target)


def _set_track(edit: Adjust, stated: Callable[[str], bool]) -> str:
    key = "'D_VOL'" if edit.control == VOLUME else "'D_PAN'"
    now, step = f"reaper.GetMediaTrackInfo_Value(t,{key})", edit.target - edit.baseline
    if edit.control == VOLUME:
        final = _is_final(edit, "dB", stated)
        value = _gain(edit.target) if final else f"{now}*{_gain(step)}"
    elif _is_final(edit, PAN, stated):
        value = f"({_digits(100 * edit.target)})/100"
    else:
        value = f"{now}+({_digits(100 * step)})/100"
    return f"reaper.SetMediaTrackInfo_Value(t,{key},{value})"


def _set(fx: Fx, control: str, target: float, baseline: float | None = None) -> str:
    index, scale = list(fx.controls).index(control), fx.controls[control].scale
    if index >= len(fx.parameters):
        return f"reaper.TrackFX_SetNamedConfigParm(t,fx,'{control}','{target:.0f}')"
    # An index is learned far sooner from the name beside it than from the distant request.
    write = partial("reaper.TrackFX_SetParam(t,fx,--[[{}]]{},{})".format, control, index)
    if baseline is None:
        return write(raw_lua(scale, _digits(target)).replace(" ", ""))
    return write(_moved(f"reaper.TrackFX_GetParam(t,fx,{index})", scale, target - baseline))


def _moved(now: str, scale: Scale, step: float) -> str:
    """Lua for the raw value that lies a physical step from the raw value `now`."""
    if scale is FREQUENCY:
        return f"math.log(401^{now}+({_digits(step)})*400/23980,401)"
    if scale.midpoint is not None:
        return f"{now}*{_gain(step)}"
    return f"{now}+({_digits(step)})/{scale.physical(1) - scale.physical(0):g}"


def _gain(gain_db: float) -> str:
    return f"10^({_digits(gain_db)}/20)"


def _digits(value: float) -> str:
    return f"{round(value, 3) + 0:g}"
