"""Scoring stored deliveries again, without the agent."""

import itertools
import shutil
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from tomori_env.backends import open_backend
from tomori_env.evaluation.deliveries import load
from tomori_env.evaluation.folder import RunFolder, write_lines
from tomori_env.evaluation.manifest import versions
from tomori_env.evaluation.player import on_all_cores, scored
from tomori_env.evaluation.statistics import Figures, Row
from tomori_env.rewards import RewardConfig

_REPLACED = ("run.json", "results.jsonl", "summary.json")


def rescore(
    folder: str | Path,
    *,
    reward: str | RewardConfig | None = None,
    mert: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Figures:
    """Replace a run's scores, once all are ready. The earlier ones move to `scorings/N/`.

    Args:
        folder: The run's.
        reward: By default the run's own.
        mert: A MERT checkpoint, to add its scores.
        progress: Called with the episodes done, and all there are.
    """
    run = RunFolder(folder)
    run.manifest()
    with run.locked():
        manifest, rows = run.manifest(), run.scored_rows()
        own = RewardConfig(**manifest["config"]["reward"])
        config = RewardConfig.of(reward or own)
        config = replace(config, mert_model=mert or config.mert_model or own.mert_model)
        backend = open_backend(manifest["config"]["backend"])

        def again(row: Row) -> Row:
            target, delivered = load(run, row, audio=config.listens)
            return row | scored(target, delivered, row["steps"], config, backend)

        fresh = on_all_cores(again, rows, progress)
        _archive(run.path)
        manifest["config"]["reward"] = asdict(config)
        write_lines(run.results, fresh)
        run.write("run.json", manifest | {"rescored_with": versions()})
        return run.finish(fresh)


def _archive(folder: Path) -> None:
    places = (folder / "scorings" / str(number) for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    place.mkdir(parents=True)
    for name in _REPLACED:
        if (folder / name).exists():
            shutil.copyfile(folder / name, place / name)
