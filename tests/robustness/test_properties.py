import math
from contextlib import suppress
from random import Random

import pytest
from cachetools import LRUCache
from hypothesis import given, settings
from hypothesis import strategies as st
from mixing import noise
from robustness import mistakes
from robustness.invariants import BEFORE, TARGET, check_action, check_project, check_state

from tomori_env.audio.media import write_wav
from tomori_env.audio.mixer import render
from tomori_env.audio.mixing import graph, memory
from tomori_env.audio.tap import RenderError
from tomori_env.project import (
    PLUGINS,
    Fx,
    Marker,
    Point,
    Project,
    ProjectError,
    read_project,
    write_project,
)
from tomori_env.project.changes import Change, Difference
from tomori_env.rewards import RewardConfig, Target, score
from tomori_env.session import Session
from tomori_env.tools.actions import action

seeded = settings(derandomize=True, database=None, deadline=None)
LINES = st.binary(max_size=12).map(lambda data: data.replace(b"\n", b"").lstrip(b" \t\r<>"))
ENDINGS = st.sampled_from([b"\n", b"\r\n", b" \n\n\t"])
NODES = st.recursive(
    st.tuples(LINES, ENDINGS).map(b"".join),
    lambda nodes: st.tuples(LINES, ENDINGS, st.lists(nodes, max_size=4), ENDINGS).map(
        lambda parts: b"<%s%s%s>%s" % (parts[0], parts[1], b"".join(parts[2]), parts[3])
    ),
)
CONTROLS = [(name, key) for name in PLUGINS for key in Fx.new(PLUGINS[name], "").controls]
CONTINUOUS = [(name, key) for name, key in CONTROLS if not key.startswith((":", "BAND"))]


@settings(seeded, max_examples=50)
@given(st.lists(NODES, max_size=4), ENDINGS | st.just(b""))
def test_any_well_nested_bytes_are_written_back_as_they_are(tmp_path_factory, nodes, ending):
    path = tmp_path_factory.getbasetemp() / "nested.rpp"
    data = b"<REAPER_PROJECT\n%s>%s" % (b"".join(nodes), ending)
    path.write_bytes(data)
    write_project(read_project(path), path)
    assert path.read_bytes() == data


def random_edit(project, random):
    index, amount = random.randrange(len(project.tracks)), random.random()
    track = project.tracks[index]
    match random.randrange(8):
        case 0:
            track = track.replace(
                gain=amount, pan=amount - 0.5, name=random.choice(mistakes.FIELDS)
            )
        case 1:
            fx = Fx.new(PLUGINS[random.choice(list(PLUGINS))], f"{{{amount}}}")
            track = track.with_effects([*track.effects, fx])
        case 2:
            track = track.with_effects(random.sample(track.effects, len(track.effects) - 1 or 1))
        case 3:
            track = track.with_items([track.items[0].replace(fade_in_s=amount, gain=amount)])
        case 4 if track.envelopes:
            envelope = track.envelopes["VOLENV2"]
            track = track.with_envelope(envelope.with_points([*envelope.points, Point(1, amount)]))
        case 5:
            return project.with_markers([*project.markers, Marker(9, "a `b' \"c", amount)])
        case _:
            slot = random.randrange(len(track.effects))
            fx = track.effects[slot]
            track = track.with_effect(slot, fx.with_raw(random.choice(list(fx.raw)), amount))
    return project.with_track(index, track)


@pytest.mark.parametrize("seed", range(20))
def test_edits_survive_saving_and_their_graph_is_consistent(seed):
    random, after = Random(seed), BEFORE
    for _ in range(random.randint(1, 12)):
        after = random_edit(after, random)
    saved = Project.parse(after.text)
    assert not Difference.between(after, saved)
    edit, undoing = Difference.between(BEFORE, after), Difference.between(saved, BEFORE)
    opposite = {"insert": "remove", "remove": "insert", "adjust": "adjust"}
    assert {*edit.changes} == {Change(opposite[c.kind], *c[1:]) for c in undoing.changes}
    assert {*edit.links} == {link._replace(added=not link.added) for link in undoing.links}
    target, config = Target(BEFORE, after), RewardConfig.of("project")
    assert score(target, saved, config, None).scores["graph_f1"] == 1
    assert score(target, BEFORE, config, None).scores["graph_f1"] == (0 if edit else 1)


@settings(seeded, max_examples=300)
@given(st.sampled_from(CONTINUOUS), st.floats(0.001, 1), st.floats(0.001, 1))
def test_a_control_keeps_its_value_and_its_order_on_every_scale(control, first, second):
    name, key = control
    fx = Fx.new(PLUGINS[name], "")
    scale = fx.controls[key].scale
    raws = [scale.denormalized(share) for share in sorted((first, second))]
    assert raws[0] <= raws[1] and scale.holds(raws[0])
    edited = fx.with_value(key, scale.physical(raws[0]))
    saved = Project.parse(BEFORE.with_track(0, BEFORE.tracks[0].with_effects([edited])).text)
    read = saved.tracks[0].effects[0]
    assert scale.normalized(read.raw[key]) == pytest.approx(min(first, second), abs=1e-6)
    assert read.raw | {key: 0} == fx.raw | {key: 0}
    assert math.isfinite(read.value(key))


@pytest.mark.parametrize("seed", range(4))
def test_mangled_project_text_is_refused_or_sound(seed):
    random = Random(seed)
    projects = []
    for _ in range(25):
        with suppress(ProjectError):
            projects.append(Project.parse(mistakes.mangled(TARGET.reference.text, random)))
    assert len(projects) > 15
    for project in projects:
        check_project(project)


def heard(project):
    try:
        return render(project, 0, 0.2, skip_unrenderable=True).tobytes()
    except RenderError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(4))
def test_whatever_scripts_leave_can_be_inspected_scored_and_rendered(seed, tmp_path, monkeypatch):
    write_wav(tmp_path / "bass.wav", noise(1, 0.3))
    write_wav(tmp_path / "voice.wav", noise(2, 0.3))
    random, session, renders = Random(seed), Session(Project(BEFORE.block, tmp_path)), []
    for _ in range(12):
        session.step(action("run_lua", code=mistakes.chunk_script(session.project, random)))
        session.step(action("run_lua", code=mistakes.script(random)))
        check_project(session.project)
        renders.append((session.project, heard(session.project)))
    assert len({audio for _, audio in renders}) > 1
    monkeypatch.setattr(memory, "CACHE", memory.Cache(0))
    monkeypatch.setattr(graph, "_PLANS", LRUCache(0))
    for project, audio in renders:
        assert heard(Project.parse(project.text, tmp_path)) == audio


@seeded
@given(st.sampled_from(["ReaEQ", "ReaComp", "ReaDelay", "ReaLimit"]), st.data())
def test_any_plugin_state_is_unknown_or_sound(name, data):
    state = PLUGINS[name].default_state
    at = data.draw(st.integers(0, len(state)))
    patch = data.draw(st.binary(max_size=8) | st.just(b"\xff" * 8))
    check_state(
        name, (state[:at] + patch + state[at + len(patch) :])[: data.draw(st.integers(0, 999))]
    )


def test_any_action_gives_bounded_calls():
    random = Random(0)
    for _ in range(300):
        check_action("".join(mistakes.step(BEFORE, random) for _ in range(random.randint(1, 3))))
