"""Results in the terminal."""

from collections.abc import Iterable

import rich.box
import rich.progress
import rich.table
from rich.console import Console
from rich.text import Text

from tomori_env.evaluation.folder import RunFolder
from tomori_env.evaluation.statistics import Figures
from tomori_env.evaluation.tables import Table, headline, summary_tables

_PIPED_WIDTH = 160


def progress_bar() -> rich.progress.Progress:
    """On standard error, so that standard output holds only results."""
    return rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        refresh_per_second=4,
    )


def print_summary(run: RunFolder, summary: Figures) -> None:
    """A finished run's tables."""
    print_tables(headline(summary), summary_tables(summary, run.read("timing.json")))


def print_tables(heading: str, tables: Iterable[Table]) -> None:
    """An interval stands under its figure."""
    console = Console()
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    console.print(Text(heading), soft_wrap=True)
    for table in tables:
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        for number, name in enumerate(table.headings):
            grid.add_column(name, justify="right" if number else "left", overflow="fold")
        for row in table.rows:
            grid.add_row(
                *(Text.assemble(cell, (span and f"\n{span}", "dim")) for cell, span in row)
            )
        console.print(Text(f"\n{table.title}", "bold"), grid)
