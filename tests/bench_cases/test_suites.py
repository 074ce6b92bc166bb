import copy
import itertools
import json
import re
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from tomori_env.backends.embedded import EmbeddedBackend
from tomori_env.bench_cases import endless
from tomori_env.bench_cases.suite_files import read_suite
from tomori_env.bench_cases.suites import DATA, open_suite
from tomori_env.bench_cases.wording import worded
from tomori_env.env import TomoriMixEnv
from tomori_env.errors import TomoriError
from tomori_env.reascript.script import Permissions, Workspace
from tomori_env.rewards import mrstft_distance
from tomori_env.tools.actions import action

SHIPPED = {"bench": 1, "bench-wide": 8, "bench-real": 2}
PAPER = {
    "eq": 50,
    "gain_pan": 29,
    "reverb": 14,
    "compression": 11,
    "gate": 6,
    "width": 4,
    "delay": 1,
}


def cases(name, limit=None, **filters):
    suite = open_suite(name, **filters)
    return [suite.case(id) for id in itertools.islice(suite.ids(), limit)]


def contents(project):
    return [(t.gain, t.pan, [(fx.name, fx.state) for fx in t.effects]) for t in project.tracks]


@pytest.mark.parametrize("name", SHIPPED)
def test_each_song_has_the_papers_shape(name):
    steps = cases(name, form="IF1", language="zh")
    songs = {case.song for case in steps}
    assert len(songs) == SHIPPED[name]
    for song in songs:
        ours = [case for case in steps if case.song == song]
        families = Counter(family for case in ours for family in case.families)
        assert Counter(case.kind for case in ours) == {"normal": 72, "overshoot": 19, "repair": 19}
        assert all(abs(families[family] - count) <= 4 for family, count in PAPER.items())


def test_bench_has_330_cases_and_the_papers_subset():
    subset = cases("bench", form="IF0", subset=True)
    assert len(cases("bench")) == 330
    assert Counter(case.kind for case in subset) == {"normal": 22, "overshoot": 7, "repair": 7}
    assert sorted(Counter(case.families for case in subset).values()) == [1, 1, 2, 5, 5, 7, 15]


@pytest.mark.parametrize("name", SHIPPED)
def test_running_every_solution_in_order_gives_each_reference(name):
    backend = EmbeddedBackend()
    for case in sorted(cases(name, form="IF0"), key=lambda case: case.id):
        if case.step == 1:
            workspace = Workspace(case.before)
        workspace = backend.run_lua(workspace, case.solution, Permissions()).workspace
        assert contents(workspace.project) == contents(case.reference), case.id


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_steps_are_audible_and_worded_with_todays_phrasings(name):
    for steps in read_suite(DATA / name)[0]:
        assert min(record.magnitude for record in steps.records) >= 0.001
        assert worded(steps).records == steps.records, "run scripts/freeze-suites --text-only"


def test_the_engine_still_gives_the_recorded_distances():
    (steps,), _ = read_suite(DATA / "bench")
    for case in cases("bench", 8, form="IF0"):
        recorded = steps.by_number[case.step].magnitude
        assert distance(case) == pytest.approx(recorded, rel=0.01), "raise ENGINE_VERSION"


def distance(case):
    case.prepare_audio()
    backend = EmbeddedBackend()
    return mrstft_distance(
        *(
            [backend.render(p, *span) for span in case.excerpts]
            for p in (case.before, case.reference)
        )
    )


def test_measure_audio_finds_the_amount_of_every_signal_dependent_step():
    (steps,), _ = read_suite(DATA / "bench")
    env = TomoriMixEnv("bench", reward="project")

    def reading(track, point, pattern):
        text = env.step(action("measure_audio", track=track, point=point))[0]
        return [float(number) for number in re.findall(pattern + r" (-?[\d.]+)", text)]

    ruled = [record for record in steps.records if record.step.rule]
    assert len({record.step.rule.name for record in ruled}) == 4
    for record in ruled:
        env.reset(options={"case": f"{steps.label}-{record.number:03}-IF2-en"})
        rule, edit, tracks = record.step.rule, record.step.edits[0], env.case.before.tracks
        name, after = tracks[edit.track].name, env.case.reference.tracks[edit.track]
        if rule.name == "match_loudness":
            (ours,), (theirs,) = (
                reading(track, "post_fader", "loudness")
                for track in (name, tracks[rule.other].name)
            )
            assert edit.target - edit.baseline == pytest.approx(theirs - ours, abs=0.21)
        elif rule.name == "cut_resonance":
            octave = np.argmax(reading(name, "pre_fx", r"\d+-\d+")[-10:])
            (eq,) = (fx for fx in after.effects if fx.name == "ReaEQ")
            assert eq.value(f"Freq-Band {2 if octave < 5 else 3}") == pytest.approx(
                31.25 * 2**octave, rel=0.001
            )
        else:
            ranks = [75] if rule.name == "compress_peaks" else [10, 90]
            level = np.mean([reading(name, "pre_fx", f"p{rank}")[0] for rank in ranks])
            assert edit.settings["Threshold"] == pytest.approx(level, abs=0.11)


def test_a_short_run_is_a_fair_spread_with_the_forms_of_a_step_together():
    first = cases("bench", 30)
    assert [case.form for case in first] == ["IF0", "IF1", "IF2"] * 10
    assert len({case.step for case in first}) == 10
    assert len({case.families[0] for case in first}) >= 4
    assert max(case.step for case in first) > 55


def test_filters_limit_ids_and_draws_but_not_lookups():
    suite = open_suite("bench", form="if2", language="zh", family="eq", difficulty="easy")
    rng = np.random.default_rng(0)
    drawn = [suite.draw(rng) for _ in range(20)]
    wanted = {("IF2", "zh", ("eq",), "easy")}
    assert {(c.form, c.language, c.families, c.difficulty) for c in drawn} == wanted
    assert {case.id for case in drawn} <= set(suite.ids())
    other = cases("bench", 1, family="gate")[0]
    assert suite.case(other.id) is other


@pytest.mark.parametrize(
    ("name", "filters", "message"),
    [
        ("bnech", {}, "bench-wide"),
        ("bench", {"form": "IF3"}, "IF0, IF1, IF2"),
        ("bench", {"language": None}, "en, zh"),
        ("train", {"family": "chorus"}, "reverb"),
        ("train", {"subset": True}, "no subset"),
        ("train", {"family": "gain_pan", "difficulty": "medium"}, "gain_pan, medium"),
        ("validation", {"family": "gate", "difficulty": "medium"}, "gate, medium"),
        ("~nobody-at-all/suite", {}, "no suite"),
        (DATA, {}, "not a suite"),
    ],
)
def test_a_wrong_name_or_filter_says_what_there_is(name, filters, message):
    with pytest.raises(TomoriError, match=message):
        open_suite(name, **filters)


@pytest.mark.parametrize("name", ["bench", "train"])
@pytest.mark.parametrize("id", ["", 7, "pop-376-999-IF0-en", "waltz-1000000-001-IF0-en"])
def test_an_unknown_id_gets_an_example(name, id):
    with pytest.raises(TomoriError, match="ids look like"):
        open_suite(name).case(id)


def test_a_folder_named_like_a_built_in_suite_is_never_taken_for_it(tmp_path, monkeypatch):
    shutil.copytree(DATA / "bench", tmp_path / "studio")
    (tmp_path / "bench").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TomoriError, match=r"Write \./studio"):
        open_suite("studio")
    assert open_suite("./studio").checksum == open_suite("bench").checksum


def in_a_new_process(code):
    opening = "import json, sys; from tomori_env.bench_cases.suites import open_suite\n"
    return json.loads(subprocess.check_output([sys.executable, "-c", opening + code]))


def test_a_frozen_case_needs_no_audio_code():
    loaded = in_a_new_process(
        "s = open_suite('bench-real'); s.case(next(s.ids())); print(json.dumps(list(sys.modules)))"
    )
    assert not {"numba", "scipy", "soundfile"} & set(loaded)


def test_a_training_pool_covers_the_families_with_audible_steps():
    steps = cases("train", 24, form="IF0")
    assert len({family for case in steps for family in case.families}) >= 5
    assert all(distance(case) >= 0.001 for case in steps)


@pytest.fixture
def one_pool(monkeypatch):
    """Every visit goes to the same real pool. Yields the (seed, place) that each one asked for."""
    asked, pool = [], endless._pool(endless.FIRST_SEED, 0)
    monkeypatch.setattr(endless, "_pool", lambda *key: asked.append(key) or pool)
    return asked


def test_a_drawn_id_gives_the_same_case_in_another_process(one_pool):
    case = open_suite("train", language="zh").draw(np.random.default_rng(0))
    assert case.wording
    assert in_a_new_process(
        f"c = open_suite('train').case({case.id!r})\n"
        "print(json.dumps([c.request, c.history, c.solution, c.before.text]))"
    ) == [case.request, list(case.history), case.solution, case.before.text]


def test_draws_follow_the_generator_and_its_copies(one_pool):
    suite, rng = open_suite("train", family="eq"), np.random.default_rng(1)
    first = [suite.draw(rng).id for _ in range(40)]
    twin, again = copy.deepcopy(rng), np.random.default_rng(1)
    assert [suite.draw(again).id for _ in range(40)] == first
    del one_pool[:]
    assert [suite.draw(rng).id for _ in range(40)] == [suite.draw(twin).id for _ in range(40)]
    assert one_pool[:40] == one_pool[40:]


def test_draws_keep_opening_pools_but_ever_more_rarely(one_pool):
    suite, rng = open_suite("train", form="IF0"), np.random.default_rng(0)
    for _ in range(600):
        suite.draw(rng)
        rng.spawn(63)
    assert endless.FIRST_POOLS < len(set(one_pool[:100])) < len(set(one_pool)) < 70


def test_no_two_suites_share_a_song(one_pool):
    seeds = [{s.song.seed for s in read_suite(DATA / name)[0]} for name in ("bench", "bench-wide")]
    assert max(seeds[0] | seeds[1]) < endless.FIRST_SEED
    for name in ("train", "validation"):
        del one_pool[:]
        list(itertools.islice(open_suite(name).ids(), 2000))
        seeds.append({seed for seed, _ in one_pool})
    assert all(a and b and not a & b for a, b in itertools.combinations(seeds, 2))
