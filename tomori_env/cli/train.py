"""`tomori train`: recipes that train a policy."""

import click

from tomori_env.cli._language_models import grpo, sft
from tomori_env.cli._ppo import ppo


@click.group()
def command() -> None:
    """Train a policy, which then runs as an agent."""


command.add_command(ppo)
command.add_command(sft)
command.add_command(grpo)
