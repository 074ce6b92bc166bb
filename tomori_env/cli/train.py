"""`tomori train`: recipes that train a policy."""

import click


@click.group()
def command() -> None:
    """Train a policy, which then runs as an agent."""
