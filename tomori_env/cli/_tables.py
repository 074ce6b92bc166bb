"""Results in the terminal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import rich.box
import rich.progress
import rich.table
from rich.console import Console
from rich.text import Text

from tomori_env.evaluation.folder import RunFolder
from tomori_env.evaluation.statistics import Figures
from tomori_env.evaluation.tables import Table, headline, summary_tables

_HEADING_WIDTH = 6


@contextmanager
def counting(title: str) -> Iterator[Callable[..., None]]:
    """A function of (done, total) and maybe a new title, whose first call starts a progress bar."""
    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TimeRemainingColumn(),
        console=Console(stderr=True),  # Standard output holds only results.
        refresh_per_second=4,
    )
    task = bar.add_task(title)

    def show(done: int, total: int, title: str = title) -> None:
        bar.update(task, completed=done, total=total, description=title)
        bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def print_summary(run: RunFolder, summary: Figures) -> None:
    """A finished run's tables."""
    print_tables(headline(summary), summary_tables(summary, run.read("timing.json"), brief=True))


def print_tables(heading: str, tables: Iterable[Table]) -> None:
    """An interval's ends stand in two rows under its figure, so that 80 columns are enough."""
    console = Console()
    console.print(Text(heading), soft_wrap=True)
    for table in tables:
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        for number, name in enumerate(table.headings):
            heading = name.replace(" ", "\n", 1) if len(name) > _HEADING_WIDTH else name
            grid.add_column(heading, justify="right" if number else "left", overflow="fold")
        for row in table.rows:
            grid.add_row(*(Text(cell) for cell, _ in row))
            ends = [span.partition(" to ") for _, span in row[1:]]
            if any(low for low, _, _ in ends):
                grid.add_row(" from", *(low for low, _, _ in ends), style="dim")
                grid.add_row(" to", *(high for _, _, high in ends), style="dim")
        console.print(Text(f"\n{table.title}", "bold"), grid)
