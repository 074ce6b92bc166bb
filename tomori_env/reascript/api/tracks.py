"""Finding, adding, deleting, selecting and reordering tracks."""

from __future__ import annotations

from tomori_env.project import Track
from tomori_env.reascript.api.fx import renewed
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.live import MediaTrack, Route, nth
from tomori_env.reascript.registry import ReaProject, api, without_project


def selected_tracks(daw: Daw, master: bool = False) -> list[MediaTrack]:
    """The selected tracks in order, from the master on if that is wanted."""
    return [track for track in [daw.master] * master + daw.tracks if track.view.selected]


def select_tracks(daw: Daw, tracks: list[MediaTrack]) -> None:
    """Select these tracks and no others."""
    wanted = set(tracks)
    for track in [daw.master, *daw.tracks]:
        if track.view.selected != (track in wanted):
            track.view = track.view.replace(selected=track in wanted)


def last_touched(daw: Daw) -> MediaTrack | None:
    """The track that was last touched, which at first is the first selected one."""
    touched = daw.touched_track
    return touched if touched and touched.alive else nth(selected_tracks(daw), 0)


def folders_around(track: MediaTrack) -> list[MediaTrack]:
    """The folder tracks that hold a track, outermost first."""
    folders: list[MediaTrack] = []
    for earlier in track.daw.tracks[: max(track.daw.index(track), 0)]:
        if (depth := earlier.view.folder_depth) > 0:
            folders.append(earlier)
        elif depth < 0:
            del folders[depth:]
    return folders


def depths(daw: Daw) -> dict[MediaTrack, int]:
    """How many folders hold each track."""
    found, depth = {}, 0
    for track in daw.tracks:
        found[track] = depth
        depth = max(depth + min(track.view.folder_depth, 1), 0)
    return found


def set_folder_depth(track: MediaTrack, change: float) -> bool:
    """Set `I_FOLDERDEPTH`."""
    change = int(min(max(change, -1000), 1))
    if not track.is_master:
        track.view = track.view.replace(
            folder_role=2 if change < 0 else change, folder_depth=change
        )
    return not track.is_master


def arrange(daw: Daw, nesting: dict[MediaTrack, int]) -> None:
    """Make these the project's tracks, in this order and at these depths."""
    tracks = list(nesting)
    daw.place(0, len(daw.tracks), tracks)
    depth = 0
    for at, track in enumerate(tracks, 1):
        following = min(nesting[tracks[at]] if at < len(tracks) else 0, depth + 1)
        if track.view.folder_depth != following - depth:
            set_folder_depth(track, following - depth)
        depth = following


def children_of(folder: MediaTrack) -> list[MediaTrack]:
    """Every track inside a folder, at any depth."""
    found, depth = [], min(folder.view.folder_depth, 1)
    for track in folder.daw.tracks[folder.daw.index(folder) + 1 :]:
        if depth <= 0:
            break
        found.append(track)
        depth += min(track.view.folder_depth, 1)
    return found


def insert_track(daw: Daw, index: int) -> MediaTrack:
    """Add an empty track."""
    track = MediaTrack(daw, Track.new(daw.new_guid()))
    index = min(max(index, 0), len(daw.tracks))
    daw.place(index, index, [track])
    return track


def insert_copies(daw: Daw, index: int, views: list[Track]) -> list[MediaTrack]:
    """Add copies of tracks. Their receives must number the copies, from 0."""
    tracks = []
    for view in views:
        daw.spend(len(view.block.text))
        guid = daw.new_guid()
        block = renewed(daw, view.block).with_head(f"<TRACK {guid}")
        copy = Track.of(block.with_all("TRACKID", [f"TRACKID {guid}"], before=["MAINSEND"]))
        tracks.append(MediaTrack(daw, copy.with_receives(())))
    daw.place(index, index, tracks)
    for view, track in zip(views, tracks, strict=True):
        for send in view.receives:
            if source := nth(tracks, send.source):
                Route(send, source, track).connect()
    return tracks


@without_project("GetNumTracks")
def CountTracks(daw: Daw, proj: ReaProject) -> int:
    """How many tracks there are, not counting the master."""
    return len(daw.tracks)


@api
def GetTrack(daw: Daw, proj: ReaProject, trackidx: int) -> MediaTrack | None:
    """The track at an index from 0, or nil. The project argument is 0."""
    return nth(daw.tracks, trackidx)


@api
def GetMasterTrack(daw: Daw, proj: ReaProject) -> MediaTrack:
    """The master track."""
    return daw.master


@api
def GetTrackName(daw: Daw, track: MediaTrack) -> tuple[bool, str]:
    """Returns true and the track's name: "Track 3" if it has none, "MASTER" for the master."""
    return True, "MASTER" if track.is_master else track.view.name or f"Track {daw.index(track) + 1}"


@api
def GetTrackGUID(daw: Daw, tr: MediaTrack) -> str:
    """The track's GUID."""
    return tr.view.guid


@api
def InsertTrackAtIndex(daw: Daw, idx: int, wantDefaults: bool = False) -> None:
    """Adds an empty track at an index from 0. Get it with GetTrack(0, idx)."""
    insert_track(daw, idx)


@api
def InsertTrackInProject(daw: Daw, proj: ReaProject, idx: int, flags: int = 0) -> None:
    """Adds an empty track at an index from 0."""
    insert_track(daw, idx)


@api
def DeleteTrack(daw: Daw, tr: MediaTrack) -> None:
    """Deletes a track with its items and sends. The children of a folder stay, one level up."""
    if tr.is_master:
        return
    if not tr.view.folder_depth:
        daw.place(daw.index(tr), daw.index(tr) + 1, [])
        return
    inside = set(children_of(tr))
    arrange(daw, {t: depth - (t in inside) for t, depth in depths(daw).items() if t is not tr})


@api
def ReorderSelectedTracks(daw: Daw, beforeTrackIdx: int, makePrevFolder: int = 0) -> bool:
    """Moves the selected tracks, with their children, to just above a track index.

    makePrevFolder 1 puts them inside the track above; 2 extends a folder that ends there.
    """
    nesting, moved = depths(daw), dict[MediaTrack, int]()
    for track in selected_tracks(daw):
        if track not in moved:
            moved |= {t: nesting[t] - nesting[track] for t in [track, *children_of(track)]}
    split = max(beforeTrackIdx, 0)
    above = {t: nesting[t] for t in daw.tracks[:split] if t not in moved}
    below = {t: nesting[t] for t in daw.tracks[split:] if t not in moved}
    depth = next(iter(below.values()), 0)
    if above and makePrevFolder in (1, 2):
        depth = max(depth, [*above.values()][-1] + (makePrevFolder == 1))
    if moved:
        arrange(daw, above | {t: depth + inner for t, inner in moved.items()} | below)
    return bool(moved)


@api
def GetParentTrack(daw: Daw, track: MediaTrack) -> MediaTrack | None:
    """The folder track that holds this one, or nil."""
    return nth(folders_around(track)[::-1], 0)


@api
def GetTrackDepth(daw: Daw, track: MediaTrack) -> int:
    """How many folders hold this track."""
    return len(folders_around(track))


@api
def CountSelectedTracks(daw: Daw, proj: ReaProject) -> int:
    """How many tracks are selected, not counting the master."""
    return len(selected_tracks(daw))


@api
def CountSelectedTracks2(daw: Daw, proj: ReaProject, wantmaster: bool) -> int:
    """How many tracks are selected, counting the master if asked."""
    return len(selected_tracks(daw, wantmaster))


@api
def GetSelectedTrack(daw: Daw, proj: ReaProject, seltrackidx: int) -> MediaTrack | None:
    """The selected track at an index from 0 among them, or nil."""
    return nth(selected_tracks(daw), seltrackidx)


@api
def GetSelectedTrack2(
    daw: Daw, proj: ReaProject, seltrackidx: int, wantmaster: bool
) -> MediaTrack | None:
    """As GetSelectedTrack, with the master first if it is selected and wanted."""
    return nth(selected_tracks(daw, wantmaster), seltrackidx)


@api
def IsTrackSelected(daw: Daw, track: MediaTrack) -> bool:
    """Whether the track is selected."""
    return track.view.selected


@api
def SetTrackSelected(daw: Daw, track: MediaTrack, selected: bool) -> None:
    """Selects or unselects one track. Actions work on the selection."""
    track.view = track.view.replace(selected=selected)


@api
def SetOnlyTrackSelected(daw: Daw, track: MediaTrack) -> None:
    """Selects this track and no other."""
    select_tracks(daw, [track])
    daw.touched_track = track


@api
def GetLastTouchedTrack(daw: Daw) -> MediaTrack | None:
    """The track that the script last touched, or else the first selected one."""
    return last_touched(daw)


@api
def CSurf_TrackFromID(daw: Daw, idx: int, mcpView: bool = False) -> MediaTrack | None:
    """The track with a number from 1; 0 is the master."""
    return nth(daw.tracks, idx - 1) if idx else daw.master


@api
def CSurf_TrackToID(daw: Daw, track: MediaTrack, mcpView: bool = False) -> int:
    """The track's number from 1; 0 for the master."""
    return daw.index(track) + 1


@api
def CSurf_NumTracks(daw: Daw, mcpView: bool = False) -> int:
    """How many tracks there are."""
    return len(daw.tracks)
