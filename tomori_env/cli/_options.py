"""Options that several commands share. Each is a keyword of `TomoriMixEnv`."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from tomori_env.backends import BACKENDS
from tomori_env.bench_cases.case import DIFFICULTIES, FORMS, LANGUAGES
from tomori_env.session import Rules
from tomori_env.tools.workflows import WORKFLOWS

F = TypeVar("F", bound=Callable[..., Any])


def _group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


session_options = _group(
    click.option("--backend", type=click.Choice(list(BACKENDS)), default="embedded"),
    click.option("--workflow", type=click.Choice(list(WORKFLOWS)), default=Rules.workflow),
    click.option("--max-steps", type=click.IntRange(1), default=Rules.max_steps),
)

environment_options = _group(
    click.option("--suite", default="bench", help="A suite's name or folder."),
    click.option("--form", type=click.Choice(FORMS, case_sensitive=False), help="Default: all."),
    click.option("--language", type=click.Choice(LANGUAGES), default="en"),
    click.option("--family", help="Only one family of edits, such as eq."),
    click.option("--difficulty", type=click.Choice(DIFFICULTIES)),
    click.option("--subset", is_flag=True, help="Only the stratified 36-step subset."),
    click.option("--reward", type=click.Choice(["full", "project"]), default="full"),
    session_options,
)
