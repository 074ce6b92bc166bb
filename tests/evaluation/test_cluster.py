import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from tomori_env.errors import TomoriError
from tomori_env.evaluation import evaluate
from tomori_env.evaluation.folder import RunFolder

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(workplace):
    """A scheduler and two workers, each with a working directory and a cache of its own."""
    with ExitStack() as stack:
        scheduler = distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        stack.enter_context(scheduler)
        workers = {}
        for name in ("first", "second"):
            home = workplace / name
            home.mkdir()
            (home / "stall").touch()
            options = "--no-nanny --no-dashboard --host 127.0.0.1 --dashboard-address 127.0.0.1:0"
            command = [sys.executable, "-m", "distributed.cli.dask_worker", *options.split()]
            command += ["--nthreads", "2", "--local-directory", home, scheduler.scheduler_address]
            environment = os.environ | {"TOMORI_CACHE": str(home / "cache")}
            workers[home] = stack.enter_context(
                subprocess.Popen(command, cwd=home, env=environment)
            )
            stack.callback(workers[home].kill)
        yield scheduler.scheduler_address, workers


def test_workers_without_our_files_give_our_results_though_one_is_killed(
    cluster, make_suite, workplace
):
    address, workers = cluster
    suite = make_suite(workplace / "mine")
    # As on another machine, the paths in the suite lead nowhere: only we know where the stems are.
    manifest = json.loads((suite / "suite.json").read_bytes())
    manifest["songs"][0]["song"]["folder"] = str(workplace / "elsewhere")
    (suite / "suite.json").write_text(json.dumps(manifest))
    over = threading.Event()

    def kill_the_first_to_stall():
        while not (stalled := [home for home in workers if (home / "stalled").exists()]):
            if over.wait(0.02):
                return
        workers[stalled[0]].kill()
        workers[stalled[0]].wait()
        for home in workers:
            (home / "stall").unlink()

    threading.Thread(target=kill_the_first_to_stall).start()
    try:
        evaluate("own:Stalling", suite=suite, cluster=address, concurrency=4, out="run")
    finally:
        over.set()
    evaluate("own:Stalling", suite=suite, out="local")
    remote, local = (RunFolder(name).rows() for name in ("run", "local"))
    assert [(r["reward"], r["scores"]) for r in remote] == [
        (r["reward"], r["scores"]) for r in local
    ]
    assert any(row["failures"] for row in remote)
    (survivor,) = (home for home, process in workers.items() if process.poll() is None)
    assert len(list(survivor.glob("cache/downloads/*/*.wav"))) == 2
    for project in Path("local/projects").glob("*.rpp"):
        assert Path("run/projects", project.name).read_bytes() == project.read_bytes()
    with pytest.raises(TomoriError, match=r"(?s)own\.py.*ZeroDivisionError"):
        evaluate("own:Buggy", suite=suite, cluster=address, out="buggy")


def test_a_bad_address_is_named(suite, workplace):
    with pytest.raises(TomoriError, match="Cannot reach a Dask scheduler"):
        evaluate("noop", suite=suite, cluster="nonsense://127.0.0.1:1", out="run")
