"""Finds the stems, their labels and the finished mix, in a plain folder or a data set's layout."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tomori_env.audio.media import SUFFIXES
from tomori_env.bench_cases.songs.naming import labels_from_files, role_of, words
from tomori_env.bench_cases.songs.song import Role
from tomori_env.errors import TomoriError

_UNREADABLE = (".stem.mp4", ".aac", ".ape", ".wma", ".wv")
_MIX = re.compile(
    r"((full|final|rough|stereo) ?)?(mix|mixture|mix ?down|master|demo)( v?\d+)?"
    "|混音|成品|母带|母帶",
    re.IGNORECASE,
)
_SUBMIX = re.compile(r"instrumental|accompaniment|伴奏", re.IGNORECASE)
_NOT_INSTRUMENTS = (Role.LEAD_VOCAL, Role.BACKING_VOCAL, Role.EFFECTS, Role.OTHER)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """An audio file and what it is."""

    path: Path
    label: str
    role: Role


@dataclass(frozen=True)
class Layout:
    """What a song's folder holds."""

    stems: list[Labelled]
    mix: Path | None = None


def read_layout(folder: Path) -> Layout:
    """Recognise MedleyDB, MoisesDB and Slakh. Any other folder is labelled by its file names."""
    if raw := [path for path in (folder, *_folders(folder)) if _is_medleydb_raw(path)]:
        return _medleydb(raw[0])
    if (folder / "data.json").is_file() and _folders(folder) and not _audio_files(folder):
        return _moisesdb(folder)
    if (folder / "metadata.yaml").is_file() and (folder / "stems").is_dir():
        return _slakh(folder)
    return _plain(folder)


def _plain(folder: Path) -> Layout:
    files, folders = _audio_files(folder), [f for f in _folders(folder) if _all_audio_files(f)]
    mix = next(filter(_is_named_mix, files), None)
    groups = [f for f in folders if _is_named_after_instruments(f)]
    others = [f for f in folders if f not in groups]
    if all(map(_is_named_mix, files)):
        if len(folders) == 1:
            inner = read_layout(folders[0])
            return Layout(inner.stems, inner.mix or mix)
        if others and len(others) >= len(groups):
            raise TomoriError(
                f"{folder} holds several folders of audio. Name the folder of one song, such as "
                f"{others[0]}."
            )
        groups, others = folders, []
    for other in others:
        logger.warning("Leaving out %s: only folders named after instruments are read.", other)
    return _without_mixes(
        _by_name(files + [f for g in groups for f in _all_audio_files(g)], groups)
    )


def _by_name(files: list[Path], groups: list[Path]) -> list[Labelled]:
    labels = iter(labels_from_files([file.stem for file in files if not _is_named_mix(file)]))
    stems = []
    for file in files:
        label = file.stem if _is_named_mix(file) else next(labels)
        group = next((group.name for group in groups if group in file.parents), "")
        if role_of(label) is Role.OTHER or _is_named_mix(file):
            label = f"{group} {label}".strip()
        stems.append(_labelled(file, label, group))
    return stems


def _without_mixes(found: list[Labelled]) -> Layout:
    """A mix would double every stem, and so would an instrumental beside its instruments."""
    mixes = [stem for stem in found if _MIX.fullmatch(" ".join(words(stem.label)))]
    if sum(stem.role not in _NOT_INSTRUMENTS for stem in found) > 1:
        submixes = [stem for stem in found if _SUBMIX.fullmatch(stem.label)]
    else:
        submixes = []
    for stem in mixes[1:] + submixes:
        logger.warning("Leaving out %s: its name says that it is a mix of other stems.", stem.path)
    stems = [stem for stem in found if stem not in mixes + submixes]
    return Layout(stems, mixes[0].path if mixes else None) if stems else Layout(found)


def _medleydb(raw: Path) -> Layout:
    prefix = raw.name.removesuffix("_RAW")
    metadata, mix = (raw.with_name(f"{prefix}_{end}") for end in ("METADATA.yaml", "MIX.wav"))
    stems = {stem.path.name: stem for stem in _by_name(_audio_files(raw), [])}
    if not metadata.is_file():
        logger.warning("There is no %s, so the tracks have no labels.", metadata)
    else:
        with _metadata(metadata) as data:
            stems |= {stem.path.name: stem for stem in _medleydb_tracks(raw, data)}
    return Layout(list(stems.values()), mix if mix.is_file() else None)


def _medleydb_tracks(raw: Path, data: Any) -> Iterator[Labelled]:
    """Where one singer is marked as the melody, the others are backing."""
    tracks = [
        (_labelled(raw / track["filename"], _first(track["instrument"])), stem.get("component"))
        for stem in data["stems"].values()
        for track in stem["raw"].values()
    ]
    has_lead = any(t.role is Role.LEAD_VOCAL and part == "melody" for t, part in tracks)
    for track, part in tracks:
        backs = has_lead and track.role is Role.LEAD_VOCAL and part != "melody"
        yield Labelled(track.path, track.label, Role.BACKING_VOCAL) if backs else track


def _moisesdb(folder: Path) -> Layout:
    with _metadata(folder / "data.json") as data:
        stems = [
            _labelled(
                folder / stem["stemName"] / f"{track['id']}.{track['extension']}",
                re.split(r"[(,/]", track["trackType"])[0],  # Examples follow: "brass (trumpet, …".
                stem["stemName"],
            )
            for stem in data["stems"]
            for track in stem["tracks"]
        ]
    return Layout(stems)


def _slakh(folder: Path) -> Layout:
    stems = []
    with _metadata(folder / "metadata.yaml") as data:
        for file in _audio_files(folder / "stems"):
            entry = data["stems"][file.stem]
            label = "Drums" if entry.get("is_drum") else entry.get("midi_program_name")
            stems.append(_labelled(file, label or entry["inst_class"], entry["inst_class"]))
    return Layout(stems, next(filter(_is_named_mix, _audio_files(folder)), None))


@contextmanager
def _metadata(path: Path) -> Iterator[Any]:
    import yaml

    parse: Callable[[bytes], Any] = json.loads if path.suffix == ".json" else yaml.safe_load
    try:
        yield parse(path.read_bytes())
    except (ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise TomoriError(f"Cannot read the stems' labels from {path}: {reason}") from error


def _labelled(path: Path, label: str, family: str = "") -> Labelled:
    role = role_of(label)
    return Labelled(path, label, role_of(family) if role is Role.OTHER else role)


def _first(label: str | list[str]) -> str:
    return label if isinstance(label, str) else label[0]


def _is_named_mix(file: Path) -> bool:
    return bool(_MIX.fullmatch(" ".join(words(file.stem))))


def _is_named_after_instruments(folder: Path) -> bool:
    name = [word for word in words(folder.name) if not word.isdigit()]
    return len(name) <= 2 and role_of(folder.name) is not Role.OTHER


def _is_medleydb_raw(folder: Path) -> bool:
    return folder.name.endswith("_RAW") and any(
        file.name.startswith(f"{folder.name}_") for file in _audio_files(folder)
    )


def _entries(folder: Path) -> list[Path]:
    """What is not hidden, in natural order: "2 Snare" comes before "10 Vocal"."""
    shown = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    return sorted(
        shown, key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(9), p.stem.casefold()), p.name)
    )


def _folders(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_dir()]


def _audio_files(folder: Path) -> list[Path]:
    files = [path for path in _entries(folder) if not path.is_dir()]
    for file in files:
        if file.name.lower().endswith(_UNREADABLE):
            raise TomoriError(f"Cannot read the format of {file}. Convert it to WAV or FLAC.")
    return [file for file in files if file.suffix.lower() in SUFFIXES]


def _all_audio_files(folder: Path) -> list[Path]:
    return _audio_files(folder) + [f for inner in _folders(folder) for f in _all_audio_files(inner)]
