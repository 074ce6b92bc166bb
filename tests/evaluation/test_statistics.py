import json
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

from tomori_env.evaluation.statistics import paired, summarize
from tomori_env.evaluation.tables import comparison_tables


def row(
    step, form="IF0", *, reward=0.5, repeat=0, counts=None, families=("eq",), tags=(), **scores
):
    return {
        "case": f"song-{step}-{form}",
        "song": "song",
        "step": step,
        "form": form,
        "repeat": repeat,
        "families": list(families),
        "tags": list(tags),
        "reward": reward,
        "scores": scores,
        "counts": defaultdict(float, counts or {}),
        "ended": "delivered",
        "failures": 0,
        "usage": {},
        "seconds": 1.0,
    }


def overall(*rows):
    return summarize(rows, len(rows))["overall"]


def test_accuracy_pools_controls_while_other_scores_average_cases():
    one = row(1, counts={"required": 1, "within_tolerance": 1}, param_mae=0, param_accuracy=1)
    three = row(2, counts={"required": 3, "within_tolerance": 0}, param_mae=0.3, param_accuracy=0)
    figures = overall(one, three, row(3))
    assert (figures["param_accuracy"], figures["param_mae"]) == (0.25, 0.15)
    assert "gain_accuracy" not in figures and "correlation" not in figures


@pytest.mark.parametrize(("prefix", "score"), [("", "edit_progress"), ("mert_", "mert_progress")])
def test_shares_count_audible_cases_and_include_their_bounds(prefix, score):
    heard = {"audible": 1, "mert_audible": 1}
    progresses = (0.49, 0.5, 0.75, 1.25, 1.5, 1.51, -1)
    rows = [row(step, counts=heard, **{score: value}) for step, value in enumerate(progresses)]
    rows += [row(8, counts=heard, valid=0), row(9, counts=heard | {"audible": 0}, **{score: 1})]
    figures = overall(*rows)
    shares = [figures[prefix + name] for name in ("in_range", "strict", "excess")]
    assert shares == [4 / 8, 2 / 8, 1 / 8]


def test_failing_never_beats_the_worst_valid_delivery():
    heard = {"audible": 1, "mert_audible": 1}
    worst = {"error_reduction": 0, "correlation": -1, "mert_direction": -1, "edit_progress": -1}
    other = row(1, counts=heard, valid=1, **dict.fromkeys(worst, 0.6))
    failed = overall(other, row(2, counts=heard, valid=0, error_reduction=0))
    valid = overall(other, row(2, counts=heard, valid=1, **worst))
    for name in ("error_reduction", "correlation", "mert_direction", "in_range"):
        assert failed[name] == valid[name]
    assert (failed["valid"], failed["first_attempt"]) == (0.5, 0.5)


def test_a_cases_repeats_share_its_weight():
    figures = overall(row(1, reward=1), row(1, reward=0, repeat=1), row(2, reward=0))
    assert (figures["cases"], figures["episodes"], figures["reward"]) == (2, 3, 0.25)


def test_a_step_counts_in_each_of_its_families_and_one_step_gives_no_interval():
    summary = summarize([row(1, families=("eq", "gate"), link_f1=1), row(2, reward=0)], 2)
    assert {name: own["cases"] for name, own in summary["by_family"].items()} == {
        "eq": 2,
        "gate": 1,
    }
    assert summary["intervals"]["by_family"]["gate"] == {}
    assert summary["intervals"]["overall"]["reward"] == [0, 0.5]
    assert "link_f1" not in summary["intervals"]["overall"]
    json.dumps(summary, allow_nan=False)


def test_intervals_agree_with_scipy_and_copies_of_a_step_do_not_narrow_them():
    rewards = np.random.default_rng(1).beta(0.5, 1, 60)
    rows = [row(s, form, reward=x) for s, x in enumerate(rewards) for form in ("IF0", "IF1", "IF2")]
    expected = stats.bootstrap([rewards], np.mean, method="percentile", random_state=2)
    summary = summarize(rows, len(rows))
    interval = summary["intervals"]["overall"]["reward"]
    assert interval == pytest.approx(list(expected.confidence_interval), abs=0.005)
    assert summarize(rows[::-1], len(rows)) == summary


def test_differences_are_paired_by_step_on_the_shared_cases():
    rewards = np.random.default_rng(1).random(30)
    first = [row(s, form, reward=x) for s, x in enumerate(rewards) for form in ("IF0", "IF2")]
    gains = {"IF0": lambda step: 0.01 + step / 100, "IF2": lambda step: 0.01 - step / 100}
    second = [r | {"reward": r["reward"] + gains[r["form"]](r["step"])} for r in first[2:]]
    comparison = paired(first, second)
    pooled = comparison["overall"]
    assert pooled["cases"] == 58
    assert pooled["reward"]["first"] == pytest.approx(rewards[1:].mean())
    assert pooled["reward"]["interval"] == pytest.approx([0.01, 0.01])
    low, high = comparison["by_form"]["IF0"]["reward"]["interval"]
    assert 0.12 < low < 0.16 < high < 0.2


def test_signal_dependent_steps_are_summarised_and_compared_by_themselves():
    first = [row(1, tags=["signal_dependent"], reward=0.25), row(2, tags=["insert"], reward=1)]
    summary = summarize(first, 2)
    assert summary["by_tag_and_form"]["signal_dependent"]["IF0"]["reward"] == 0.25
    *_, table = comparison_tables(paired(first, [r | {"reward": 0.75} for r in first]))
    assert table.title == "Signal-dependent steps: 1 cases in both"
    assert [cell for cell, _ in table.rows[0][:4]] == ["Reward", "0.250", "0.750", "+0.500"]


def test_link_f1_is_also_given_over_all_cases_as_in_the_papers_diagnostics():
    figures = overall(row(1, link_f1=0), row(2, link_f1=0.5), row(3), row(4))
    assert (figures["link_f1"], figures["link_f1_all"]) == (0.25, 0.625)
