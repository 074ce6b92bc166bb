"""The text environment: a session on a case, scored when it ends."""

import copy
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import gymnasium as gym

from tomori_env.backends import open_backend
from tomori_env.backends.protocol import Backend
from tomori_env.bench_cases.case import Case
from tomori_env.bench_cases.suites import Suite, open_suite
from tomori_env.delivery import save_delivery
from tomori_env.env.space import UnicodeText
from tomori_env.errors import TomoriError
from tomori_env.rewards import RewardConfig, Target, score
from tomori_env.session import Rules, Session
from tomori_env.tools.actions import MAX_ACTION, MAX_OBSERVATION


class TomoriMixEnv(gym.Env[str, str]):
    """One mixing request an episode: the policy calls tools, and delivers.

    `info["case"]` is the case's id. At the end, `info` also has `scores`, `counts` and `terms`.
    Running out of steps truncates, and scores the project as it stands.

    Args:
        suite: A suite's name or folder.
        backend: `embedded`, `reaper`, or a back end of your own.
        reward: `full`, `project` (which needs no audio), or a configuration.
        workflow: `full`, `single_submission`, `no_analysis` or `forced_measurement`.
        max_steps: The actions allowed in an episode.
        script_timeout_s: The time allowed for one script.
        render_mode: None: observations are the environment's only view.
        **filters: `form`, `language`, `family`, `difficulty` and `subset`, as in `open_suite`.
    """

    def __init__(
        self,
        suite: str | Path = "bench",
        *,
        backend: str | Backend = "embedded",
        reward: str | RewardConfig = "full",
        workflow: str = Rules.workflow,
        max_steps: int = Rules.max_steps,
        script_timeout_s: float = Rules.script_timeout_s,
        render_mode: None = None,
        **filters: Any,
    ) -> None:
        self.suite: Suite = open_suite(suite, **filters)
        self.rules = Rules(
            workflow=workflow, max_steps=max_steps, script_timeout_s=script_timeout_s
        )
        self.reward_config = RewardConfig.of(reward)
        self.backend = open_backend(backend)
        self.observation_space = UnicodeText(MAX_OBSERVATION)
        self.action_space = UnicodeText(MAX_ACTION)
        self._episode: tuple[Case, Session] | None = None
        self._potential = 0.0

    @property
    def case(self) -> Case:
        """The current case, reference included: for oracles and analysis, never for a policy."""
        return self._current()[0]

    @property
    def session(self) -> Session:
        return self._current()[1]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start on a random case, or on `options["case"]`: an id, or a `Case`."""
        super().reset(seed=seed)
        options = options or {}
        if options.keys() - {"case"}:
            raise TomoriError(f"The only reset option is 'case', but got {list(options)}")
        case = options.get("case")
        if not isinstance(case, Case):
            case = self.suite.draw(self.np_random) if case is None else self.suite.case(case)
        session = Session(
            case.before, self.rules, backend=self.backend, prepare_audio=case.prepare_audio
        )
        self._episode, self._potential = (case, session), 0.0
        return session.start(case.request, case.history), {"case": case.id}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        case, session = self._current()
        if session.finished:
            raise gym.error.ResetNeeded("The episode has ended: call reset() first.")
        if not isinstance(action, str):
            raise TypeError(f"An action is text, not {type(action).__name__}: use json.dumps.")
        observation, config = session.step(action), self.reward_config
        info: dict[str, Any] = {"case": case.id}
        earned = self._potential
        if session.finished:
            if config.listens:
                session.desk.prepare_audio()
            result = score(target_of(case), session.project, config, self.backend)
            info |= {"scores": result.scores, "counts": result.counts, "terms": result.terms}
            earned = result.reward
        elif config.shaping:
            earned = score(target_of(case), session.project, _PROJECT, self.backend).reward
        reward, self._potential = earned - self._potential - config.step_cost, earned
        truncated = session.finished and not session.delivered
        return observation, reward, session.delivered, truncated, info

    def copy(self) -> Self:
        """An independent environment at the same point of the episode, for tree search."""
        twin = copy.copy(self)
        twin._np_random = copy.deepcopy(self._np_random)
        if self._episode:
            twin._episode = self.case, self.session.copy()
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def save_delivery(self, folder: str | Path) -> list[Path]:
        """Write the project as it stands, and a WAV of each scored excerpt. Returns their paths."""
        self.case.prepare_audio()
        return save_delivery(self.session.project, Path(folder), self.backend, self.case.excerpts)

    def close(self) -> None:
        self._episode = None

    def _current(self) -> tuple[Case, Session]:
        if self._episode is None:
            raise gym.error.ResetNeeded("There is no episode yet: call reset() first.")
        return self._episode


_PROJECT = RewardConfig.of("project")


def target_of(case: Case) -> Target:
    """What deliveries for a case are scored against."""
    bounded = "bounded" in case.tags
    return _target(case.before, case.reference, case.excerpts, case.silent_tracks, bounded)


_target = lru_cache(maxsize=1024)(Target)
