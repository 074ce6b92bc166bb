"""`tomori render`: a project's audio as a WAV file."""

from pathlib import Path

import click
import numpy as np

from tomori_env.audio import mixer
from tomori_env.audio.media import RATE, write_wav
from tomori_env.audio.tap import MIX, Tap, UnrenderableAudioError
from tomori_env.errors import TomoriError
from tomori_env.project import Project, read_project
from tomori_env.project.effects import to_db
from tomori_env.project.media_paths import media_files

_SUBTYPES = {"float": "FLOAT", "24": "PCM_24", "16": "PCM_16"}
_WAV_BYTES = 2**32 - 2**10
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("project_file", metavar="PROJECT", type=_FILE)
@click.option("--out", required=True, type=_FILE, help="The WAV file to write.")
@click.option("--start", "start_s", default=0.0, help="In seconds. Effects start from silence.")
@click.option("--end", "end_s", type=float, help="In seconds.  [default: the last item's end]")
@click.option("--track", help="One track after its fader, by name or number from 1.")
@click.option("--rate", default=RATE, help="The sample rate in Hz.")
@click.option("--bits", type=click.Choice(list(_SUBTYPES)), default="float", help="Sample format.")
@click.option(
    "--skip-unrenderable", is_flag=True, help="Leave out what cannot be rendered, and list it."
)
def command(
    project_file: Path,
    out: Path,
    start_s: float,
    end_s: float | None,
    track: str | None,
    rate: int,
    bits: str,
    skip_unrenderable: bool,
) -> None:
    """Render the REAPER project PROJECT with the embedded engine."""
    project = read_project(project_file)
    _check_target(out, [project_file, *media_files(project)])
    tap = MIX if track is None else Tap(_index(project, track), "post_fader")
    end_s = project.length_s if end_s is None else end_s
    if not (end_s - start_s) * rate >= 1 and rate > 0:
        raise TomoriError(
            f"There is nothing to render from {start_s:g} s to {end_s:g} s. "
            f"The project's items end at {project.length_s:g} s."
        )
    if (end_s - start_s) * rate * 8 > _WAV_BYTES:
        raise TomoriError("A WAV file holds at most 4 GB. Render a shorter range.")
    try:
        audio = mixer.render(
            project, start_s, end_s, tap, rate=rate, skip_unrenderable=skip_unrenderable
        )
    except UnrenderableAudioError as error:
        raise TomoriError(f"{error}\nAdd --skip-unrenderable to render without these.") from error
    peak = float(np.maximum(audio.max(), -audio.min()))
    if not np.isfinite(peak):
        raise TomoriError("The audio grows without bound. Look for a feedback above 0 dB.")
    write_wav(out, audio, rate, _SUBTYPES[bits])
    if skip_unrenderable:
        for cause in mixer.unrenderable(project, start_s, end_s, tap, rate=rate):
            click.echo(f"Left out: {cause}", err=True)
    if peak > 1 and bits != "float":
        click.echo("Peaks above 0 dBFS were clipped. --bits float keeps them.", err=True)
    click.echo(f"Wrote {out}: {audio.shape[1] / rate:.1f} s, peak {to_db(peak):.1f} dBFS.")


def _check_target(out: Path, inputs: list[Path]) -> None:
    if out.exists() and any(out.samefile(path) for path in inputs):
        raise TomoriError(f"{out} is the project or one of its media files. Choose another name.")
    if out.suffix.lower() != ".wav":
        raise TomoriError(f"--out must end in .wav, and {out} does not.")


def _index(project: Project, track: str) -> int:
    names = [candidate.name for candidate in project.tracks]
    if track.isdecimal() and 1 <= int(track) <= len(names):
        return int(track) - 1
    found = [at for at, name in enumerate(names) if name.casefold() == track.casefold()]
    if len(found) != 1:
        listed = ", ".join(f"{at} {name!r}" for at, name in enumerate(names, 1))
        raise TomoriError(f"{len(found)} tracks are called {track!r}. The tracks: {listed}.")
    return found[0]
