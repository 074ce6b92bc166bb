import psutil
import pytest
from model_server import MISBEHAVIOURS, ModelServer, solver

from tomori_env.agents.registry import AgentSpec
from tomori_env.env import TomoriMixEnv
from tomori_env.reascript.pool import POOL
from tomori_env.tools.actions import action


@pytest.mark.parametrize("misbehaviour", MISBEHAVIOURS)
def test_no_misbehaviour_of_a_server_costs_any_reward(misbehaviour):
    env = TomoriMixEnv(reward="project", max_steps=6)
    observation, _ = env.reset(seed=MISBEHAVIOURS.index(misbehaviour))
    with ModelServer(solver([env.case], [misbehaviour])) as server:
        agent = AgentSpec("openai:m", {"base_url": server.url}).create(env.rules)
        while not env.session.finished:
            observation, reward, delivered, *_ = env.step(agent.act(observation))
    assert (reward, delivered) == (pytest.approx(1), True)


def test_the_lua_worker_is_not_given_the_key(monkeypatch):
    monkeypatch.setenv("ANY_NAME", "sk-made-up")
    POOL.stop_idle()
    env = TomoriMixEnv(reward="project")
    env.reset(seed=0)
    env.step(action("run_lua", code="return 1"))
    workers = [child for child in psutil.Process().children() if child.status() != "zombie"]
    assert workers
    assert not any("sk-made-up" in worker.environ().values() for worker in workers)
