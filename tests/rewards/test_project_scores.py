"""Each expected value is worked out on paper, from the formulas in docs/scores.md."""

import math

import pytest
from edits import adjust, automate, chain, controls, fader, insert, item

from tomori_env.errors import TomoriError
from tomori_env.project import MASTER, Marker, Project, Send, Track
from tomori_env.project.changes import Difference
from tomori_env.rewards import RewardConfig, Target, score

EMPTY = Project.new([(name, f"{name}.wav", 80) for name in ("Drums", "Bass", "Voice")])
BEFORE = insert(insert(EMPTY, 0, "ReaEQ"), 0, "ReaComp", {"Threshold": -20})
REVERB = {"Wet": -18, "Room size": 70}


def result(reference, delivered, config="project", **options):
    target = Target(BEFORE, reference, ((15, 30), (55, 75)), **options)
    return score(target, delivered, RewardConfig.of(config), backend=None)


@pytest.mark.parametrize(
    ("delivered", "graph_f1", "node_f1", "link_f1"),
    [
        (insert(BEFORE, 2, "ReaVerbate", REVERB), 1, 1, 1),
        (BEFORE, 0, 0, 0),
        # The room went the wrong way: no node matches, but the three links do.
        (insert(BEFORE, 2, "ReaVerbate", {"Wet": -18, "Room size": 40}), 6 / 8, 0, 1),
        # Wet left at its default still counts as raised from the construction baseline.
        (insert(BEFORE, 2, "ReaVerbate", {"Room size": 60}), 1, 1, 1),
        (fader(insert(BEFORE, 2, "ReaVerbate", REVERB), 1, -1), 8 / 9, 2 / 3, 1),
        # Another effect shares only the removal of the link from input to output.
        (insert(BEFORE, 2, "ReaDelay"), 2 / 8, 0, 1 / 3),
        (insert(BEFORE, 1, "ReaVerbate", REVERB), 0, 0, 0),
    ],
)
def test_graph_f1_of_an_insert(delivered, graph_f1, node_f1, link_f1):
    scores = result(insert(BEFORE, 2, "ReaVerbate", REVERB), delivered).scores
    expected = pytest.approx([graph_f1, node_f1, link_f1])
    assert [scores["graph_f1"], scores["node_f1"], scores["link_f1"]] == expected


def test_any_high_pass_is_the_right_direction_for_an_inserted_one():
    reference = insert(BEFORE, 1, "ReaEQ", {"BANDENABLED4": 1, "Freq-High Pass 5": 130})
    assert (
        result(reference, insert(BEFORE, 1, "ReaEQ", {"BANDENABLED4": 1})).scores["graph_f1"] == 1
    )


def test_two_empty_graphs_score_one_and_leave_the_rest_absent():
    assert result(BEFORE, BEFORE).scores == {"graph_f1": 1}


def test_effects_match_by_plugin_and_not_by_guid():
    reference = adjust(BEFORE, 0, 1, {"Ratio": 6})
    rebuilt = chain(insert(BEFORE, 0, "ReaComp", {"Threshold": -20, "Ratio": 6}), 0, [0, 2])
    assert result(reference, rebuilt).reward == 1


def test_parameter_scores_keep_faders_apart():
    reference = fader(controls(adjust(BEFORE, 0, 1, {"Attack": 0.5}), 1, pan=0.4), 2, -3)
    delivered = fader(controls(adjust(BEFORE, 0, 1, {"Attack": 250}), 1, pan=0.39), 2, -2.5)
    outcome = result(reference, delivered)
    assert outcome.scores == pytest.approx(
        {
            "graph_f1": 2 / 3,
            "node_f1": 2 / 3,
            "param_mae": (249.5 / 500 + 0.01 / 2) / 2,
            "param_accuracy": 1 / 2,
            "gain_mae_db": 0.5,
            "gain_accuracy": 0,
        }
    )
    counted = ("required", "gain_required", "opposite", "four_decimal")
    assert [outcome.counts[name] for name in counted] == [2, 1, 1, 0]


@pytest.mark.parametrize(
    ("delivered", "category", "mae"),
    [
        (BEFORE, "unchanged", 2 / 99),
        (adjust(BEFORE, 0, 1, {"Ratio": 2}), "opposite", 4 / 99),
        (adjust(BEFORE, 0, 1, {"Ratio": 1 + 99 * 6}), "invalid", 6 - 5 / 99),
        (chain(BEFORE, 0, [0]), "unmatched", None),
    ],
)
def test_each_way_of_missing_a_control_is_counted(delivered, category, mae):
    outcome = result(adjust(BEFORE, 0, 1, {"Ratio": 6}), delivered)
    assert (outcome.counts[category], outcome.scores["param_accuracy"], outcome.reward) == (1, 0, 0)
    assert outcome.scores.get("param_mae") == pytest.approx(mae)


@pytest.mark.parametrize(
    ("edit", "wanted", "delivered", "reward"),
    [
        (lambda v: fader(BEFORE, 1, v), -4, -1, 1 / 4),
        (lambda v: fader(BEFORE, 1, v), -4, -8, 1 / 2),
        (lambda v: controls(BEFORE, 1, pan=v), 0.5, -0.5, 0),
        (lambda v: adjust(BEFORE, 0, 1, {"Release": v}), 400, 200, 1 / 2),
        (lambda v: adjust(BEFORE, 0, 0, {"Gain-Band 2": v}), 3, 2, 2 / 3),
        (lambda v: insert(BEFORE, 1, "ReaComp", {"Threshold": v}), -24, -18, 3 / 4),
        (lambda v: insert(BEFORE, 1, "ReaComp", {"Threshold": -24, "Ratio": v}), 4, 8, 1 / 2),
        (lambda v: insert(BEFORE, 1, "ReaGate", {"Threshold": v}), -40, -60, 1 / 10),
        (lambda v: insert(BEFORE, 1, "ReaVerbate", {"Wet": -9, "Room size": v}), 60, 80.4, 1 / 2),
        (lambda v: insert(BEFORE, 1, "ReaEQ", {"Gain-Band 3": 2, "Gain-Band 2": v}), 0, 1, 1 / 2),
        (
            lambda v: insert(BEFORE, 1, "ReaEQ", {"BANDENABLED4": 1, "Freq-High Pass 5": v}),
            80,
            40,
            0.5,
        ),
        (lambda v: insert(BEFORE, 1, "ReaVerbate", REVERB | {":bypass": v}), 0, 1, 0),
        (lambda v: insert(BEFORE, 1, "ReaVerbate", REVERB | {":wet": v}), 100, 0, 0),
        (lambda v: controls(insert(BEFORE, 1, "ReaGate"), 1, fx_enabled=v), True, False, 0),
        (lambda v: automate(BEFORE, 1, [(0, v), (80, v)], "PANENV2"), 0.5, 0.25, 1 / 2),
        (lambda v: item(BEFORE, 1, fade_out_s=v), 4, 3, 3 / 4),
        (lambda v: chain(BEFORE, 0, v), [1, 0], [1, 0], 1),
        (lambda v: chain(BEFORE, 0, v), [1, 0], [0, 1], 0),
        (lambda v: chain(BEFORE, 0, v), [0], [0], 1),
    ],
)
def test_progress_is_measured_in_perceptual_units(edit, wanted, delivered, reward):
    assert result(edit(wanted), edit(delivered)).reward == pytest.approx(reward, abs=1e-5)


@pytest.mark.parametrize("share", [0.1, 0.5, 1])
@pytest.mark.parametrize("gain_db", [1, -3, 9])
def test_hedging_between_bands_earns_less_than_choosing_one(gain_db, share):
    references = [insert(BEFORE, 1, "ReaEQ", {f"Gain-Band {band}": gain_db}) for band in (2, 3)]
    hedge = adjust(references[0], 1, 0, {"Gain-Band 3": share * gain_db})
    assert sum(result(reference, references[0]).reward for reference in references) == 1
    assert sum(result(reference, hedge).reward for reference in references) < 1


def test_a_bounded_edit_earns_nothing_past_its_bound():
    reference = fader(BEFORE, 1, 0.2)
    rewards = [result(reference, fader(BEFORE, 1, v), bounded=True).reward for v in (0.1, 0.2, 0.3)]
    assert rewards == pytest.approx([0.5, 1, 0])


def test_the_same_curve_drawn_with_other_points_earns_it_all():
    reference = automate(BEFORE, 1, [(20, 0), (28, 0.8)], "PANENV2")
    delivered = automate(BEFORE, 1, [(0, 0), (20, 0), (24, 0.4), (28, 0.8), (80, 0.8)], "PANENV2")
    assert result(reference, delivered).reward == pytest.approx(1)


RIGHT = fader(BEFORE, 1, -3)


@pytest.mark.parametrize(
    "delivered",
    [
        item(RIGHT, 0, length_s=76),
        item(RIGHT, 0, fade_in_s=10),
        RIGHT.replace(automation_override=5),
        controls(RIGHT, 0, automation_mode=3),
        automate(RIGHT, 0, [(31, 1), (32, 0), (50, 0), (51, 1)]),
        automate(RIGHT, MASTER, [(76, 1), (77, 0)], "MASTERVOLENV2"),
        controls(RIGHT, 2, mute=True),
        RIGHT.with_tracks([0, 1]),
        insert(RIGHT, 0, "ReaDelay", {"1: Length (musical)": 200}),
        insert(RIGHT, 0, "ReaDelay", {"Wet": -80, "1: Feedback": 1}),
        insert(RIGHT, 0, "ReaVerbate", {"Wet": -80, "Room size": 120}),
    ],
)
def test_damage_that_the_excerpts_cannot_hear_forfeits_the_reward(delivered):
    outcome = result(RIGHT, delivered, silent_tracks=frozenset({2}))
    assert outcome.scores["graph_f1"] > 0
    assert outcome.reward == 0


@pytest.mark.parametrize(
    "delivered",
    [
        controls(RIGHT, MASTER, mute=True),
        controls(RIGHT, 0, solo=2),
        controls(RIGHT, 1, main_send=False),
        controls(RIGHT, MASTER, gain=0),
        fader(RIGHT, 2, -100),
        RIGHT.with_tracks([0, 1]),
        RIGHT.with_tracks([0, 1, 2, Track.new("{N}").replace(solo=1)]),
    ],
)
def test_unrequested_silencing_forfeits_the_reward(delivered):
    assert result(RIGHT, delivered).terms["allowed"] == 0


def test_an_envelope_that_is_only_switched_on_is_no_edit():
    assert result(RIGHT, automate(RIGHT, 0, [(0, 1)])).reward == 1


def test_an_envelope_too_dense_to_check_earns_nothing():
    reference = automate(BEFORE, 1, [(20, 0), (28, 0.8)], "PANENV2")
    dense = [(20 + 8 * at / 5000, 0.8 * at / 5000) for at in range(5001)]
    outcome = result(reference, automate(BEFORE, 1, dense, "PANENV2"))
    assert (outcome.scores["graph_f1"], outcome.reward) == (1, 0)


def test_a_requested_envelope_cannot_hide_damage():
    dip = [(20, 1), (21, 0.7), (27, 0.7), (28, 1)]
    spike = [(40, 1), (40.01, 4), (40.02, 1)]
    outcome = result(automate(BEFORE, 1, dip), automate(BEFORE, 1, dip + spike))
    assert (outcome.terms["allowed"], outcome.reward) == (0, 0)


@pytest.mark.parametrize(
    ("after", "described"),
    [
        (controls(BEFORE, 1, selected=True), []),
        (adjust(BEFORE, 0, 0, {"Freq-Band 2": 300.000001}), []),
        (controls(BEFORE, 1, pan_mode=3), []),
        (fader(BEFORE, MASTER, -2), ["Master: volume 0 dB -> -2 dB"]),
        (controls(BEFORE, 1, mute=True), ["Bass: mute 0 -> 1"]),
        (chain(BEFORE, 0, [1, 0]), ["Drums: effects reordered to ReaComp, ReaEQ"]),
        (chain(BEFORE, 0, [0]), ["Drums: remove ReaComp"]),
        (
            insert(BEFORE, 0, "ReaEQ", {"Gain-Band 2": 2}),
            ["Drums: insert ReaEQ #2 (Gain-Band 2 2 dB)"],
        ),
        (BEFORE.with_tracks([Track.new("{N}", "Bus"), 0, 1, 2]), ["Bus: insert track"]),
        (BEFORE.with_tracks([1, 0, 2]), ["Project: track order changed"]),
        (BEFORE.with_markers([Marker(1, "A", 2)]), ["Project: markers changed"]),
        (
            BEFORE.with_track(1, BEFORE.tracks[1].with_receives([Send.new(0)])),
            ["Bass: insert send from Drums (volume 0 dB)"],
        ),
    ],
)
def test_every_change_of_content_is_a_node_and_nothing_else_is(after, described):
    assert Difference.between(BEFORE, after).describe() == described


def test_a_save_on_another_system_changes_nothing():
    text = (
        "<REAPER_PROJECT\n<TRACK {A}\n<FXCHAIN\nBYPASS 0 0 0\n"
        '<VST "VST: ReaFir (Cockos)" reafir.dll 0 "" 1\nAAAA\n>\n>\n'
        "<ITEM\nLENGTH 1\n<SOURCE MIDI\nE 0 90 3c 60\n>\n>\n>\n>\n"
    )
    saved = text.replace(".dll", ".vst.so").replace("\n", "\r\n")
    edited = saved.replace("AAAA", "AAAB").replace("3c", "3d")
    found = (Difference.between(Project.parse(text), Project.parse(t)) for t in (saved, edited))
    assert [len(difference.changes) for difference in found] == [0, 2]


def test_weights_make_a_weighted_mean():
    config = RewardConfig(project=1, audio=0, accuracy=3)
    assert result(RIGHT, fader(BEFORE, 1, -1.5), config).reward == pytest.approx(0.5 / 4)


@pytest.mark.parametrize(
    "options", [{"project": 0, "audio": 0}, {"audio": -1}, {"step_cost": math.nan}]
)
def test_a_senseless_configuration_is_refused(options):
    with pytest.raises(TomoriError, match="at least 0"):
        RewardConfig(**options)
