"""`tomori play`: a person or a pipe acts as the policy."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tomori_env.cli._options import environment_options
from tomori_env.delivery import refuse_overwrite
from tomori_env.env import TomoriMixEnv


@click.command()
@environment_options
@click.option("--case", help="A case's id. Default: one drawn by the seed.")
@click.option("--seed", type=click.IntRange(0), help="Default: a random one.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Save the delivery.")
def command(case: str | None, seed: int | None, out: Path | None, **options: Any) -> None:
    """Play one case: type or pipe an action a line, or a fenced lua block.

    A tool's name alone, such as `deliver`, calls it without arguments. The end of input delivers.
    """
    if out:
        refuse_overwrite(out)
    env = TomoriMixEnv(**options)
    observation, info = env.reset(seed=seed, options={"case": case})
    click.echo(f"{env.rules.text_prompt}\n\nCase {info['case']}\n", err=True)
    click.echo(observation)
    total = 0.0
    for text in _actions():
        action = json.dumps({"name": text}) if text in env.rules.tools else text
        observation, reward, terminated, truncated, info = env.step(action)
        click.echo(observation)
        total += reward
        if terminated or truncated:
            break
    click.echo(json.dumps({"case": info["case"], "reward": total, "scores": info["scores"]}))
    if out:
        click.echo(f"Saved {', '.join(map(str, env.save_delivery(out)))}", err=True)


def _actions() -> Iterator[str]:
    text = ""
    while True:
        if sys.stdin.isatty():
            click.echo("... " if text else ">>> ", nl=False, err=True)
        line = sys.stdin.readline()
        text += line
        unclosed = text.lstrip().startswith("```") and text.count("```") == 1
        unclosed |= text.count("<tool_call>") > text.count("</tool_call>")
        if not (line and unclosed):
            yield from filter(None, [text.strip()])
            text = ""
        if not line:
            yield "deliver"
            return
