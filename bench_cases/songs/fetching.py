"""Gets files by checksum: from a folder that the user names, or else by download."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from tomori_env.disk_cache import unwritable
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.storage import cache_folder, checksum, replacing


@dataclass(frozen=True)
class Wanted:
    """A file that should be at `path`."""

    path: Path
    sha256: str
    size: int | None = None
    url: str | None = None


Progress: TypeAlias = Callable[[int], object]
"""Is told the size of each piece that is downloaded."""

_PIECE_BYTES = 2**16
_SILENCE_S = 30


def downloads_folder() -> Path:
    """Where real songs are kept. Nothing in it is ever removed to make room."""
    return cache_folder() / "downloads"


def fetch(wanted: list[Wanted], progress: Progress = lambda size: None) -> None:
    """Put each file in place, unless it is there and intact."""
    missing = [f for f in wanted if not (f.path.is_file() and checksum(f.path) == f.sha256)]
    found = _find(missing)
    for file in missing:
        try:
            if file.sha256 in found:
                with replacing(file.path) as scratch:
                    shutil.copyfile(found[file.sha256], scratch)
            else:
                _download(file, progress)
        except OSError as error:
            raise unwritable(file.path.parent, error) from error


def _find(wanted: list[Wanted]) -> dict[str, Path]:
    """Search `TOMORI_SONGS`, reading only files of the right size or, failing that, suffix."""
    setting = os.environ.get("TOMORI_SONGS")
    if not setting or not wanted:
        return {}
    folder = Path(setting).expanduser()
    if not folder.is_dir():
        raise TomoriError(f"TOMORI_SONGS names {folder}, which is not a folder.")
    clues = {file.size or file.path.suffix.lower() for file in wanted}
    found: dict[str, Path] = {}
    for path in folder.rglob("*"):
        if path.is_file() and clues & {path.stat().st_size, path.suffix.lower()}:
            found[checksum(path)] = path
            if all(file.sha256 in found for file in wanted):
                break
    return found


def _download(file: Wanted, progress: Progress) -> None:
    advice = f"Set TOMORI_SONGS to a folder that holds the file (SHA-256 {file.sha256})."
    if file.url is None:
        raise TomoriError(f"The stem {file.path.name} is no longer where it was. {advice}")
    import requests

    try:
        with replacing(file.path) as scratch:
            with requests.get(file.url, stream=True, timeout=_SILENCE_S) as reply:
                reply.raise_for_status()
                with scratch.open("wb") as out:
                    for piece in reply.iter_content(_PIECE_BYTES):
                        progress(out.write(piece))
            if checksum(scratch) != file.sha256:
                raise ValueError(f"its SHA-256 is {checksum(scratch)}")
    except (requests.RequestException, ValueError) as error:
        raise InfrastructureError(f"Cannot download {file.url}: {error}\n{advice}") from error
