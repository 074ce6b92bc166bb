"""Runs an agent over a suite, many episodes at once, into a folder that can be resumed."""

import itertools
import os
import re
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple

from tomori_env.audio.media import write_wav
from tomori_env.audio.tap import RenderError
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.evaluation.config import RunConfig
from tomori_env.evaluation.deliveries import Shelf
from tomori_env.evaluation.episode import Episode, Recovery
from tomori_env.evaluation.folder import RunFolder, episode_name
from tomori_env.evaluation.manifest import manifest_of
from tomori_env.evaluation.player import SCORERS, Played, Player, Task
from tomori_env.evaluation.statistics import Figures, Row
from tomori_env.project.files import read_project
from tomori_env.rewards import RewardConfig

MODEL_CONCURRENCY = 16
MAX_CONCURRENCY = 1024
GIVE_UP_AFTER = 16
"""Episodes cut short in a row that mean an outage, and end the run."""


class Status(NamedTuple):
    """How far a run is."""

    rows: list[Row]
    planned: int
    cut_short: int


class IncompleteRunError(InfrastructureError):
    """Some episodes have no score. `summary` covers the others."""

    def __init__(self, message: str, summary: Figures) -> None:
        super().__init__(message)
        self.summary = summary


def evaluate(
    agent: str,
    *,
    out: str | Path | None = None,
    base_url: str | None = None,
    reward: str | RewardConfig = "full",
    mert: str | None = None,
    concurrency: int | None = None,
    retries: int = Recovery.retries,
    cluster: str | None = None,
    media: bool | None = None,
    wavs: bool = False,
    progress: Callable[[Status], None] = lambda status: None,
    **options: Any,
) -> Figures:
    """Evaluate an agent, or finish doing so. Returns the contents of `summary.json`.

    Args:
        agent: A spec, such as `rules`, `openai:MODEL` or `module:Class`.
        out: The run's folder. By default, a new one under `runs/`.
        base_url: Of an OpenAI-compatible server.
        reward: `full`, `project` or a configuration.
        mert: A MERT checkpoint, to add its scores.
        concurrency: Agents at work at once. By default 1, or 16 for a model or on a cluster.
        retries: Of a step that fails for reasons of infrastructure.
        cluster: A Dask scheduler's address.
        media: Copy the songs' media into the folder. By default, if the reward listens.
        wavs: Also save each delivery's excerpts.
        progress: Called at the start, and after each episode.
        **options: The fields of `RunConfig`, such as `suite`, `form`, `limit` and `repeats`.

    Raises:
        IncompleteRunError: If episodes remain unscored. The same call goes on with them.
    """
    config = _configure(agent, base_url, RewardConfig.of(reward), mert, options)
    if concurrency is None:
        concurrency = MODEL_CONCURRENCY if config.spec.is_model or cluster else 1
    if not 1 <= concurrency <= MAX_CONCURRENCY or retries < 0:
        raise TomoriError(f"concurrency must be from 1 to {MAX_CONCURRENCY}, and retries from 0.")
    recovery = Recovery(retries)
    player = Player(config, recovery, threading.Semaphore(concurrency))
    planned = _plan(player)
    manifest = manifest_of(config, player.env, len(planned))
    with ExitStack() as stack:
        # Spare threads hold deliveries that wait to be scored, so that agents need not wait too.
        play: Callable[[Task], Played] = player.play
        threads = concurrency + max(concurrency, SCORERS)
        if cluster:
            from tomori_env.evaluation.cluster import connected

            play, threads = stack.enter_context(connected(cluster, player, retries)), concurrency
        run = RunFolder(out or new_folder(agent))
        stack.enter_context(run.locked())
        shelf = Shelf(run, media=wavs or (config.reward.listens if media is None else media))
        record = _Recorder(run, player, run.begin(manifest), len(planned), shelf, wavs)
        pool = stack.enter_context(ThreadPool(threads))  # Its threads never hold up an exit.
        stack.callback(recovery.stop.set)
        progress(record.status)
        if (tasks := record.remaining(planned)) and not cluster:
            player.rehearse(tasks[0].case)
        for played in pool.imap_unordered(play, tasks):
            record.add(played)
            progress(record.status)
            if record.cut_short_in_a_row >= GIVE_UP_AFTER:
                break
        return record.finish()


def new_folder(agent: str) -> Path:
    """A folder under `runs/` that is not in use."""
    name = re.sub(r"[^\w.-]+", "-", agent)[:60]
    return Path("runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{secrets.token_hex(2)}")


@dataclass
class _Recorder:
    """Writes what has been played into the run's folder, from one thread."""

    run: RunFolder
    player: Player
    rows: list[Row]
    planned: int
    shelf: Shelf
    wavs: bool
    failures: list[str] = field(default_factory=list)
    cut_short_in_a_row: int = 0

    @property
    def status(self) -> Status:
        return Status(self.rows, self.planned, len(self.failures))

    def remaining(self, planned: list[Task]) -> list[Task]:
        """Those cut short before come last, so that they cannot keep the others from running."""
        done = {(row["case"], row["repeat"]) for row in self.rows}
        tasks = [
            Task(case, repeat, self.run.unscored(episode_name(case, repeat)))
            for case, repeat, _ in planned
            if (case, repeat) not in done
        ]
        return sorted(tasks, key=lambda task: len(task.earlier.failures) if task.earlier else -1)

    def add(self, played: Played) -> None:
        (case_id, repeat, _), episode = played.task, played.episode
        name = episode_name(case_id, repeat)
        if played.row is None or played.project is None:
            # An error before any action, such as a wrong key, is not held against the episode.
            self.run.add_unscored(
                name, Episode() if played.error and not episode.actions else episode
            )
            if played.error:
                raise played.error
            self.failures.append(episode.failures[-1])
            self.cut_short_in_a_row += 1
            return
        case = self.player.env.suite.case(case_id)
        stored = self.shelf.store(case, repeat, played.project, played.renders)
        if self.wavs:
            project = read_project(self.run.path / stored["projects"]["delivered"])
            with suppress(RenderError):  # Its row says that it is invalid.
                for span in case.excerpts:
                    path = self.run.path / "wavs" / f"{name}-{span[0]:g}-{span[1]:g}s.wav"
                    write_wav(path, self.player.env.backend.render(project, *span))
        asked = {"case": case_id, "request": case.request, "history": case.history}
        self.run.add(played.row, asked | stored | asdict(episode))
        self.rows.append(played.row)
        self.cut_short_in_a_row = 0

    def finish(self) -> Figures:
        summary = self.run.finish(self.rows)
        if not summary["complete"]:
            raise IncompleteRunError(
                f"{summary['unscored']} of {self.planned} episodes have no score, and the figures "
                f"leave them out. The last failure: {self.failures[-1]}\n"
                f"To go on with them, run the same command with --out {self.run.path}",
                summary,
            )
        return summary


def _configure(
    agent: str,
    base_url: str | None,
    reward: RewardConfig,
    mert: str | None,
    options: dict[str, Any],
) -> RunConfig:
    own = dict(options.pop("agent_options", None) or {})
    if agent.startswith("openai:"):  # Which server answered belongs in the record.
        base_url = base_url or own.get("base_url") or os.environ.get("OPENAI_BASE_URL")
    own |= {"base_url": base_url} if base_url else {}
    if isinstance(options.get("suite"), Path):
        options["suite"] = str(options["suite"].absolute())
    reward = replace(reward, mert_model=mert) if mert else reward
    return RunConfig.of(agent=agent, agent_options=own, reward=reward, **options)


def _plan(player: Player) -> list[Task]:
    """In order of song and step, in which each episode finds most of its audio cached."""
    suite, config = player.env.suite, player.config
    if suite.endless and config.limit is None:
        raise TomoriError(f"The suite {suite.name} has no end: give a limit.")
    cases = sorted(itertools.islice(suite.ids(), config.limit))
    return [Task(case, repeat) for case in cases for repeat in range(config.repeats)]
