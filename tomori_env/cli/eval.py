"""`tomori eval`: run an agent over a suite."""

from pathlib import Path
from statistics import fmean
from typing import Any

import click

from tomori_env.cli._options import agent_options, environment_options
from tomori_env.cli._tables import counting, print_summary
from tomori_env.evaluation.episode import Recovery
from tomori_env.evaluation.folder import RunFolder
from tomori_env.evaluation.runner import IncompleteRunError, Status, evaluate, new_folder

_COUNT = click.IntRange(1)


@click.command()
@agent_options
@environment_options
@click.option("--limit", type=_COUNT, help="Only this many cases, spread over the families.")
@click.option("--repeats", type=_COUNT, default=1, help="Episodes for each case.")
@click.option("--seed", default=0, help="With the case and the repeat, gives the agent's seed.")
@click.option("--max-tokens", type=_COUNT, help="For an episode, over all prompts and replies.")
@click.option("--max-seconds", type=float, help="For an episode's agent and tools.")
@click.option("--mert", metavar="MODEL", help="Add MERT's scores, from a checkpoint.")
@click.option("-j", "--concurrency", type=_COUNT, help="Agents at once. Default: 1; 16 for models.")
@click.option("--retries", type=click.IntRange(0), default=Recovery.retries, help="Of a step.")
@click.option("--cluster", metavar="ADDRESS", help="Play and score on a Dask scheduler's workers.")
@click.option("--media/--no-media", default=None, help="Copy the songs. Default: if scored.")
@click.option("--wavs", is_flag=True, help="Save each delivery's excerpts too.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Default: in runs/.")
def command(agent: str, out: Path | None, **options: Any) -> None:
    """Evaluate an agent, and print the paper's tables.

    Stop it at any moment: with the same options and --out, it goes on where it was.
    """
    run = RunFolder(out or new_folder(agent))
    try:
        with counting("") as show:
            summary = evaluate(agent, out=run.path, progress=lambda s: show(*_shown(s)), **options)
    except IncompleteRunError as error:
        print_summary(run, error.summary)
        raise
    except BaseException:
        if not out and run.rows():
            click.echo(f"To go on, run the same command with --out {run.path}", err=True)
        raise
    print_summary(run, summary)
    click.echo(f"\nSaved in {run.path}. To listen and look: tomori report {run.path}")


def _shown(status: Status) -> tuple[int, int, str]:
    title = (
        f"Reward {fmean(row['reward'] for row in status.rows):.3f}" if status.rows else "Starting"
    )
    cut_short = f", {status.cut_short} cut short" if status.cut_short else ""
    return len(status.rows), status.planned, title + cut_short
