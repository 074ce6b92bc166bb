"""The arrays of an observation: their names, and what a track's row says of its controls."""

from functools import lru_cache

import numpy as np
from gymnasium import spaces

from tomori_env.bench_cases.building.controls import has_effect, value_of
from tomori_env.bench_cases.instructions.intents import REGIONS
from tomori_env.env.numeric.encoder import DESCRIPTIONS, Vector
from tomori_env.env.numeric.knobs import EFFECTS, KNOBS, band_for, octaves_off
from tomori_env.env.numeric.moves import AMOUNTS, MOVES, is_possible
from tomori_env.env.usual import STEPS, inserted
from tomori_env.project import Track

ROWS = 32
"""The tracks that are shown. A larger project shows those that are mentioned, and its first."""
CALLS = ("deliver", "inspect", "measure source", "measure loudness")
OPERATIONS = (*CALLS, *(move.name for move in MOVES))

EPISODE = (
    *("steps left", "clauses left", "edits made", "inspected", "can measure", "prefaced"),
    *("stated db", "stated hz", "stated other"),
)
TRACK = (
    *("present", "mentioned first", "mentioned later", "mentioned earlier", "edited"),
    *("source measured", "loudness measured"),
)
MEASURED = AMOUNTS[AMOUNTS.index("p10") :]
SCALES = dict.fromkeys(MEASURED, 100.0) | {"strongest octave": 16_000.0, "loudness gap": 40.0}
CONTROLS = len(KNOBS) + len(REGIONS) + 2 * len(EFFECTS) + len(MOVES)

_USUAL_STEPS = 5
"""How far from its usual value a control reads as 1."""


def observation_space(size: int) -> spaces.Dict:
    """For an encoder of this size."""
    shapes = {
        "clause": (size + len(DESCRIPTIONS),),
        "earlier": (size + len(DESCRIPTIONS),),
        "episode": (len(EPISODE),),
        "tracks": (ROWS, len(TRACK) + len(MEASURED)),
        "controls": (ROWS, CONTROLS),
    }
    return spaces.Dict({key: spaces.Box(-1, 1, shape) for key, shape in shapes.items()})


def action_space() -> spaces.MultiDiscrete:
    """A row, one of `OPERATIONS`, and one of `AMOUNTS`."""
    return spaces.MultiDiscrete([ROWS, len(OPERATIONS), len(AMOUNTS)])


@lru_cache(maxsize=32_768)
def controls(track: Track, stated_hz: float | None) -> Vector:
    """A track's row of `controls`.

    That is each knob's value; how near each region's band is to the stated frequency; whether each
    effect is there; whether it is last in the chain; and whether each move is possible.
    """
    bands = {region: band_for(track, region, stated_hz) for region in REGIONS}
    keys = {region: f"Gain-{band.name}" for region, band in bands.items() if band}
    values = (
        _value(track, effect, keys.get(name, key)) for name, (effect, key, _) in KNOBS.items()
    )
    nearness = (
        2 ** (-4 * octaves_off(band.hz, stated_hz)) if band and stated_hz else 0
        for band in bands.values()
    )
    last = [fx.name for fx in track.effects[-1:]]
    row = [
        *values,
        *nearness,
        *(has_effect(track, effect) for effect in EFFECTS),
        *(effect in last for effect in EFFECTS),
        *(is_possible(move, track, stated_hz) for move in MOVES),
    ]
    return np.array(row, np.float32).clip(-1, 1)


def _value(track: Track, effect: str | None, key: str) -> float:
    """How far a control is from where a new effect would have it."""
    if not has_effect(track, effect):
        return 0.0
    usual = inserted(0, effect, {key: 0}).settings[key] if effect else 0.0
    return STEPS[effect, key].between(usual, value_of(track, effect, key)) / _USUAL_STEPS
