"""IF1 and IF2: what a change is for. IF1 names the effect, and IF2 only the sound."""

import bisect
import math
from collections.abc import Iterator

from tomori_env.bench_cases.case import Form
from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Insert, Remove, Rule
from tomori_env.bench_cases.instructions.changes import Change
from tomori_env.bench_cases.instructions.exact import control_name, quantity
from tomori_env.bench_cases.instructions.phrasebook import Ask, Phrasebook
from tomori_env.errors import TomoriError
from tomori_env.project import Fx
from tomori_env.project.effects import from_db, to_db
from tomori_env.project.effects.reaeq import Band, BandType, bands

DOWN_AND_UP: dict[tuple[str | None, str], tuple[str, str]] = {
    (None, VOLUME): ("quieter", "louder"),
    (None, PAN): ("left", "right"),
    ("ReaComp", "Threshold"): ("steadier", "livelier"),
    ("ReaComp", "Ratio"): ("gentler", "firmer"),
    ("ReaComp", "Attack"): ("rounder", "punchier"),
    ("ReaComp", "Release"): ("quick_recovery", "slow_recovery"),
    ("ReaGate", "Threshold"): ("less_chopped", "cleaner"),
    ("ReaGate", "Release"): ("short_tails", "long_tails"),
    ("ReaVerbate", "Wet"): ("drier", "wetter"),
    ("ReaVerbate", "Room size"): ("smaller_space", "bigger_space"),
    ("ReaVerbate", "Dampening"): ("brighter_space", "darker_space"),
    ("ReaDelay", "Wet"): ("less_echo", "more_echo"),
    ("ReaDelay", "1: Feedback"): ("fewer_repeats", "more_repeats"),
    ("Stereo Width", "Width Boost (dB)"): ("narrower", "wider"),
}
"""The intents of turning a control down and up."""

REGIONS = ("lows", "low_mids", "mids", "presence", "highs")
_REGION_EDGES_HZ = (160, 550, 1800, 5000)
_BELLS = (BandType.BAND, BandType.BAND_ALT, BandType.BAND_ALT_2)
_MOST_BANDS = 3

_ADDED = {"ReaComp": "steadier", "ReaGate": "cleaner", "ReaVerbate": "wetter", "ReaDelay": "echo"}
_ASIDES = {
    ("ReaComp", "Ratio"): ("gentle", "firm"),
    ("ReaVerbate", "Room size"): ("small", "large"),
    ("ReaDelay", "1: Length (musical)"): ("quick", "slow"),
}
"""What an insert adds of a setting that lies under or over its default."""
_RULED_EFFECTS = {
    "match_loudness": None,
    "compress_peaks": "ReaComp",
    "gate_floor": "ReaGate",
    "cut_resonance": "ReaEQ",
}


def loose_asks(change: Change, rule: Rule | None, form: Form, book: Phrasebook) -> list[Ask]:
    """What IF1 or IF2 says of a change.

    Raises:
        TomoriError: In IF2, for a control that has no plain sound of its own.
    """
    edit = change.edit
    if rule and edit.effect == _RULED_EFFECTS[rule.name] and PAN not in change.targets:
        source = ("as_recorded",) if edit.effect and change.processed else ()
        return [Ask(edit.track, rule.name, asides=source + _asides(change))]
    if isinstance(edit, Remove):
        table = "effect" if form == "IF1" else "treatment"
        return [Ask(edit.track, "remove", {"effect": book.term(table, edit.effect)})]
    if edit.effect == "ReaEQ":
        strongest = sorted(change.bands, key=lambda at: -abs(_gain_db(change.bands[at][1])))
        found = [ask for position in strongest for ask in _band(change, position, form, book)]
    elif isinstance(edit, Insert):
        found = list(_insert(edit, change, form))
    else:
        found = list(_adjustment(edit))
    if not found and form == "IF2":
        controls = ", ".join(change.targets) or "defaults"
        raise TomoriError(f"IF2 has no words for the sound of {edit.effect}'s {controls}")
    return found[:_MOST_BANDS] or [_by_name(edit, change, book)]


def _adjustment(edit: Adjust) -> Iterator[Ask]:
    inwards = edit.baseline * edit.target >= 0 and abs(edit.target) < abs(edit.baseline)
    if edit.control == PAN and inwards:
        yield Ask(edit.track, "centre")
    elif intents := DOWN_AND_UP.get((edit.effect, edit.control)):
        yield Ask(edit.track, intents[edit.target > edit.baseline])


def _insert(edit: Insert, change: Change, form: Form) -> Iterator[Ask]:
    if edit.effect == "Stereo Width" and change.after:
        mid_db, side_db = _mid_and_side_db(change.after)
        asides = ("same_loudness",) if abs(mid_db) < 1 else ()
        yield Ask(edit.track, "wider" if side_db > mid_db else "narrower", asides=asides)
    elif form == "IF2" and edit.effect in _ADDED:
        yield Ask(edit.track, _ADDED[edit.effect], asides=_asides(change))


def _mid_and_side_db(fx: Fx) -> tuple[float, float]:
    mid = 1 + from_db(fx.value("Center Boost (dB)"))
    side = 1 + math.sqrt(2) * from_db(fx.value("Width Boost (dB)"))
    return to_db(mid) + fx.value("Gain (dB)"), to_db(side) + fx.value("Gain (dB)")


def _asides(change: Change) -> tuple[str, ...]:
    if not (isinstance(change.edit, Insert) and change.before):
        return ()
    return tuple(
        asides[value > change.before.value(control)]
        for control, value in change.targets.items()
        if (asides := _ASIDES.get((change.edit.effect, control)))
        and not math.isclose(value, change.before.value(control), rel_tol=0.01)
    )


def _by_name(edit: Adjust | Insert, change: Change, book: Phrasebook) -> Ask:
    """IF1 for any insert, and for any other control."""
    effect = str(edit.effect)
    if isinstance(edit, Insert):
        return Ask(edit.track, "add", {"effect": book.term("new_effect", effect)}, _asides(change))
    slots = {
        "effect": book.term("effect", effect),
        "control": control_name(change, edit.control, book),
    }
    return Ask(edit.track, "raise" if edit.target > edit.baseline else "lower", slots)


def _gain_db(band: Band) -> float:
    return round(to_db(band.gain), 2) if band.enabled else 0.0


def _band(change: Change, position: int, form: Form, book: Phrasebook) -> Iterator[Ask]:
    track, (old, new) = change.edit.track, change.bands[position]
    if new.type is BandType.HIGH_PASS:
        was_hz, now_hz = old.frequency_hz * old.enabled, new.frequency_hz * new.enabled
        if now_hz != was_hz:
            yield Ask(track, "less_rumble" if now_hz > was_hz else "deeper")
        return
    was_db, now_db = _gain_db(old), _gain_db(new)
    if was_db == now_db or new.type not in (*_BELLS, BandType.LOW_SHELF, BandType.HIGH_SHELF):
        return
    if was_db * now_db >= 0 and abs(now_db) < abs(was_db):
        move = "restore" if was_db < 0 else "ease"
    else:
        move = "boost" if now_db > was_db else "cut"
    if form == "IF1":
        yield Ask(track, move, {"region": _where(change, position, book)})
    elif move in ("restore", "ease"):
        yield Ask(track, move, {"quality": book.term("quality", _region(new))})
    else:
        yield Ask(track, f"{move}_{_region(new)}")


def _where(change: Change, position: int, book: Phrasebook) -> str:
    """Roughly a band's frequency, and its number if another band starts out about as near."""
    assert change.before
    band = change.bands[position][1]
    octaves = {
        at: abs(math.log2(other.frequency_hz / band.frequency_hz))
        for at, other in enumerate(bands(change.before.state))
        if other.type in _BELLS
    }
    shape = band.type.name
    if band.type in _BELLS:
        own = octaves.pop(position, 0)
        shape = "NUMBERED_BAND" if min(octaves.values(), default=math.inf) < own + 1 else "BAND"
    frequency = quantity(float(f"{band.frequency_hz:.2g}"), "Hz", book)
    return book.term("region", shape, frequency=frequency, number=str(position + 1))


def region_at(frequency_hz: float) -> str:
    """Which of `REGIONS` a frequency is in."""
    return REGIONS[bisect.bisect(_REGION_EDGES_HZ, frequency_hz)]


def _region(band: Band) -> str:
    if band.type in _BELLS:
        return region_at(band.frequency_hz)
    return "lows" if band.type is BandType.LOW_SHELF else "highs"
