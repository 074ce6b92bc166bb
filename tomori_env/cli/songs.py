"""`tomori songs`: list the real songs, or get one."""

import click
from rich.console import Console
from rich.progress import DownloadColumn, Progress
from rich.table import Table

from tomori_env.bench_cases.songs import Song, builtin_song, catalogued_song, ensure_audio, listings
from tomori_env.bench_cases.songs.catalogue import Listing, listing_of


@click.command()
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the real songs, or download the one called NAME.

    Files are taken, by checksum, from the folder TOMORI_SONGS where it has them. A number as NAME
    synthesises the built-in song with that seed.
    """
    console = Console(markup=False, highlight=False)
    if name is None:
        console.print(_listings_table())
        console.print("Get one with: tomori songs NAME")
        return
    song = builtin_song(int(name)) if name.isdecimal() else _download(listing_of(name), console)
    ensure_audio(song)
    table = Table("Track", "Role", "Channels", "Seconds", title=song.name)
    for stem in song.stems:
        table.add_row(stem.name, stem.role, str(stem.channels), f"{stem.seconds:.1f}")
    console.print(table)
    click.echo(f"Stems: {song.folder}")
    if song.mix:
        click.echo(f"Finished mix: {song.mix}")


def _listings_table() -> Table:
    table = Table("Song", "Licence", "MB", "Here", show_lines=True)
    for listing in listings().values():
        table.add_row(
            f"{listing.name}\n{listing.title}\n{listing.credit}",
            listing.licence,
            f"{listing.size / 1e6:.0f}",
            "yes" if listing.is_present else "no",
        )
    return table


def _download(listing: Listing, console: Console) -> Song:
    click.echo(f"{listing.title}\nCredit: {listing.credit}\nLicence: {listing.licence}")
    click.echo(f"Source: {listing.page}\nSHA-256:")
    for download in listing.downloads:
        click.echo(f"  {download.sha256}  {download.source}")
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=console, transient=True) as progress:
        task = progress.add_task("Downloading", total=listing.size)
        return catalogued_song(listing.name, progress=lambda size: progress.advance(task, size))
