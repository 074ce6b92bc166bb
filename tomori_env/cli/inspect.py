"""`tomori inspect`: a project as an agent sees it."""

from pathlib import Path

import click

from tomori_env.project import read_project
from tomori_env.tools import readback


@click.command()
@click.argument("project_file", metavar="PROJECT", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--track", help="One track in full: its name, its index from 0, or master.")
def command(project_file: Path, track: str | None) -> None:
    """Print the tracks, routing, effects and settings of the REAPER project PROJECT."""
    project = read_project(project_file)
    if track is None:
        text = readback.summary(project)
    else:
        text = readback.details(project, readback.find_track(project, track))
    click.echo(text.encode(errors="replace").decode())
