"""The paper's tables, as cells of text, for the terminal and the report."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tomori_env.evaluation.statistics import Figures

ABSENT = "–"


class Column(NamedTuple):
    """A figure, with its heading and its format."""

    name: str
    heading: str
    spec: str = ".3f"

    def text(self, value: float | None, sign: str = "") -> str:
        """Shares are shown in per cent."""
        if value is None:
            return ABSENT
        return format(value, f"{sign}z{self.spec}").removesuffix("%")

    def span(self, interval: list[float] | None, sign: str = "") -> str:
        return " to ".join(self.text(end, sign) for end in interval or ())


class Table(NamedTuple):
    """Each row starts with its label. A cell holds a figure and, maybe, its interval."""

    title: str
    headings: list[str]
    rows: list[list[tuple[str, str]]]


CASES = Column("cases", "Cases", ".0f")
RESULTS = (
    Column("reward", "Reward"),
    Column("graph_f1", "Graph F1"),
    Column("param_mae", "Param. MAE", ".4f"),
    Column("param_accuracy", "Param. match %", ".1%"),
    Column("error_reduction", "Error reduct. %", ".1%"),
    Column("in_range", "In range %", ".1%"),
    Column("excess", "Excess %", ".1%"),
)
MERT = (
    Column("mert_direction", "Direction"),
    Column("mert_in_range", "In range %", ".1%"),
    Column("mert_strict", "Strict %", ".1%"),
    Column("mert_excess", "Excess %", ".1%"),
)
DIAGNOSTICS = (
    Column("node_f1", "Node F1"),
    Column("link_f1", "Link F1"),
    Column("link_f1_all", "Link F1, all"),
    Column("opposite", "Opp.", ".0f"),
    Column("invalid", "Invalid", ".0f"),
    Column("unchanged", "Unch.", ".0f"),
    Column("unmatched", "Unmat.", ".0f"),
)
PRECISION = (
    Column("param_four_decimal", "4-decimal match %", ".1%"),
    Column("gain_mae_db", "Gain MAE", ".2f"),
    Column("gain_accuracy", "Gain match %", ".1%"),
    Column("strict", "Strict %", ".1%"),
    Column("correlation", "Corr."),
)
COST = (
    Column("valid", "Valid %", ".1%"),
    Column("first_attempt", "First attempt %", ".1%"),
    Column("steps", "Steps", ".1f"),
    Column("tool_calls", "Tool calls", ".1f"),
    Column("tokens", "Tokens", ",.0f"),
    Column("seconds", "Seconds", ".2f"),
)
_COMPARED = {"mert_direction": "MERT direction", "mert_in_range": "MERT in range %"}


def headline(summary: Figures) -> str:
    """What was evaluated, and whether all of it has been."""
    text = "{agent} on {suite}: {episodes} episodes, {workflow} workflow, {backend} back end"
    missing = "" if summary["complete"] else ". INCOMPLETE: {unscored} more have no score"
    return f"{text}{missing}.".format_map(summary)


def summary_tables(summary: Figures, seconds: Figures, *, brief: bool = False) -> list[Table]:
    """Table 2 by form and by family, Table 8's diagnostics, and what the episodes cost.

    If `brief`, the families have no intervals, and there is no table by tag.
    """
    forms, spans = by_form(summary), by_form(summary["intervals"])
    costs = {label: own | by_form(seconds)[label] for label, own in forms.items()}
    families = summary["by_family"], {} if brief else summary["intervals"]["by_family"]
    tags = {} if brief else summary["by_tag"], summary["intervals"]["by_tag"]
    tables = [
        _table("Results by form, with 95% intervals", (CASES, *RESULTS), forms, spans),
        _table("MERT", MERT, forms, spans),
        _table("Results by family", (CASES, *RESULTS), *families),
        _table("Results by tag", (CASES, *RESULTS), *tags),
        _table("Diagnostics", DIAGNOSTICS, forms, {}),
        _table("Precision, with gain in dB", PRECISION, forms, {}),
        _table("Reliability and cost of an episode", COST, costs, {}),
    ]
    return [table for table in tables if len(table.headings) > 1]


def comparison_tables(comparison: Figures) -> Iterator[Table]:
    """Both runs, and their difference, starred where its interval excludes 0.

    There is a table for each form, and one for the signal-dependent steps, as in the paper's
    ablations.
    """
    groups = by_form(comparison)
    if measured := comparison["by_tag"].get("signal_dependent"):
        groups["Signal-dependent steps"] = measured
    mert = [c._replace(heading=_COMPARED[c.name]) for c in MERT if c.name in _COMPARED]
    for label, figures in groups.items():
        rows = []
        for column in (*RESULTS, *mert, *COST):
            if found := figures.get(column.name):
                interval = found.get("interval")
                star = " *" if interval and not interval[0] <= 0 <= interval[1] else ""
                cells = [column.heading, column.text(found["first"]), column.text(found["second"])]
                cells += [column.text(found["difference"], "+") + star]
                cells += [column.span(interval, "+") or ABSENT]
                rows.append([(cell, "") for cell in cells])
        headings = ["", "A", "B", "B − A", "95% interval"]
        yield Table(f"{label}: {figures['cases']} cases in both", headings, rows)


def by_form(figures: Figures) -> Figures:
    """Each form's figures, and then those of all together if there are several."""
    forms: Figures = figures["by_form"]
    return forms | ({"All": figures["overall"]} if len(forms) > 1 else {})


def _table(
    title: str, columns: tuple[Column, ...], groups: Figures, spans: Mapping[str, Figures]
) -> Table:
    shown = [c for c in columns if any(c.name in figures for figures in groups.values())]
    rows = [
        [(label, "")]
        + [(c.text(own.get(c.name)), c.span(spans.get(label, {}).get(c.name))) for c in shown]
        for label, own in groups.items()
    ]
    return Table(title, ["", *(column.heading for column in shown)], rows)
