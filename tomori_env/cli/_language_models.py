"""`tomori train sft` and `tomori train grpo`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tomori_env.bench_cases.case import FORMS, LANGUAGES
from tomori_env.cli._options import _group
from tomori_env.cli._tables import counting
from tomori_env.errors import import_extra
from tomori_env.session import Rules
from tomori_env.tools.workflows import WORKFLOWS

_COUNT = click.IntRange(1)
_CASES = ("suite", "form", "language", "workflow")

_options = _group(
    click.option(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help="To start from: a folder, or a name on the hub.",
    ),
    click.option("--minutes", type=float, default=10.0, help="By the clock, once it has loaded."),
    click.option("--out", type=click.Path(path_type=Path), required=True, help="New or empty."),
    click.option("--steps", type=_COUNT, help="Stop sooner, after this many updates."),
    click.option("--suite", default="train", help="A suite's name or folder."),
    click.option("--form", type=click.Choice([*FORMS, "all"], case_sensitive=False), default="IF0"),
    click.option("--language", type=click.Choice(LANGUAGES), default="en"),
    click.option("--workflow", type=click.Choice(list(WORKFLOWS)), default=Rules.workflow),
    click.option(
        "--learning-rate",
        type=click.FloatRange(0, 1, min_open=True),
        help="At its peak. Default: in proportion to the size of the weights.",
    ),
    click.option("--frozen", default=0.5, help="The share of the layers that do not learn."),
    click.option("--device", help="As torch names it. Default: a GPU if there is one."),
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0),
)


@click.command()
@_options
@click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file from tomori export. Default: an oracle plays the suite.",
)
@click.option("--brief/--thorough", default=True, help="A thorough oracle inspects and verifies.")
@click.option("--batch-size", type=_COUNT, default=2, help="Conversations in an update.")
def sft(**options: Any) -> None:
    """Fine-tune a language model on transcripts. It then runs as hf:OUT."""
    source = click.get_current_context().get_parameter_source
    given = [name for name in (*_CASES, "brief") if source(name) is not ParameterSource.DEFAULT]
    if options["data"] and given:
        raise click.UsageError(f"--data takes the place of the oracle, and so of --{given[0]}.")
    import_extra("trl", "llm")
    from tomori_env.training.sft import fine_tune

    _train(fine_tune, "loss", options)


@click.command()
@_options
@click.option("--reward", type=click.Choice(["project", "full"]), default="project")
@click.option("--groups", type=_COUNT, default=4, help="Cases in an update.")
@click.option("--group-size", type=click.IntRange(2), default=8, help="Rollouts of each case.")
@click.option("--max-tokens", type=_COUNT, default=1024, help="Of a rollout, results included.")
def grpo(**options: Any) -> None:
    """Train a language model on its own episodes, with TRL. It then runs as hf:OUT.

    It learns only from cases on which its rewards differ, so start a small one with sft.
    """
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
    import_extra("trl", "llm")
    from tomori_env.training.grpo import reinforce

    rows = _train(reinforce, "reward", options)
    if not any(row["gradient_norm"] for row in rows):
        click.echo(
            "The model is unchanged: on no case did its rewards differ. Give as --model one that "
            "sometimes succeeds, such as the result of tomori train sft.",
            err=True,
        )


def _train(
    recipe: Callable[..., Any], figure: str, options: dict[str, Any]
) -> list[dict[str, float]]:
    rows = []
    with counting("Loading") as show:

        def report(row: dict[str, float]) -> None:
            rows.append(row)
            show(round(100 * row["progress"]), 100, f"Step {len(rows)}, {figure} {row[figure]:.3f}")

        show(0, 100)
        form = None if options["form"] == "all" else options["form"]
        spent = recipe(**options | {"form": form}, show=report)["spent"]
    click.echo(
        f"Trained for {spent['minutes']:.1f} minutes ({spent['cpu_minutes']:.1f} of CPU), in "
        f"{spent['steps']:,} steps.\nTo evaluate: tomori eval --agent hf:{options['out']}"
    )
    return rows
