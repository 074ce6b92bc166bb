import json
import pickle
import runpy
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from tiny_encoder import write_encoder

pytest.importorskip("stable_baselines3")

import torch
from safetensors.torch import save_file

from tomori_env.agents.registry import AgentSpec
from tomori_env.agents.sb3.checkpoint import FILE, Checkpoint
from tomori_env.cli import main
from tomori_env.env.numeric import TomoriMixNumericEnv
from tomori_env.env.numeric.encoder import DESCRIPTIONS
from tomori_env.env.numeric.features import CALLS
from tomori_env.errors import TomoriError
from tomori_env.evaluation import evaluate
from tomori_env.session import Rules
from tomori_env.training.ppo.blurring import Blurred
from tomori_env.training.ppo.demonstrations import teach
from tomori_env.training.ppo.recipe import WARM_START, train
from tomori_env.training.ppo.settings import Settings

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def settings(encoder):
    # A frozen suite and no measuring, so that no song has to be made.
    small = {"validation_cases": 0, "rollout_steps": 8, "batch_size": 128}
    return Settings(suite="bench", encoder=encoder, measuring=False, **small)


@pytest.fixture(scope="module")
def trained(encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("ppo")
    options = "--minutes 5 --steps 1100 --warm-start --demonstrations 300 --no-measuring"
    more = ["--suite", "bench", "--validation-cases", "0", "--encoder", encoder, "--out", str(out)]
    result = CliRunner().invoke(main, ["train", "ppo", *options.split(), *more])
    assert result.exit_code == 0, result.output
    assert f"sb3:{out}" in result.output
    return out


def weights(folder):
    return torch.nn.utils.parameters_to_vector(Checkpoint.load(folder / FILE).network.parameters())


def rows(agent, out, **options):
    evaluate(agent, reward="project", limit=24, out=out, **options)
    found = map(json.loads, (out / "results.jsonl").read_text("utf-8").splitlines())
    return {row["case"]: (row["reward"], row["steps"], row["failed_scripts"]) for row in found}


def test_a_run_leaves_its_policy_its_warm_start_and_its_logs(trained):
    assert not torch.equal(weights(trained), weights(trained / WARM_START))
    assert list((trained / "logs").glob("events.out.tfevents.*"))


def test_ppo_keeps_the_words_of_a_warm_start(trained):
    before, after = (Checkpoint.load(at / FILE).network for at in (trained / WARM_START, trained))
    assert before.traits.any()
    assert torch.equal(before.traits, after.traits)


def test_the_blur_lasts_an_episode_and_spares_the_likeness(encoder):
    env = Blurred(TomoriMixNumericEnv("bench", encoder=encoder, reward="project"))
    torch.manual_seed(0)
    blurred, clear = env.reset(seed=0)[0]["clause"], env.unwrapped.view.observe()["clause"]
    assert not np.array_equal(blurred, clear)
    assert np.array_equal(blurred[-len(DESCRIPTIONS) :], clear[-len(DESCRIPTIONS) :])
    assert np.array_equal(env.step(np.array([0, CALLS.index("inspect"), 0]))[0]["clause"], blurred)


def test_the_agent_earns_reward_and_threads_change_nothing(trained, tmp_path):
    alone = rows(f"sb3:{trained}", tmp_path / "alone", concurrency=1)
    assert alone == rows(f"sb3:{trained}", tmp_path / "together", concurrency=8)
    assert sum(reward for reward, _, _ in alone.values()) > 0
    assert not any(failed for _, _, failed in alone.values())


def test_a_policy_that_was_forbidden_to_measure_never_does(trained, tmp_path):
    checkpoint = Checkpoint.load(trained / FILE)
    checkpoint.network.calls.data[:, 2] = 100
    first = 'Request: Gate the bass.\n\nProject: 1 tracks\ntrack 0 "Bass": 0 dB, pan 0'
    for measuring, workflow in [(True, "full"), (True, "no_analysis"), (False, "full")]:
        checkpoint.record.measuring = measuring
        checkpoint.save(folder := tmp_path / f"{measuring}-{workflow}")
        agent = AgentSpec(f"sb3:{folder}").create(Rules(workflow=workflow))
        assert ("measure_audio" in agent.act(first)) == (measuring and workflow == "full")


def test_equal_seeds_and_steps_give_equal_policies(settings, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        train(tmp_path / name, replace(settings, seed=seed), minutes=5, steps=200)
    assert torch.equal(weights(tmp_path / "a"), weights(tmp_path / "b"))
    assert not torch.equal(weights(tmp_path / "a"), weights(tmp_path / "c"))


def test_an_interrupted_run_goes_on(settings, tmp_path):
    def interrupt(status):
        if status.share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, settings, minutes=5, steps=400, progress=interrupt)
    stopped = Checkpoint.load(tmp_path / FILE)
    assert stopped.record.steps == 128
    with pytest.raises(TomoriError, match="seed=0"):
        train(tmp_path, replace(settings, seed=1), minutes=5)
    record = train(tmp_path, settings, minutes=5, steps=400)
    assert record.steps == 400
    assert record.seconds > stopped.record.seconds
    assert Checkpoint.load(tmp_path / FILE).optimizer[0]["step"] == 3 * stopped.optimizer[0]["step"]


def test_the_clock_ends_a_run(settings, tmp_path):
    assert train(tmp_path, replace(settings, warm_start=True), minutes=1e-6).steps == 0
    assert (tmp_path / FILE).is_file()


def test_the_teacher_solves_nearly_every_case(encoder):
    env = TomoriMixNumericEnv("bench", encoder=encoder, reward="project", form="IF0")
    rewards = []
    for case in env.text.suite.ids():
        env.reset(options={"case": case})
        ended = False
        while not ended:
            chosen = teach(env.view, env.text.case, measuring=True)
            _, reward, ended, _, _ = env.step(np.array(chosen))
        rewards.append(reward)
    assert np.mean(rewards) > 0.9


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "There is no"),
        (lambda path: path.write_bytes(b"junk"), "damaged"),
        (lambda path: save_file({"a": torch.zeros(1)}, path, {"format": "1"}), "damaged"),
        (lambda path: save_file({"a": torch.zeros(1)}, path, {"format": "2"}), "format 2"),
    ],
)
def test_a_bad_checkpoint_is_refused(tmp_path, write, message):
    write(tmp_path / FILE)
    with pytest.raises(TomoriError, match=message):
        AgentSpec(f"sb3:{tmp_path}").create(Rules())


def test_another_encoder_is_refused(trained, tmp_path):
    spec = AgentSpec(f"sb3:{trained}", {"encoder": write_encoder(tmp_path, width=8)})
    with pytest.raises(TomoriError, match="another encoder"):
        spec.create(Rules())


def test_a_zip_runs_no_pickled_code(encoder, tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", json.dumps({"policy_kwargs": {}}))
        archive.writestr("policy.pth", pickle.dumps(Toucher(), protocol=2))
    with pytest.raises(TomoriError, match="not a MultiInputPolicy"):
        AgentSpec(f"sb3:{tmp_path / 'model.zip'}", {"encoder": encoder}).create(Rules())
    assert not (tmp_path / "touched").exists()


def run_example(name, monkeypatch, capsys, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return float(capsys.readouterr().out.split()[-1])


def test_the_sb3_example_runs(encoder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    arguments = "--steps", "128", "--suite", "bench", "--encoder", encoder
    assert 0 <= run_example("sb3_ppo.py", monkeypatch, capsys, *arguments) <= 1


def test_the_custom_agent_example_earns_reward(monkeypatch, capsys):
    assert run_example("custom_agent.py", monkeypatch, capsys) > 0
