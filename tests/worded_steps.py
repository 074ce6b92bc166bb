"""A project, and a step for every control and direction that requests have words for."""

from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Insert, Remove, Rule, Step
from tomori_env.bench_cases.instructions import write_request
from tomori_env.bench_cases.instructions.intents import DOWN_AND_UP
from tomori_env.bench_cases.songs import Role
from tomori_env.project import Project

TRACKS = {
    "Drums": Role.DRUMS,
    "Bass": Role.BASS,
    "Lead Guitar": Role.ELECTRIC_GUITAR,
    "Lead Vocal": Role.LEAD_VOCAL,
}
CHAIN = {
    "ReaGate": {"Threshold": -40},
    "ReaEQ": {"Gain-Band 2": -4, "Gain-Band 3": 4},
    "ReaComp": {"Threshold": -20, "Attack": 20},
    "Stereo Width": {"Width Boost (dB)": 3, "Gain (dB)": -6},
    "ReaDelay": {"Wet": -12, "1: Length (musical)": 1.5, "1: Feedback": -12},
    "ReaVerbate": {"Wet": -14, "Room size": 70},
}
HIGH_PASS = {"BANDENABLED4": 1, "Freq-High Pass 5": 150}


def project_of(names):
    return Project.new([(name, "stem.wav", 80) for name in names])


MIXED = Step(
    (
        *(Insert(0, effect, settings) for effect, settings in CHAIN.items()),
        Adjust(0, None, VOLUME, 0, -2.5),
        Adjust(0, None, PAN, 0, -0.4),
        Insert(1, "ReaEQ", {}),
        Insert(2, "ReaEQ", HIGH_PASS),
    )
).apply(project_of(TRACKS))
"""The drums have every effect, the bass a flat EQ, the guitar a high-pass, the vocal nothing."""


def adjust(track, effect, control, by):
    found = MIXED.tracks[track]
    if effect:
        baseline = round(next(fx for fx in found.effects if fx.name == effect).value(control), 2)
    else:
        baseline = found.pan if control == PAN else -2.5 * (track == 0)
    return Adjust(track, effect, control, baseline, round(baseline + by, 2))


def _adjustments():
    sizes = {PAN: 0.25, "Release": 70, "Attack": 12, "Room size": 15, "Dampening": 30}
    for effect, control in DOWN_AND_UP:
        yield from (adjust(0, effect, control, s * sizes.get(control, 2.5)) for s in (-1, 1))
    for sign in (-1, 1):
        yield adjust(3, None, PAN, sign * 0.3)
        yield adjust(2, "ReaEQ", "Freq-High Pass 5", sign * 60)
        for band in ("Low Shelf", "Band 2", "Band 3", "High Shelf 4"):
            yield from (adjust(track, "ReaEQ", f"Gain-{band}", sign * 3) for track in (0, 1))
    yield adjust(0, None, PAN, 0.4)


def _band(control, hz, gain_db):
    return adjust(1, "ReaEQ", f"Freq-{control}", hz), adjust(1, "ReaEQ", f"Gain-{control}", gain_db)


STEPS = [
    *(Step((edit,)) for edit in _adjustments()),
    *(
        Step((Insert(3, effect, settings),))
        for effect, settings in CHAIN.items()
        if "EQ" not in effect
    ),
    *(Step((Remove(0, effect),), "repair") for effect in CHAIN),
    *(Step(_band("Band 3", 1800, gain_db)) for gain_db in (-3.5, 3.5)),
    Step((Insert(3, "ReaEQ", HIGH_PASS),)),
    Step((Insert(3, "ReaEQ", {"Freq-Band 3": 2400, "Gain-Band 3": 3}),)),
    Step((Insert(3, "ReaComp", {"Threshold": -18.3, "Ratio": 2}),), rule=Rule("compress_peaks")),
    Step((Insert(3, "ReaComp", {"Threshold": -18, "Ratio": 8}),)),
    Step((Insert(3, "ReaGate", {"Threshold": -47.1}),), rule=Rule("gate_floor")),
    Step((Insert(3, "ReaVerbate", {"Wet": -9.5, "Room size": 35}),)),
    Step((Insert(3, "ReaDelay", {"Wet": -15, "1: Length (musical)": 3}),)),
    Step(_band("Band 2", 200, -5), rule=Rule("cut_resonance")),
    Step((adjust(0, None, VOLUME, 3.7),), rule=Rule("match_loudness", 1)),
    Step((adjust(1, "ReaEQ", "BANDENABLED4", 1), adjust(1, "ReaEQ", "Freq-High Pass 5", 80))),
    Step((adjust(0, None, VOLUME, 2), adjust(0, None, PAN, -0.2))),
    Step((adjust(1, "ReaEQ", "Gain-Low Shelf", 3), adjust(2, None, VOLUME, -4))),
]


def request_for(step, form, language="en", split="train", seed=0):
    roles = list(TRACKS.values())
    return write_request(step, MIXED, roles, form=form, language=language, split=split, seed=seed)
