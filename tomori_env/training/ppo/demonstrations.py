"""A teacher that reads a case's reference, and finds the numeric actions that come nearest."""

import math
from collections.abc import Iterator
from itertools import product

from tomori_env.bench_cases.building.controls import HIGH_PASS_ON, has_effect, value_of
from tomori_env.bench_cases.case import Case
from tomori_env.bench_cases.edits import FAMILY_OF, PAN, VOLUME, Edit, Insert, Remove
from tomori_env.env.numeric.features import CALLS
from tomori_env.env.numeric.knobs import EFFECTS, EQ, HIGH_BELL, LOW_BELL
from tomori_env.env.numeric.moves import AMOUNTS, MOVES, OPENERS, SIZES, STATED
from tomori_env.env.numeric.view import NumericView
from tomori_env.env.usual import STEPS, Stride
from tomori_env.project import Track

Action = tuple[int, int, int]
Control = tuple[str | None, str]

_STRIDES = STEPS | {
    (EQ, f"Freq-{bell}"): Stride(2, 20, 20_000, multiplies=True) for bell in (LOW_BELL, HIGH_BELL)
}
_WRONG = 10.0
"""The error, in usual steps, of touching the wrong control or turning one the wrong way."""


def teach(view: NumericView, case: Case, *, measuring: bool) -> Action:
    """Inspect, measure if the case calls for it, make an edit for each clause, and deliver."""
    changed = {
        track: found
        for track in view.clause.tracks
        if (found := _changes(case.before.tracks[track], case.reference.tracks[track]))
    }
    track = next(iter(changed or view.clause.tracks), view.rows[0])
    row = view.rows.index(track)
    if not view.inspected:
        return row, CALLS.index("inspect"), 0
    done = _changes(view.project.tracks[track], case.before.tracks[track])
    wanted = {key: value for key, value in changed.get(track, {}).items() if key not in done}
    if not (wanted and view.clauses_left):
        return row, CALLS.index("deliver"), 0
    measured = "signal_dependent" in case.tags
    call = "measure loudness" if (None, VOLUME) in wanted else "measure source"
    if measured and measuring and case.form != "IF0" and (call, track) not in view.measured:
        return row, CALLS.index(call), 0
    wanted = _first_asked(wanted, case)
    options = list(_options(view, track, wanted, case, measured))
    if not options:
        return row, CALLS.index("deliver"), 0
    _, move, amount = min(options)
    return row, len(CALLS) + move, amount


def _changes(before: Track, after: Track) -> dict[Control, float]:
    """The new value of each control that differs. A removal has no control's name."""
    if before == after:
        return {}
    gone = [fx for fx in EFFECTS if has_effect(before, fx) and not has_effect(after, fx)]
    values = {key: value_of(after, *key) for key in _STRIDES if key[0] not in gone}
    moved = {key: value for key, value in values.items() if value != value_of(before, *key)}
    if value_of(after, EQ, HIGH_PASS_ON) > value_of(before, EQ, HIGH_PASS_ON):
        moved |= {key: value for key, value in values.items() if "High Pass" in key[1]}
    return moved | {(effect, ""): 0.0 for effect in gone}


def _first_asked(wanted: dict[Control, float], case: Case) -> dict[Control, float]:
    """Of two things asked of one track, the one whose family the case names first."""
    first = min((effect for effect, _ in wanted), key=lambda e: case.families.index(FAMILY_OF[e]))
    return {key: value for key, value in wanted.items() if key[0] == first}


def _options(
    view: NumericView, track: int, wanted: dict[Control, float], case: Case, measured: bool
) -> Iterator[tuple[float, int, int]]:
    """Each fitting move and amount, with its error."""
    now, (effect, _) = view.project.tracks[track], next(iter(wanted))
    moves = [at for at, move in enumerate(MOVES) if move.effect == effect]
    pan = wanted.get((None, PAN), math.inf)
    inwards = pan * now.pan >= 0 and abs(pan) < abs(now.pan)
    aimed = {"match": measured, "resonance": measured, "centre": inwards}
    if case.form == "IF0":
        aimed = {"match": False, "resonance": measured and len(wanted) > 1, "centre": not pan}
    moves = [at for at in moves if aimed.get(MOVES[at].name)] or [
        at for at in moves if MOVES[at].name not in aimed
    ]
    for move, amount in product(moves, range(len(AMOUNTS))):
        if edits := view.edits(track, move, amount):
            # Of equal edits, the one that says where its amount comes from.
            guessed = 0.01 * (AMOUNTS[amount] in SIZES) - 0.001 * (AMOUNTS[amount] == STATED[0])
            sign = MOVES[move].sign * (has_effect(now, effect) or MOVES[move].name not in OPENERS)
            if (error := _error(edits, wanted, now, sign)) < _WRONG:
                yield error + guessed, move, amount


def _error(edits: tuple[Edit, ...], wanted: dict[Control, float], now: Track, sign: int) -> float:
    made: dict[Control, float] = {}
    for edit in edits:
        if isinstance(edit, Remove):
            return 0.0 if (edit.effect, "") in wanted else _WRONG
        settings = edit.settings if isinstance(edit, Insert) else {edit.control: edit.target}
        made |= {(edit.effect, key): value for key, value in settings.items()}
    made = {key: value for key, value in made.items() if key in _STRIDES}
    if not made or made.keys() - wanted.keys():
        return _WRONG
    main = list(made)[-1]
    if sign * (wanted[main] - value_of(now, *main)) < 0 and "High Pass" not in main[1]:
        return _WRONG
    return sum(abs(_STRIDES[key].between(value, wanted[key])) for key, value in made.items())
