"""The paths that a script sees. None is a real one, and a worker opens no file for a script."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import Block, tokens, unquote
from tomori_env.reascript.limits import MAX_KEPT_BYTES, ScriptError

if TYPE_CHECKING:
    from tomori_env.reascript.daw import Daw

PROJECT_FOLDER = "/project"
PROJECT_FILE = f"{PROJECT_FOLDER}/project.rpp"


def absolute(path: str) -> str:
    """One spelling for each path. Relative ones start at the project's folder."""
    path = path.replace("\\", "/")
    return path if path[1:3] == ":/" else posixpath.normpath(posixpath.join(PROJECT_FOLDER, path))


def media_in(block: Block) -> Iterator[str]:
    """Every file that a block refers to, as it spells them."""
    for child in block.children:
        if isinstance(child, Block):
            yield from media_in(child)
        elif "FILE" in child[:200].upper() or len(child) > 200:
            key, path, *_ = *tokens(child), "", ""
            if unquote(key).upper() == "FILE":
                yield unquote(path)


class Files:
    """What scripts have written, the project's media, and the episode's renders."""

    def __init__(self, daw: Daw, own: dict[str, bytes]) -> None:
        self.daw, self.own = daw, own

    @lazy
    def _spellings(self) -> list[str]:
        return list(dict.fromkeys(media_in(self.daw.original)))

    @lazy
    def media(self) -> dict[str, str]:
        """The project's spelling of each file that it had when the script began."""
        return {absolute(file): file for file in self._spellings}

    def find_media(self, path: str) -> str:
        """How the project should spell a path, which must be its own media or a render."""
        found: str | None = self.media.get(absolute(path)) or self.daw.ask("find_render", path)
        if found is None:
            raise _foreign(path)
        return found

    def check_media(self, block: Block) -> None:
        for file in sorted(set(media_in(block)).difference(self._spellings)):
            if self.daw.ask("find_render", file) != file:
                raise _foreign(file)

    def read(self, path: str) -> bytes | None:
        data = self.own.get(absolute(path))
        return self.daw.ask("read_render", path) if data is None else data

    def write(self, path: str, data: bytes | None) -> None:
        """Keep a file, or remove it if `data` is None."""
        own = {name: old for name, old in self.own.items() if name != absolute(path)}
        if data is not None:
            own[absolute(path)] = data
        if sum(256 + len(name) + len(kept) for name, kept in own.items()) > MAX_KEPT_BYTES:
            raise ScriptError(f"the limit is {MAX_KEPT_BYTES >> 20} MiB of files")
        self.own = own


def _foreign(path: str) -> ScriptError:
    return ScriptError(f"a script may use only the project's media and renders, not {path[:200]!r}")
