"""What is kept of each script: source, projects and parameters before and after, and outcome."""

import json
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from tomori_env.project import Project, write_project
from tomori_env.reascript.script import Outcome
from tomori_env.reascript.text import encoded
from tomori_env.storage import cache_folder

FORMAT = 1
KEPT_RECORDS = 200
KEPT_BYTES = 256 * 2**20
"""Both bound the default folder. A folder that the user names keeps everything."""


class Record:
    """One command's folder. It is filled as the command goes, so a failure leaves its part."""

    def __init__(self, records: Path | None, code: str, before: Project) -> None:
        self.id = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid4().hex[:8]}"
        self.folder = (records or cache_folder() / "reaper-records") / self.id
        self._write("script.lua", code)
        self.keep_project("before", before)
        self._facts: dict[str, object] = {"format": FORMAT, "id": self.id}
        self.note({"status": "unresolved", "project_folder": str(before.folder.absolute())})
        if not records:
            _trim(self.folder.parent)

    def keep_project(self, name: str, project: Project) -> None:
        write_project(project, self.folder / f"{name}.rpp")

    def keep_parameters(self, name: str, rows: object) -> None:
        self._write(f"parameters-{name}.json", json.dumps(rows))

    def conclude(self, outcome: Outcome) -> None:
        self.keep_project("after", outcome.workspace.project)
        names = ("status", "results", "error", "output")
        self.note({name: getattr(outcome, name) for name in names})

    def note(self, facts: Mapping[str, object]) -> None:
        self._facts |= facts
        self._write("result.json", json.dumps(self._facts, indent=1))

    def _write(self, name: str, text: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)  # Another process may have trimmed it.
        (self.folder / name).write_bytes(encoded(text))


def _trim(records: Path) -> None:
    """Remove the oldest records. Other processes may be doing the same."""
    total = 0
    for count, folder in enumerate(sorted(records.iterdir(), reverse=True)):
        try:
            total += sum(file.stat().st_size for file in folder.iterdir())
        except OSError:
            continue
        if count >= KEPT_RECORDS or (count and total > KEPT_BYTES):
            shutil.rmtree(folder, ignore_errors=True)
