"""A project as REAPER must be given it, in a folder that is not its own, and the way back."""

import os
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import numpy as np

from tomori_env.audio.media import write_wav
from tomori_env.project import Project
from tomori_env.project.media_paths import find_media, with_files
from tomori_env.project.rpp import Block, key_of
from tomori_env.project.view import View

V = TypeVar("V", bound=View)


class Stage:
    """Translates media paths between a project's spelling and the absolute ones that REAPER gets.

    A missing file would open a dialog, so a moment of silence takes its place.
    """

    def __init__(self, project: Project, folder: Path) -> None:
        self._project, self._folder = project, folder
        self._paths: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self.missing: list[str] = []

    def path_of(self, file: str) -> str:
        if file not in self._paths:
            path = find_media(self._project, file) or self._silence(file)
            self._paths[file] = str(path.absolute())
            self._spellings.setdefault(self._key(self._paths[file]), file)
        return self._paths[file]

    def spelling_of(self, path: str) -> str:
        return self._spellings.get(self._key(path), path)

    def staged(self, block: Block) -> Block:
        return with_files(block, self.path_of)

    def unstaged(self, block: Block) -> Block:
        return with_files(block, self.spelling_of)

    def _key(self, path: str) -> str:
        return os.path.normcase(os.path.realpath(self._folder / path))

    def _silence(self, file: str) -> Path:
        self.missing.append(file)
        path = self._folder / f"missing-{len(self.missing)}{PureWindowsPath(file).suffix[:8]}"
        write_wav(path, np.zeros((1, 48), np.float32))
        return path


def without(view: V, *prefixes: str) -> V:
    """A view without the lines and blocks whose keys start with one of `prefixes`."""
    kept = [child for child in view.block.children if not key_of(child).startswith(prefixes)]
    return view.with_block(view.block.with_children(kept))
