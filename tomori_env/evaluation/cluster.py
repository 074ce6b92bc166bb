"""Episodes on Dask workers. They share no disk with us, so each is sent the files that it lacks."""

import threading
import traceback
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cachetools import LRUCache, cached

from tomori_env.bench_cases.suite_files import MANIFEST
from tomori_env.errors import InfrastructureError, TomoriError, import_extra
from tomori_env.evaluation.config import RunConfig
from tomori_env.evaluation.episode import Episode, Recovery
from tomori_env.evaluation.manifest import versions
from tomori_env.evaluation.player import Played, Player, Task
from tomori_env.storage import cache_folder, replacing

distributed = import_extra("distributed", "cluster")

CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 300
"""How long a cluster may be without any worker."""

_LOST = "A worker was lost while it played this episode."


@dataclass(frozen=True)
class _Job:
    """A run, as workers are told of it."""

    config: RunConfig
    retries: int
    identity: dict[str, Any]
    suite_files: list[str]
    """Those of a user's suite, relative to its folder."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def suite_folder(self) -> Path:
        return cache_folder() / "suites" / str(self.identity["suite"])


@contextmanager
def connected(address: str, player: Player, retries: int) -> Iterator[Callable[[Task], Played]]:
    """A function that plays on the cluster as `player.play` does here."""
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TomoriError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        source = player.config.spec.source
        if source and source.parent == Path.cwd():
            client.upload_file(str(source))
        yield _Remote(client, player, retries).play


class _Remote:
    def __init__(self, client: Any, player: Player, retries: int) -> None:
        self._client, self._suite = client, player.env.suite
        self._files: dict[str, Path] = {}
        if folder := self._suite.folder:
            paths = [*folder.glob("songs/*/*.rpp"), *folder.glob("songs/*/*.jsonl")]
            self._files = {p.relative_to(folder).as_posix(): p for p in [*paths, folder / MANIFEST]}
        self._job = _Job(player.config, retries, _identity(player), list(self._files))
        self._sending: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def play(self, task: Task) -> Played:
        while isinstance(answer := self._submit(task), str):
            try:
                with self._sending[answer]:
                    self._supply(answer, task.case)
            except OSError as error:
                return Played(task, _after(task, f"Cannot send files to {answer}: {error}"))
        return answer

    def _submit(self, task: Task) -> Played | str:
        key = f"episode-{uuid.uuid4().hex}"
        future = self._client.submit(_play, self._job, task, key, key=key)
        try:
            while not _finishes(future):
                self._client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
            if future.cancelled():
                raise ConnectionError("its scheduler is gone, or cancelled an episode.")
            answer: Played | str = future.result()
        except distributed.KilledWorker as error:
            return Played(task, _after(task, *[_LOST] * (error.allowed_failures + 1)))
        except (OSError, distributed.CancelledError) as error:
            raise InfrastructureError(f"The cluster failed: {error}") from error
        return answer

    def _supply(self, worker: str, case_id: str) -> None:
        def on_worker(function: Callable[..., Any], *arguments: Any) -> Any:
            return self._client.run(function, *arguments, workers=[worker]).get(worker)

        case = self._suite.case(case_id)
        song = self._suite.song(case)
        if song.seed is None:
            case.prepare_audio()
        files = self._files | {f"stems/{stem.file}": song.path(stem) for stem in song.stems}
        while lacking := on_worker(_lacking, self._job, case_id):
            for name, place in lacking.items():
                on_worker(_receive, place, files[name].read_bytes())


def _finishes(future: Any) -> bool:
    """Wait a while for a task."""
    with suppress(TimeoutError):
        future.exception(timeout=CONNECT_TIMEOUT_S)
    return bool(future.done())


def _identity(player: Player) -> dict[str, Any]:
    env, agent = player.env, player.config.spec.checksum
    return versions() | {"suite": env.suite.checksum, "tools": [*env.rules.tools], "agent": agent}


def _after(task: Task, *failures: str) -> Episode:
    earlier = task.earlier or Episode()
    return replace(earlier, failures=[*earlier.failures, *failures])


def _play(job: _Job, task: Task, key: str) -> Played | str:
    """On a worker. If it lacks files, it answers with its address instead."""
    if _lacking(job, task.case):
        return str(distributed.get_worker().address)
    # Dask gives a lost worker's task to another without a word, so the scheduler keeps count.
    client = distributed.get_client()
    starts = client.get_metadata(key, 0)
    client.set_metadata(key, starts + 1)
    played = _player(job).play(task._replace(earlier=_after(task, *[_LOST] * starts)))
    if played.error and not isinstance(played.error, TomoriError):  # Pickling drops tracebacks.
        text = "".join(traceback.format_exception(played.error))
        return replace(played, error=TomoriError(f"An episode failed on a worker.\n{text}"))
    return played


def _lacking(job: _Job, case_id: str) -> dict[str, str]:
    """On a worker: where it wants the suite's files or, once it has those, the case's stems."""
    places = {name: job.suite_folder / name for name in job.suite_files}
    if all(place.is_file() for place in places.values()):
        suite = _player(job).env.suite
        song = suite.song(suite.case(case_id))
        stems = song.stems if song.seed is None else ()  # It synthesises a built-in song itself.
        places = {f"stems/{stem.file}": song.path(stem) for stem in stems}
    return {name: str(place) for name, place in places.items() if not place.is_file()}


def _receive(place: str, content: bytes) -> None:
    with replacing(Path(place)) as scratch:
        scratch.write_bytes(content)


@cached(LRUCache(4), key=lambda job: job.id, condition=threading.Condition())
def _player(job: _Job) -> Player:
    own = {"suite": str(job.suite_folder)} if job.suite_files else {}
    player = Player(job.config.model_copy(update=own), Recovery(job.retries))
    if (found := _identity(player)) != job.identity:
        raise TomoriError(f"A worker has {found}, but this machine has {job.identity}.")
    return player
