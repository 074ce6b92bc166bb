"""Saving a project so that it opens whatever becomes of the cache and of the stems."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from tomori_env.audio.media import write_wav
from tomori_env.backends.protocol import Backend
from tomori_env.errors import TomoriError
from tomori_env.project import Project, write_project
from tomori_env.project.media_paths import moved_to
from tomori_env.storage import checksum, replacing

PROJECT_FILE = "delivery.rpp"


def with_own_media(project: Project, folder: Path, media_folder: Path) -> Project:
    """The project as it must be saved in `folder`, with copies of its media in `media_folder`.

    Copies are named by their content, so any number of projects can share that folder.
    """

    def copy(path: Path) -> Path:
        digest = checksum(path)[:12]
        target = media_folder / f"{path.stem.removesuffix(f'-{digest}')}-{digest}{path.suffix}"
        if not target.exists():
            with replacing(target) as scratch:
                shutil.copyfile(path, scratch)
        return target

    return moved_to(project, folder, copy)


def refuse_overwrite(folder: Path) -> None:
    """Raise if `folder` already holds a delivery."""
    if (folder / PROJECT_FILE).exists():
        raise TomoriError(f"{folder / PROJECT_FILE} already exists: choose another folder.")


def save_delivery(
    project: Project, folder: Path, backend: Backend, excerpts: Iterable[tuple[float, float]]
) -> list[Path]:
    """Write the project with its media, then a WAV of each excerpt. Returns their paths."""
    refuse_overwrite(folder)
    paths = [folder / PROJECT_FILE]
    write_project(with_own_media(project, folder, folder / "media"), paths[0])
    for start_s, end_s in excerpts:
        paths.append(folder / f"delivery-{start_s:g}-{end_s:g}s.wav")
        write_wav(paths[-1], backend.render(project, start_s, end_s))
    return paths
