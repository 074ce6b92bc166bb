"""`tomori lua`: run one ReaScript on a project."""

from pathlib import Path

import click

from tomori_env.backends.embedded import EmbeddedBackend
from tomori_env.errors import TomoriError
from tomori_env.project import read_project, write_project
from tomori_env.project.media_paths import media_files, moved_to
from tomori_env.reascript.script import Permissions, Workspace
from tomori_env.reascript.text import decoded

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("project_file", metavar="PROJECT", type=_FILE)
@click.argument("script_file", metavar="SCRIPT", type=_FILE)
@click.option("--out", required=True, type=_FILE, help="Where to write the edited project.")
@click.option(
    "--timeout",
    "timeout_s",
    type=click.FloatRange(0, min_open=True),
    default=Permissions.timeout_s,
    help="Seconds that the script may run, not counting renders.",
)
@click.option(
    "--answer", "answers", multiple=True, help="What to type into each of the script's dialogs."
)
def command(
    project_file: Path, script_file: Path, out: Path, timeout_s: float, answers: tuple[str, ...]
) -> None:
    """Run the Lua ReaScript SCRIPT on the REAPER project PROJECT, with the embedded engine.

    Render actions write into a folder beside the output, named after it.
    """
    project = read_project(project_file)
    code = decoded(script_file.read_bytes())
    if out.exists() and any(map(out.samefile, [project_file, script_file, *media_files(project)])):
        raise TomoriError(f"{out} is one of the inputs. Choose another name.")

    def renders() -> Path:
        folder = out.with_name(f"{out.stem} renders")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    permissions = Permissions(
        timeout_s,
        renders=renders,
        script_name=script_file.name,
        answers=answers,
        audio_timeout_s=3600,
    )
    outcome = EmbeddedBackend().run_lua(Workspace(project), code, permissions)
    if outcome.output:
        click.echo(outcome.output.removesuffix("\n"))
    if outcome.results:
        click.echo("\t".join(outcome.results))
    if outcome.status == "stopped":
        raise TomoriError(f"{outcome.error} Nothing was written.")
    if outcome.status == "error" and outcome.workspace.project is project:
        raise TomoriError(f"{outcome.error}\nNothing had changed, so nothing was written.")
    write_project(moved_to(outcome.workspace.project, out.parent), out)
    if outcome.status == "error":
        raise TomoriError(f"{outcome.error}\n{out} has the edits made before the error.")
