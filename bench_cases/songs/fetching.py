"""Gets files by checksum: from a folder that the user names, or else by download."""

import functools
import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tomori_env.disk_cache import unwritable
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.storage import cache_folder, replacing


@dataclass(frozen=True)
class Wanted:
    """A file that should be at `path`."""

    path: Path
    sha256: str
    size: int | None = None
    url: str | None = None


class Progress(Protocol):
    """A progress bar for one download after another, as pooch drives it."""

    total: int

    def update(self, size: int) -> None: ...
    def reset(self) -> None: ...
    def close(self) -> None: ...


def downloads_folder() -> Path:
    """Where real songs are kept. Nothing in it is ever removed to make room."""
    return cache_folder() / "downloads"


def checksum(path: Path) -> str:
    """A file's SHA-256, computed again only when the file changes."""
    stat = path.stat()
    return _checksum(path, stat.st_size, stat.st_mtime_ns)


def fetch(wanted: list[Wanted], progress: Progress | None = None) -> None:
    """Put each file in place, unless it is there and intact."""
    missing = [f for f in wanted if not (f.path.is_file() and checksum(f.path) == f.sha256)]
    found = _find(missing)
    for file in missing:
        try:
            file.path.parent.mkdir(parents=True, exist_ok=True)
            if file.sha256 in found:
                with replacing(file.path) as scratch:
                    shutil.copyfile(found[file.sha256], scratch)
            else:
                _download(file, progress)
        except OSError as error:
            raise unwritable(file.path.parent, error) from error


@functools.lru_cache(maxsize=4096)
def _checksum(path: Path, size: int, mtime_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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


def _download(file: Wanted, progress: Progress | None) -> None:
    advice = f"Set TOMORI_SONGS to a folder that holds the file (SHA-256 {file.sha256})."
    if file.url is None:
        raise TomoriError(f"The stem {file.path.name} is no longer where it was. {advice}")
    import pooch
    import requests

    try:
        pooch.retrieve(
            file.url,
            f"sha256:{file.sha256}",
            fname=file.path.name,
            path=file.path.parent,
            downloader=pooch.HTTPDownloader(progressbar=progress or False, chunk_size=2**16),
        )
    except (requests.RequestException, ValueError) as error:  # ValueError: another checksum.
        raise InfrastructureError(f"Cannot download {file.url}: {error}\n{advice}") from error
