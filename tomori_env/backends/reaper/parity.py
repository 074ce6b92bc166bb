"""One suite of scripts and renders, run on two back ends, and how their results differ."""

import tomllib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tomori_env.audio.media import RATE, write_wav
from tomori_env.audio.tap import MIX, RenderError, Tap
from tomori_env.backends.protocol import Backend
from tomori_env.backends.reaper.link import lua_literal
from tomori_env.project import MASTER, PLUGINS, Project
from tomori_env.project.changes import Difference
from tomori_env.project.effects import to_db
from tomori_env.reascript.script import Outcome, Permissions, Workspace

TOLERANCE_DB = -60.0
"""How loud the difference between two renders may be, against the first."""

_SECONDS = 2
_SUITE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_TAPS = [Tap(at, point) for at in (0, MASTER) for point in ("pre_fx", "post_fx", "post_fader")]


class Check(NamedTuple):
    """A script whose printed lines and edits are compared; or, with a tap, what it then plays."""

    name: str
    code: str
    tap: Tap | None = None


def checks() -> list[Check]:
    """The whole suite."""
    scales = {name: f"scales({lua_literal(plugin.title)})" for name, plugin in PLUGINS.items()}
    return [
        *(Check(f"API: {name}", code) for name, code in _SUITE["api"].items()),
        *(Check(f"parameters: {name}", code) for name, code in scales.items()),
        *(Check(f"our choice: {name}", code) for name, code in _SUITE["choices"].items()),
        *(Check(f"render: {name}", code, MIX) for name, code in _SUITE["renders"].items()),
        *(Check(f"tap: {tap.point} of track {tap.track}", _SUITE["tapped"], tap) for tap in _TAPS),
    ]


def sample_project(folder: Path) -> Project:
    """Three tracks of noise whose level steps up and down, with their files written to `folder`."""
    noise, stems = np.random.default_rng(0), []
    for name, channels, step_s in (("Stereo", 2, 0.4), ("Mono", 1, 0.25), ("Third", 1, 0.6)):
        is_loud = np.arange(_SECONDS * RATE) // (step_s * RATE) % 2
        audio = noise.normal(0, 0.02 + 0.2 * is_loud, (channels, len(is_loud)))
        write_wav(folder / f"{name}.wav", audio.astype(np.float32))
        stems.append((name, f"{name}.wav", _SECONDS))
    return Project.new(stems, folder=folder)


def differences(check: Check, project: Project, first: Backend, second: Backend) -> Iterator[str]:
    """Each way in which two back ends disagree on a check."""
    outcome = _run(check, project, first)
    if outcome.status != "ok":
        yield f"{first.name} fails: {outcome.error}"
    elif check.tap:
        yield from _audible(outcome.workspace.project, check.tap, first, second)
    else:
        reports = (_report(project, found) for found in (outcome, _run(check, project, second)))
        for ours, theirs in zip_longest(*reports, fillvalue="nothing"):
            if ours != theirs:
                yield f"{first.name}: {ours}\n{second.name}: {theirs}"


def _run(check: Check, project: Project, backend: Backend) -> Outcome:
    return backend.run_lua(Workspace(project), _SUITE["prelude"] + check.code, Permissions(30))


def _report(before: Project, outcome: Outcome) -> list[str]:
    edits = Difference.between(before, outcome.workspace.project).describe()
    ending = f"{outcome.status} {outcome.error}".strip()
    return [*outcome.output.splitlines(), ending, f"edits: {'; '.join(edits)}"]


def _audible(project: Project, tap: Tap, first: Backend, second: Backend) -> Iterator[str]:
    try:
        ours, theirs = (backend.render(project, 0, _SECONDS, tap) for backend in (first, second))
    except RenderError as error:
        yield str(error)
        return
    residual_db = to_db(float(np.linalg.norm(theirs - ours) / np.linalg.norm(ours)))
    if not residual_db <= TOLERANCE_DB:
        yield f"the renders differ by {residual_db:.1f} dB, against the signal"
