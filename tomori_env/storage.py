"""Where files are cached, how they are identified, and how they are never seen half written."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import platformdirs

from tomori_env.janitor import Temporary


def cache_folder() -> Path:
    """The folder for songs and decoded audio: `TOMORI_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("TOMORI_CACHE") or platformdirs.user_cache_dir("tomori-env"))


def checksum(path: Path) -> str:
    """A file's SHA-256, computed again only when the file changes."""
    stat = path.stat()
    return _checksum(path, stat.st_size, stat.st_mtime_ns)


@lru_cache(maxsize=4096)
def _checksum(path: Path, size: int, mtime_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path} is a folder or a device, and cannot be replaced by a file")
    path = path.resolve() if path.is_symlink() else path
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Temporary(path.with_name(f".{uuid.uuid4().hex}{path.suffix}"))
    try:
        yield scratch.path
        scratch.path.replace(path)
    finally:
        scratch.remove()
