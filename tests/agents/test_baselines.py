import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worded_steps import MIXED, STEPS, adjust, project_of, request_for

from tomori_env.agents.random import RandomAgent
from tomori_env.agents.rules import RulesAgent
from tomori_env.bench_cases.edits import VOLUME, Insert, Step
from tomori_env.env.reading import read_project, read_request
from tomori_env.project.changes import Difference
from tomori_env.session import Rules, Session
from tomori_env.tools.actions import action
from tomori_env.tools.readback import overview, summary


def play(agent, request, project=MIXED, history=(), workflow="full"):
    session = Session(project, Rules(workflow=workflow))
    observation, actions = session.start(request, history), []
    while not session.finished:
        actions.append(agent.act(observation))
        observation = session.step(actions[-1])
    assert session.delivered
    return session, actions


def tools_used(actions):
    return [json.loads(text)["name"] for text in actions]


def test_the_sketch_shows_what_the_readback_shows():
    assert summary(read_project(summary(MIXED))).split("\n")[1:] == summary(MIXED).split("\n")[1:]
    sketch = read_project(overview(MIXED))
    assert overview(sketch).split("\n")[1:] == overview(MIXED).split("\n")[1:]


def test_track_names_are_read_as_text():
    names = ['a": 0 dB, pan 0 | fx 0 ReaEQ', "主唱 {1}", "back\\slash", ""]
    sketch = read_project(overview(project_of(names)))
    assert [(track.name, track.effects) for track in sketch.tracks] == [(n, ()) for n in names]


def test_only_the_current_request_is_read():
    assert read_request(Session(MIXED).start("Now.", ["Request: then."])) == "Now."


@pytest.mark.parametrize("language", ["en", "zh"])
def test_rules_reaches_the_reference_from_training_if0(language):
    for seed, step in enumerate(STEPS * 3):
        request = request_for(step, "IF0", language, seed=seed)
        session, _ = play(RulesAgent(), request, history=["Raise the bass by 3 dB."])
        assert summary(session.project) == summary(step.apply(MIXED)), request


@pytest.mark.parametrize(
    ("request_", "edit"),
    [
        ("BASS TRACK: UP 2DB", adjust(1, None, VOLUME, 2)),
        ("贝斯降低3分贝", adjust(1, None, VOLUME, -3)),
        ("The bass needs more volume.", adjust(1, None, VOLUME, 3)),
        ("The drums sound muddy.", adjust(0, "ReaEQ", "Gain-Band 2", -4)),
        ("鼓组太亮了。", adjust(0, "ReaEQ", "Gain-High Shelf 4", -4)),
        ("Add some reverb to the vocal.", Insert(3, "ReaVerbate", {"Wet": -12})),
    ],
)
def test_rules_follows_plain_words(request_, edit):
    session, _ = play(RulesAgent(), request_)
    assert summary(session.project) == summary(Step((edit,)).apply(MIXED))


def test_rules_inspects_only_for_an_effects_settings():
    _, fader = play(RulesAgent(), "Raise the fader of the bass by 1 dB.")
    _, effect = play(RulesAgent(), "Raise the threshold of the ReaComp on the drums by 1 dB.")
    assert tools_used(fader) == ["run_lua", "deliver"]
    assert tools_used(effect) == ["inspect_project", "run_lua", "deliver"]


def test_rules_changes_nothing_if_it_finds_no_track():
    _, actions = play(RulesAgent(), "Make the kazoo louder.")
    assert tools_used(actions) == ["deliver"]


def test_a_refused_edit_is_made_again_after_measuring():
    session, agent = Session(MIXED, Rules(workflow="forced_measurement")), RulesAgent()
    edit = agent.act(session.start("Raise the fader of the bass by 1 dB."))
    assert agent.act(session.step(edit)) == action("measure_audio", track=1)
    assert agent.act("loudness -20.0 LUFS") == edit


JUMBLE = (
    "the drums|the vocal|鼓组|ReaEQ|ReaComp|gate|reverb|delay|stereo width|band 2|high-pass|ratio|"
    "gain|length|remove|add|up|down|to|by|left|pan|centre|999999|-999999|0|dB|Hz|kHz|%|:1|.|"
    "muddy|echo|rumble|frequency|\U000f0007"
)
WORDS = st.sampled_from(JUMBLE.split("|"))


@pytest.mark.parametrize("agent", [RulesAgent, RandomAgent])
@settings(max_examples=200, deadline=None)
@given(
    request_=st.lists(WORDS | st.text(max_size=3), max_size=12).map(" ".join),
    answer=st.sampled_from([summary(MIXED), overview(MIXED), summary(MIXED)[:200]]) | st.text(),
    first=st.none() | st.text(),
)
def test_any_text_ends_in_a_delivery(agent, request_, answer, first):
    policy = agent()
    policy.act(Session(MIXED).start(request_) if first is None else first)
    assert [policy.act(answer) for _ in range(4)][-1] == action("deliver")


def test_random_depends_on_its_seed_and_not_on_the_request_or_the_order():
    forwards = {seed: play(RandomAgent(seed), "Louder drums.")[1] for seed in range(20)}
    backwards = {seed: play(RandomAgent(seed), "贝斯轻一些。")[1] for seed in reversed(range(20))}
    assert forwards == backwards
    assert len({tuple(actions) for actions in forwards.values()}) >= 15


def test_random_makes_valid_edits_of_every_kind():
    scripts = []
    for seed in range(150):
        session, actions = play(RandomAgent(seed), "Anything.")
        assert Difference.between(MIXED, session.project)
        assert session.desk.failed_scripts == 0
        assert "out of range" not in summary(session.project)
        scripts.append(actions[-2])
    for call in ("AddByName", "TrackFX_Delete", "SetParam", "D_VOL", "D_PAN"):
        assert any(call in script for script in scripts)
