"""`tomori new`: a project from a folder of stems."""

from pathlib import Path

import click

from tomori_env.bench_cases.songs import read_stems
from tomori_env.errors import TomoriError
from tomori_env.project import Project, write_project
from tomori_env.project.media_paths import media_name


@click.command()
@click.argument("stems", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The new .rpp."
)
def command(stems: Path, out: Path) -> None:
    """Make a REAPER project with a track for each audio file in the folder STEMS."""
    if out.suffix.lower() != ".rpp":
        raise TomoriError(f"--out must end in .rpp, and {out} does not.")
    if out.exists():
        raise TomoriError(f"{out} exists and may hold a mix. Delete it, or choose another name.")
    song, folder = read_stems(stems), out.absolute().parent
    tracks = [(s.name, media_name(song.path(s), folder), s.seconds) for s in song.stems]
    write_project(Project.new(tracks, folder=folder), out)
    click.echo(f"Wrote {out}: {len(tracks)} track(s), {song.seconds:.1f} s.")
