"""Runs the chosen parts, and prints a Markdown table."""

import click

from benchmarks import concurrency, episodes, memory, operations, stock
from benchmarks.timing import Row, duration

PARTS = {
    "episodes": episodes.run,
    "workers": episodes.workers,
    "start": episodes.start,
    "concurrency": concurrency.run,
    "tools": operations.tools,
    "commands": operations.commands,
    "scale": memory.scale,
    "memory": memory.open_episodes,
    "soak": memory.soak,
}


def show(row: Row) -> None:
    """Print one row at once, since some parts take minutes."""
    click.echo(f"| {' | '.join(row)} |")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    """Run PARTS; by default all but the soak, which takes half an hour."""
    base = stock.baselines()
    show(Row("Work", "Measured", "Ratio", "Target"))
    show(Row(*["---"] * 4))
    for name in ("stock_episode", "stock_new_case", "floor_fft", "floor_lua_round_trip"):
        show(Row(f"`{name}`", duration(getattr(base, name))))
    for part in parts or [name for name in PARTS if name != "soak"]:
        for row in PARTS[part](base):
            show(row)


if __name__ == "__main__":
    main()
