"""Taking a finished project apart into a starting project and moves."""

import math

from tomori_env.bench_cases.building.controls import (
    DEFAULTS,
    HIGH_PASS_HZ,
    HIGH_PASS_ON,
    OFF_DB,
    WIDTH,
    control_of,
    is_full_step,
    shown,
    value_of,
)
from tomori_env.bench_cases.building.listening import Ear
from tomori_env.bench_cases.building.moves import Move
from tomori_env.bench_cases.edits import FAMILY_OF, PAN, VOLUME, Adjust, Insert
from tomori_env.project import Fx, Project, Track

_AMOUNTS = {
    "ReaComp": "Threshold",
    "ReaGate": "Threshold",
    "ReaVerbate": "Wet",
    "ReaDelay": "Wet",
    "Stereo Width": WIDTH,
}
_MOST_SETTINGS = 4


def take_apart(project: Project, ear: Ear) -> tuple[Project, list[Move]]:
    """A start, and moves that lead from it to `project` with their values on the display grid.

    The effects at the end of a chain are inserted, if a few settings describe them. Others stay in
    the start and have their main controls adjusted. Whatever else the project holds stays too.
    """
    moves = []
    for part in ear.parts:
        index, track = part.track, project.tracks[part.track]
        effects, inserted = list(track.effects), list[Move]()
        while effects and (found := _inserted(index, track, effects[-1])):
            inserted = found + inserted
            effects.pop()
        adjusted = _adjusted(index, track, None, [VOLUME, PAN])
        for slot, fx in enumerate(effects):
            keys = [key for key in fx.controls if key not in fx.envelopes]
            for move in _adjusted(index, track, fx.name, keys) if _is_editable(track, fx) else ():
                key = move.amount[0]
                effects[slot] = effects[slot].with_value(key, _neutral(fx.name, key))
                adjusted.append(move)
        if any(VOLUME in move.settings for move in adjusted):
            track = track.replace(gain=1)
        if any(PAN in move.settings for move in adjusted):
            track = track.replace(pan=0)
        project = project.with_track(index, track.with_effects(effects))
        moves += adjusted + inserted
    return project, moves


def _is_editable(track: Track, fx: Fx) -> bool:
    """A request can name an effect only if the track has no other like it."""
    alone = [other.name for other in track.effects].count(fx.name) == 1
    return alone and fx.name in FAMILY_OF and fx.plugin is not None and fx.active


def _neutral(effect: str | None, key: str) -> float:
    return shown(DEFAULTS[effect], key) if effect and key in DEFAULTS[effect].controls else 0.0


def _adjusted(index: int, track: Track, effect: str | None, keys: list[str]) -> list[Move]:
    """A move for each of these controls that is a full step away from neutral."""
    edits = (
        Adjust(index, effect, key, _neutral(effect, key), value_of(track, effect, key))
        for key in keys
        if control_of(effect, key)
    )
    return [Move(index, effect, {e.control: e.target}) for e in edits if is_full_step(e, track)]


def _inserted(index: int, track: Track, fx: Fx) -> list[Move]:
    """The moves that rebuild an effect from a new one; none if they cannot."""
    new = DEFAULTS.get(fx.name)
    if not (new and _is_editable(track, fx) and list(fx.controls) == list(new.controls)):
        return []
    changed = {
        key: shown(fx, key)
        for key in fx.controls
        if max(shown(fx, key), OFF_DB) != max(shown(new, key), OFF_DB)
    }
    if fx.name == "ReaEQ":
        moves = _bands(index, changed)
    else:
        key = _AMOUNTS[fx.name]
        moves = _adjusted(index, track, fx.name, [other for other in changed if other != key])
        later = {key, *(move.amount[0] for move in moves)}
        opening = {other: value for other, value in changed.items() if other not in later}
        moves.insert(0, Move(index, fx.name, opening | {key: shown(fx, key)}))
    settings = {key: value for move in moves for key, value in move.settings.items()}
    if not moves or fx.envelopes or len(moves[0].settings) > _MOST_SETTINGS:
        return []
    if any(key.startswith(":") or value <= OFF_DB for key, value in settings.items()):
        return []
    rebuilt = Insert(index, fx.name, settings).fx(track)
    same = all(
        math.isclose(rebuilt.raw[k], r, rel_tol=0.01, abs_tol=1e-4) for k, r in fx.raw.items()
    )
    return moves if same else []


def _bands(index: int, changed: dict[str, float]) -> list[Move]:
    pairs = [(f"Freq-{key[5:]}", key) for key in changed if key.startswith("Gain-")]
    if HIGH_PASS_ON in changed:
        pairs.append((HIGH_PASS_ON, HIGH_PASS_HZ))
    return [
        Move(index, "ReaEQ", {key: changed[key] for key in pair if key in changed})
        for pair in pairs
    ]
