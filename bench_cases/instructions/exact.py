"""IF0: every control that a change sets, with its number."""

from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Insert
from tomori_env.bench_cases.instructions.changes import Change
from tomori_env.bench_cases.instructions.phrasebook import Ask, Phrasebook
from tomori_env.project.effects.reaeq import BandType, bands

BY_INCREMENT = 0.85
"""How often an adjustment is given as a step from the current value, where it can be."""
_OFF_DB = -149.0
_NO_INCREMENT = ("ratio", "switch", "type")


def exact_ask(change: Change, book: Phrasebook) -> Ask:
    """What IF0 says of a change."""
    edit = change.edit
    if isinstance(edit, Adjust) and edit.control == PAN and not edit.effect:
        return _pan(edit, book)
    slots = {"effect": book.term("plugin", edit.effect)} if edit.effect else {}
    inserted = isinstance(edit, Insert)
    if _only_switches_on_high_pass(change):
        ((position, (_, band)),) = change.bands.items()
        slots |= {"number": str(position + 1), "value": quantity(band.frequency_hz, "Hz", book)}
        return Ask(edit.track, "insert_high_pass" if inserted else "high_pass", slots)
    if isinstance(edit, Adjust) and len(change.targets) == 1:
        return _adjustment(edit, change, slots, book)
    if not change.targets:
        return Ask(edit.track, "insert_plain" if inserted else "remove", slots)
    slots["settings"] = book.listing([_setting(change, key, book) for key in change.targets])
    return Ask(edit.track, "insert" if inserted else "set", slots)


def control_name(change: Change, control: str, book: Phrasebook) -> str:
    """A noun phrase for one of an effect's controls."""
    found = change.band_control(control)
    if found and change.after:
        types = [band.type for band in bands(change.after.state)]
        kind = types[found.position]
        named = types.count(kind) == 1 and found.part != "BANDTYPE"
        key = kind.name if named and kind.name in book.terms["band"] else "numbered"
        band = book.term("band", key, number=str(found.position + 1))
        return book.term("band_control", found.part, band=band)
    key = f"{change.edit.effect} {control}"
    return book.term("control", key if key in book.terms["control"] else "other", name=control)


def quantity(value: float, unit: str, book: Phrasebook, *, signed: bool = False) -> str:
    """A number with its unit. Three decimals are finer than the tolerance on every scale."""
    digits = f"{round(value, 3) + 0:{'+' if signed and value else ''}.3f}".rstrip("0").rstrip(".")
    if unit == "dB" and value <= _OFF_DB:
        digits = "-inf"
    if unit == "eighths" and digits == "1":
        unit = "eighth"
    return book.term("unit", unit if unit in book.terms["unit"] else "none", number=digits)


def _unit(change: Change, control: str) -> str:
    return change.after.controls[control].scale.unit if change.after else "dB"


def _value(change: Change, control: str, book: Phrasebook) -> str:
    unit = _unit(change, control)
    return quantity(change.targets[control], unit, book, signed=unit == "dB")


def _setting(change: Change, control: str, book: Phrasebook) -> str:
    name = control_name(change, control, book)
    return book.term("grammar", "setting", control=name, value=_value(change, control, book))


def _adjustment(edit: Adjust, change: Change, slots: dict[str, str], book: Phrasebook) -> Ask:
    unit, fader = _unit(change, edit.control), edit.control == VOLUME and not edit.effect
    silent = unit == "dB" and min(edit.baseline, edit.target) <= _OFF_DB
    if silent or unit in _NO_INCREMENT or book.dice.random() >= BY_INCREMENT:
        if fader:
            return Ask(edit.track, "fader_set", {"value": _value(change, VOLUME, book)})
        return Ask(edit.track, "set", slots | {"settings": _setting(change, edit.control, book)})
    direction = "raise" if edit.target > edit.baseline else "lower"
    amount = quantity(abs(edit.target - edit.baseline), "points" if unit == "%" else unit, book)
    if fader:
        return Ask(edit.track, f"fader_{direction}", {"amount": amount})
    control = control_name(change, edit.control, book)
    if edit.control.startswith("Gain-"):
        ((_, band),) = change.bands.values()
        frequency = quantity(round(band.frequency_hz), "Hz", book)
        control = book.term("grammar", "at", control=control, frequency=frequency)
    return Ask(edit.track, direction, slots | {"control": control, "amount": amount})


def _pan(edit: Adjust, book: Phrasebook) -> Ask:
    if edit.target == 0:
        return Ask(edit.track, "pan_centre")
    # From the centre, a step and a position are the same thing, and people give the position.
    relative = edit.baseline != 0 and book.dice.random() < BY_INCREMENT
    move = edit.target - edit.baseline * relative
    slots = {
        "side": book.term("side", "left" if move < 0 else "right"),
        "amount": quantity(100 * abs(move), "points" if relative else "%", book),
    }
    return Ask(edit.track, "pan_by" if relative else "pan_to", slots)


def _only_switches_on_high_pass(change: Change) -> bool:
    parts = {found and found.part for found in map(change.band_control, change.targets)}
    if len(change.bands) != 1 or not parts <= {"BANDENABLED", "Freq"}:
        return False
    ((old, new),) = change.bands.values()
    return new.type is BandType.HIGH_PASS and new.enabled and not old.enabled
