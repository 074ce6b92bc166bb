"""A user's finished project, as a song and its endpoint."""

import os
from pathlib import Path

from tomori_env.audio import media
from tomori_env.audio.mixer import unrenderable
from tomori_env.bench_cases.songs import Song, Stem
from tomori_env.bench_cases.songs.naming import role_of
from tomori_env.errors import TomoriError
from tomori_env.project import Project, read_project
from tomori_env.project.media_paths import media_files, moved_to


def read_finished(path: Path) -> tuple[Song, Project]:
    """The song whose stems are the project's media files, and the project, moved beside them."""
    project = read_project(path)
    if project.length_s and (causes := unrenderable(project, 0, project.length_s)):
        raise TomoriError(f"{path} cannot be rendered, so it cannot be scored: {'; '.join(causes)}")
    found = (file for file in media_files(project) if file.suffix.lower() in media.SUFFIXES)
    files = list(dict.fromkeys(file.parent.resolve() / file.name for file in found))
    if not files:
        raise TomoriError(f"{path} plays no audio files.")
    if len({file.anchor for file in files}) > 1:
        raise TomoriError(f"{path} plays files on several drives. Copy its media into one folder.")
    folder = Path(os.path.commonpath([file.parent for file in files]))
    stems = []
    for file in files:
        info, name = media.probe(file), file.relative_to(folder).as_posix()
        stems.append(Stem(name, name, role_of(file.stem), info.channels, info.seconds))
    song = Song(path.stem, folder, tuple(stems), project.length_s, project.tempo_bpm)
    return song, moved_to(project, folder)
