"""The signal path of each track: items and receives, then effects, then the fader stage."""

from functools import cache, partial

import numpy as np

from tomori_env.audio.mixing import items, strip
from tomori_env.audio.mixing.automation import bounded
from tomori_env.audio.mixing.chain import through_chain
from tomori_env.audio.mixing.graph import Graph, Signal
from tomori_env.audio.mixing.kernels import Control
from tomori_env.audio.mixing.routing import Route, Routing, label
from tomori_env.audio.tap import Tap
from tomori_env.project import MASTER, Envelope, Project, Track
from tomori_env.project.tempo import TempoMap

_MOST_CHANNELS = 128
POINTS = ("pre_fx", "post_fx", "post_fader")
_SEND_POINTS = {1: "pre_fx", 2: "post_fx", 3: "post_fx"}
_TEMPO_RANGE_BPM = (1, 960)
_WRITE, _BYPASS = 3, 5  # Automation modes. Only the global override has the second.


class Console:
    """Adds to a graph all that leads to a tap."""

    def __init__(self, graph: Graph, project: Project) -> None:
        self._graph, self._project = graph, project
        self._defaults = strip.PanDefaults(project.pan_mode, project.pan_law, project.pan_taper)
        self._tempo_bpm = cache(partial(_tempo_bpm, graph, project))
        self._signals: dict[tuple[int, str], Signal] = {}

    def signal_at(self, tap: Tap) -> Signal:
        """The first two channels at a tap."""
        graph, project = self._graph, self._project
        graph.count("tracks", len(project.block.positions.get("<TRACK", ())))
        graph.count("sends", sum(len(t.block.positions.get("AUXRECV", ())) for t in project.tracks))
        routing = Routing(project, tap)
        for index in routing.order:
            signals = self._track(index, routing)
            self._signals.update(zip(((index, point) for point in POINTS), signals, strict=True))
        signal = self._signals.get(tap, [{}, {}])[:2]
        if _has_play_rate(project):
            graph.lacks("a play rate other than 1")
        return graph.blamed(signal, "the project", is_heard=any(signal))

    def _track(self, index: int, routing: Routing) -> list[Signal]:
        """The signal at each of a track's points."""
        project = self._project
        track, name = project.track(index), label(project, index)
        channels = min(max(track.channels, 2), _MOST_CHANNELS)
        feeds = [self._received(route, channels) for route in routing.feeds.get(index, [])]
        received = self._graph.summed(feeds, channels)
        takes = items.playing(self._graph, project, track) if index in routing.playing else ()
        override = project.automation_override
        clash = items.clash(project, track, takes)

        def build(graph: Graph) -> list[Signal]:
            signal = graph.summed([received, items.played(graph, takes, channels, name)], channels)
            if clash:
                graph.lacks(clash)
            if _overrides_envelopes(override, track):
                graph.lacks("envelopes in write mode, or under a global bypass")
            pre_fx = strip.before_effects(graph, signal, track)
            pre_fx = graph.blamed(pre_fx, name, is_heard=any(signal))
            post_fx = through_chain(graph, track, pre_fx, self._tempo_bpm, name)
            post_fader = strip.through_fader(graph, post_fx, track, self._defaults)
            return [pre_fx, post_fx, graph.blamed(post_fader, name, is_heard=any(post_fx))]

        if index == MASTER:  # Its block is the whole project, which every edit changes.
            return build(self._graph)
        weights = tuple(tuple(channel.items()) for channel in received)
        tempo = project.tempo_bpm, *project.block.blocks("TEMPOENVEX")
        inputs = track, name, takes, weights, tempo, self._defaults, override, clash
        return self._graph.planned(build, inputs, len(track.block.text))

    def _received(self, route: Route, channels: int) -> Signal:
        graph, project, send = self._graph, self._project, route.send
        source = project.tracks[route.source]
        if send is None:
            signal, offset = self._signals[route.source, "post_fader"], source.main_send_offset
        else:
            point = _SEND_POINTS.get(send.mode, "post_fader")
            tapped = self._signals[route.source, point]
            signal = tapped if point == "post_fader" else strip.through_mute(graph, tapped, source)
            signal = strip.through_send(graph, signal, send, self._defaults)
            name = f"the send from {label(project, route.source)} to {label(project, route.target)}"
            signal = graph.blamed(signal, name, is_heard=any(tapped))
            offset = send.destination_channels % strip.MONO
        silence: Signal = [{}] * min(max(offset, 0), channels)
        return (silence + signal)[:channels]


def _overrides_envelopes(override: int, track: Track) -> bool:
    """In trim, read, touch and latch mode, an envelope that nobody touches plays as it is."""
    mode = track.automation_mode if override < 0 else override
    if mode != _WRITE and override < _BYPASS:
        return False
    groups = [fx.envelopes for fx in track.effects] + [send.envelopes for send in track.receives]
    return any(
        e.active and e.points for group in (track.envelopes, *groups) for e in group.values()
    )


def _has_play_rate(project: Project) -> bool:
    envelopes = map(Envelope.of, project.block.blocks("MASTERPLAYSPEEDENV"))
    rates = [point.value for envelope in envelopes if envelope.active for point in envelope.points]
    return any(rate != 1 for rate in rates + project.block.numbers("PLAYRATE")[:1])


def _tempo_bpm(graph: Graph, project: Project) -> Control:
    tempo = TempoMap.of(project)
    times_s = graph.block_times().tolist() if len(tempo.markers) > 1 else [0.0]
    bpm = np.array([tempo.bpm_at(time_s) for time_s in times_s])
    return bounded(bpm[0] if bpm.min() == bpm.max() else bpm, *_TEMPO_RANGE_BPM)
