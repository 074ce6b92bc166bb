import asyncio
import json
import os
import sys

import pytest
from click.testing import CliRunner

from tomori_env.cli import main
from tomori_env.env import TomoriMixEnv
from tomori_env.errors import TomoriError
from tomori_env.integrations.own_project import OwnProject
from tomori_env.session import Rules

mcp = pytest.importorskip("mcp")

from tomori_env.integrations.mcp_server import case_server, project_server  # noqa: E402

DELIVER = ("deliver", None)


def volume(gain):
    code = f'reaper.SetMediaTrackInfo_Value(reaper.GetTrack(0, 0), "D_VOL", {gain})'
    return "run_lua", {"code": code}


def talk(server, *calls):
    async def run():
        async with mcp.Client(server) as client:
            return [await client.call_tool(*call) for call in calls]

    return [(result.is_error, result.content[0].text) for result in asyncio.run(run())]


def over_stdio(*arguments):
    start = ["-c", "from tomori_env.cli import main; main()", "mcp", *map(str, arguments)]
    return mcp.StdioServerParameters(command=sys.executable, args=start, env=dict(os.environ))


@pytest.mark.parametrize("workflow", ["full", "no_analysis"])
def test_the_client_gets_the_declared_tools_and_the_request(workflow):
    env = TomoriMixEnv(workflow=workflow, language="zh")

    async def look():
        async with mcp.Client(case_server(env, seed=0)) as client:
            prompt = await client.get_prompt((await client.list_prompts()).prompts[0].name)
            return client.instructions, prompt, (await client.list_tools()).tools

    instructions, prompt, tools = asyncio.run(look())
    assert env.case.request in instructions == prompt.messages[0].content.text
    declared = {name: tool.parameters for name, tool in env.rules.tools.items()}
    assert {tool.name: tool.input_schema for tool in tools} == declared


def test_a_case_is_scored_and_saved_over_stdio(tmp_path):
    env = TomoriMixEnv()
    env.reset(seed=0)
    server = over_stdio("--case", env.case.id, "--out", tmp_path)
    solve = ("run_lua", {"code": env.case.solution})
    _, (failed, delivered), late = talk(server, solve, DELIVER, solve)
    result = json.loads(delivered.splitlines()[-1])
    assert (failed, result["reward"]) == (False, pytest.approx(1))
    assert json.loads((tmp_path / "result.json").read_text()) == result
    assert (tmp_path / "delivery.rpp").exists()
    assert late == (True, "Error: The episode has ended.")


def test_mistakes_are_errors_that_use_up_steps():
    server = case_server(TomoriMixEnv(reward="project", max_steps=3), seed=0)
    results = talk(server, ("run_lua", {}), ("nothing", {"name": 1}), ("run_lua", {"code": "("}))
    assert [failed for failed, _ in results] == [True] * 3
    assert "Usage: run_lua(code)" in results[0][1]
    result = json.loads(results[2][1].splitlines()[-1])
    assert (result["truncated"], result["reward"]) == (True, 0)


def test_a_project_is_delivered_again_after_each_request(song, tmp_path):
    server = project_server(OwnProject(song, tmp_path / "out", Rules(max_steps=2)))
    results = talk(server, volume(2), volume(0.5), DELIVER, volume(0.25), DELIVER)
    assert not any(failed for failed, _ in results)
    assert results[2][1].endswith("-> -6.02 dB")
    assert results[4][1].endswith("-> -12.04 dB")
    assert (tmp_path / "out/delivery.wav").exists()


def test_a_client_that_leaves_loses_no_edit_and_leaves_no_stale_render(song, tmp_path):
    original, out = song.read_bytes(), tmp_path / "out"
    talk(over_stdio(song, "--out", out), volume(0.5), DELIVER, volume(0.25))
    assert "-12.04 dB" in (out / "changes.txt").read_text("utf-8")
    assert sorted(path.name for path in out.iterdir()) == ["changes.txt", "delivery.rpp"]
    assert song.read_bytes() == original


@pytest.mark.parametrize(("arguments", "said"), [([], "give --out"), (["--seed", "1"], "a case")])
def test_options_that_do_not_fit_a_project_are_refused(song, arguments, said):
    assert said in CliRunner().invoke(main, ["mcp", str(song), *arguments]).stderr


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "tomori_env.integrations.mcp_server")
    assert 'pip install ".[mcp]"' in CliRunner().invoke(main, ["mcp"]).stderr


def test_a_result_that_is_there_is_never_overwritten(tmp_path):
    (tmp_path / "result.json").write_text("mine")
    with pytest.raises(TomoriError, match="already exists"):
        case_server(TomoriMixEnv(), out=tmp_path)
