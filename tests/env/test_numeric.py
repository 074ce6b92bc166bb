import copy
import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from tiny_encoder import write_encoder
from worded_steps import MIXED, project_of

from tomori_env.env.numeric.clauses import Numbers, parse_request
from tomori_env.env.numeric.encoder import DESCRIPTIONS, Encoder, open_encoder
from tomori_env.env.numeric.features import CALLS, EPISODE, OPERATIONS, ROWS, observation_space
from tomori_env.env.numeric.moves import AMOUNTS, MOVES
from tomori_env.env.numeric.view import NumericView
from tomori_env.errors import TomoriError
from tomori_env.session import Rules, Session
from tomori_env.tools.readback import summary

NAMES = [track.name for track in MIXED.tracks]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def make(encoder):
    options = {"suite": "bench", "reward": "project", "encoder": encoder}
    return lambda **more: gym.make("TomoriMixNumeric-v0", **options | more).unwrapped


def choice(row, operation, amount="usual"):
    return np.array([row, OPERATIONS.index(operation), AMOUNTS.index(amount)])


def play(encoder, request, *choices, project=MIXED, **rules):
    session = Session(project, Rules(**rules))
    view = NumericView(session.start(request), open_encoder(encoder))
    for chosen in choices:
        view.read(session.step(view.compile(choice(*chosen))))
    return view, session


@pytest.mark.filterwarnings("ignore:.*unconventional shape")
def test_both_checkers_pass(make):
    check_env(make(workflow="no_analysis"), skip_render_check=True)
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(make())


def test_the_step_limit_is_observed_and_terminates(make):
    env = make(max_steps=3)
    left, ends = [env.reset(seed=0)[0]["episode"][EPISODE.index("steps left")]], []
    for _ in range(3):
        observation, _, terminated, truncated, info = env.step(choice(0, "inspect"))
        left.append(observation["episode"][EPISODE.index("steps left")])
        ends.append((terminated, truncated))
    assert left == pytest.approx([0.3, 0.2, 0.1, 0])
    assert ends == [(False, False), (False, False), (True, False)]
    assert info["scores"]["graph_f1"] == 0


def test_random_actions_never_fail_and_stay_in_the_space(make):
    env = make(workflow="no_analysis", language="zh")
    env.action_space.seed(0)
    for seed in range(25):
        env.reset(seed=seed)
        ended = False
        while not ended:
            observation, _, ended, _, _ = env.step(env.action_space.sample())
            assert observation in env.observation_space
        assert env.text.session.desk.failed_scripts == 0


def test_a_copy_goes_its_own_way(make):
    env = make()
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    twin.step(choice(0, "volume up"))
    assert (env.view.edited, twin.view.edited) == ([], [0])
    assert env.text.session.project == env.text.case.before != twin.text.session.project


def test_bad_input_is_named(make, tmp_path):
    with pytest.raises(TomoriError, match="Cannot load the sentence encoder"):
        make(encoder=tmp_path)
    env = make()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="An action must be in"):
        env.step(np.array([0, len(OPERATIONS), 0]))


def test_every_move_has_descriptions_that_it_is_like(encoder):
    assert {move.name for move in MOVES} <= DESCRIPTIONS.keys()
    likeness = open_encoder(encoder).meaning(DESCRIPTIONS["width up"][0]).likeness
    assert list(DESCRIPTIONS)[likeness.argmax()] == "width up"


@pytest.mark.parametrize(
    ("request_", "words", "tracks", "numbers"),
    [
        ('Turn the "Bass" track up by 2.5 dB.', "turn it up by 1 db.", (1,), Numbers(db=2.5)),
        ("Match the drums to the vocal.", "match it to that.", (0, 3), Numbers()),
        (
            "Cut band 2 near 2 kHz on the bass.",
            "cut band 2 near 1 hz on it.",
            (1,),
            Numbers(hz=2e3),
        ),
        ("把“Bass”轨的压缩比设为 6:1。", "把它的压缩比设为1:1。", (1,), Numbers(other=6)),
    ],
)
def test_a_clause_is_parted_from_its_tracks_and_numbers(encoder, request_, words, tracks, numbers):
    assert parse_request(request_, NAMES, open_encoder(encoder)).clauses == (
        (words, tracks, numbers),
    )


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("Well, mute the bass. And then: pan the drums.", ["well, mute it.", "pan it."]),
        ("Mute the bass. On the drums, add air.", ["mute it.", "on it, add air."]),
        ("贝斯太响。另外，鼓组太闷。", ["它太响。", "它太闷。"]),
    ],
)
def test_a_later_clause_loses_its_link(encoder, request_, words):
    request = parse_request(request_, NAMES, open_encoder(encoder))
    assert [clause.words for clause in request.clauses] == words


def test_sentences_are_kept_on_disk_for_each_set_of_weights(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("TOMORI_CACHE", str(tmp_path / "cache"))
    first = Encoder(encoder)
    known = set(tmp_path.rglob("*.npy"))
    fresh = first.meaning("more cowbell").embedding
    (stored,) = set(tmp_path.rglob("*.npy")) - known
    written = stored.stat().st_ino
    assert np.array_equal(Encoder(encoder).meaning("more cowbell").embedding, fresh)
    assert stored.stat().st_ino == written
    stored.write_bytes(stored.read_bytes()[:140])
    assert np.array_equal(Encoder(encoder).meaning("more cowbell").embedding, fresh)
    other = Encoder(write_encoder(tmp_path / "other", width=8))
    assert len(other.meaning("more cowbell").embedding) == other.size != len(fresh)


def test_a_request_with_no_mention_goes_to_the_likest_name(encoder):
    assert parse_request("bass", NAMES, open_encoder(encoder)).clauses[0].tracks == (1,)


def test_each_edit_brings_up_the_next_clause(encoder):
    request = "Too much. Turn the bass up. Also, pan the drums left."
    view, _ = play(encoder, request)
    assert (view.clause.tracks, view.clauses_left) == ((1,), 2)
    view, _ = play(encoder, request, (1, "volume up"))
    assert (view.clause.tracks, view.clauses_left) == ((0,), 1)


@pytest.mark.parametrize("move", [move.name for move in MOVES])
def test_a_move_does_to_the_project_what_the_view_expects(encoder, move):
    edited = 0
    for track in range(len(NAMES)):
        view, session = play(encoder, "Mix.", (0, "inspect"), (track, move))
        assert summary(view.project).split("\n")[1:] == summary(session.project).split("\n")[1:]
        assert bool(view.edited) == (session.project != MIXED)
        edited += len(view.edited)
    assert edited


@pytest.mark.parametrize(
    ("request_", "move", "amount", "shown"),
    [
        ("the drums, 2 dB", "volume down", "by the stated number", '"Drums": -4.5 dB'),
        ("the drums, 30%", "pan up", "to the stated number", "pan 0.3"),
        ("the drums, 50 ms", "attack up", "to the stated number", "Attack = 50.0 ms"),
        ("the drums, 2 dB at 300 Hz", "low_mids up", "by the stated number", "Band 2 = -2.0 dB"),
    ],
)
def test_stated_numbers_give_amounts(encoder, request_, move, amount, shown):
    _, session = play(encoder, request_, (0, "inspect"), (0, move, amount))
    assert shown in summary(session.project)


def test_what_does_not_apply_only_inspects(encoder):
    view, _ = play(encoder, "Mix the vocal.")
    for chosen in (choice(3, "remove ReaEQ"), choice(3, "gate up", "midway")):
        assert json.loads(view.compile(chosen))["name"] == "inspect_project"


def test_a_refused_edit_is_measured_for_the_next_time(encoder):
    view, _ = play(encoder, "Mix.", (0, "volume up"), workflow="forced_measurement")
    assert not view.edited
    assert view.compile(choice(0, "volume up")).startswith('{"name": "measure_audio"')


@pytest.mark.parametrize(
    ("family", "call", "move", "amount"),
    [
        ("gate", "measure source", "gate up", "midway"),
        ("compression", "measure source", "compression down", "p75"),
        ("eq", "measure source", "resonance", "strongest octave"),
    ],
)
def test_measured_amounts_solve_signal_dependent_cases(make, family, call, move, amount):
    env = make(family=family, form="IF2")
    cases = map(env.text.suite.case, env.text.suite.ids())
    case = next(case for case in cases if "signal_dependent" in case.tags)
    for _ in range(2):  # The second time, the measurement is remembered.
        env.reset(options={"case": case})
        row = env.view.clause.tracks[0]
        for chosen in ((row, "inspect"), (row, call), (row, move, amount), (row, CALLS[0])):
            reward = env.step(choice(*chosen))[1]
        assert reward > 0.97  # Readings are rounded to 0.1 dB.


def test_a_loudness_is_measured_again_after_an_edit(make):
    env = make()
    case = env.text.suite.case(next(env.text.suite.ids()))
    first, second = (track.name for track in case.before.tracks[:2])
    request = {"request": f'Match "{first}" to "{second}".'}
    env.reset(options={"case": type(case)(**vars(case) | request)})
    env.step(choice(0, "measure loudness"))
    env.step(choice(0, "match", "loudness gap"))
    assert env.view.edited == [0]
    env.step(choice(0, "measure loudness"))
    assert env.view.heard[0]["loudness gap"] == pytest.approx(0, abs=0.11)


def test_a_large_project_shows_the_track_that_is_meant(encoder):
    project = project_of([f"Stem {number}" for number in range(100)])
    view, session = play(encoder, 'Raise "Stem 77".', (ROWS - 1, "volume up"), project=project)
    assert view.observe() in observation_space(open_encoder(encoder).size)
    assert session.project.tracks[77].gain > 1
