"""A suite's folder: `suite.json`, and under `songs/` each song's `steps.jsonl` and projects."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from tomori_env.audio.mixer import ENGINE_VERSION
from tomori_env.bench_cases.records import Record, Script, SongSteps
from tomori_env.bench_cases.songs import Role, Song, freeze, thaw
from tomori_env.errors import TomoriError
from tomori_env.storage import replacing

FORMAT = 1
MANIFEST = "suite.json"

_KIND: Final = "tomori-suite"
_STEPS = "steps.jsonl"
_Name = Annotated[str, Field(pattern=r"^[\w-]+$")]


class _Entry(BaseModel):
    label: _Name
    roles: tuple[Role, ...]
    projects: list[_Name]
    song: dict[str, Any]
    stems_from_suite: str | None = None
    """The way from the suite to a user's stems, which still holds if the two move together."""


class _Manifest(BaseModel):
    kind: Literal["tomori-suite"]
    format: int
    engine_version: int
    songs: list[_Entry] = Field(min_length=1)


def read_suite(folder: Path) -> tuple[list[SongSteps], str]:
    """A suite's songs and its checksum, which no path enters. No audio is touched."""
    songs, digest = [], hashlib.sha256()
    for entry in _read_manifest(folder).songs:
        with _blaming(folder, f"songs/{entry.label}"):
            texts = {path.stem: _read(path) for path in _files(folder, entry)}
            prints = [stem["fingerprint"] for stem in entry.song["stems"]]
            digest.update(json.dumps([entry.label, prints, texts]).encode())
            records = []
            for number, line in enumerate(texts.pop(Path(_STEPS).stem).split("\n"), 1):
                with _blaming(folder, f"songs/{entry.label}/{_STEPS}, line {number}"):
                    records += [_record().validate_json(line)] if line.strip() else []
            songs.append(SongSteps(_song(folder, entry), entry.roles, texts, tuple(records)))
            _check(songs[-1])
    return songs, digest.hexdigest()[:16]


def _read_manifest(folder: Path) -> _Manifest:
    if not (folder / MANIFEST).is_file():
        raise TomoriError(f"{folder} is not a suite: it has no {MANIFEST}.")
    with _blaming(folder, MANIFEST):
        raw = json.loads(_read(folder / MANIFEST))
        if not isinstance(raw, dict) or raw.get("kind") != _KIND:
            raise TomoriError(f"{folder} is not a suite: its {MANIFEST} is not one of ours.")
        for key, wanted in (("format", FORMAT), ("engine_version", ENGINE_VERSION)):
            if raw.get(key) != wanted:
                raise TomoriError(
                    f"The suite in {folder} has {key} {raw.get(key)!r}, and this version of "
                    f"tomori-env needs {wanted}. Build the suite again."
                )
        return _Manifest.model_validate(raw)


@contextmanager
def _blaming(folder: Path, place: str) -> Iterator[None]:
    """Explain a failure to read one place in a suite."""
    try:
        yield
    except (OSError, KeyError, TypeError, ValueError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        if isinstance(error, ValidationError):
            # Of a union's faults, those that only lack fields are of the members not meant.
            fault = max(error.errors(), key=lambda e: (e["type"] != "missing", len(e["loc"])))
            reason = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
        raise TomoriError(f"The suite in {folder} is damaged. {place}: {reason}") from error


def check_destination(folder: Path) -> None:
    """Refuse a place that holds anything but a suite."""
    if folder.exists() and _raw_manifest(folder) is None:
        visible = folder.is_dir() and [p for p in folder.iterdir() if not p.name.startswith(".")]
        if visible or not folder.is_dir():
            raise TomoriError(f"{folder} exists and is not a suite. Name a new or empty folder.")


def write_suite(folder: Path, songs: Sequence[SongSteps]) -> None:
    """Write a suite. It replaces the files of one that is there, and touches no others."""
    check_destination(folder)
    entries = [_entry(folder, steps) for steps in songs]
    manifest = _Manifest(kind=_KIND, format=FORMAT, engine_version=ENGINE_VERSION, songs=entries)
    texts: dict[Path, str] = {}
    for entry, steps in zip(entries, songs, strict=True):
        lines = (_record().dump_json(record) for record in steps.records)
        contents = ["".join(f"{line.decode()}\n" for line in lines), *steps.projects.values()]
        texts |= dict(zip(_files(folder, entry), contents, strict=True))
    texts[folder / MANIFEST] = manifest.model_dump_json(indent=1, exclude_defaults=True) + "\n"
    stale = set(_own_files(folder)) - set(texts)
    for path, text in texts.items():
        with replacing(path) as scratch:
            scratch.write_text(text.replace("\r\n", "\n"), "utf-8", "surrogateescape", newline="\n")
    for path in stale:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # It holds other files.
            path.parent.rmdir()


@cache
def _record() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", "surrogateescape")


def _raw_manifest(folder: Path) -> dict[str, Any] | None:
    """That of a suite of any version, which may be replaced."""
    with suppress(OSError, ValueError, RecursionError):
        raw = json.loads(_read(folder / MANIFEST))
        if isinstance(raw, dict) and raw.get("kind") == _KIND:
            return raw
    return None


def _files(folder: Path, entry: _Entry) -> list[Path]:
    names = [_STEPS, *(f"{name}.rpp" for name in entry.projects)]
    return [folder / "songs" / entry.label / name for name in names]


def _own_files(folder: Path) -> list[Path]:
    with suppress(ValidationError):
        entries = _Manifest.model_validate(_raw_manifest(folder)).songs
        return [path for entry in entries for path in _files(folder, entry)]
    return []


def _entry(folder: Path, steps: SongSteps) -> _Entry:
    song, way = freeze(steps.song), None
    if "folder" in song:
        with suppress(ValueError):  # Another drive.
            way = Path(os.path.relpath(steps.song.folder, folder.resolve())).as_posix()
    projects = list(steps.projects)
    return _Entry(
        label=steps.label, roles=steps.roles, projects=projects, song=song, stems_from_suite=way
    )


def _song(folder: Path, entry: _Entry) -> Song:
    if entry.stems_from_suite is not None:
        for place in (Path(entry.song["folder"]), folder.resolve() / entry.stems_from_suite):
            if all((place / stem["file"]).is_file() for stem in entry.song["stems"]):
                return thaw(entry.song, place.resolve())
    return thaw(entry.song)


def _check(steps: SongSteps) -> None:
    """Raise ValueError unless the song has steps, and all that they name."""
    if not steps.records or len(steps.by_number) < len(steps.records):
        raise ValueError(f"{_STEPS} must hold steps, each with a number of its own")
    for record in steps.records:
        step = record.step
        names = [steps.START, *((step.before, step.reference) if isinstance(step, Script) else ())]
        lacking = [name for name in names if name not in steps.projects]
        if lacking := lacking + [str(n) for n in record.history if n not in steps.by_number]:
            raise ValueError(f"step {record.number} needs {', '.join(lacking)}")
