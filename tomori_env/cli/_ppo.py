"""`tomori train ppo`."""

import math
from pathlib import Path
from typing import Any

import click

from tomori_env.cli._tables import counting
from tomori_env.errors import import_extra
from tomori_env.training.ppo.settings import Settings

_COUNT = click.IntRange(1)


@click.command()
@click.option("--minutes", type=float, default=10.0, help="In all, by the clock.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True)
@click.option("--steps", type=_COUNT, help="Stop sooner, after this many steps of PPO.")
@click.option("--warm-start", is_flag=True, help="Imitate demonstrations first.")
@click.option("--demonstrations", type=_COUNT, default=Settings.demonstrations, help="Episodes.")
@click.option("--measuring/--no-measuring", default=True, help="Whether it may measure audio.")
@click.option("--suite", default=Settings.suite, help="A suite's name or folder.")
@click.option("--reward", type=click.Choice(["project", "full"]), default=Settings.reward)
@click.option("--encoder", default=Settings.encoder, help="A transformers model's name or folder.")
@click.option("--seed", type=click.IntRange(0), default=Settings.seed)
@click.option(
    "--validation-cases",
    type=click.IntRange(0),
    default=Settings.validation_cases,
    help="Played now and then, for the logs.",
)
def ppo(minutes: float, out: Path, steps: int | None, **options: Any) -> None:
    """Train a small policy with stable-baselines3. It then runs as sb3:OUT.

    Stop it at any moment: with the same options and --out, it goes on where it was.
    """
    if not 0 < minutes < math.inf:
        raise click.BadParameter("it must be above 0", param_hint="--minutes")
    for module in ("stable_baselines3", "tensorboard"):
        import_extra(module, "ppo")
    from tomori_env.training.ppo.recipe import Status, train

    with counting("Starting") as show:

        def report(status: Status) -> None:
            reward = "" if status.reward is None else f", reward {status.reward:.3f}"
            show(round(100 * status.share), 100, status.stage + reward)

        show(0, 100)
        record = train(out, Settings(**options), minutes=minutes, steps=steps, progress=report)
    click.echo(
        f"Trained for {record.seconds / 60:.1f} minutes ({record.cpu_seconds / 60:.1f} of CPU), "
        f"with {record.steps:,} steps of PPO.\n"
        f"To see the curves: tensorboard --logdir {out / 'logs'}\n"
        f"To evaluate: tomori eval --agent sb3:{out}"
    )
