"""A run's folder. Files appear whole, and an episode counts once `results.jsonl` has its line."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from operator import itemgetter
from pathlib import Path
from typing import Any

import filelock

from tomori_env.errors import TomoriError
from tomori_env.evaluation.credentials import without_keys
from tomori_env.evaluation.episode import Episode
from tomori_env.evaluation.manifest import IDENTITY, Manifest, differences
from tomori_env.evaluation.statistics import Figures, Row, in_order, summarize, timing
from tomori_env.storage import replacing

FORMAT = 1

_LEFTOVER = re.compile(r"\.lock|\.DS_Store|\.[0-9a-f]{32}\.\w+")
_ROW = itemgetter(
    *("case", "repeat", "song", "step", "form", "families", "tags", "reward", "scores", "counts"),
    *("ended", "steps", "usage", "failures", "seconds"),
)
"""What figures need of a row. The first two identify it."""
_EPISODE = tuple(field.name for field in fields(Episode))


def episode_name(case: str, repeat: int) -> str:
    """What an episode's files are named after."""
    return f"{case}-r{repeat}"


class RunFolder:
    """Reads and writes one run. Writers must hold `locked()`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.results = self.path / "results.jsonl"

    def manifest(self) -> Manifest:
        """The contents of `run.json`."""
        if not (self.path / "run.json").is_file():
            raise TomoriError(f"{self.path} is not a run folder: it has no run.json.")
        manifest = self.read("run.json")
        if manifest.get("format") != FORMAT or not all(key in manifest for key in IDENTITY):
            raise TomoriError(
                f"{self.path} is not a run folder of format {FORMAT}, which this version of "
                f"tomori-env reads: its run.json has format {manifest.get('format')}."
            )
        return manifest

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The lock goes with the process, however that ends."""
        if self.path.exists() and not all(_LEFTOVER.fullmatch(p.name) for p in self.path.iterdir()):
            self.manifest()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise TomoriError(f"Another process is working in {self.path}.") from error
        with held:
            for path in self.path.glob("projects/media/.*"):  # Copies that a kill cut off.
                if _LEFTOVER.fullmatch(path.name):
                    path.unlink()
            yield

    def begin(self, manifest: Manifest) -> list[Row]:
        """Start the run, or go on with it. Returns the rows that it has."""
        rows, manifest = self.rows(), json.loads(_json({"format": FORMAT} | manifest))
        if not (self.path / "run.json").exists():
            self.write("run.json", manifest)
        elif changed := differences(self.manifest(), manifest):
            unscored = list(self.path.glob("unscored/[!.]*.json"))
            played = any(self.read(f"unscored/{path.name}").get("actions") for path in unscored)
            if rows or played or (self.path / "episodes").exists():
                raise TomoriError(
                    f"{self.path} holds a run with another configuration, so it was left alone. "
                    f"Choose another folder.\n  " + "\n  ".join(changed)
                )
            for path in unscored:  # A mistyped model, say, has left nothing worth keeping.
                path.unlink()
            self.write("run.json", manifest)
        write_lines(self.results, rows)
        return rows

    def rows(self) -> list[Row]:
        """Every result. A last line that was cut off is none."""
        lines = self.results.read_bytes().splitlines() if self.results.exists() else []
        rows = {}
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    row = json.loads(line)
                    rows[_ROW(row)[:2]] = row
            except (ValueError, KeyError, TypeError) as error:
                if number < len(lines):
                    raise TomoriError(
                        f"Line {number} of {self.results} is damaged. Delete that line, and "
                        "tomori eval will run its episode again."
                    ) from error
        return in_order(rows.values())

    def scored_rows(self) -> list[Row]:
        """`rows`, for work that needs at least one."""
        if not (rows := self.rows()):
            raise TomoriError(f"{self.path} has no scored episode yet.")
        return rows

    def add(self, row: Row, transcript: dict[str, Any]) -> None:
        """Record a scored episode, whose projects are in place."""
        name = episode_name(row["case"], row["repeat"])
        self.write(f"episodes/{name}.json", transcript)
        with self.results.open("ab") as file:
            file.write(_encoded(_json(row) + "\n"))
        (self.path / f"unscored/{name}.json").unlink(missing_ok=True)

    def add_unscored(self, name: str, episode: Episode) -> None:
        self.write(f"unscored/{name}.json", asdict(episode))

    def unscored(self, name: str) -> Episode | None:
        """As much of an episode as was played, if it was cut short."""
        file = f"unscored/{name}.json"
        return as_episode(self.read(file, _EPISODE)) if (self.path / file).is_file() else None

    def transcript(self, row: Row) -> dict[str, Any]:
        name = episode_name(row["case"], row["repeat"])
        return self.read(f"episodes/{name}.json", (*_EPISODE, "projects", "excerpts"))

    def summary(self, rows: list[Row]) -> Figures:
        manifest = self.manifest()
        config = manifest["config"]
        named = {key: config[key] for key in ("agent", "backend", "workflow")}
        head = {"format": FORMAT, **named, "suite": manifest["suite_name"]}
        return head | summarize(rows, manifest["episodes"])

    def finish(self, rows: list[Row]) -> Figures:
        """Put the rows in order, and write their summary."""
        rows = in_order(rows)
        summary = self.summary(rows)
        write_lines(self.results, rows)
        self.write("timing.json", timing(rows))
        self.write("summary.json", summary)
        return summary

    def read(self, name: str, needed: Iterable[str] = ()) -> dict[str, Any]:
        try:
            value = dict(json.loads((self.path / name).read_bytes()))
        except (ValueError, TypeError) as error:
            raise TomoriError(f"{self.path / name} is damaged: {error}") from error
        if lacking := [key for key in needed if key not in value]:
            raise TomoriError(f"{self.path / name} is damaged: it has no {lacking[0]!r}.")
        return value

    def write(self, name: str, value: dict[str, Any]) -> None:
        with replacing(self.path / name) as scratch:
            scratch.write_bytes(_encoded(_json(value, indent=1) + "\n"))


def write_lines(path: Path, values: Iterable[dict[str, Any]]) -> None:
    """Write JSON Lines."""
    with replacing(path) as scratch:
        scratch.write_bytes(_encoded("".join(_json(value) + "\n" for value in values)))


def as_episode(transcript: dict[str, Any]) -> Episode:
    """The episode in a stored transcript."""
    return Episode(**{name: transcript[name] for name in _EPISODE})


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False)


def _encoded(text: str) -> bytes:
    """Half a surrogate pair becomes what is also JSON's escape for it."""
    return without_keys(text).encode(errors="backslashreplace")
