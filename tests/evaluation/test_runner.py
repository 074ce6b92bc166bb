import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import soundfile
from model_server import MISBEHAVIOURS, ModelServer, completion, failure, replies, solver

from tomori_env.agents import registry
from tomori_env.agents.scripted import NoopAgent
from tomori_env.audio.mixer import render
from tomori_env.bench_cases.suites import open_suite
from tomori_env.errors import TomoriError
from tomori_env.evaluation import IncompleteRunError, evaluate, runner
from tomori_env.evaluation.folder import RunFolder
from tomori_env.project import read_project
from tomori_env.rewards import RewardConfig
from tomori_env.tools.tool import Tool
from tomori_env.tools.workflows import WORKFLOWS

pytestmark = pytest.mark.usefixtures("workplace")
KEY = "sk-not-a-real-key-0123456789"


@pytest.fixture
def run(suite):
    def run(agent="own:Seeded", out="run", **options):
        return evaluate(agent, out=out, **{"suite": suite, "reward": "project"} | options)

    return run


def rows(folder="run"):
    return RunFolder(folder).rows()


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_command_prints_the_table_and_makes_a_folder(tomori, suite):
    result = tomori("eval", "--agent", "oracle", "--suite", suite, "--form", "if0", "--limit", 3)
    (folder,) = Path("runs").iterdir()
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    assert result.exit_code == 0
    assert "IF0" in result.stdout and "embedded" in result.stdout and str(folder) in result.stdout
    assert list(summary["by_form"]) == ["IF0"]
    figures = summary["by_form"]["IF0"]
    assert figures["cases"] == len(rows(folder)) == 3
    assert all(isinstance(value, int | float) for value in figures.values())
    for name in ("reward", "graph_f1", "param_accuracy", "error_reduction", "in_range"):
        assert figures[name] == pytest.approx(1)


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_the_oracle_earns_one_in_every_workflow(run, workflow):
    assert run("oracle", workflow=workflow, form="IF0")["overall"]["reward"] == pytest.approx(1)
    assert ("measure_audio" in RunFolder("run").manifest()["tools"]) == (workflow != "no_analysis")


def test_doing_nothing_earns_nothing_and_unmeasured_scores_stay_absent(run):
    overall = run("noop")["overall"]
    assert overall["reward"] == overall["graph_f1"] == 0
    assert not overall.keys() & {"error_reduction", "in_range", "mert_direction", "tokens", "valid"}


def test_a_step_cost_is_charged_as_in_the_environment(run):
    summary = run("oracle", reward=RewardConfig(audio=0, step_cost=0.1), limit=1)
    assert summary["overall"]["reward"] == pytest.approx(0.6)


def test_results_depend_on_the_seed_but_not_on_concurrency_or_selection(run):
    assert run(repeats=2, concurrency=8) == run(out="serial", repeats=2)
    run(out="part", form="IF1")
    run(out="other", repeats=2, seed=1)
    rewards = [
        {(r["case"], r["repeat"]): r["reward"] for r in rows(f)} for f in ("run", "part", "other")
    ]
    assert rewards[1].items() <= rewards[0].items()
    assert rewards[0] != rewards[2]
    assert len({rewards[0]["曲-001-IF0-en", repeat] for repeat in (0, 1)}) == 2


@pytest.mark.parametrize(
    ("options", "ended", "steps"),
    [
        ({"max_steps": 3}, "steps", 3),
        ({"max_tokens": 150}, "tokens", 2),
        ({"max_seconds": 0.01, "agent_options": {"pause_s": 0.02}}, "seconds", 1),
    ],
)
def test_a_spent_budget_scores_the_project_as_it_stands(run, options, ended, steps):
    overall = run("own:Talkative", form="IF0", family="gain_pan", **options)["overall"]
    first = rows()[0]
    assert (first["ended"], first["steps"], first["tokens"]) == (ended, steps, 100 * steps)
    assert first["reward"] == pytest.approx(1)
    assert overall[f"ended_{ended}"] == 3 and overall["first_attempt"] == 0


def test_deliveries_open_after_the_stems_are_gone_and_the_folder_has_moved(make_suite, tmp_path):
    suite = make_suite(tmp_path / "mine")
    evaluate("oracle", suite=suite, out="run", wavs=True, limit=6)
    shutil.rmtree(tmp_path / "mine")
    moved = Path("run").rename("moved")
    name = f"{rows(moved)[0]['case']}-r0"
    audio = render(read_project(moved / "projects" / f"{name}.rpp"), 0, 9)
    saved, rate = soundfile.read(moved / "wavs" / f"{name}-0-9s.wav", dtype="float32")
    assert rate == 48_000 and audio.std() > 0.01 and (audio == saved.T).all()
    assert len(list((moved / "projects" / "media").iterdir())) == 2


@pytest.mark.parametrize("cut", [1, 2, 300, 3000])
def test_a_run_whose_last_record_was_cut_off_resumes_to_the_same_summary(run, cut):
    run()
    whole, results = Path("run/summary.json").read_bytes(), Path("run/results.jsonl")
    first = results.read_bytes().splitlines()[0]
    results.write_bytes(results.read_bytes()[:-cut])
    run()
    assert Path("run/summary.json").read_bytes() == whole
    assert results.read_bytes().splitlines()[0] == first


def test_a_killed_run_holds_its_folder_until_it_dies_and_then_resumes(run, suite):
    Path("stall").touch()
    options = ["--agent", "own:Stalling", "--suite", suite, "--reward", "project", "--out", "run"]
    program = [sys.executable, "-P", "-c", "from tomori_env.cli import main; main()", "eval"]
    with subprocess.Popen([*program, *options]) as process:
        try:
            while not (Path("stalled").exists() and len(rows()) == 6):
                assert process.poll() is None
                time.sleep(0.02)
            with pytest.raises(TomoriError, match="Another process"):
                run("own:Stalling")
        finally:
            process.kill()
    Path("stall").unlink()
    kept = rows()
    assert run("own:Stalling") == run("own:Stalling", out="whole")
    assert rows()[:6] == kept


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"agent": "noop"}, "agent"),
        ({"limit": 2}, "limit: null -> 2"),
        ({"reward": "full"}, "reward.audio"),
        ({"suite": "bench"}, "suite_checksum"),
        ({"workflow": "no_analysis"}, "workflow"),
    ],
)
def test_another_configuration_is_refused_and_nothing_is_touched(run, change, named):
    run()
    before = contents("run")
    with pytest.raises(TomoriError, match=named):
        run(**change)
    assert contents("run") == before


def test_an_edited_agent_is_another_configuration_but_a_moved_suite_is_not(run, suite):
    summary = run()
    copy = shutil.copytree(suite, "copy")
    assert run(suite=Path(copy), concurrency=3, retries=0) == summary
    Path("own.py").write_text(Path("own.py").read_text() + "# Edited.\n")
    with pytest.raises(TomoriError, match="agent_sha256"):
        run()


@pytest.mark.parametrize(
    "files",
    [
        {"notes.txt": "mine"},
        {"results.jsonl": "{}"},
        {"run.json": "[1"},
        {"run.json": '{"format": 2}'},
    ],
)
def test_a_folder_that_is_no_run_of_ours_is_left_alone(run, files):
    Path("run").mkdir()
    for name, text in files.items():
        Path("run", name).write_text(text)
    before = contents("run")
    with pytest.raises(TomoriError, match=r"not a run folder|damaged"):
        run()
    assert contents("run") == before


@pytest.mark.parametrize("line", [b"{oops\n", b'{"case": "x", "repeat": 0}\n'])
def test_a_damaged_line_in_the_middle_is_named(run, line):
    run()
    lines = Path("run/results.jsonl").read_bytes().splitlines(keepends=True)
    Path("run/results.jsonl").write_bytes(b"".join([lines[0], line, *lines[2:]]))
    with pytest.raises(TomoriError, match="Line 2"):
        run()


def test_an_outage_is_reported_unscored_and_the_episodes_go_on_later(tomori, suite, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    command = ["eval", "--agent", "own:Unlucky", "--suite", suite, "--reward", "project", "--out"]
    tomori(*command, "calm")
    Path("outage").touch()
    result = tomori(*command, "run")
    summary = RunFolder("run").read("summary.json")
    assert result.exit_code == 1 and "3 of 12 episodes have no score" in result.stderr
    assert "INCOMPLETE" in result.stdout
    assert (summary["complete"], summary["unscored"], summary["overall"]["cases"]) == (False, 3, 9)
    Path("outage").unlink()
    assert tomori(*command, "run").exit_code == 0
    assert [row["scores"] for row in rows()] == [row["scores"] for row in rows("calm")]
    assert [row["failures"] for row in rows()] == [0] * 3 + [3] * 3 + [0] * 6
    assert RunFolder("run").read("summary.json")["overall"]["first_attempt"] == 0.75
    assert not any(KEY.encode() in text for text in contents("run").values())


@pytest.mark.parametrize(
    ("way", "error"), [("outage", IncompleteRunError), ("crash", RuntimeError)]
)
def test_a_policy_cannot_take_back_an_edit_by_failing(run, way, error):
    options = {"form": "IF0", "family": "gain_pan", "limit": 1}
    Path(way).touch()
    with pytest.raises(error):
        run("own:Regretful", **options)
    with pytest.raises(TomoriError, match="another configuration"):
        run("own:Regretful", **options, seed=1)
    Path(way).unlink()
    run("own:Regretful", **options)
    actions = RunFolder("run").transcript(rows()[0])["actions"]
    assert len(actions) == 2 and "10^(20/20)" in actions[0]


def test_a_long_outage_ends_the_run_early(run, monkeypatch):
    monkeypatch.setattr(runner, "GIVE_UP_AFTER", 4)
    with pytest.raises(IncompleteRunError, match="12 of 12") as caught:
        run("own:Down")
    assert caught.value.summary["overall"] == {}
    assert len(list(Path("run/unscored").iterdir())) == 4


@pytest.mark.parametrize(
    ("agent", "error", "cause"),
    [
        ("own:Buggy", ZeroDivisionError, "division"),
        ("own:Quitting", TomoriError, "exit"),
        ("own:Wordless", TomoriError, "must return text"),
        ("orcale", TomoriError, "must be oracle"),
    ],
)
def test_an_agents_own_fault_stops_the_run_and_frees_the_folder(run, agent, error, cause):
    with pytest.raises(error, match=cause):
        run(agent)
    assert rows() == []
    assert run("noop")["complete"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"suite": "train"}, "no end"),
        ({"limit": 0}, "limit"),
        ({"limit": 10**30}, "limit"),
        ({"agent": "builtins:dict"}, "Cannot make"),
        ({"agent": "oracle", "agent_options": {"case": 3}}, "no options"),
        ({"max_seconds": float("nan")}, "max_seconds"),
        ({"limt": 3}, "limt"),
        ({"concurrency": 10**6}, "concurrency"),
        ({"base_url": "http://127.0.0.1:1/v1"}, "base_url"),
    ],
)
def test_bad_options_are_named(run, options, cause):
    with pytest.raises(TomoriError, match=cause):
        run(**options)


def test_a_misbehaving_server_that_plays_the_solutions_scores_one(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    bench = open_suite("bench")
    script = solver(map(bench.case, bench.ids()), MISBEHAVIOURS)
    with ModelServer(script, key=KEY) as server:
        summary = evaluate("openai:scripted", base_url=server.url, reward="project", out="run")
    assert summary["overall"]["cases"] == 330
    assert summary["overall"]["reward"] == pytest.approx(1)
    assert summary["overall"]["tokens"] > 0
    assert not any(KEY.encode() in text for text in contents("run").values())


def test_a_wrong_key_stops_the_run_at_once(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(replies(completion("Hello")), key="another") as server:
        with pytest.raises(TomoriError, match="Check the key"):
            run("openai:scripted", base_url=server.url, concurrency=1, repeats=20)
        assert len(server.requests) < 10


def test_a_model_goes_on_with_its_conversation_after_an_outage(run, suite):
    cases = open_suite(suite)
    solve, down = solver(map(cases.case, cases.ids())), [True]

    def script(body):
        return (503, {}) if down[0] and len(body["messages"]) > 4 else solve(body)

    with ModelServer(script) as server:
        options = {"base_url": server.url, "agent_options": {"retries": 0}, "form": "IF0"}
        with pytest.raises(IncompleteRunError, match="4 of 4"):
            run("openai:scripted", **options)
        down[0], server.requests[:] = False, []
        overall = run("openai:scripted", **options)["overall"]
    assert len(server.requests) == 4
    assert (overall["reward"], overall["tokens"]) == (pytest.approx(1), 330)


def test_credentials_among_the_options_are_not_recorded(run):
    options = {"api_key": KEY, "headers": {"Authorization": KEY}, "temperature": 0}
    options |= {"servers": [{"accessToken": KEY}], "other_url": f"http://me:{KEY}@[bad"}
    run("own:Curious", agent_options=options, base_url=f"http://me:{KEY}@127.0.0.1/v1?k={KEY}")
    assert not any(KEY.encode() in text for text in contents("run").values())
    recorded = RunFolder("run").manifest()["config"]["agent_options"]
    assert (recorded["temperature"], recorded["base_url"]) == (0, "http://127.0.0.1/v1")


def test_a_checkpoint_that_was_trained_further_is_another_configuration(run, monkeypatch):
    monkeypatch.setattr(registry, "_load", lambda name: lambda path: NoopAgent())
    Path("policy").mkdir()
    Path("policy/weights").write_text("early")
    summary = run("sb3:policy", out="policy/run", limit=1)
    assert run("sb3:policy", out="policy/run", limit=1) == summary
    Path("policy/weights").write_text("later on")
    with pytest.raises(TomoriError, match="agent_sha256"):
        run("sb3:policy", out="policy/run", limit=1)


def test_another_description_of_a_tool_is_another_configuration(run, monkeypatch):
    run(limit=1)
    monkeypatch.setattr(Tool, "usage", "Reworded.")
    with pytest.raises(TomoriError, match="text_prompt"):
        run(limit=1)


def test_waiting_out_a_rate_limit_is_not_charged_to_the_episode(run, suite, monkeypatch):
    clock, cases = [0.0], open_suite(suite)
    fake = SimpleNamespace(monotonic=lambda: clock[0], sleep=lambda s: clock.insert(0, 100.0))
    for module in ("agents.openai", "evaluation.episode"):
        monkeypatch.setattr(f"tomori_env.{module}.time", fake)
    solve = solver(map(cases.case, cases.ids()))
    with ModelServer(lambda body: solve(body) if clock[0] else failure(429, "Slow.")) as server:
        run("openai:scripted", base_url=server.url, limit=1, max_seconds=50)
    (row,) = rows()
    assert (row["ended"], row["reward"], row["seconds"]) == ("delivered", pytest.approx(1), 0)


def test_tokens_that_a_server_does_not_report_are_absent_rather_than_zero(run):
    with ModelServer(replies(completion("Done.", usage=False))) as server:
        overall = run("openai:scripted", base_url=server.url, limit=1)["overall"]
    assert not overall.keys() & {"tokens", "usage_prompt_tokens", "usage_completion_tokens"}
    assert overall["usage_replies_without_usage"] == 1


def test_an_agents_own_objects_are_recorded_as_plain_data(run):
    assert run("own:Untidy", limit=1)["overall"]["tokens"] == 7
    question, answer = RunFolder("run").transcript(rows()[0])["messages"]
    assert question == {"role": "user", "content": "\ud83d", "score": None}
    assert answer.keys() == {"role", "content"}


def test_a_case_that_always_fails_does_not_keep_the_others_from_running(run):
    for _ in range(2):
        with pytest.raises(TomoriError, match="content filter"):
            run("own:Filtered")
    assert len(rows()) >= 9 and not any(row["failures"] for row in rows())


def test_what_scoring_lacks_is_found_before_any_agent_acts(make_suite, tmp_path):
    suite = make_suite(tmp_path / "mine")
    next(tmp_path.glob("mine/*/*/bass.wav")).write_bytes(b"Changed")
    with pytest.raises(TomoriError, match=r"bass\.wav has changed"):
        evaluate("own:Buggy", suite=suite, out="run")
