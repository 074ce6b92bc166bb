import json
import shutil
from pathlib import Path

import pytest
from model_server import ModelServer, _problem, solver

from tomori_env.bench_cases.suites import open_suite
from tomori_env.evaluation import compare, conversations, evaluate, rescore
from tomori_env.evaluation.folder import RunFolder

pytestmark = pytest.mark.usefixtures("workplace")


def test_compare_gives_b_minus_a_and_says_how_the_runs_differ(tomori, suite):
    evaluate("noop", suite=suite, reward="project", out="a")
    evaluate("oracle", suite=suite, reward="project", form="IF0", out="b")
    result = tomori("compare", "a", "b")
    assert '"noop" -> "oracle"' in result.stdout and "+1.000 *" in result.stdout
    figures = json.loads(tomori("compare", "b", "a", "--json").stdout)["overall"]
    assert (figures["cases"], figures["graph_f1"]["interval"]) == (4, [-1, -1])


def test_compare_pairs_neither_other_suites_nor_other_rewards(tomori, suite):
    evaluate("noop", suite=suite, reward="project", limit=1, out="a")
    evaluate("noop", suite=suite, limit=1, out="heard")
    evaluate("noop", suite=suite, reward="project", form="IF2", out="apart")
    evaluate("noop", reward="project", limit=1, out="bench")
    assert "reward" not in compare("a", "heard")["overall"]
    assert "across suites" in tomori("compare", "a", "bench").stderr
    assert "no scored case in common" in tomori("compare", "a", "apart").stderr


@pytest.mark.parametrize("command", [["compare", "."], ["rescore"], ["export"], ["report"]])
def test_commands_refuse_what_is_not_a_run(tomori, command):
    result = tomori(*command, "nowhere")
    assert result.exit_code == 1 and "not a run folder" in result.stderr
    assert not Path("nowhere").exists()


@pytest.mark.parametrize("agent", ["own:Seeded", "own:Muting", "own:Bouncing"])
def test_rescoring_needs_only_the_folder_and_gives_the_same_rows(
    tomori, make_suite, tmp_path, agent
):
    summary = evaluate(agent, suite=make_suite(tmp_path / "mine"), form="IF0", out="run")
    assert summary["overall"]["valid"] == (agent != "own:Muting")
    assert Path("run/projects/own-renders").exists() == (agent == "own:Bouncing")
    shutil.rmtree(tmp_path / "mine")
    run = RunFolder(Path("run").rename("moved"))
    before = run.results.read_bytes()
    assert tomori("rescore", "moved").exit_code == 0
    assert run.results.read_bytes() == before == Path("moved/scorings/1/results.jsonl").read_bytes()


@pytest.mark.parametrize("agent", ["own:Seeded", "own:Bouncing"])
def test_audio_scores_can_be_added_to_a_run_that_kept_no_media(suite, agent):
    evaluate(agent, suite=suite, form="IF0", reward="project", out="run")
    assert not Path("run/projects/media").exists()
    heard = evaluate(agent, suite=suite, form="IF0", out="heard")
    assert rescore("run", reward="full") == heard


def test_mert_can_be_added_and_a_failed_attempt_changes_nothing(tomori, suite):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "conv_dim": [8] * 7}
    config = transformers.HubertConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)
    transformers.HubertModel(config).save_pretrained("mert")
    transformers.Wav2Vec2FeatureExtractor(sampling_rate=24_000).save_pretrained("mert")
    plain = evaluate("oracle", suite=suite, form="IF0", out="run")
    Path("empty").mkdir()
    assert tomori("rescore", "run", "--mert", Path("empty").absolute()).exit_code == 1
    assert RunFolder("run").read("summary.json") == plain
    assert "MERT" in tomori("rescore", "run", "--mert", Path("mert").absolute()).stdout
    figures = RunFolder("run").read("summary.json")["overall"]
    assert plain["overall"].items() <= figures.items()
    assert (figures["mert_direction"], figures["mert_in_range"]) == pytest.approx((1, 1))


def test_the_oracles_transcripts_export_as_chats_that_a_strict_server_accepts(tomori, suite):
    evaluate("oracle", suite=suite, reward="project", out="run")
    assert tomori("export", "run", "--min-reward", 1).exit_code == 0
    chats = [json.loads(line) for line in Path("run/chats.jsonl").read_bytes().splitlines()]
    messages = chats[0]["messages"]
    called = [call["function"] for message in messages for call in message.get("tool_calls", [])]
    assert len(chats) == 12 and _problem(messages[:-1]) is None
    assert [f["name"] for f in called] == [
        "inspect_project",
        "run_lua",
        "inspect_project",
        "deliver",
    ]
    assert {f["name"] for f in called} <= {tool["function"]["name"] for tool in chats[0]["tools"]}
    assert (
        json.loads(called[1]["arguments"])["code"]
        == open_suite(suite).case(chats[0]["case"]).solution
    )


@pytest.mark.parametrize("text_mode", [False, True])
def test_a_models_own_messages_are_exported(suite, text_mode):
    cases = open_suite(suite)
    with ModelServer(solver(map(cases.case, cases.ids()))) as server:
        options = {"base_url": server.url, "agent_options": {"text_mode": text_mode}}
        evaluate("openai:scripted", suite=suite, reward="project", limit=1, out="run", **options)
    (chat,), sent = conversations("run"), server.requests[-1]
    assert (chat["messages"][:-1], chat["tools"]) == (sent["messages"], sent.get("tools", []))


def test_export_filters_by_reward_and_spares_the_runs_own_files(tomori, suite):
    evaluate("own:Seeded", suite=suite, reward="project", out="run")
    good = [row["case"] for row in RunFolder("run").rows() if row["reward"] >= 0.1]
    chats = list(conversations("run", min_reward=0.1, object_arguments=True))
    assert [chat["case"] for chat in chats] == good and 0 < len(good) < 12
    assert chats[0]["messages"][-1]["tool_calls"][0]["function"]["arguments"] == {}
    assert "nothing was written" in tomori("export", "run", "--min-reward", 2).stderr
    for taken in ("run/results.jsonl", "own.py"):
        assert "not an earlier export" in tomori("export", "run", "--out", taken).stderr
    assert [tomori("export", "run").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("command", ["rescore", "export", "report"])
def test_a_damaged_transcript_is_named(tomori, suite, command):
    evaluate("noop", suite=suite, reward="project", limit=1, out="run")
    (transcript,) = Path("run/episodes").iterdir()
    transcript.write_text("{}")
    assert f"{transcript} is damaged" in tomori(command, "run").stderr
