"""`tomori doctor`: check the install, and compare the two back ends."""

import platform
import re
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

import click

from tomori_env.backends import BACKENDS, open_backend
from tomori_env.errors import TomoriError
from tomori_env.janitor import Temporary
from tomori_env.project import Project
from tomori_env.reascript.script import Permissions, Workspace
from tomori_env.storage import cache_folder

_LIBRARIES = ("tomori-env", "gymnasium", "numpy", "numba", "lupa", "soundfile")
_EXTRA = re.compile(r"""([\w.-]+).*extra == ["']([\w-]+)""")


@click.command("doctor")
@click.option(
    "--backend",
    type=click.Choice(list(BACKENDS)),
    default="embedded",
    help="With reaper, also run the parity suite on both back ends and print each difference.",
)
def command(backend: str) -> None:
    """Check the install. The exit status is 1 if a check fails or the back ends differ."""
    scratch = Temporary(Path(mkdtemp(prefix="tomori-doctor-")))
    checks: dict[str, Callable[[], str]] = {
        "versions": _versions,
        "cache": _cache,
        "Lua": _lua,
        "render": partial(_render, scratch.path),
        "extras": _extras,
        "shell tool": _shell,
    }
    passed = [_passes(name, check) for name, check in checks.items()]
    if not all(passed) or (backend == "reaper" and not _agree(scratch.path)):
        sys.exit(1)


def _passes(name: str, check: Callable[[], str]) -> bool:
    try:
        mark, text = click.style("ok    ", "green"), check()
    except (TomoriError, OSError, ImportError) as error:
        click.echo(f"{click.style('FAILED', 'red')} {name}: {error}")
        return False
    click.echo(f"{mark} {name}: {text}")
    return True


def _versions() -> str:
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES)
    return f"Python {platform.python_version()} on {platform.system()}, {libraries}"


def _cache() -> str:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=cache_folder()):
        return f"{cache_folder()} can be written"


def _lua() -> str:
    code = "reaper.InsertTrackAtIndex(0, false) return _VERSION"
    outcome = open_backend("embedded").run_lua(Workspace(Project.new()), code, Permissions())
    if len(outcome.workspace.project.tracks) != 1:
        raise TomoriError(f"a script failed to add a track. {outcome.error}")
    return f"{outcome.results[0]} edited a project"


def _render(folder: Path) -> str:
    import numpy as np

    from tomori_env.audio.media import load
    from tomori_env.backends.reaper.parity import sample_project

    project = sample_project(folder)
    expected = sum(load(path) for path in folder.glob("*.wav"))
    if not np.allclose(
        open_backend("embedded").render(project, 0, project.length_s), expected, atol=1e-6
    ):
        raise TomoriError("the mix is not the sum of its tracks")
    return "the mix is the sum of its tracks"


def _extras() -> str:
    installed = {_normalized(package.name) for package in metadata.distributions()}
    extras: dict[str, bool] = {}
    for match in filter(None, map(_EXTRA.match, metadata.requires("tomori-env") or [])):
        extras[match[2]] = extras.get(match[2], True) and _normalized(match[1]) in installed
    present, absent = (
        [name for name in extras if extras[name] is state] for state in (True, False)
    )
    return f"installed: {', '.join(present) or 'none'}; absent: {', '.join(absent) or 'none'}"


def _normalized(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def _shell() -> str:
    from tomori_env.tools.sandbox import sandbox_problem

    problem = sandbox_problem()
    return f"not offered, because {problem}" if problem else "offered, in a bubblewrap sandbox"


def _agree(folder: Path) -> bool:
    from tomori_env.backends.reaper import ReaperBackend, parity

    project, checks, differing = parity.sample_project(folder), parity.checks(), 0
    with closing(ReaperBackend()) as reaper:
        _passes("REAPER", lambda: f"{reaper.version}, {reaper.executable or 'attached'}")
        for check in checks:
            found = list(parity.differences(check, project, open_backend("embedded"), reaper))
            differing += bool(found)
            for difference in found:
                click.echo(f"{click.style('DIFFER', 'yellow')} {check.name}")
                click.echo("\n".join(f"         {line}" for line in difference.splitlines()))
    click.echo(f"{len(checks) - differing} of {len(checks)} checks agree.")
    return not differing
