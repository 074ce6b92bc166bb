"""`tomori compare`: paired differences between two runs."""

import json
from pathlib import Path

import click

from tomori_env.cli._tables import print_tables
from tomori_env.evaluation.comparison import compare
from tomori_env.evaluation.tables import comparison_tables


@click.command()
@click.argument("a", type=click.Path(path_type=Path))
@click.argument("b", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every figure, by family and tag too.")
def command(a: Path, b: Path, as_json: bool) -> None:
    """Run B minus run A, on the cases that they share.

    Intervals come from the paper's paired bootstrap: 10,000 draws by step, forms kept together.
    """
    comparison = compare(a, b)
    if as_json:
        click.echo(json.dumps(comparison, indent=1, allow_nan=False))
        return
    lines = [f"A: {a}", f"B: {b}", *(f"  {note}" for note in comparison["notes"])]
    print_tables("\n".join(lines), comparison_tables(comparison))
    click.echo("\n* The interval excludes 0. Nothing is adjusted for multiple comparisons.")
