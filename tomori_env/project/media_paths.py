"""Where a project's media files are, and how it names them when it moves."""

import os
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from tomori_env.project.project import Project
from tomori_env.project.rpp import Block, Node, key_of, quote, tokens, unquote


def find_media(project: Project, file: str) -> Path | None:
    """The file that a project names, or None.

    As in REAPER, a file that is not at its path is looked for by name in the project's folder and
    its recording folder. Windows separators and another letter case are accepted.
    """
    if _is_file(project.folder / file):
        return project.folder / file
    spelled = PureWindowsPath(file)
    names = spelled.parts[1:] if spelled.anchor else spelled.parts
    recorded = map(unquote, project.fields("RECORD_PATH")[:2])
    places = [
        *([] if spelled.anchor else [names]),
        names[-1:],
        *((*PureWindowsPath(folder).parts, *names[-1:]) for folder in recorded if folder),
        names[-2:],
    ]
    found = (_in_any_case(project.folder, place) for place in places)
    return next((path for path in found if path and _is_file(path)), None)


def media_files(project: Project) -> list[Path]:
    """Every file that the project's sources name and that is found."""
    named: dict[str, str] = {}
    with_files(project.block, lambda file: named.setdefault(file, file))
    return [path for file in named if (path := find_media(project, file))]


def moved_to(project: Project, folder: Path, copy: Callable[[Path], Path] | None = None) -> Project:
    """The project as it must be saved in `folder` for its media still to be found.

    Only the paths that would otherwise lead elsewhere change, and those of missing files do not.

    Args:
        project: The project, in its present folder.
        folder: Where it is going to be saved.
        copy: Given each media file, returns the file to use instead.
    """
    moved = Project(project.block, folder.absolute())
    if copy is None and moved.folder.resolve() == project.folder.resolve():
        return moved
    renamed: dict[str, str] = {}

    def rename(file: str) -> str:
        if file not in renamed:
            path = find_media(project, file)
            if path and copy:
                path = copy(path)
            if path is None or _is_same(find_media(moved, file), path):
                renamed[file] = file
            else:
                renamed[file] = media_name(path, folder)
        return renamed[file]

    return moved.with_block(with_files(project.block, rename))


def media_name(path: Path, folder: Path) -> str:
    """How a project in `folder` names a file: as REAPER does, relatively only from above it."""
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)


def with_files(block: Block, rename: Callable[[str], str]) -> Block:
    """A block in which each source's file has the name that `rename` gives it."""

    def visit(node: Node) -> Node:
        if isinstance(node, Block):
            return with_files(node, rename)
        fields = tokens(node) if block.name == "SOURCE" and key_of(node) == "FILE" else []
        if len(fields) < 2 or rename(unquote(fields[1])) == unquote(fields[1]):
            return node
        return " ".join(["FILE", quote(rename(unquote(fields[1]))), *fields[2:]])

    children = [visit(child) for child in block.children]
    is_same = all(new is old for new, old in zip(children, block.children, strict=True))
    return block if is_same else block.with_children(children)


def _in_any_case(folder: Path, names: tuple[str, ...]) -> Path | None:
    for name in names:
        try:
            entries = [name] if (folder / name).exists() else sorted(os.listdir(folder))  # noqa: PTH208
        except (OSError, ValueError):
            return None
        folded = _folded(name)
        match = next((entry for entry in entries if _folded(entry) == folded), None)
        if match is None:
            return None
        folder /= match
    return folder


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()  # macOS keeps accents apart from their letters.


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Path.is_file raises for a name that is too long.


def _is_same(found: Path | None, path: Path) -> bool:
    return found is not None and found.resolve() == path.resolve()
