"""Two runs side by side."""

from pathlib import Path

from tomori_env.errors import TomoriError
from tomori_env.evaluation.folder import RunFolder
from tomori_env.evaluation.manifest import differences
from tomori_env.evaluation.statistics import Figures, paired


def compare(first: str | Path, second: str | Path) -> Figures:
    """Second minus first, for each group of `summary.json`, and `notes` on how the runs differ.

    Each figure has `first`, `second`, `difference` and, given two steps or more, `interval`.
    """
    runs = RunFolder(first), RunFolder(second)
    a, b = (run.manifest() for run in runs)
    if a["suite_checksum"] != b["suite_checksum"]:
        raise TomoriError(
            f"Cases cannot be paired across suites: {first} ran on {a['suite_name']} "
            f"({a['suite_checksum']}), and {second} on {b['suite_name']} ({b['suite_checksum']})."
        )
    rows, notes = [run.rows() for run in runs], differences(a, b)
    for run, own, manifest in zip(runs, rows, (a, b), strict=True):
        if unscored := manifest["episodes"] - len(own):
            notes.append(f"{run.path} is incomplete: {unscored} episodes have no score.")
    weights = [manifest["config"]["reward"] | {"mert_model": None} for manifest in (a, b)]
    same_reward = weights[0] == weights[1]
    if not same_reward:
        notes.append("The rewards are defined differently, so they are not compared.")
    return {"notes": notes} | paired(rows[0], rows[1], without=() if same_reward else ("reward",))
