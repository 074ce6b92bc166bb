"""Writes the page. A file on disk may load scripts but fetch nothing, so data comes as scripts."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2

from tomori_env.backends import open_backend
from tomori_env.evaluation.chats import messages_of
from tomori_env.evaluation.deliveries import load
from tomori_env.evaluation.folder import RunFolder, as_episode, episode_name
from tomori_env.evaluation.player import on_all_cores
from tomori_env.evaluation.report.sound import Sounds
from tomori_env.evaluation.statistics import Row, timing
from tomori_env.evaluation.tables import RESULTS, summary_tables
from tomori_env.project import Project
from tomori_env.project.changes import Change, Difference
from tomori_env.rewards import Target
from tomori_env.rewards.parameters import read_controls
from tomori_env.storage import replacing

_ASSETS = Path(__file__).parent
_LISTED = ("case", "repeat", "form", "families", "kind", "reward", "scores", "ended", "tool_calls")


def write_report(
    folder: str | Path,
    *,
    audio: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Path:
    """Write `report/` in a run's folder, finished or not. Returns the page's path.

    Args:
        folder: The run's.
        audio: Include players and spectra, which take nearly all of the time and space.
        progress: Called with the episodes done, and all there are.
    """
    run = RunFolder(folder)
    manifest, rows, out = run.manifest(), run.scored_rows(), run.path / "report"
    sounds = Sounds(out / "audio", open_backend(manifest["config"]["backend"])) if audio else None

    def write_episode(row: Row) -> dict[str, Any]:
        name = episode_name(row["case"], row["repeat"])
        details = _details(run, row, manifest["prompt"], sounds)
        _write_call(out / "episodes" / f"{name}.js", "showDetails", {"name": name, **details})
        return {key: row[key] for key in _LISTED} | {"name": name, "request": details["request"]}

    listed = on_all_cores(write_episode, rows, progress)
    summary = run.summary(rows)
    _write_call(out / "run.js", "showRun", {"summary": summary, "episodes": listed})
    for asset in (*_ASSETS.glob("*.js"), *_ASSETS.glob("*.css")):
        shutil.copyfile(asset, out / asset.name)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("index.html").render(
        summary=summary,
        tiles=[column for column in RESULTS if column.name in summary["overall"]],
        tables=summary_tables(summary, timing(rows)),
        manifest=json.dumps(manifest | {"tool_schemas": "…"}, indent=1, ensure_ascii=False),
    )
    with replacing(out / "index.html") as scratch:
        scratch.write_text(page, "utf-8", "replace")
    return out / "index.html"


def _details(run: RunFolder, row: Row, prompt: str, sounds: Sounds | None) -> dict[str, Any]:
    stored = run.transcript(row)
    episode = as_episode(stored)
    target, delivered = load(run, row, audio=sounds is not None)
    return {
        "row": row,
        "request": stored["request"],
        "history": stored["history"],
        "project": stored["projects"]["delivered"],
        "failures": episode.failures,
        "messages": [
            *messages_of(episode, prompt),
            {"role": "tool", "content": episode.observations[-1]},
        ],
        "graphs": _graphs(target, delivered),
        "sound": sounds.describe(target, delivered) if sounds else None,
    }


def _graphs(target: Target, delivered: Project) -> dict[str, Any]:
    """Both edit graphs, with what Graph F1 made of each node and link."""
    reference, delivery = target.edit, target.delivery(delivered)
    readings = read_controls(target, delivery)

    def verdict(change: Change, other: Difference, alone: str) -> str:
        if change not in other.changes:
            return alone
        return next((r.direction for r in readings[change] if r.direction != "same"), "matched")

    def graph(own: Difference, other: Difference, alone: str) -> dict[str, Any]:
        nodes = [(own.describe_change(c), verdict(c, other, alone)) for c in own.changes]
        links = [
            (
                f"{own.track_name(link.track)}: {'add' if link.added else 'drop'} "
                f"{link.source} → {link.target}",
                "matched" if link in other.links else alone,
            )
            for link in own.links
        ]
        return {"nodes": nodes, "links": links}

    return {
        "reference": graph(reference, delivery, "missing"),
        "delivered": graph(delivery, reference, "extra"),
    }


def _write_call(path: Path, function: str, argument: dict[str, Any]) -> None:
    # As a literal, a key named __proto__ would be code of a kind; parsed from a string it is not.
    text = json.dumps(json.dumps(argument, allow_nan=False)).replace("<", "\\u003c")
    with replacing(path) as scratch:
        scratch.write_text(f"{function}(JSON.parse({text}));\n", "ascii")
