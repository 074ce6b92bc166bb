import pytest

from tomori_env.backends.embedded import EmbeddedBackend
from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Insert, Remove, Rule, Step
from tomori_env.project import Project
from tomori_env.reascript.script import Permissions, Workspace

HOSTILE = '"]]\nerror("escaped") --'


@pytest.fixture(scope="module")
def project():
    plain = Project.new([("Bass", "bass.wav", 10), (HOSTILE.replace("\n", " "), "voice.wav", 10)])
    return Step(tuple(Insert(1, name, {}) for name in ("ReaEQ", "ReaComp"))).apply(plain)


def contents(project):
    return [(t.gain, t.pan, [(fx.name, fx.state) for fx in t.effects]) for t in project.tracks]


@pytest.mark.parametrize(
    "edits",
    [
        [Adjust(0, None, VOLUME, 0, -3.7), Adjust(1, None, PAN, 0, -0.35)],
        [Adjust(1, "ReaEQ", "Freq-Band 2", 300, 412.8), Adjust(1, "ReaEQ", "Gain-Band 2", 0, -5.1)],
        [Adjust(1, "ReaEQ", "BANDENABLED4", 0, 1)],
        [Adjust(1, "ReaComp", "Ratio", 4, 2.35), Adjust(1, "ReaComp", "Attack", 3, 0.5)],
        [Insert(0, "ReaEQ", {"BANDENABLED4": 1, "Freq-High Pass 5": 130, "BW-Band 3": 0.7})],
        [Insert(0, "ReaGate", {"Threshold": -44.9}), Insert(0, "ReaComp", {"Knee": 6})],
        [Insert(1, "ReaVerbate", {"Wet": -13.5, "Room size": 77, "Width": -0.4})],
        [Insert(1, "ReaDelay", {"1: Length (musical)": 1.5, "Wet": -11})],
        [Insert(1, "Stereo Width", {"Gain (dB)": -6, "Width Boost (dB)": 7.3})],
        [Remove(1, "ReaEQ"), Adjust(1, "ReaComp", "Threshold", 0, -27.9)],
    ],
)
def test_the_lua_gives_the_same_bits_as_applying(project, edits):
    step = Step(tuple(edits))
    outcome = EmbeddedBackend().run_lua(Workspace(project), step.lua(project), Permissions())
    assert outcome.status == "ok", outcome.error
    assert contents(outcome.workspace.project) == contents(step.apply(project)) != contents(project)
    assert "escaped" not in step.lua(project)


def test_a_step_leaves_other_tracks_as_the_same_objects(project):
    after = Step((Adjust(0, None, VOLUME, 0, 2),)).apply(project)
    assert after.tracks[1] is project.tracks[1]


@pytest.mark.parametrize(
    ("step", "families", "tags", "difficulty"),
    [
        (Step((Remove(0, "ReaEQ"),)), ("eq",), ("remove",), "easy"),
        (Step((Insert(0, "ReaDelay", {}),)), ("delay",), ("insert",), "medium"),
        (
            Step((Insert(0, "ReaGate", {}),), rule=Rule("gate_floor")),
            ("gate",),
            ("insert", "signal_dependent"),
            "hard",
        ),
        (
            Step((Adjust(0, None, PAN, 0, 1), Remove(0, "ReaVerbate"))),
            ("gain_pan", "reverb"),
            ("adjust", "remove"),
            "hard",
        ),
    ],
)
def test_a_step_is_classified_by_its_edits(step, families, tags, difficulty):
    assert (step.families, step.tags, step.difficulty) == (families, tags, difficulty)
