"""`tomori report`: a run as a web page."""

from pathlib import Path

import click

from tomori_env.cli._tables import counting
from tomori_env.evaluation.report import write_report


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--audio/--no-audio", default=True, help="Include players and spectra.")
def command(folder: Path, audio: bool) -> None:
    """Write FOLDER/report/index.html, which opens from disk and needs no network."""
    with counting("Episodes") as progress:
        page = write_report(folder, audio=audio, progress=progress)
    click.echo(page)
