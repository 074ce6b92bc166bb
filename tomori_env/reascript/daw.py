"""The open project and all else that the API reads and changes while one script runs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from tomori_env.project import MASTER, Marker, Project, Track
from tomori_env.project.lazy import lazy
from tomori_env.project.rpp import Block, guid
from tomori_env.project.track import Master
from tomori_env.reascript.files import Files
from tomori_env.reascript.limits import (
    MAX_TEXT_BYTES,
    MAX_UNDO_POINTS,
    ScriptStopped,
    check_count,
)
from tomori_env.reascript.live import Effect, Handle, MediaTrack, Route, TrackEnvelope
from tomori_env.reascript.text import readable
from tomori_env.reascript.wire import diff, patched

History: TypeAlias = list[int | tuple[str, Block]]
"""Undo points, with their names. A number stands for one in the workspace: undo, then redo."""


class Daw(Handle):
    """The program, as one script sees it. Lua's handle to the project stands for this object."""

    TYPE = "ReaProject"

    selected_envelope: TrackEnvelope | None = None
    touched_track: MediaTrack | None = None
    touched_parameter: tuple[Effect, int] | None = None
    routed = False
    undo_depth = 0
    spent = 0

    def __init__(
        self,
        root: Block,
        ask: Callable[..., Any],
        ext_state: Iterable[tuple[tuple[str, str], str]] = (),
        files: Iterable[tuple[str, bytes]] = (),
        undo_count: int = 0,
        redo_count: int = 0,
    ) -> None:
        self.original = self.checkpoint = root
        self.ask = ask
        """Calls a method of the parent's `Services`."""
        self.ext_state = dict(ext_state)
        self.files = Files(self, dict(files))
        self.undo: History = list(range(undo_count))
        self.redo: History = list(range(undo_count, undo_count + redo_count))
        self.output: list[bytes] = []
        self.scratch: dict[Any, Any] = {}
        """Settings that last for the script and change nothing, such as toggle states."""
        self.master = MediaTrack(self, Master.of(root))
        self._guids = itertools.count()

    @property
    def view(self) -> Project:
        """The project's own settings. Its tracks are out of date: `sync` gives those."""
        return Project.of(self.master.view.block)

    @view.setter
    def view(self, project: Project) -> None:
        self.master.view = Master.of(project.block)

    @lazy
    def tracks(self) -> list[MediaTrack]:
        blocks = self.master.view.block.blocks("TRACK")
        return [MediaTrack(self, Track.of(block)) for block in blocks]

    @lazy
    def _indices(self) -> dict[MediaTrack, int]:
        return {track: at for at, track in enumerate(self.tracks)} | {self.master: MASTER}

    def index(self, track: MediaTrack) -> int:
        """A track's index from 0, or `MASTER`."""
        return self._indices[track]

    def place(self, start: int, stop: int, tracks: list[MediaTrack]) -> None:
        """Replace `tracks[start:stop]`. Those left out are deleted, with their sends."""
        check_count(len(self.tracks) + len(tracks) - (stop - start), "tracks")
        if not self.routed:  # Sends must know their sources before any track moves.
            self.routed = all(track.receives is not None for track in self.tracks)
        gone = set(self.tracks[start:stop]).difference(tracks)
        for route in {route for track in gone for route in (*track.sends, *track.receives)}:
            route.disconnect()
        for track in gone:
            track.present = False
        if stop - start > 1:
            self.__dict__.pop("sends", None)
        appended = start == len(self.tracks) and "_indices" in self.__dict__
        self.tracks[start:stop] = tracks
        if appended:
            self._indices.update((track, at) for at, track in enumerate(tracks, start))
        else:
            self.__dict__.pop("_indices", None)

    @lazy
    def sends(self) -> dict[MediaTrack | None, list[Route]]:
        """Each track's sends, in the order of their destinations."""
        found: dict[MediaTrack | None, list[Route]] = {}
        for track in self.tracks:
            for route in track.receives:
                found.setdefault(route.source, []).append(route)
        return found

    def forget_routing(self) -> None:
        """Note that a track's receives must be read again."""
        self.routed = False
        self.__dict__.pop("sends", None)

    @lazy
    def markers(self) -> list[Marker]:
        return sorted(self.view.markers, key=lambda marker: marker.start_s)

    def sync(self) -> Project:
        """The project with every edit so far."""
        self.master.sync()
        if "markers" in self.__dict__ and set(self.markers) != set(self.view.markers):
            self.view = self.view.with_markers(self.markers)
            del self.markers
        if "tracks" in self.__dict__:
            block = self.master.view.block
            blocks = [track.sync().block for track in self.tracks]
            block = block.with_blocks("TRACK", blocks, before=["<EXTENSIONS"])
            self.master.view = Master.of(block)
        return self.view

    def load(self, root: Block) -> None:
        """Become another project. Handles to tracks that it also has stay good."""
        old = {track.view.guid: track for track in self.tracks}
        tracks = []
        for view in Project.of(root).tracks:
            track = old.pop(view.guid, None) or MediaTrack(self, view)
            track.reset(view)
            tracks.append(track)
        for track in set(self.tracks).difference(tracks):
            track.present = False
        self.master.reset(Master.of(root))
        self.tracks, self.checkpoint = tracks, root
        for name in ("_indices", "markers"):
            self.__dict__.pop(name, None)

    def commit(self, description: str) -> Block:
        """Make an undo point, if anything has changed since the last."""
        root = self.sync().block
        if root is not self.checkpoint:
            self.undo = [*self.undo[1 - MAX_UNDO_POINTS :], (description[:200], self.checkpoint)]
            self.checkpoint, self.redo = root, []
        return root

    def point(self, entry: int | tuple[str, Block]) -> tuple[str, Block]:
        """The name and the project of an entry in `undo` or `redo`."""
        if not isinstance(entry, int):
            return entry
        description, patch = self.ask("history", entry)
        return description, patched(patch, self.original)

    def finish(self) -> tuple[Block, tuple[Any, ...]]:
        """The project, and the rest of the workspace as `Workspace.after` reads it."""
        root = self.commit("ReaScript: Run")
        undo, redo = self._sendable(self.undo), self._sendable(self.redo)
        return root, (tuple(self.ext_state.items()), tuple(self.files.own.items()), undo, redo)

    def _sendable(self, points: History) -> list[Any]:
        return [p if isinstance(p, int) else (p[0], diff(p[1], self.original)) for p in points]

    def new_guid(self) -> str:
        """A GUID that is new to the project, and the same whenever this script runs on it."""
        return guid(f"{self._seed} {next(self._guids)}")

    @lazy
    def _seed(self) -> str:
        return guid(self.original.text)

    def spend(self, size: int) -> None:
        """Count text that the script adds towards its limit."""
        self.spent += size
        if self.spent > MAX_TEXT_BYTES:
            raise ScriptStopped(f"it ran past the limit of {MAX_TEXT_BYTES >> 20} MiB of new text")

    def say(self, text: str) -> None:
        """Add a line of our own to the script's output."""
        if len(self.output) < 10_000 and self.scratch.setdefault("said", 0) < 65_536:
            self.scratch["said"] += len(text)
            self.output.append(f"{text[:65_536]}\n".encode(errors="replace"))

    def printed(self) -> str:
        return readable(b"".join(self.output))
