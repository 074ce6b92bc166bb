"""`tomori mix`: an agent works on a user's own project."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tomori_env.agents.chat import ChatAgent
from tomori_env.agents.registry import AgentSpec
from tomori_env.bench_cases.case import HISTORY
from tomori_env.cli._options import agent_options, session_options
from tomori_env.errors import TomoriError
from tomori_env.evaluation.episode import run_episode
from tomori_env.integrations.own_project import OwnProject
from tomori_env.session import Rules

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@click.command()
@click.argument("project", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("requests", nargs=-1)
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new folder."
)
@click.option("-i", "--interactive", is_flag=True, help="Then read more requests, one a line.")
@agent_options
@session_options
def command(
    project: Path,
    requests: tuple[str, ...],
    out: Path,
    interactive: bool,
    agent: str,
    base_url: str | None,
    agent_options: dict[str, Any],
    backend: str,
    **rules: Any,
) -> None:
    """Have an agent carry out REQUESTS, in turn, on a copy of the REAPER project PROJECT.

    Writes the edited project, its render and a list of the changes. With no request, it asks.
    """
    if not all(map(str.strip, requests)):
        raise click.UsageError("A request cannot be empty.")
    own = OwnProject(project, out, Rules(**rules), backend)
    spec = AgentSpec(agent, agent_options | ({"base_url": base_url} if base_url else {}))
    job = _Job(own, spec)
    for request in requests:
        job.carry_out(request)
    if interactive or not requests:
        for request in _typed_requests(job):
            job.carry_out(request)
    if not job.history:
        raise click.UsageError("No request was given.")
    _say(own.deliver())


class _Job:
    """A chat agent keeps its conversation. Any other starts anew, and reads the last requests."""

    def __init__(self, own: OwnProject, spec: AgentSpec) -> None:
        self.own = own
        self.history: list[str] = []
        self._spec = spec
        self._agent = spec.create(own.session.rules)

    def carry_out(self, request: str) -> None:
        session, before = self.own.session, self.own.session.project
        if self.history and not isinstance(self._agent, ChatAgent):
            self._agent = self._spec.create(session.rules)
        _say(f"> {request}")
        observation = session.start(request, self.history[-HISTORY:])
        try:
            episode = run_episode(session, observation, self._agent)
        except BaseException:
            if self.own.edited:
                self.own.save()
                _say(f"Stopped part way. The edits so far are in {self.own.out}.", err=True)
            raise
        if self.own.edited:
            self.own.save()
        self.history.append(request)
        _say(self.own.changes_since(before))
        if not session.delivered:
            _say("The agent ran out of steps, and may not have finished.", err=True)
        if isinstance(self._agent, ChatAgent):
            if self._agent.closing_words:
                _say(self._agent.closing_words)
            self._agent.end_request(episode.observations[-1])


def _typed_requests(job: _Job) -> Iterator[str]:
    """Each comes after a render, for the user to hear. A person ends with an empty line."""
    while True:
        if sys.stdin.isatty():
            if job.history:
                try:
                    _say(job.own.deliver())
                except TomoriError as error:
                    _say(str(error), err=True)
            click.echo("Request (Enter to finish): ", nl=False, err=True)
        try:
            line = sys.stdin.readline()
        except UnicodeDecodeError as error:
            raise TomoriError(
                f"The requests are not in {error.encoding}: {error.reason}."
            ) from error
        if request := line.removeprefix("\ufeff").strip():
            yield request
        elif sys.stdin.isatty() or not line:
            return


def _say(text: str, *, err: bool = False) -> None:
    """A model's words and a project's names must not drive the terminal."""
    click.echo(_CONTROL.sub("", text).encode(errors="replace").decode(), err=err)
