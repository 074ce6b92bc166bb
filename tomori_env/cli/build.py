"""`tomori build`: make a suite from a song."""

import tempfile
from collections import Counter
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress

from tomori_env.bench_cases.case import FORMS
from tomori_env.bench_cases.records import SongSteps
from tomori_env.bench_cases.songs import Song, read_stems
from tomori_env.bench_cases.suite_files import check_destination, write_suite
from tomori_env.errors import TomoriError
from tomori_env.project import Project


@click.command()
@click.argument("stems", type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The suite's folder.")
@click.option(
    "--mix",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A finished mix of the stems, as audio, to which the endpoint is fitted.",
)
@click.option("--seed", default=0, help="Varies the endpoint and the steps.")
def command(stems: Path, out: Path, mix: Path | None, seed: int) -> None:
    """Make a suite of cases from the folder STEMS, or from a finished .rpp project.

    The suite refers to the audio where it is, and does not copy it.
    """
    from tomori_env.bench_cases.building.builder import build_steps

    check_destination(out)
    _check_writable(out)
    is_project = stems.is_file() and stems.suffix.lower() == ".rpp"
    if is_project and mix:
        raise click.UsageError("A project is a finished mix already. Give --mix with stems.")
    song, finished = _read(stems, is_project=is_project)
    with Progress(console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task("")

        def progress(stage: str, done: int, total: int) -> None:
            if stage != bars.tasks[task].description and not bars.console.is_terminal:
                click.echo(stage, err=True)
            bars.update(task, description=stage, completed=done, total=total)

        if mix:
            from tomori_env.bench_cases.fitting import fit

            finished = fit(song, mix, progress=progress)
        steps = build_steps(song, finished, seed=seed, progress=progress)
    write_suite(out, [steps])
    click.echo(f"{_summary(steps)}\nWrote {out}")
    if song.mix and not mix:
        click.echo(f"The endpoint is a mix by role. To fit it instead, add: --mix {song.mix}")


def _check_writable(out: Path) -> None:
    """Before the work, which takes minutes."""
    nearest = next(place for place in (out, *out.parents) if place.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise TomoriError(f"Cannot write {out} in {nearest}: {error.strerror}.") from error


def _read(path: Path, *, is_project: bool) -> tuple[Song, Project | None]:
    from tomori_env.bench_cases.building.imported import read_finished

    try:
        song, finished = read_finished(path) if is_project else (read_stems(path), None)
        for name in (song.name, *map(song.path, song.stems)):
            str(name).encode()
    except UnicodeEncodeError as error:
        raise TomoriError(f"The name {error.object!r} is not UTF-8. Rename it.") from error
    return song, finished


def _summary(steps: SongSteps) -> str:
    records = steps.records
    kinds = Counter(record.step.kind for record in records)
    families = Counter(family for record in records for family in record.step.families)
    tracks = steps.transitions[1].before.tracks
    lines = [
        f"{steps.song.name}: {len(records)} steps, {len(records) * len(FORMS)} cases a language",
        *(", ".join(f"{name} {n}" for name, n in c.most_common()) for c in (kinds, families)),
        "Excerpts: " + ", ".join(f"{start:g}-{end:g} s" for start, end in records[0].excerpts),
    ]
    if silent := [tracks[index].name or f"track {index + 1}" for index in records[0].silent_tracks]:
        lines.append(f"Silent in the excerpts, and so without steps: {', '.join(silent)}")
    return "\n".join(lines)
