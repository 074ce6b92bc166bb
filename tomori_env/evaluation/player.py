"""Plays and scores episodes in this process, from any number of threads."""

import copy
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple

from tomori_env.backends.protocol import Backend
from tomori_env.bench_cases.case import Case
from tomori_env.env.mix import TomoriMixEnv, target_of
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.evaluation.config import RunConfig
from tomori_env.evaluation.deliveries import packed
from tomori_env.evaluation.episode import TOKENS, Episode, Recovery, run_episode
from tomori_env.evaluation.statistics import Row
from tomori_env.project import Project
from tomori_env.rewards import RewardConfig, Target, score
from tomori_env.session import Session

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
SCORERS = min(_CORES, 8)
"""How many deliveries are scored at once. Each holds about 100 MB of audio and spectra."""

_SCORING = threading.Semaphore(SCORERS)
_TOOLS = threading.Semaphore(2 * SCORERS)


class Task(NamedTuple):
    """An episode to play, or to go on with."""

    case: str
    repeat: int
    earlier: Episode | None = None


@dataclass(frozen=True)
class Played:
    """An episode and, unless it was cut short, its delivery and scores."""

    task: Task
    episode: Episode
    row: Row | None = None
    project: Project | None = None
    renders: dict[str, bytes] = field(default_factory=dict)
    error: Exception | None = None
    """What retrying cannot mend, and so must stop the run."""


class Player:
    """The environment and the agents of one run.

    Args:
        config: The run's.
        recovery: Shared by all episodes.
        agents: Held while an agent works, but not while its delivery is scored.
    """

    def __init__(
        self,
        config: RunConfig,
        recovery: Recovery,
        agents: AbstractContextManager[Any] | None = None,
    ) -> None:
        self.config = config
        self.env = config.environment()
        self._spec = config.spec
        self._recovery = recovery
        self._agents = agents or nullcontext()

    def play(self, task: Task) -> Played:
        """Raises nothing, so that what an agent did before an error is never lost."""
        episode = copy.deepcopy(task.earlier) or Episode()
        try:
            with self._agents:
                case, session = self._act(task, episode)
            scoring = partial(scored_in, self.env, case, session.project, session.steps)
            scores = self._recovery.attempt(episode, scoring)
            row = _row(task, case, session, episode, scores)
            return Played(task, episode, row, *packed(session))
        except InfrastructureError:
            return Played(task, episode)
        except (Exception, SystemExit) as error:
            episode.failures.append(repr(error))
            exited = TomoriError(f"The agent tried to exit, with {error!r}.")
            return Played(task, episode, error=error if isinstance(error, Exception) else exited)

    def rehearse(self, case_id: str) -> None:
        """Score an untouched project, to meet a missing stem or model before an agent is paid."""
        case = self.env.suite.case(case_id)
        with suppress(InfrastructureError):  # Episodes retry that, and record it.
            scored_in(self.env, case, case.before)

    def _act(self, task: Task, episode: Episode) -> tuple[Case, Session]:
        env, seed = self.env.copy(), self.config.seed_of(task.case, task.repeat)
        attempt = self._recovery.attempt
        observation, _ = attempt(episode, lambda: env.reset(options={"case": task.case}))
        agent = attempt(episode, lambda: self._spec.create(env.rules, seed=seed, case=env.case))
        options: dict[str, Any] = {"recovery": self._recovery, "episode": episode, "turn": _TOOLS}
        run_episode(env.session, observation, agent, budget=self.config.budget, **options)
        return env.case, env.session


def scored_in(env: TomoriMixEnv, case: Case, project: Project, steps: int = 0) -> Row:
    """`scored`, for a case, with an environment's reward and back end."""
    if env.reward_config.listens:
        case.prepare_audio()
    return scored(target_of(case), project, steps, env.reward_config, env.backend)


def scored(
    target: Target, project: Project, steps: int, reward: RewardConfig, backend: Backend
) -> Row:
    """The part of a result row that scoring gives. `reward` is the episode's return."""
    with _SCORING:
        result = score(target, project, reward, backend)
    return {
        "reward": result.reward - steps * reward.step_cost,
        "scores": result.scores,
        "counts": result.counts,
        "terms": result.terms,
    }


def on_all_cores(
    work: Callable[[Row], Row], rows: Sequence[Row], progress: Callable[[int, int], None]
) -> list[Row]:
    """What `work` gives for each row, in order. `progress` is told how many are done, of all."""
    results: list[Row] = []
    with ThreadPool(SCORERS) as pool:
        for result in pool.imap(work, rows):
            results.append(result)
            progress(len(results), len(rows))
    return results


def _row(task: Task, case: Case, session: Session, episode: Episode, scores: Row) -> Row:
    usage = episode.usage
    if usage.get("replies_without_usage"):  # A part of the tokens would pass for all of them.
        usage = {name: amount for name, amount in usage.items() if name not in TOKENS}
    return {
        "case": case.id,
        "repeat": task.repeat,
        "song": case.song,
        "step": case.step,
        "form": case.form,
        "language": case.language,
        "families": list(case.families),
        "kind": case.kind,
        "difficulty": case.difficulty,
        "tags": list(case.tags),
        "backend": session.desk.backend.name,
        **scores,
        "ended": episode.ended,
        "steps": session.steps,
        "tool_calls": session.tool_calls,
        "failed_scripts": session.desk.failed_scripts,
        **({"tokens": episode.tokens} if usage.keys() & TOKENS else {}),
        "usage": usage,
        "failures": len(episode.failures),
        "seconds": round(episode.seconds, 4),
    }
