import subprocess
import sys

import pytest

from tomori_env.bench_cases.suites import open_suite

inspect_ai = pytest.importorskip("inspect_ai")

from inspect_ai.log import read_eval_log  # noqa: E402
from inspect_ai.model import ModelOutput, ModelUsage, get_model  # noqa: E402

from tomori_env.integrations.inspect_task import mix, reward  # noqa: E402

SUITE = open_suite("bench", form="IF0")
CASES = [SUITE.case(id) for id in list(SUITE.ids())[:2]]


@pytest.fixture(autouse=True)
def _private_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


def calling(name, **arguments):
    return ModelOutput.for_tool_call("mockllm", name, arguments)


def solve(case):
    return calling("run_lua", code=case.solution)


def evaluate(tmp_path, script, *, epochs=1, **options):
    """`script(case)` lists the model's replies."""

    def reply(messages, *_):
        case = next(case for case in CASES if f"Request: {case.request}\n" in messages[1].text)
        output = script(case)[sum(message.role == "assistant" for message in messages)]
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    model = get_model("mockllm/model", custom_outputs=reply)
    task = mix(form="IF0", **{"reward": "project"} | options)
    (log,) = inspect_ai.eval(
        task, model=model, limit=2, epochs=epochs, log_dir=str(tmp_path), display="none"
    )
    assert log.status == "success", log.error
    return log


def metrics(log):
    return {name: m.value for score in log.results.scores for name, m in score.metrics.items()}


def test_the_solutions_score_one_despite_mistakes(tmp_path):
    def script(case):
        cut_off = ModelOutput.from_content("mockllm", "Let me", stop_reason="max_tokens")
        mistake = calling("inspect_project", track="no such track")
        return [cut_off, mistake, solve(case), calling("deliver", remark="Enjoy.")]

    found = metrics(evaluate(tmp_path, script, reward="full"))
    for name in ("mean", "IF0", "graph_f1", "error_reduction", "valid"):
        assert found[name] == pytest.approx(1)


def test_samples_and_epochs_are_apart_and_a_log_can_be_scored_again(tmp_path):
    def script(case):
        return [*[solve(case)] * (case is CASES[0]), ModelOutput.from_content("mockllm", "Done.")]

    log = evaluate(tmp_path, script, epochs=2)
    assert (metrics(log)["mean"], metrics(log)["graph_f1"]) == pytest.approx((0.5, 0.5))
    again = inspect_ai.score(log, reward(), action="overwrite", display="none")
    assert metrics(again) == metrics(log)


@pytest.mark.parametrize(("max_steps", "expected"), [(1, 0), (2, 1)])
def test_running_out_of_steps_scores_the_project_as_it_stands(tmp_path, max_steps, expected):
    def script(case):
        return [calling("inspect_project"), solve(case), calling("inspect_project")]

    log = evaluate(tmp_path, script, max_steps=max_steps)
    assert metrics(log)["mean"] == pytest.approx(expected)
    assert log.samples[0].model_usage["mockllm/model"].output_tokens == max_steps


def test_a_name_that_is_not_utf8_spoils_no_log(tmp_path):
    code = r'reaper.GetSetMediaTrackInfo_String(reaper.GetTrack(0, 0), "P_NAME", "\255", true)'
    log = evaluate(tmp_path, lambda case: [calling("run_lua", code=code), calling("deliver")])
    assert "project" in read_eval_log(log.location).samples[0].store


def test_the_inspect_command_finds_the_task(tmp_path):
    command = [sys.executable, "-m", "inspect_ai._cli.main", "eval", "tomori_env/mix"]
    options = ["--model", "none", "--limit", "1", "-T", "reward=project", "--display", "none"]
    options += ["--solver", "system_message", "-S", "template=No model is needed for this."]
    subprocess.run([*command, *options, "--log-dir", "logs"], cwd=tmp_path, check=True)
    log = read_eval_log(next((tmp_path / "logs").glob("*.eval")))
    assert (log.status, metrics(log)["mean"]) == ("success", 0)
