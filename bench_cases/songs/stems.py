"""A folder of stems as a song."""

from pathlib import Path

from tomori_env.audio import media
from tomori_env.bench_cases.songs.layouts import read_layout
from tomori_env.bench_cases.songs.naming import track_names
from tomori_env.bench_cases.songs.song import Song, Stem
from tomori_env.errors import TomoriError


def read_stems(folder: str | Path) -> Song:
    """Describe the stems in a folder from their headers. Nothing is decoded or written."""
    folder = Path(folder).expanduser().resolve()
    if not folder.is_dir():
        raise TomoriError(f"{folder} is not a folder. Name the folder that holds a song's stems.")
    layout = read_layout(folder)
    if not layout.stems:
        raise TomoriError(f"{folder} holds no stems: no WAV, FLAC, AIFF, Ogg, MP3 or M4A file.")
    stems = []
    names = track_names([found.label for found in layout.stems])
    for name, found in zip(names, layout.stems, strict=True):
        info = media.probe(found.path)
        if not info.seconds:
            raise TomoriError(f"{found.path} holds no audio.")
        if not found.path.is_relative_to(folder):
            raise TomoriError(f"The labels in {folder} name a file outside it: {found.path}.")
        file = found.path.relative_to(folder).as_posix()
        stems.append(Stem(name, file, found.role, info.channels, info.seconds))
    return Song(folder.name, folder, tuple(stems), max(s.seconds for s in stems), mix=layout.mix)
