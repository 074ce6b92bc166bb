"""Keeps a folder of the disk cache within its size, by removing what was used longest ago."""

import math
import os
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.storage import cache_folder

DEFAULT_GB = 10.0
# An entry this fresh may be half written, or about to be opened, by another process.
IN_USE_S = 10.0
# Decoded audio, its scratch files, and built-in songs. Nothing else is ever removed.
_OURS = re.compile(r"\.?[0-9a-f]{32}\.npy|v\d+--?\d+")
_LOCKS = 64  # For each folder. Entries share them, so that they do not pile up.


@contextmanager
def filling(entry: Path, size: int) -> Iterator[None]:
    """Make room for an entry of `size` bytes, and explain a failure to write it.

    Processes that want the same entry take turns, so look inside the block whether it is there.
    """
    from filelock import FileLock

    folder, number = entry.parent, zlib.crc32(entry.name.encode()) % _LOCKS
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _trim(folder, _limit_bytes() - size)
        with FileLock(cache_folder() / "locks" / f"{folder.name}-{number}.lock"):
            yield
    except OSError as error:
        raise unwritable(folder, error) from error


def unwritable(folder: Path, error: Exception) -> InfrastructureError:
    """The error for a cache folder that is read-only or full."""
    return InfrastructureError(
        f"Cannot write to the cache folder {folder} ({error}). "
        "Set TOMORI_CACHE to a writable folder with free space."
    )


def mark_used(entry: Path) -> None:
    """Put a file or folder last in line for removal. A full, read-only cache still serves."""
    with suppress(OSError):
        os.utime(entry)


def _limit_bytes() -> int:
    """Decoded audio and built-in songs each get half of `TOMORI_CACHE_GB`."""
    setting = os.environ.get("TOMORI_CACHE_GB") or DEFAULT_GB
    with suppress(ValueError):
        if 0 < float(setting) < math.inf:
            return int(float(setting) * 1e9 / 2)
    raise TomoriError(f"TOMORI_CACHE_GB must be a positive number, not {setting!r}.")


def _trim(folder: Path, limit: int) -> None:
    entries = []
    for entry in (entry for entry in folder.iterdir() if _OURS.fullmatch(entry.name)):
        with suppress(OSError):  # Another process is removing it.
            files = entry.iterdir() if entry.is_dir() else [entry]
            entries.append((entry.stat().st_mtime, sum(f.stat().st_size for f in files), entry))
    excess = sum(size for _, size, _ in entries) - limit
    for used, size, entry in sorted(entries):
        if excess <= 0 or 0 <= time.time() - used < IN_USE_S:
            break
        with suppress(OSError):  # Gone already, or mapped on Windows: it goes next time.
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        excess -= size
