"""The project as a whole: its settings, its name, and saving and opening it."""

from __future__ import annotations

import base64
import posixpath

from tomori_env.project import Project, Track
from tomori_env.project.rpp import Block, number, unquote
from tomori_env.project.view import Field, flag, integer
from tomori_env.reascript.api.chunks import blocks_in
from tomori_env.reascript.api.extension_data import notes_key
from tomori_env.reascript.api.rendering import render_stats, render_targets
from tomori_env.reascript.api.tracks import insert_copies
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.files import PROJECT_FILE, PROJECT_FOLDER, absolute
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import nth
from tomori_env.reascript.registry import (
    Key,
    Keys,
    ReaProject,
    also,
    api,
    stored,
    without_project,
)
from tomori_env.reascript.text import decoded, encoded

_VALUES = Keys(
    "GetSetProjectInfo",
    {
        "PROJECT_SRATE": stored(Project.sample_rate, "The project's sample rate.", 1, 768_000),
        "PROJECT_SRATE_USE": stored(Field(flag, "SAMPLERATE", 1), "1 if that rate is in use."),
        "RENDER_SETTINGS": stored(
            Project.render_source, "0 the master mix, 1 selected tracks too, 2 only those."
        ),
        "RENDER_BOUNDSFLAG": stored(
            Project.render_bounds, "0 custom, 1 project, 2 time selection, 3 regions, 4 items."
        ),
        "RENDER_STARTPOS": stored(Project.render_start_s, "Start of the custom range, in seconds."),
        "RENDER_ENDPOS": stored(Project.render_end_s, "End of the custom range, in seconds."),
        "RENDER_TAILFLAG": stored(Project.render_tails, "A bit for each bounds flag with a tail."),
        "RENDER_TAILMS": stored(Project.render_tail_ms, "Length of the tail in ms.", 0),
        "RENDER_CHANNELS": stored(Project.render_channels, "1 or 2 channels."),
        "RENDER_SRATE": stored(Project.render_rate, "Sample rate; 0 for the project's."),
        "RENDER_ADDTOPROJ": stored(Project.render_adds, "1 puts each render on a new track."),
        "RENDER_DITHER": stored(Field(integer, "RENDER_DITHER"), "Kept, but never applied."),
        "RENDER_NORMALIZE": stored(Project.render_normalize, "Renders are refused unless 0."),
        **{
            f"RENDER_{name}": stored(Field(number, "RENDER_NORMALIZE", at), "Kept, never applied.")
            for at, name in enumerate(("NORMALIZE_TARGET", "BRICKWALL", "FADEIN", "FADEOUT"), 1)
        },
    },
)


def _format(daw: Daw) -> str:
    return base64.b64encode(daw.view.render_format).decode()


def _set_format(daw: Daw, text: str) -> None:
    data = encoded(text) if len(text) == 4 else base64.b64decode(text)
    block = Block.new("RENDER_CFG", [base64.b64encode(data).decode()] if data else [])
    root = daw.view.block.with_all("<RENDER_CFG", [block], before=["TEMPO", "<TRACK"])
    daw.view = daw.view.with_block(root)


_STRINGS = Keys(
    "GetSetProjectInfo_String",
    {
        "PROJECT_NAME": Key("The project's file name.", lambda daw: GetProjectName(daw, None)),
        "PROJECT_TITLE": stored(Field(unquote, "TITLE"), "Its title."),
        "PROJECT_AUTHOR": stored(Field(unquote, "AUTHOR"), "Its author."),
        "RECORD_PATH": stored(Field(unquote, "RECORD_PATH"), "Media folder.")._replace(set=None),
        "RENDER_FILE": stored(
            Project.render_file, "The render folder. Renders always go to the episode's own."
        ),
        "RENDER_PATTERN": stored(
            Project.render_pattern, "The file name; it may hold $project, $track and $region."
        ),
        "RENDER_FORMAT": Key(
            'Only WAV: "evaw" for 24-bit, "ZXZhdyAAAQ==" for 32-bit float.', _format, _set_format
        ),
        "RENDER_FORMAT2": Key("There is no second format.", lambda daw: "", lambda daw, v: not v),
        "RENDER_TARGETS": Key("The files that a render would write, joined by ;.", render_targets),
        "RENDER_STATS": Key("FILE, PEAK and LUFSI of this script's last render.", render_stats),
    },
)
_NOTES = notes_key("NOTES", "")
_REPEAT = stored(Field(flag, "LOOP"), "")
_RATE = stored(Field(number, "PLAYRATE"), "", 0.25, 4)
_OVERRIDE = stored(Field(integer, "GLOBAL_AUTO"), "")


@api
def GetSetProjectInfo(daw: Daw, proj: ReaProject, desc: str, value: float, is_set: bool) -> float:
    """Reads or sets a render setting or the sample rate, such as RENDER_BOUNDSFLAG."""
    if is_set:
        _VALUES.set(daw, desc, value)
    return float(_VALUES.get(daw, desc))


@api
def GetSetProjectInfo_String(
    daw: Daw, proj: ReaProject, desc: str, text: str, is_set: bool
) -> tuple[bool, str]:
    """Reads or sets a string such as RENDER_PATTERN or RENDER_FORMAT. Returns ok and the string."""
    return _STRINGS.get_set(daw, desc, text, is_set)


@api
def GetSetProjectNotes(daw: Daw, proj: ReaProject, set_: bool, notes: str = "") -> str:
    """Reads or sets the project's notes."""
    if set_:
        _NOTES.write(daw, notes)
    return str(_NOTES.get(daw))


@api
def GetSetProjectAuthor(daw: Daw, proj: ReaProject, set_: bool, author: str = "") -> str:
    """Reads or sets the project's author."""
    return _STRINGS.get_set(daw, "PROJECT_AUTHOR", author, set_)[1]


@without_project("GetSetRepeat")
def GetSetRepeatEx(daw: Daw, proj: ReaProject, val: int) -> int:
    """Reads (-1), clears (0), sets (1) or toggles (2) looped playback."""
    if val >= 0:
        _REPEAT.write(daw, not _REPEAT.get(daw) if val > 1 else val)
    return int(_REPEAT.get(daw))


@api
def GetGlobalAutomationOverride(daw: Daw) -> int:
    """The automation mode that overrides every track's, or -1."""
    return int(_OVERRIDE.get(daw))


@api
def SetGlobalAutomationOverride(daw: Daw, mode: int) -> None:
    """Sets the automation mode that overrides every track's: -1 none, 0 trim, 1 read and so on."""
    if not -1 <= mode <= 4:
        raise ScriptError("only modes -1 to 4 are modelled: to bypass an envelope, set its ACTIVE")
    _OVERRIDE.write(daw, mode)


@api
def Master_GetPlayRate(daw: Daw, proj: ReaProject) -> float:
    """The project's playback speed."""
    return float(_RATE.get(daw))


@api
def CSurf_OnPlayRateChange(daw: Daw, playrate: float) -> None:
    """Sets the project's playback speed, 0.25 to 4. Only a speed of 1 can be rendered."""
    _RATE.write(daw, playrate)


@api
def GetProjectTimeOffset(daw: Daw, proj: ReaProject, rndframe: bool = False) -> float:
    """The time that the ruler shows at the start of the project."""
    return number(daw.view.fields("PROJOFFS")[0])


@api
def EnumProjects(daw: Daw, idx: int) -> tuple[Daw | None, str]:
    """The project and its file, for an index of 0 or -1; otherwise nil."""
    return (daw, PROJECT_FILE) if idx <= 0 else (None, "")


@api
def GetProjectName(daw: Daw, proj: ReaProject) -> str:
    """The project's file name, always project.rpp."""
    return posixpath.basename(PROJECT_FILE)


@without_project("GetProjectPath")
def GetProjectPathEx(daw: Daw, proj: ReaProject) -> str:
    """The project's folder, always /project."""
    return PROJECT_FOLDER


@also("SelectProjectInstance", "MarkProjectDirty")
def Main_SaveProject(daw: Daw, proj: ReaProject) -> None:
    """Succeeds, and need not be called: the project is kept after every script."""


@api
def Main_SaveProjectEx(daw: Daw, proj: ReaProject, filename: str, options: int = 0) -> None:
    """Saves a copy among the script's own files, in memory. Option 1 saves selected tracks."""
    project = daw.sync()
    tracks = [track.block for track in project.tracks if track.selected]
    text = "".join(block.text for block in tracks) if options & 1 else project.text
    daw.files.write(filename, encoded(text))


@api
def Main_openProject(daw: Daw, name: str) -> None:
    """Opens a project, or inserts a track template, that a script of this episode has saved."""
    path = absolute(name.removeprefix("noprompt:").removeprefix("template:"))
    if path not in daw.files.own:
        raise ScriptError(f"a script may open only what it has saved, not {name[:200]!r}")
    daw.spend(len(daw.files.own[path]))
    blocks = blocks_in(daw, decoded(daw.files.own[path]))
    root = nth(blocks, 0)
    if root is None or root.name != "REAPER_PROJECT":
        tracks = [Track.of(block) for block in blocks if block.name == "TRACK"]
        insert_copies(daw, len(daw.tracks), tracks)
        return
    # The recording folder is searched for media, so a script may not choose it.
    root = root.with_all("RECORD_PATH", daw.original.lines("RECORD_PATH"), before=["<TRACK"])
    checkpoint = daw.commit("ReaScript: Run")
    daw.load(root)
    daw.checkpoint = checkpoint
