"""What the parent does for a running script: everything that touches audio or the disk."""

from __future__ import annotations

import math
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tomori_env.audio.tap import Tap
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.project import Project
from tomori_env.project.media_paths import find_media, media_files
from tomori_env.reascript.files import PROJECT_FOLDER
from tomori_env.reascript.limits import MAX_RENDER_BYTES, ScriptError
from tomori_env.reascript.script import Permissions, Workspace
from tomori_env.reascript.wire import Patch, diff, patched

if TYPE_CHECKING:
    from tomori_env.audio.media import Audio

_WINDOW_S = 10
"""Accessors are read in small blocks, so audio is made this much at a time."""
_KEPT_WINDOWS = 8
_MAX_READ_BYTES = 64 * 2**20
_RATES = range(1000, 192_001)


class Services:
    """Answers one script's questions. `Daw.ask` names the method."""

    heard_audio = False
    prepared = False
    spent_s = 0.0

    def __init__(self, workspace: Workspace, permissions: Permissions) -> None:
        self.workspace, self.permissions = workspace, permissions
        self.taps: list[tuple[Project, int]] = []
        self.windows: dict[tuple[int, int, int], Audio] = {}

    def answer(self, name: str, *arguments: Any) -> tuple[bool | None, Any]:
        """True and the answer; false and a Lua error; or None and why the script must stop."""
        if self.spent_s > self.permissions.audio_timeout_s:
            return None, f"it ran past the {self.permissions.audio_timeout_s:g} s allowed for audio"
        start_s = time.monotonic()
        try:
            return True, getattr(self, name)(*arguments)
        except InfrastructureError:
            raise
        except (ScriptError, TomoriError) as error:
            return False, self._without_folder(str(error))
        finally:
            self.spent_s += time.monotonic() - start_s

    def _without_folder(self, message: str) -> str:
        folder = self.workspace.project.folder
        return message.replace(str(folder), PROJECT_FOLDER) if folder.name else message

    def _project(self, patch: Patch) -> Project:
        project = self.workspace.project
        return project.with_block(patched(patch, project.block))

    def prepare(self, *, listening: bool = True) -> None:
        if listening and not self.permissions.audio:
            raise ScriptError("audio cannot be read or rendered in this workflow")
        if not self.prepared:
            start_s = time.monotonic()
            self.permissions.prepare_audio()
            self.prepared, self.spent_s = True, self.spent_s - (time.monotonic() - start_s)

    def script_name(self) -> str:
        return self.permissions.script_name

    def typed(self, dialog: int) -> str | None:
        """The answer to one of the script's dialogs, counted from 0."""
        return next(iter(self.permissions.answers[dialog:]), None)

    def history(self, index: int) -> tuple[str, Patch]:
        """One of the undo points, or after those, of the redo points."""
        point = (self.workspace.undo + self.workspace.redo)[index]
        return point.description, diff(point.project.block, self.workspace.project.block)

    def probe(self, file: str) -> tuple[int, int, float]:
        """The rate, channels and seconds of a media file; zeros if it is missing."""
        from tomori_env.audio.media import probe

        self.prepare(listening=False)
        path = find_media(self.workspace.project, file)
        info = path and probe(path)
        return (info.rate, info.channels, info.seconds) if info else (0, 0, 0)

    def listen(self, patch: Patch, track: int) -> int:
        """The number by which `samples` reads a track of a project."""
        self.prepare()
        self.taps.append((self._project(patch), track))
        return len(self.taps) - 1

    def samples(self, tap: int, rate: int, channels: int, start_s: float, count: int) -> bytes:
        """Interleaved 32-bit floats. One channel is the mean of both; any past two are silent."""
        import numpy as np

        _check_rate(rate)
        size, first = _WINDOW_S * rate, round(min(max(start_s, -1e6), 1e6) * rate)
        stereo = np.zeros((2, count), "<f4")
        for index in range(max(first // size, 0), (first + count - 1) // size + 1):
            start, end = max(first, index * size), min(first + count, (index + 1) * size)
            window = self._window(tap, rate, index)[:, start - index * size : end - index * size]
            stereo[:, start - first : end - first] = window
        frames = np.zeros((count, channels), "<f4")
        frames[:, :2] = stereo.mean(0)[:, None] if channels == 1 else stereo.T
        self.heard_audio = True
        return frames.tobytes()

    def _window(self, tap: int, rate: int, index: int) -> Audio:
        if (tap, rate, index) not in self.windows:
            if len(self.windows) == _KEPT_WINDOWS:
                del self.windows[next(iter(self.windows))]
            project, track = self.taps[tap]
            span = index * _WINDOW_S, (index + 1) * _WINDOW_S
            self.windows[tap, rate, index] = self.mix(project, *span, Tap(track, "pre_fx"), rate)
        return self.windows[tap, rate, index]

    def mix(self, project: Project, start_s: float, end_s: float, tap: Tap, rate: int) -> Audio:
        from tomori_env.audio.mixer import render

        return render(project, start_s, end_s, tap, rate=rate)

    def levels(self, file: str, start_s: float, end_s: float) -> list[float | None]:
        """Loudness, RMS and peak of part of a media file, in dB; None where it is silent."""
        from tomori_env.audio.loudness import integrated_loudness
        from tomori_env.audio.media import RATE, load

        self.prepare()
        path = find_media(self.workspace.project, file)
        if path is None:
            raise ScriptError(f"{file} is missing")
        start, end = (round(min(max(time_s, 0), 1e6) * RATE) for time_s in (start_s, end_s))
        audio = load(path)[:2, start : end if end > start else None].copy()
        self.heard_audio = True
        if not audio.any():
            return [None] * 3
        power, peak = float((audio.astype(float) ** 2).mean()), float(abs(audio).max())
        return [integrated_loudness(audio), 10 * math.log10(power), 20 * math.log10(peak)]

    def render(self, patch: Patch, jobs: list[Any], channels: int, subtype: str, rate: int) -> Any:
        """Write each `rendering.Job` into the render folder, and return the files."""
        from tomori_env.audio.media import write_wav

        self.prepare()
        _check_rate(rate)
        if self.permissions.renders is None:
            raise ScriptError("this script has no folder to render into")
        folder, project, files = self.permissions.renders(), self._project(patch), []
        size = sum(path.lstat().st_size for path in folder.iterdir())
        if size + sum(8 * rate * (job[4] - job[3]) + 2**20 for job in jobs) > MAX_RENDER_BYTES:
            raise ScriptError(f"the limit is {MAX_RENDER_BYTES >> 30} GiB of renders")
        deadline = time.monotonic() + self.permissions.audio_timeout_s - self.spent_s
        for path, track, point, start_s, end_s in jobs:
            if time.monotonic() > deadline:
                raise ScriptError(f"the time allowed for audio ran out before {path}")
            file = folder.absolute() / _file_name(path)
            if file.exists() and any(map(file.samefile, media_files(self.workspace.project))):
                raise ScriptError(f"the project plays {file.name}: render to another name")
            audio = self.mix(project, start_s, end_s, Tap(track, point), rate)
            files.append(str(file))
            write_wav(files[-1], audio if channels == 2 else audio.mean(0)[None], rate, subtype)
        return files

    def find_render(self, path: str) -> str | None:
        """The real path of the render that a script's path names, whatever folder it gives."""
        if not (self.permissions.audio and self.permissions.renders and path[-4:] == ".wav"):
            return None
        file = self.permissions.renders().absolute() / _file_name(path)
        return str(file) if file.is_file() and not file.is_symlink() else None

    def read_render(self, path: str) -> bytes | None:
        """The bytes of a render."""
        file = self.find_render(path)
        if file is None:
            return None
        if Path(file).stat().st_size > _MAX_READ_BYTES:
            raise ScriptError(f"the limit is {_MAX_READ_BYTES >> 20} MiB for reading a render")
        self.heard_audio = True
        return Path(file).read_bytes()


def _file_name(path: str) -> str:
    """The last part of a path, as a plain file name on every system."""
    stem = re.sub(r"[^\w .()+-]", "_", re.split(r"[/\\]", path)[-1][:-4])[:60].strip(". ")
    reserved = re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)|$", stem)
    return f"{'_' if reserved else ''}{stem}.wav"


def _check_rate(rate: int) -> None:
    if rate not in _RATES:
        raise ScriptError(f"the sample rate must be from {_RATES[0]} to {_RATES[-1]}, not {rate}")
