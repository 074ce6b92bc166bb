import pickle
import sys

import pytest

from tomori_env.agents.registry import BASELINES, AgentSpec
from tomori_env.bench_cases.suites import open_suite
from tomori_env.errors import TomoriError
from tomori_env.session import Rules, Session

SOURCE = """
class Anything:
    def __init__(self, **keywords): self.keywords = keywords
    def act(self, observation): return ""

def seeded(seed, colour="red"): return Anything(seed=seed, colour=colour)
def peeking(case): return Anything()
class Idle: pass
"""


@pytest.fixture(autouse=True)
def own_module(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "needy.py").write_text("import a_library_that_is_absent")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


@pytest.fixture
def case():
    suite = open_suite("bench")
    return suite.case(next(suite.ids()))


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_acts(name, case):
    observation = Session(case.before).start(case.request)
    assert AgentSpec(name).create(Rules(), case=case).act(observation)


def test_a_users_agent_is_offered_everything_but_the_case(case):
    agent = AgentSpec("mine:Anything").create(Rules(), case=case)
    assert agent.keywords.keys() == {"prompt", "tools", "text_prompt", "seed"}


def test_a_used_spec_can_be_sent_and_passes_its_options():
    spec = AgentSpec("mine:seeded", {"colour": "blue"})
    spec.create(Rules())
    agent = pickle.loads(pickle.dumps(spec)).create(Rules(), seed=7)
    assert agent.keywords == {"seed": 7, "colour": "blue"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gpt-5", "must be oracle"),
        ("openai:", "must be oracle"),
        ("mine.py:Anything", "No module mine.py"),
        ("absent:Agent", "No module absent"),
        ("mine:Absent", "no class or function Absent"),
        ("mine:Idle", "no act"),
        ("mine:peeking", "'case'"),
        ("tomori_env.agents.scripted:OracleAgent", "'case'"),
    ],
)
def test_a_bad_spec_is_explained(name, cause, case):
    with pytest.raises(TomoriError, match=cause):
        AgentSpec(name).create(Rules(), case=case)


def test_a_missing_import_inside_the_module_is_not_mistaken_for_a_missing_module():
    with pytest.raises(ModuleNotFoundError, match="a_library_that_is_absent"):
        AgentSpec("needy:Agent").create(Rules())
