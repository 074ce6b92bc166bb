"""Renders by REAPER. A tap is rendered as the mix of a project rewired to play just that."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.mixing.routing import Routing, label
from tomori_env.audio.tap import MIX, RenderError, Tap, UnrenderableAudioError
from tomori_env.backends.reaper.command import Command
from tomori_env.backends.reaper.staging import Stage, without
from tomori_env.errors import InfrastructureError
from tomori_env.project import MASTER, Project, Send, Track
from tomori_env.project.media_paths import find_media
from tomori_env.project.rpp import guid

RENDER_AND_CLOSE = 42230
LONGEST_S = 3 * 3600

_SEND_MODES = {"post_fader": 0, "pre_fx": 1, "post_fx": 3}
_BALANCE = 3
_FLOAT_WAV = "ZXZhdyAAAQ=="
_FADER_ENVELOPES = ("VOLENV2", "VOLENV3", "PANENV2", "WIDTHENV2", "MUTEENV", "DUALPANENV")
_SETTINGS = {
    "RENDER_SETTINGS": 0,  # The master mix.
    "RENDER_BOUNDSFLAG": 0,  # From RENDER_STARTPOS to RENDER_ENDPOS.
    "RENDER_CHANNELS": 2,
    "RENDER_TAILFLAG": 0,
    "RENDER_ADDTOPROJ": 0,
    "RENDER_DITHER": 0,
    "RENDER_NORMALIZE": 0,
    "PROJECT_SRATE_USE": 1,
}


def playing_only(project: Project, start_s: float, end_s: float, tap: Tap) -> Project:
    """A project whose mix is the audio at a tap.

    Raises:
        RenderError: The range or track is wrong, the routing has a loop, or media is missing.
    """
    if not 0 <= start_s <= end_s <= start_s + LONGEST_S:
        raise RenderError(
            f"Cannot render from {start_s:g} s to {end_s:g} s: a range runs forwards from 0 or "
            f"later, for at most {LONGEST_S:,} s."
        )
    if not MASTER <= tap.track < len(project.tracks):
        raise RenderError(f"The project has no track {tap.track + 1}.")
    routing = Routing(project, tap)
    _refuse(
        f"{label(project, index)} plays {take.file!r}, which is missing"
        for index in sorted(routing.playing.intersection(routing.order))
        for item in project.tracks[index].items
        if not item.mute and item.position_s < end_s and item.end_s > start_s
        if (take := item.active_take) and take.file and not find_media(project, take.file)
    )
    # A script's render settings, such as normalisation, must not reach the audio that is scored.
    project = without(project, "RENDER_", "<RENDER_")
    if tap == MIX:
        return project
    if tap.track != MASTER:
        project = _with_listener(project, tap, routing)
        project = without(project, "<MASTERVOLENV", "<MASTERPANENV", "<MASTERWIDTHENV")
    project = without(project, *(f"<MASTER{name}" for name in _FADER_ENVELOPES))
    master = _neutral(project.master).replace(mute=0, mono=0)
    if tap != Tap(MASTER, "post_fx"):
        master = master.with_effects([])
    return project.with_track(MASTER, master)


def _with_listener(project: Project, tap: Tap, routing: Routing) -> Project:
    """Make a new first track the only one that feeds the master, and feed it from the tap.

    Mutes and solos would silence that send, so the routes that they leave alive replace them.
    """
    routes = [route for index in routing.order for route in routing.feeds.get(index, [])]
    for index, track in enumerate(project.tracks):
        is_heard = index in routing.order
        if index == tap.track and tap.point != "post_fader":
            track = without(track, "<MUTEENV")
        track = track.with_receives(r.send for r in routes if r.target == index and r.send)
        track = track.with_items(track.items if is_heard and index in routing.playing else [])
        track = track.with_effects(track.effects if is_heard else [])
        feeds_parent = any(route.source == index and not route.send for route in routes)
        project = project.with_track(index, track.replace(mute=0, solo=0, main_send=feeds_parent))
    listener = _neutral(Track.new(guid("listener"), "Tap"))
    project = project.with_tracks([listener, *range(len(project.tracks))])
    send = Send.new(tap.track + 1).replace(mode=_SEND_MODES[tap.point], pan_law=1)
    return project.with_track(0, project.tracks[0].with_receives([send]))


def _neutral(track: Track) -> Track:
    return track.replace(gain=1, pan=0, width=1, pan_law=1, pan_mode=_BALANCE)


def render(
    command: Command, project: Project, start_s: float, end_s: float, rate: int = RATE
) -> Audio:
    """The mix of a project from `playing_only`."""
    start, end = round(start_s * rate), round(end_s * rate)
    command.open(Stage(project, command.folder).staged(project.block))
    _refuse(_unloaded_effects(command, project))
    path = command.new_file(".wav")
    # One frame more, so that however REAPER rounds the length, none is lacking.
    bounds = {"RENDER_STARTPOS": start / rate, "RENDER_ENDPOS": (end + 1) / rate}
    for key, value in (_SETTINGS | bounds | {"RENDER_SRATE": rate, "PROJECT_SRATE": rate}).items():
        command.call("GetSetProjectInfo", 0, key, value, True)
    texts = {"RENDER_FORMAT": _FLOAT_WAV, "RENDER_FILE": path.parent, "RENDER_PATTERN": path.stem}
    for key, text in texts.items():
        command.call("GetSetProjectInfo_String", 0, key, text, True)
    seconds = command.step_s + 2 * (end_s - start_s)
    command.call("Main_OnCommand", RENDER_AND_CLOSE, 0, seconds=seconds, doing="rendering")
    return _read(path, end - start, rate)


def _read(path: Path, length: int, rate: int) -> Audio:
    import soundfile

    try:
        with soundfile.SoundFile(path) as file:
            found = file.samplerate, file.channels, file.subtype
            frames: Audio = file.read(length, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise InfrastructureError(f"REAPER's render cannot be read: {error}") from error
    path.unlink()
    if found != (rate, 2, "FLOAT") or len(frames) != length:
        raise InfrastructureError(
            f"REAPER rendered {len(frames)} frames as {found}, not {length} frames of "
            f"{rate} Hz stereo float."
        )
    return np.ascontiguousarray(frames.T)


def _unloaded_effects(command: Command, project: Project) -> list[str]:
    """REAPER would play on without a plug-in that it lacks."""
    causes = []
    for index in range(MASTER, len(project.tracks)):
        track = project.track(index)
        for slot, fx in enumerate(track.effects if track.fx_enabled else ()):
            if fx.active and command.call("lacks", index, slot)[0]:
                causes.append(f"{label(project, index)} has {fx.title!r}, which REAPER lacks")
    return causes


def _refuse(causes: Iterable[str]) -> None:
    if listed := "".join(f"\n- {cause}" for cause in islice(causes, 20)):
        raise UnrenderableAudioError(f"Cannot render this truthfully:{listed}")
