"""Which tracks feed which, once mute and solo have had their say."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from tomori_env.audio.tap import RenderError, Tap
from tomori_env.project import MASTER, Project, Send

_SOLO_IN_PLACE = 2


class Route(NamedTuple):
    """A send; or, without one, a track's feed to its folder or the master."""

    source: int
    target: int
    send: Send | None


class Routing:
    """The part of a project that a tap hears.

    Attributes:
        order: Tracks, each after those that feed it. Empty if the tap is silenced.
        feeds: The live routes into each track.
        playing: The tracks whose own items play.
    """

    def __init__(self, project: Project, tap: Tap) -> None:
        self._project = project
        muted = self._with_children(at for at, track in enumerate(project.tracks) if track.mute)
        routes = [route for route in self._all_routes() if route.source not in muted]
        self.playing = sounding = set(range(len(project.tracks)))
        is_after_fader = tap.point == "post_fader"
        if (is_after_fader or tap.track == MASTER) and any(t.solo for t in project.tracks):
            routes, self.playing, sounding = self._soloed(
                [r for r in routes if r.target not in muted]
            )
        self.feeds: dict[int, list[Route]] = {}
        for route in routes:
            self.feeds.setdefault(route.target, []).append(route)
        is_off = project.master.mute if tap.track == MASTER else tap.track not in sounding - muted
        self.order = [] if is_off and is_after_fader else self._sorted(tap.track)

    def _all_routes(self) -> list[Route]:
        tracks, parents = self._project.tracks, self._project.parents
        routes = [Route(at, parents[at], None) for at, t in enumerate(tracks) if t.main_send]
        for at, track in enumerate(tracks):
            live = (send for send in track.receives if not send.mute and send.source_channels >= 0)
            routes += [Route(s.source, at, s) for s in live if 0 <= s.source < len(tracks)]
        return routes

    def _with_children(self, tracks: Iterable[int]) -> set[int]:
        found = set(tracks)
        for at, parent in enumerate(self._project.parents):
            if parent in found:
                found.add(at)
        return found

    def _soloed(self, routes: list[Route]) -> tuple[list[Route], set[int], set[int]]:
        """The routes that stay alive, the tracks whose items play, and all that carry sound."""
        tracks = list(enumerate(self._project.tracks))
        in_place = self._with_children(
            at for at, track in tracks if track.solo_defeat or track.solo & _SOLO_IN_PLACE
        )
        soloed = in_place | self._with_children(at for at, track in tracks if track.solo)
        feeding = _reached(soloed, ((route.target, route.source) for route in routes))
        sending = _reached(in_place, ((route.source, route.target) for route in routes))
        carrying = _reached(soloed, ((r.source, r.target) for r in routes if r.send is None))
        alive = [
            route
            for route in routes
            if route.target in feeding
            or route.source in sending
            or (route.source in carrying and route.send is None)
        ]
        return alive, feeding, feeding | sending | carrying

    def _sorted(self, last: int) -> list[int]:
        sources = {at: [route.source for route in routes] for at, routes in self.feeds.items()}
        heard = _reached({last}, ((at, source) for at in sources for source in sources[at]))
        sorter = TopologicalSorter({at: sources.get(at, []) for at in sorted(heard)})
        try:
            return list(sorter.static_order())
        except CycleError as error:
            names = [label(self._project, at) for at in error.args[1]]
            shown = names if len(names) <= 12 else [*names[:10], "...", names[-1]]
            raise RenderError(f"The routing has a loop: {' -> '.join(shown)}.") from error


def label(project: Project, index: int) -> str:
    """A track as messages name it."""
    if index == MASTER:
        return "the master"
    name = project.tracks[index].name
    return f"track {index + 1} {name[:60]!r}" if name else f"track {index + 1}"


def _reached(starts: set[int], steps: Iterable[tuple[int, int]]) -> set[int]:
    following = defaultdict(list)
    for here, there in steps:
        following[here].append(there)
    found, frontier = set(starts), list(starts)
    while frontier:
        new = set(following[frontier.pop()]) - found
        found |= new
        frontier += new
    return found
