"""The two ends of the scale."""

from tomori_env.bench_cases.case import Case
from tomori_env.tools.actions import action


class NoopAgent:
    """Delivers the project untouched."""

    def act(self, observation: str) -> str:
        return action("deliver")


class OracleAgent:
    """Plays the case's solution as a careful engineer would: inspect, edit, verify, deliver."""

    def __init__(self, case: Case, *, measure_first: bool = False) -> None:
        inspect = action("inspect_project")
        measure = [action("measure_audio")] if measure_first else []
        self._actions = iter([inspect, *measure, action("run_lua", code=case.solution), inspect])

    def act(self, observation: str) -> str:
        return next(self._actions, action("deliver"))
