import itertools
import json
import runpy
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from tiny_language_model import script_replies, torch, write_model
from trl import GRPOTrainer
from trl.chat_template_utils import qwen3_chat_template

from tomori_env.agents.hf import loading
from tomori_env.agents.hf.loading import load
from tomori_env.agents.registry import AgentSpec
from tomori_env.cli import main
from tomori_env.env.mix import TomoriMixEnv
from tomori_env.errors import InfrastructureError
from tomori_env.evaluation import evaluate
from tomori_env.evaluation.episode import run_episode
from tomori_env.tools.actions import action
from tomori_env.tools.workflows import WORKFLOWS
from tomori_env.training import grpo, likelihood
from tomori_env.training.sft_examples import BriefOracle, demonstrations, examples_of
from tomori_env.training.trl_adapter import MixTrainer, dataset, environment_factory

pytestmark = pytest.mark.filterwarnings("ignore:You are using `environment_factory`")

TEMPLATES = [{}, {"template": qwen3_chat_template}]
ASKING = "<|im_start|>assistant\n"


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(loading, "has_bfloat16", lambda device: False)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def env():
    return TomoriMixEnv("bench", form="IF0", reward="project")


def tomori(words, *more):
    return CliRunner().invoke(main, [*words.split(), *map(str, more)])


def log_of(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def changed(before, after):
    old, new = (load(folder)[0].state_dict() for folder in (before, after))
    return {name for name in old if not old[name].equal(new[name])}


def call(name, **arguments):
    return f"<tool_call>{action(name, **arguments)}</tool_call>"


def trainer_on(model, env, out, kind=grpo.SharingTrainer):
    network, tokenizer = load(model, device="cpu", training=True)
    trainer = kind(
        network,
        args=grpo._config(network, out, 0.1, 0, groups=2, group_size=3, max_tokens=4000),
        processing_class=tokenizer,
        train_dataset=dataset(env),
        environment_factory=environment_factory(env),
    )
    network.train()
    return trainer


def first_batch(trainer):
    return trainer._generate_and_score_completions(next(iter(trainer.get_train_dataloader())))


def sometimes_right(env):
    """In turn: solves the case and delivers, solves it and stops, or fails and delivers."""
    cases = [env.suite.case(id) for id in env.suite.ids()]
    solutions = {env.reset(options={"case": case})[0]: case.solution for case in cases}
    turns = itertools.count()

    def write(prompt):
        if prompt.count(ASKING) > 1:
            return "Done." if "-- 1" in prompt else call("deliver")
        solution, turn = next(v for k, v in solutions.items() if k in prompt), next(turns) % 3
        return call("run_lua", code=f"{solution} -- {turn}" if turn < 2 else "error()")

    return write


@pytest.mark.parametrize("form", ["IF0", "IF2"])
def test_the_brief_oracle_solves_every_case(form):
    env = TomoriMixEnv("bench", form=form, reward="project")
    for id in env.suite.ids():
        env.reset(options={"case": id})
        oracle = BriefOracle(env.case)
        assert env.step(oracle.act(""))[0] == "OK, project changed."
        assert env.step(oracle.act(""))[1] > 0.999, env.case.request


def test_thinned_demonstrations_are_shorter_and_still_edit():
    env = TomoriMixEnv("bench", form="IF0", workflow="single_submission")
    for chat in itertools.islice(demonstrations(env, kept=lambda: 0), 20):
        assert "Earlier requests" not in chat["messages"][1]["content"]
        assert len(env.case.before.tracks) == len({edit.track for edit in env.case.edits})
        assert (env.session.delivered, env.session.desk.failed_scripts) == (True, 0)


@pytest.mark.parametrize("template", TEMPLATES)
def test_fine_tuning_sees_what_evaluation_does(tmp_path, monkeypatch, env, template):
    _, tokenizer = load(model := write_model(tmp_path, **template))
    chat = next(demonstrations(env, brief=False))
    turns = []
    for tokens, own in examples_of(tokenizer, chat, 8192):
        for _, run in itertools.groupby(enumerate(own), lambda pair: pair[1] - pair[0]):
            places = [at for _, at in run]
            turns.append((tokens[: places[0]], [tokens[at] for at in places]))
    replies = {tokenizer.decode(prompt): tokenizer.decode(own[:-1]) for prompt, own in turns}
    prompts = script_replies(monkeypatch, tokenizer, replies.__getitem__)
    observation, _ = env.reset(options={"case": env.case})
    run_episode(env.session, observation, AgentSpec(f"hf:{model}").create(env.rules))
    assert prompts == list(replies)
    assert len(prompts) > 2
    assert all(own[-1] == tokenizer.eos_token_id for _, own in turns)


@pytest.mark.parametrize("at_once", [3200, 10])
def test_sharing_a_prefix_changes_neither_loss_nor_gradient(tiny, monkeypatch, at_once):
    monkeypatch.setattr(likelihood, "TOKENS_AT_ONCE", at_once)
    model, _ = load(tiny, device="cpu", training=True)
    examples = [likelihood.Example((*range(3, 20), n, 7, 8, n), (18, 20)) for n in (30, 31, 32)]
    for part in likelihood.log_likelihoods(model, examples):
        (-sum(found.own.mean() for found in part)).backward()
    ours = [weight.grad for weight in model.parameters()]
    model.zero_grad()
    for tokens, own in examples:
        labels = [token if at in own else -100 for at, token in enumerate(tokens)]
        model(torch.tensor([tokens]), labels=torch.tensor([labels])).loss.backward()
    torch.testing.assert_close(ours, [w.grad for w in model.parameters()], atol=1e-4, rtol=1e-4)


def test_sft_learns_from_the_oracle_and_the_result_loads(tiny, tmp_path):
    out = tmp_path / "模型 1"
    words = "train sft --suite bench --steps 12 --batch-size 2 --learning-rate 0.02"
    result = tomori(words, "--model", tiny, "--out", out)
    assert result.exit_code == 0, result.output
    assert log_of(out)[-1]["loss"] < log_of(out)[0]["loss"] - 1
    assert not any("layers.0" in name or "embed" in name for name in changed(tiny, out))
    assert load(out)[1].response_template == load(tiny)[1].response_template
    options = {"agent_options": {"max_tokens": 2}, "reward": "project", "max_steps": 1}
    assert evaluate(f"hf:{out}", limit=1, **options)["complete"]


def test_sft_takes_an_export_however_it_was_saved(tiny, tmp_path):
    evaluate("oracle", reward="project", limit=2, out=tmp_path / "run")
    assert tomori("export", tmp_path / "run").exit_code == 0
    clean, saved = tmp_path / "run" / "chats.jsonl", tmp_path / "saved.jsonl"
    saved.write_bytes(b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n\r\n"))
    outs = tmp_path / "a", tmp_path / "b"
    for data, out in zip((clean, saved), outs, strict=True):
        tomori("train sft --steps 1 --batch-size 1 --model", tiny, "--data", data, "--out", out)
    assert log_of(outs[0])[0]["loss"] == log_of(outs[1])[0]["loss"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no reply"), ("\n{", "Line 2"), ('{"messages": [1]}', "Line 1"), ("[]", "Line 1")],
)
def test_bad_data_is_refused_before_anything_is_written(tiny, tmp_path, text, message):
    (data := tmp_path / "chats.jsonl").write_text(text)
    result = tomori("train sft --model", tiny, "--data", data, "--out", tmp_path / "out")
    assert message in result.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("recipe", ["sft", "grpo"])
def test_a_folder_that_holds_anything_is_left_alone(tiny, tmp_path, recipe):
    (tmp_path / "config.json").write_text("mine")
    assert (
        "not an empty folder" in tomori(f"train {recipe} --model", tiny, "--out", tmp_path).output
    )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_trl_finds_the_workflows_tools_and_no_others(tiny, tmp_path, workflow):
    from transformers.utils import get_json_schema

    env = TomoriMixEnv("bench", workflow=workflow)
    found = [get_json_schema(t) for t in trainer_on(tiny, env, tmp_path, GRPOTrainer).tools]

    def outline(schemas):
        tools = (schema["function"] for schema in schemas)
        return {
            t["name"]: (list(t["parameters"]["properties"]), t["parameters"].get("required", []))
            for t in tools
        }

    assert outline(found) == outline(env.rules.schemas)


@pytest.mark.parametrize("template", TEMPLATES)
def test_rollouts_see_what_evaluation_does(tmp_path, monkeypatch, env, template):
    trainer = trainer_on(write_model(tmp_path, **template), env, tmp_path)
    tokenizer = trainer.processing_class
    replies = [call("sing"), call("run_lua", kode="1"), call("inspect_project"), call("deliver")]
    if template:
        replies = [f"<think>\n\n</think>\n\n{reply}" for reply in replies]
        replies = [r.replace("call>{", "call>\n{").replace("}</", "}\n</") for r in replies]
    prompts = script_replies(monkeypatch, tokenizer, lambda text: replies[text.count(ASKING) - 1])
    first_batch(trainer)
    trained, cases = prompts[::6], [rollout.env.case.id for rollout in trainer.environments]
    assert cases == [cases[0]] * 3 + [cases[3]] * 3
    prompts.clear()
    tokenizer.save_pretrained(tmp_path)
    observation, _ = env.reset(options={"case": cases[0]})
    run_episode(env.session, observation, AgentSpec(f"hf:{tmp_path}").create(env.rules))
    assert prompts == trained


def test_the_gradient_is_trls_and_undelivered_episodes_are_scored(tiny, tmp_path, monkeypatch, env):
    trainer = trainer_on(tiny, env, tmp_path)
    script_replies(monkeypatch, trainer.processing_class, sometimes_right(env))
    batch, gradients = first_batch(trainer), []
    assert batch["advantages"].tolist() == pytest.approx([1 / 3, 1 / 3, -2 / 3] * 2, abs=1e-4)
    trainer.current_gradient_accumulation_steps = 1
    for kind in (grpo.SharingTrainer, MixTrainer):
        trainer.model.zero_grad()
        kind.compute_loss(trainer, trainer.model, batch).backward()
        gradients.append(torch.cat([w.grad.flatten() for w in trainer.model.parameters()]))
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[1].norm()


def test_a_failure_that_is_not_the_policys_is_never_scored(tiny, tmp_path, monkeypatch, env):
    def fail(*_):
        raise InfrastructureError("The worker is gone.")

    trainer = trainer_on(tiny, env, tmp_path)
    script_replies(monkeypatch, trainer.processing_class, sometimes_right(env))
    monkeypatch.setattr(type(env.backend), "run_lua", fail)
    with pytest.raises(InfrastructureError, match="worker is gone"):
        first_batch(trainer)


@pytest.mark.parametrize("varied", [True, False])
def test_grpo_updates_only_when_rewards_differ(tiny, tmp_path, monkeypatch, env, varied):
    if varied:
        script_replies(monkeypatch, load(tiny)[1], sometimes_right(env))
    words = f"train grpo --suite bench --steps 2 --group-size 3 --max-tokens {900 if varied else 4}"
    result = tomori(words, "--groups", 2, "--model", tiny, "--out", tmp_path)
    assert result.exit_code == 0, result.output
    assert [row["reward"] for row in log_of(tmp_path)] == pytest.approx([varied * 2 / 3] * 2)
    assert bool(changed(tiny, tmp_path)) == varied
    assert ("unchanged" in result.output) != varied


def test_both_recipes_and_the_agent_run_in_bfloat16(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "has_bfloat16", lambda device: True)
    for words, out in (("sft --batch-size 2", "a"), ("grpo --groups 1 --max-tokens 3", "b")):
        result = tomori(
            f"train {words} --suite bench --steps 1 --model", tiny, "--out", tmp_path / out
        )
        assert result.exit_code == 0, result.output
    options = {"agent_options": {"max_tokens": 2}, "reward": "project", "max_steps": 2}
    assert evaluate(f"hf:{tmp_path / 'a'}", limit=2, **options)["complete"]


def test_the_example_runs(tiny, tmp_path, monkeypatch, capsys):
    example = Path(__file__).parents[2] / "examples" / "trl_grpo.py"
    arguments = ["--steps", "2", "--suite", "bench", "--max-tokens", "3", "--model", tiny]
    monkeypatch.setattr(sys, "argv", [example.name, *arguments])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.endswith("Reward on bench: 0.000\n")
