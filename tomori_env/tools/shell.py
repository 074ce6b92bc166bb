"""The tool that runs FFmpeg and a policy's own analysis programs."""

import re
import shutil
from pathlib import Path

from pydantic import Field

from tomori_env.audio.media import SUFFIXES
from tomori_env.errors import TomoriError
from tomori_env.project import Project
from tomori_env.project.content import counted
from tomori_env.project.media_paths import find_media
from tomori_env.tools import sandbox
from tomori_env.tools.tool import Arguments, Desk, Tool

LIMITS = sandbox.Limits()
MAX_COMMAND = 20_000
"""In characters. Not in the schema: llama.cpp cannot make a grammar of so large a maxLength."""
MAX_FILES = 200
_HEAD, _TAIL = 2000, 6000
# FFmpeg prints addresses and its own speed, which would make equal episodes differ.
_INCIDENTAL = re.compile(r" @ 0x[0-9a-f]+(?=\])| speed= *\S{1,12}x( elapsed=\S+)? *")
_ANALYSER = re.compile(r"\b(ffmpeg|python3?)\b")


class ShellArguments(Arguments):
    """Of `shell`."""

    command: str = Field(description="Bash. For a program, use python - <<EOF.")


def _shell(desk: Desk, arguments: ShellArguments) -> str:
    command = arguments.command.encode(errors="replace").decode()
    if "\0" in command or len(command) > MAX_COMMAND:
        raise TomoriError(f"A command may hold {MAX_COMMAND:,} characters, and no NUL.")
    desk.prepare_audio()
    # Each is shown by itself, read-only: a command never sees the folder, so it cannot change it.
    renders = {path.name: path for path in sorted(desk.renders().glob("*.wav"))}
    files = [*renders.items(), *_stems(desk.original).items()]
    shown = dict(files[:MAX_FILES])
    output, status, limit_reached = sandbox.run(command, shown, LIMITS)
    lines = [f"Exit status {status}."]
    if limit_reached:
        lines = [f"Error: stopped at the limit of {limit_reached}."]
    elif status == 0 and _ANALYSER.search(command) and re.search(r"\d", output):
        desk.measured |= any(name in command for name in ("stems", *renders))
    if len(files) > MAX_FILES:
        lines.append(f"Only the first {MAX_FILES} of {len(files)} audio files are in sight.")
    return "\n".join(filter(None, [*lines, _ends(_INCIDENTAL.sub("", output).rstrip())]))


def _stems(project: Project) -> dict[str, Path]:
    """The audio that a project's items use, by its name in the sandbox."""
    takes = (take for track in project.tracks for item in track.items for take in item.takes)
    found = (find_media(project, file) for file in dict.fromkeys(t.file for t in takes) if file)
    paths = list(dict.fromkeys(path for path in found if path and path.suffix.lower() in SUFFIXES))
    names = counted(path.name for path in paths)
    return {
        f"stems/{earlier + 1}/{name}" if earlier else f"stems/{name}": path
        for (name, earlier), path in zip(names, paths, strict=True)
    }


def _ends(output: str) -> str:
    """Most of what is kept is the end, where FFmpeg's summaries and Python's errors are."""
    left_out = len(output) - _HEAD - _TAIL
    if left_out <= 0:
        return output
    return f"{output[:_HEAD]}\n[cut: {left_out:,} characters]\n{output[-_TAIL:]}"


_FFMPEG = "ffmpeg and " if shutil.which("ffmpeg", path=sandbox.SEARCH_PATH) else ""
SHELL = Tool(
    "shell",
    f"Analyse audio with {_FFMPEG}python (numpy, scipy, soundfile). The working folder holds "
    "your renders, and the unprocessed files in stems/. Nothing written is kept between calls.",
    ShellArguments,
    _shell,
    hears=True,
)
