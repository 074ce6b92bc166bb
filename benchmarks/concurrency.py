"""Many episodes at once, against a scripted model that takes its time over each reply."""

import itertools
import math
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from benchmarks.timing import Baselines, Row, duration, seconds
from tomori_env.bench_cases.case import Case
from tomori_env.bench_cases.suites import open_suite
from tomori_env.env import TomoriMixEnv
from tomori_env.evaluation import evaluate
from tomori_env.evaluation.player import SCORERS, scored_in

CONCURRENCY = 64
REPLY_S = 1.0


def run(_: Baselines, limit: int | None = None) -> Iterator[Row]:
    """A whole evaluation of `bench`, against the longer of its waiting and its scoring.

    Waiting is the server's time over all replies, divided among the concurrent episodes. Scoring
    is that of the same cases' references with nothing else to do, on as many threads as the
    runner uses. Each is timed in a new process, after one case has loaded the code and the song.
    """
    with _process() as alone:
        scoring_s = alone.submit(_scoring_s, limit).result()
    with _process() as server, _process() as client:
        url = server.submit(_start_server).result()
        run_s, episodes, replies = client.submit(_evaluation, url, limit).result()
    waiting_s = replies * REPLY_S / min(CONCURRENCY, episodes)
    # The last round has places to spare, so no runner can be quicker than this.
    least_s = math.ceil(episodes / CONCURRENCY) * replies / episodes * REPLY_S
    least = f"{duration(least_s)} in whole rounds"
    yield Row(f"Waiting for {replies} replies", duration(waiting_s), least)
    yield Row(f"Scoring {episodes} deliveries", duration(scoring_s))
    ratio = f"{run_s / max(waiting_s, scoring_s):.2f} × the longer"
    yield Row(f"{episodes} episodes, {CONCURRENCY} at once", duration(run_s), ratio, "1.3 ×")


def _process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _cases(limit: int | None = None) -> list[Case]:
    """In the runner's order."""
    suite = open_suite("bench")
    return [suite.case(id) for id in sorted(itertools.islice(suite.ids(), limit))]


def _start_server() -> str:
    """It serves for as long as this process lives."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from model_server import ModelServer, solver

    server = ModelServer(solver(_cases()), delay_s=REPLY_S)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.url


def _scoring_s(limit: int | None) -> float:
    env = TomoriMixEnv()

    def score(case: Case) -> None:
        scored_in(env, case, case.reference)

    score(*_cases(1))
    with ThreadPool(SCORERS) as pool:
        return seconds(partial(pool.map, score, _cases(limit), 1))


def _evaluation(url: str, limit: int | None) -> tuple[float, int, int]:
    """Its time, from the call to the written summary; its episodes; and its replies."""
    os.environ.pop("OPENAI_API_KEY", None)
    play = partial(evaluate, "openai:scripted", base_url=url, concurrency=CONCURRENCY)
    with tempfile.TemporaryDirectory() as folder:
        play(out=Path(folder, "first"), limit=1)
        start = time.perf_counter()
        overall = play(out=Path(folder, "timed"), limit=limit)["overall"]
        run_s = time.perf_counter() - start
    assert overall["reward"] > 0.999, overall
    return run_s, overall["episodes"], round(overall["usage_replies"] * overall["episodes"])
