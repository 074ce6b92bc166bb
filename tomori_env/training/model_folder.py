"""The folder that a language model is trained into, and the clock that ends its training."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from tomori_env.agents.hf.loading import FORMAT_VERSION, RECORD
from tomori_env.errors import TomoriError
from tomori_env.janitor import Temporary

LOG = "log.jsonl"
CHECKPOINT_S = 120.0


class ModelFolder:
    """A transformers model with the record of its training. It never replaces another.

    Args:
        path: New or empty.
        minutes: Of training, by the wall clock. The step in progress is finished.
        steps: Ends training sooner.
    """

    def __init__(self, path: str | Path, minutes: float, steps: int | None = None) -> None:
        if not 0 < minutes < math.inf:
            raise TomoriError(f"The minutes must be a number above 0, not {minutes}.")
        self.path, self.record = Path(path), dict[str, Any]()
        self._seconds, self._steps, self._most_steps = 60 * minutes, 0, steps or math.inf
        self._require_empty()

    @contextmanager
    def training(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, settings: dict[str, Any]
    ) -> Iterator[None]:
        """Claim the folder, start the clock, and save the model at the end."""
        self._require_empty()
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / LOG).touch(exist_ok=False)  # Of two runs that start together, one stops here.
        self._parts = model, tokenizer
        self.record = {"format_version": FORMAT_VERSION, **settings}
        self._started = self._saved = time.monotonic()
        self._started_cpu = time.process_time()
        yield
        self._save()

    @property
    def progress(self) -> float:
        """The share of the budget that is spent: of the minutes or the steps, whichever is more."""
        by_time = (time.monotonic() - self._started) / self._seconds
        return min(1.0, max(by_time, self._steps / self._most_steps))

    def log(self, figures: dict[str, float]) -> dict[str, float]:
        """Count a step, append its row to the log, and save a checkpoint if one is due."""
        self._steps += 1
        row = self._spent() | figures
        with (self.path / LOG).open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
        if time.monotonic() - self._saved > CHECKPOINT_S:
            self._save()
        return row | {"progress": self.progress}

    def _require_empty(self) -> None:
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise TomoriError(
                f"{self.path} is not an empty folder: choose a new one. To train a model further, "
                "give it as --model."
            )

    def _save(self) -> None:
        """Each file replaces the last checkpoint's whole."""
        self.record["spent"] = self._spent()
        scratch = Temporary(Path(mkdtemp(dir=self.path, prefix=".")))
        for part in self._parts:
            part.save_pretrained(scratch.path)
        (scratch.path / RECORD).write_text(json.dumps(self.record, indent=2, default=str), "utf-8")
        for file in list(scratch.path.iterdir()):
            file.replace(self.path / file.name)
        scratch.remove()
        self._saved = time.monotonic()

    def _spent(self) -> dict[str, float]:
        return {
            "steps": self._steps,
            "minutes": round((time.monotonic() - self._started) / 60, 3),
            "cpu_minutes": round((time.process_time() - self._started_cpu) / 60, 3),
        }


def rate_share(progress: float) -> float:
    """Of the peak learning rate: a short warm-up, then a straight fall as the budget runs out."""
    return max(0.02, min(0.1 + progress / 0.03, (1 - progress) / 0.8, 1.0))
