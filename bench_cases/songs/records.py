"""Songs as suites store them, and the one way to get any song's audio, verified."""

import functools
import hashlib
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from tomori_env.audio import media
from tomori_env.bench_cases.songs import builtin
from tomori_env.bench_cases.songs.catalogue import catalogued_song, listing_of
from tomori_env.bench_cases.songs.fetching import Wanted, downloads_folder, fetch
from tomori_env.bench_cases.songs.song import Fingerprint, Role, Section, Song, Stem
from tomori_env.errors import TomoriError
from tomori_env.storage import checksum

TOLERANCE_DB = 0.02


def ensure_audio(song: Song) -> None:
    """Put a song's audio on disk, and refuse it if it differs from the stems' fingerprints.

    Cheap once done. Call it before each use, since the cache drops built-in songs to make room.
    """
    if song.seed is not None:
        builtin.store(song.seed, song)
    elif not all(song.path(stem).is_file() for stem in song.stems):
        _fetch(song)
    for stem in song.stems:
        if stem.fingerprint is not None:
            stat = song.path(stem).stat()
            _verify(song.path(stem), stem.fingerprint, stat.st_size, stat.st_mtime_ns)


def freeze(song: Song) -> dict[str, Any]:
    """A song as JSON data, with a fingerprint of each stem's audio."""
    stems = list(song.stems)
    if any(stem.fingerprint is None for stem in stems):
        ensure_audio(song)
        measure = checksum if song.seed is None else _levels_db
        stems = [replace(stem, fingerprint=measure(song.path(stem))) for stem in stems]
    origin: dict[str, Any]
    if song.seed is not None:
        origin = {"seed": song.seed, "synth_version": builtin.SYNTH_VERSION}
    else:
        origin = {"catalogued": True} if song.catalogued else {"folder": str(song.folder)}
    return {
        "name": song.name,
        **origin,
        "seconds": song.seconds,
        "tempo_bpm": song.tempo_bpm,
        "sections": [asdict(section) for section in song.sections],
        "stems": [asdict(stem) for stem in stems],
    }


def thaw(record: dict[str, Any], folder: Path | None = None) -> Song:
    """The song that `freeze` recorded, without touching audio.

    A user's own stems are looked for in `folder`, or else where they were. If they are not there,
    `ensure_audio` finds them by checksum in `TOMORI_SONGS`.
    """
    try:
        stems = tuple(_thaw_stem(**stem) for stem in record["stems"])
        return Song(
            record["name"],
            _folder(record, stems, folder),
            stems,
            _duration(record["seconds"]),
            record["tempo_bpm"],
            tuple(Section(**section) for section in record["sections"]),
            seed=record.get("seed"),
            catalogued=record.get("catalogued", False),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise TomoriError(f"A song's record is damaged: {error!r}") from error


def _thaw_stem(file: str, role: str, fingerprint: Any, seconds: Any, **fields: Any) -> Stem:
    if Path(file).anchor or ".." in Path(file).parts:
        raise ValueError(f"{file} is outside the song's folder")
    fingerprint = fingerprint if isinstance(fingerprint, str) else tuple(fingerprint)
    seconds = _duration(seconds)
    return Stem(file=file, role=Role(role), fingerprint=fingerprint, seconds=seconds, **fields)


def _duration(seconds: object) -> float:
    if not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise ValueError(f"seconds must be a positive number, not {seconds!r}")
    return seconds


def _folder(record: dict[str, Any], stems: tuple[Stem, ...], moved_to: Path | None) -> Path:
    if "seed" in record:
        if record["synth_version"] != builtin.SYNTH_VERSION:
            raise TomoriError(
                f"{record['name']} was made by version {record['synth_version']} of the "
                f"synthesiser, and this is version {builtin.SYNTH_VERSION}. Build the suite again."
            )
        return builtin.folder_of(int(record["seed"]))
    if record.get("catalogued"):
        return listing_of(record["name"]).folder
    folder = moved_to or Path(record["folder"])
    if all((folder / stem.file).is_file() for stem in stems):
        return folder
    contents = ascii([(stem.file, stem.fingerprint) for stem in stems])
    return downloads_folder() / hashlib.sha256(contents.encode()).hexdigest()[:16]


def _fetch(song: Song) -> None:
    if song.catalogued:
        catalogued_song(song.name)
    elif song.folder.parent == downloads_folder():
        fetch([Wanted(song.path(stem), str(stem.fingerprint)) for stem in song.stems])
    for stem in song.stems:
        if not song.path(stem).is_file():
            raise TomoriError(f"The stem {song.path(stem)} is missing.")


@functools.lru_cache(maxsize=4096)
def _verify(path: Path, expected: Fingerprint, size: int, mtime_ns: int) -> None:
    if isinstance(expected, str):
        if checksum(path) != expected:
            raise TomoriError(
                f"{path} has changed since its suite was built: its SHA-256 was {expected}. "
                "Restore the file, or build the suite again."
            )
        return
    levels = _levels_db(path)
    if len(levels) != len(expected) or not np.allclose(levels, expected, 0, TOLERANCE_DB):
        raise TomoriError(
            f"{path} is not the audio that its suite was built on. Delete {path.parent} to "
            "synthesise it again; if that does not help, build the suite again."
        )


def _levels_db(path: Path) -> tuple[float, ...]:
    """For each quarter: the level of the first channel, and of the last one's first difference."""
    powers = []
    for part in np.array_split(media.load(path), 4, axis=1):
        for signal in (part[0], np.diff(part[-1])):
            powers.append(float(np.square(signal).mean()))
    return tuple(round(float(level), 3) for level in 10 * np.log10(np.add(powers, 1e-12)))
