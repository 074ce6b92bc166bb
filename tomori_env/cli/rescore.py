"""`tomori rescore`: score a run's stored deliveries again."""

from pathlib import Path

import click

from tomori_env.cli._tables import counting, print_summary
from tomori_env.evaluation.folder import RunFolder
from tomori_env.evaluation.rescoring import rescore


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--mert", metavar="MODEL", help="Add MERT's scores, from a checkpoint.")
@click.option("--reward", type=click.Choice(["full", "project"]), help="Default: the run's.")
def command(folder: Path, mert: str | None, reward: str | None) -> None:
    """Score a run again, without its agent. The earlier scores are kept, under scorings/."""
    with counting("Scoring") as progress:
        summary = rescore(folder, reward=reward, mert=mert, progress=progress)
    print_summary(RunFolder(folder), summary)
