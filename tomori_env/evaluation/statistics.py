"""The paper's tables from result rows, with bootstrap intervals by step.

Every figure is a ratio of two sums over cases. A score that averages cases adds (score, 1) for
each, and one that pools controls adds its two counts. A case's repeats share one case's weight.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tomori_env.errors import TomoriError

Row: TypeAlias = dict[str, Any]
Figures: TypeAlias = dict[str, Any]
Ratios: TypeAlias = dict[str, tuple[float, float]]

DRAWS = 10_000
LEVEL = 0.95
_BATCH = 500

_AVERAGED = (
    *("graph_f1", "node_f1", "link_f1", "param_mae", "gain_mae_db", "error_reduction"),
    *("correlation", "mert_direction", "valid"),
)
_POOLED = {
    "param_accuracy": ("within_tolerance", "required"),
    "param_four_decimal": ("four_decimal", "required"),
    "gain_accuracy": ("gain_within_tolerance", "gain_required"),
}
_TOTALS = (
    *("required", "finite", "gain_required", "gain_finite"),
    *("opposite", "invalid", "unchanged", "unmatched", "audible"),
)
_RANGES: dict[str, Callable[[float], bool]] = {
    "in_range": lambda progress: 0.5 <= progress <= 1.5,
    "strict": lambda progress: 0.75 <= progress <= 1.25,
    "excess": lambda progress: progress > 1.5,
}


def ratios(row: Row) -> Ratios:
    """What a row adds to each figure. Seconds are left out, as the one thing that never repeats."""
    scores, counts = row["scores"], row["counts"]
    invalid = scores.get("valid") == 0
    values = {"reward": row["reward"]} | {k: scores[k] for k in _AVERAGED if k in scores}
    values["link_f1_all"] = scores.get("link_f1", 1.0)
    mert = counts.get("mert_audible")
    if invalid:  # The lowest values there are: any other could be above what the audio had earned.
        values |= {"correlation": -1.0} | ({"mert_direction": -1.0} if mert else {})
    progresses = {"": "edit_progress"} | ({"mert_": "mert_progress"} if mert else {})
    for prefix, progress in progresses.items() if counts.get("audible") else ():
        if invalid or progress in scores:
            for name, holds in _RANGES.items():
                values[prefix + name] = not invalid and holds(scores[progress])
    values["first_attempt"] = row["ended"] == "delivered" and not (invalid or row["failures"])
    values |= {k: row[k] for k in ("steps", "tool_calls", "failed_scripts", "tokens") if k in row}
    values |= {f"usage_{name}": amount for name, amount in row["usage"].items()}
    found = {name: (float(value), 1.0) for name, value in values.items()}
    return found | {k: (counts[a], counts[b]) for k, (a, b) in _POOLED.items() if counts[b]}


def in_order(rows: Iterable[Row]) -> list[Row]:
    """By case and repeat."""
    return sorted(rows, key=lambda row: (row["case"], row["repeat"]))


class _Estimate(NamedTuple):
    rows: Sequence[Row]
    values: dict[str, float]
    """Each figure of one run, or its difference between two."""
    intervals: dict[str, list[float]]
    each: dict[str, list[float]]
    """Each figure in each run."""


def summarize(rows: Sequence[Row], planned: int) -> Figures:
    """The contents of `summary.json`. It depends on neither the rows' order nor their timing."""
    estimates = _mapped(_groups(in_order(rows)), lambda own: _estimate([own], ratios))
    return {
        "complete": len(rows) == planned,
        "episodes": len(rows),
        "unscored": planned - len(rows),
        **_mapped(estimates, lambda found: _tallies(found.rows) | found.values),
        "intervals": _mapped(estimates, lambda found: found.intervals),
    }


def timing(rows: Sequence[Row]) -> Figures:
    """The contents of `timing.json`: an episode's mean seconds in each group."""
    return _mapped(_groups(rows), lambda own: {"seconds": fmean(row["seconds"] for row in own)})


def paired(first: Sequence[Row], second: Sequence[Row], without: Sequence[str] = ()) -> Figures:
    """Second minus first, on the cases that both have, by the paper's paired bootstrap."""
    shared = {*map(_pairing, first)} & {*map(_pairing, second)}
    if not shared:
        raise TomoriError("The two runs have no scored case in common.")

    def with_seconds(row: Row) -> Ratios:
        return ratios(row) | {"seconds": (row["seconds"], 1.0)}

    def difference(own: Sequence[Row]) -> Figures:
        cases = {*map(_pairing, own)}
        found = _estimate([own, [row for row in second if _pairing(row) in cases]], with_seconds)
        figures = {
            name: {"first": a, "second": b, "difference": found.values[name]}
            | ({"interval": found.intervals[name]} if name in found.intervals else {})
            for name, (a, b) in found.each.items()
            if name not in without
        }
        return {"cases": len(cases), **figures}

    return _mapped(_groups([row for row in first if _pairing(row) in shared]), difference)


def _groups(rows: Sequence[Row]) -> Figures:
    """All rows, those of each form, and those of each family and tag, also form by form."""

    def by(field: str, own: Sequence[Row]) -> dict[str, list[Row]]:
        groups = defaultdict(list)
        for row in own:
            for key in row[field] if isinstance(row[field], list) else [row[field]]:
                groups[key].append(row)
        return dict(sorted(groups.items()))

    return {
        "overall": rows or {},
        "by_form": by("form", rows),
        "by_family": by("families", rows),
        "by_family_and_form": _mapped(by("families", rows), lambda own: by("form", own)),
        "by_tag": by("tags", rows),
        "by_tag_and_form": _mapped(by("tags", rows), lambda own: by("form", own)),
    }


def _mapped(tree: Figures, function: Callable[[Any], Any]) -> Figures:
    return {
        k: _mapped(v, function) if isinstance(v, dict) else function(v) for k, v in tree.items()
    }


def _tallies(rows: Sequence[Row]) -> Figures:
    totals = {
        name: int(sum(row["counts"][name] for row in rows))
        for name in _TOTALS
        if all(name in row["counts"] for row in rows)
    }
    endings = Counter(f"ended_{row['ended']}" for row in rows)
    cases = len({row["case"] for row in rows})
    return {"cases": cases, "episodes": len(rows), **totals, **dict(sorted(endings.items()))}


def _pairing(row: Row) -> tuple[str, int, str]:
    """Without the language, so that languages can be compared."""
    return row["song"], row["step"], row["form"]


def _estimate(runs: Sequence[Sequence[Row]], measure: Callable[[Row], Ratios]) -> _Estimate:
    measured = [[measure(row) for row in rows] for rows in runs]
    present = [dict.fromkeys(name for found in own for name in found) for own in measured]
    names = [name for name in present[0] if name in present[-1]]
    sums = np.stack([_by_step(*pair, names) for pair in zip(runs, measured, strict=True)], axis=1)

    def contrast(totals: NDArray[np.float64]) -> Any:
        with np.errstate(invalid="ignore"):  # A draw may hold no step that has some figure.
            values = totals[..., 0] / totals[..., 1]
        return values[..., 1, :] - values[..., 0, :] if len(runs) > 1 else values[..., 0, :]

    total = sums.sum(axis=0)
    draws = np.concatenate([contrast(batch) for batch in _resampled(sums)])
    spread = (sums[..., 1] > 0).sum(axis=0).min(axis=0) > 1  # One step shows no variation.
    tails = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
    intervals = {
        name: np.nanquantile(draws[:, at], tails).round(6).tolist()
        for at, name in enumerate(names)
        if spread[at]
    }
    values, each = contrast(total).tolist(), (total[..., 0] / total[..., 1]).T.tolist()
    return _Estimate(
        runs[0],
        dict(zip(names, values, strict=True)),
        intervals,
        dict(zip(names, each, strict=True)),
    )


def _by_step(rows: Sequence[Row], measured: list[Ratios], names: list[str]) -> NDArray[np.float64]:
    """Shape (steps, figures, 2)."""
    steps = {key: at for at, key in enumerate(sorted({(r["song"], r["step"]) for r in rows}))}
    repeats = Counter(row["case"] for row in rows)
    sums = np.zeros((len(steps), len(names), 2))
    for row, found in zip(rows, measured, strict=True):
        own = np.array([found.get(name, (0.0, 0.0)) for name in names])
        sums[steps[row["song"], row["step"]]] += own / repeats[row["case"]]
    return sums


def _resampled(sums: NDArray[np.float64]) -> Iterable[NDArray[np.float64]]:
    """Totals over steps drawn with replacement. A step brings all its forms and repeats."""
    generator, steps = np.random.default_rng(0), len(sums)
    offsets = steps * np.arange(_BATCH)[:, None]
    for _ in range(DRAWS // _BATCH):
        drawn = generator.integers(steps, size=(_BATCH, steps)) + offsets
        weights = np.bincount(drawn.ravel(), minlength=_BATCH * steps).reshape(_BATCH, steps)
        yield np.tensordot(weights.astype(float), sums, 1)
