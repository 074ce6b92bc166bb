"""Options that several commands share. Most are keywords of `TomoriMixEnv`."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

from tomori_env.agents.registry import SPECS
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


def _keywords(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    keywords = {}
    for key, equals, text in (pair.partition("=") for pair in pairs):
        if not (equals and key):
            raise click.BadParameter("write KEY=VALUE, such as temperature=0")
        try:
            keywords[key] = json.loads(text)
        except ValueError:
            keywords[key] = text
    return keywords


agent_options = _group(
    click.option("--agent", required=True, help=f"{SPECS}."),
    click.option("--base-url", help="Of an OpenAI-compatible server."),
    click.option(
        "-o",
        "--option",
        "agent_options",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_keywords,
        help="A keyword for the agent. The value is JSON, or else text.",
    ),
)

session_options = _group(
    click.option("--backend", type=click.Choice(list(BACKENDS)), default="embedded"),
    click.option("--workflow", type=click.Choice(list(WORKFLOWS)), default=Rules.workflow),
    click.option("--max-steps", type=click.IntRange(1), default=Rules.max_steps),
)

environment_options = _group(
    click.option("--suite", default="bench", help="A suite's name or folder."),
    click.option("--form", type=click.Choice(FORMS, case_sensitive=False), help="Default: all."),
    click.option("--language", type=click.Choice(LANGUAGES, case_sensitive=False), default="en"),
    click.option("--family", help="Only one family of edits, such as eq."),
    click.option("--difficulty", type=click.Choice(DIFFICULTIES, case_sensitive=False)),
    click.option("--subset", is_flag=True, help="Only the stratified 36-step subset."),
    click.option("--reward", type=click.Choice(["full", "project"]), default="full"),
    session_options,
)
