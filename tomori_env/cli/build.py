"""`tomori build`: make a suite from a song."""

from collections import Counter
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress

from tomori_env.bench_cases.case import FORMS
from tomori_env.bench_cases.records import SongSteps
from tomori_env.bench_cases.songs import read_stems
from tomori_env.bench_cases.suite_files import check_destination, write_suite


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
    from tomori_env.bench_cases.building.imported import read_finished

    check_destination(out)
    is_project = stems.is_file() and stems.suffix.lower() == ".rpp"
    if is_project and mix:
        raise click.UsageError("A project is a finished mix already. Give --mix with stems.")
    song, finished = read_finished(stems) if is_project else (read_stems(stems), None)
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
