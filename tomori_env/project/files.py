"""Reading and writing projects, track templates and FX chains."""

from pathlib import Path

from tomori_env.project.project import Project
from tomori_env.project.rpp import Block, ProjectError, guid, parse, text_of
from tomori_env.project.track import Track
from tomori_env.storage import replacing

MAX_BYTES = 500_000_000

# REAPER writes UTF-8, but keeps whatever bytes older projects have; so do we.
_ENCODING = ("utf-8", "surrogateescape")


def read_project(path: Path) -> Project:
    """Read an `.rpp`; or an `.RTrackTemplate` or `.RfxChain`, as a project that holds only that."""
    if path.stat().st_size > MAX_BYTES:
        raise ProjectError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB")
    text, folder = path.read_bytes().decode(*_ENCODING), path.absolute().parent
    try:
        if path.suffix.lower() not in (".rtracktemplate", ".rfxchain"):
            return Project.parse(text, folder)
        nodes = parse(text)
    except ProjectError as error:
        raise ProjectError(f"{path}: {error}") from error
    ending = "\r\n" if "\r\n" in text else "\n"
    if path.suffix.lower() == ".rfxchain":
        track = Track.new(guid(path.stem), path.stem).block
        chain = Block(f"    <FXCHAIN{ending}", nodes, f"    >{ending}")
        nodes = (Block(f"  <TRACK{ending}", (*track.children, chain), f"  >{ending}"),)
    return Project(Block(f'<REAPER_PROJECT 0.1 "7.0" 0{ending}', nodes, f">{ending}"), folder)


def write_project(project: Project, path: Path) -> None:
    """Write a project; or its tracks, or its first track's effects, if the suffix asks for that."""
    match path.suffix.lower():
        case ".rtracktemplate":
            text = text_of(track.block for track in project.tracks)
        case ".rfxchain":
            effects = (fx for track in project.tracks[:1] for fx in track.effects)
            text = text_of(node for fx in effects for node in fx.block.children)
        case _:
            text = project.text
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode(*_ENCODING))
