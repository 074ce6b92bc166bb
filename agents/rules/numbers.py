"""Clauses that give amounts: which control each number is for, and whether it is a step."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tomori_env.agents.rules.clauses import KEYWORDS, Clause
from tomori_env.bench_cases.edits import PAN, VOLUME

_NUMBER = re.compile(r"(?<![\w.])(?<!\d:)([-+]?\d{1,6}(?:\.\d+)?) ?", re.ASCII)
_ASIDE = re.compile(r"[(（][^()（）]*[)）]")
_BAND_NUMBER = re.compile(r"band \d|第 ?\d ?段")


class Amount(NamedTuple):
    """A number, its unit, and the text that leads up to it."""

    value: float
    unit: str
    lead: str


class Setting(NamedTuple):
    """A value for a control, or a step to add to it."""

    control: str
    value: float
    relative: bool = False


def amounts_of(clause: Clause) -> list[Amount]:
    """The numbers in a clause, but for those in brackets and those that name a band."""
    text = _BAND_NUMBER.sub("", _ASIDE.sub("", clause.text))
    amounts = []
    for found in _NUMBER.finditer(text):
        units = KEYWORDS["units"].items()
        unit = next((unit for unit, words in units if re.match(words, text[found.end() :])), "")
        scale, unit = (1000, "Hz") if unit == "kHz" else (1, unit)
        amounts.append(Amount(scale * float(found[1]), unit, text[: found.start()]))
    return amounts


def direction_of(clause: Clause) -> int:
    """1 for up, -1 for down, 0 if no word says. Of two such words, the later counts."""
    ends = {
        sign: max((m.end() for m in re.finditer(KEYWORDS["cues"][cue], clause.text)), default=0)
        for sign, cue in ((1, "up"), (-1, "down"))
    }
    return max(ends, key=lambda sign: ends[sign]) if any(ends.values()) else 0


def settings_of(clause: Clause, effect: str | None, *, exists: bool) -> Iterator[Setting]:
    """What a clause's numbers ask for. Only an effect that `exists` can take a step."""
    amounts = amounts_of(clause)
    for amount in amounts:
        control = _control(clause, effect, amount)
        if control == PAN:
            side = -1 if clause.says("left") else 1
            yield Setting(PAN, side * amount.value / 100, clause.says("relative"))
        elif control:
            is_value = Clause(clause.track, amount.lead).says("absolute") or len(amounts) > 1
            sign = 0 if is_value or not exists else direction_of(clause)
            yield Setting(control, sign * abs(amount.value) if sign else amount.value, bool(sign))


def _control(clause: Clause, effect: str | None, amount: Amount) -> str | None:
    if effect is None:
        return {"dB": VOLUME, "%": PAN}.get(amount.unit)
    if effect == "ReaEQ":
        band = clause.first(KEYWORDS["bands"])
        part = {"dB": "Gain", "Hz": "Freq"}.get(amount.unit)
        return f"{part}-{band}" if part and band else None
    controls: dict[str, str] = KEYWORDS["controls"][effect]
    named = [(m.end(), key) for key in controls for m in re.finditer(controls[key], amount.lead)]
    return max(named)[1] if named else clause.first(controls) or next(iter(controls))
