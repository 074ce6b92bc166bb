"""The signal path of each track: items and receives, effects, then the fader stage and sends."""

from collections.abc import Mapping

from tomori_env.audio.mixing import panning
from tomori_env.audio.mixing.automation import (
    LOUDEST,
    UnrenderableError,
    bounded,
    by_block,
    by_frame,
)
from tomori_env.audio.mixing.chain import through_chain
from tomori_env.audio.mixing.graph import Channel, Graph, Matrix, Signal, added
from tomori_env.audio.mixing.items import numbers, played
from tomori_env.audio.mixing.kernels import Control
from tomori_env.audio.mixing.routing import Route, Routing, label
from tomori_env.audio.tap import Tap
from tomori_env.project import Envelope, Project, Send, Track
from tomori_env.project.rpp import Block

_MOST_CHANNELS = 128
_MONO = 1024
"""In a send's channel fields: the offset is below this bit, and the channel count from it up."""
_SEND_POINTS = {1: "pre_fx", 2: "post_fx", 3: "post_fx"}
_VCA_FOLLOWER = 21
"""The field of `GROUP_FLAGS`, from 0."""


class Console:
    """Adds to a graph all that leads to a tap."""

    def __init__(self, graph: Graph, project: Project) -> None:
        self.graph, self.project = graph, project
        self._signals: dict[Tap, Signal] = {}

    def signal_at(self, tap: Tap) -> Signal:
        """The first two channels at a tap."""
        graph, project = self.graph, self.project
        graph.count("tracks", len(project.block.positions.get("<TRACK", ())))
        graph.count("sends", sum(len(t.block.positions.get("AUXRECV", ())) for t in project.tracks))
        routing = Routing(project, tap)
        for index in routing.order:
            self._add_track(index, routing)
        signal = self._signals.get(tap, [{}, {}])[:2]
        rate_envelopes = map(Envelope.of, project.block.blocks("MASTERPLAYSPEEDENV"))
        if numbers(project.block, "PLAYRATE")[:1] not in ([], [1]) or any(
            envelope.active and any(point.value != 1 for point in envelope.points)
            for envelope in rate_envelopes
        ):
            return self._spoiled(signal, "the project has a play rate other than 1")
        return signal

    def _add_track(self, index: int, routing: Routing) -> None:
        graph, track, name = self.graph, self.project.track(index), label(self.project, index)
        channels = min(max(track.channels, 2), _MOST_CHANNELS)
        inputs = [self._received(route, channels) for route in routing.feeds.get(index, [])]
        if index in routing.playing:
            inputs.append(played(graph, self.project, track, channels, name))
        signal = graph.summed(inputs, channels)
        signal = self._staged(signal, track, name, before_effects=True)
        self._signals[Tap(index, "pre_fx")] = signal
        signal = through_chain(graph, track, signal, self._tempo_bpm, name)
        self._signals[Tap(index, "post_fx")] = signal
        self._signals[Tap(index, "post_fader")] = self._staged(signal, track, name)

    def _staged(
        self, signal: Signal, track: Track, name: str, *, before_effects: bool = False
    ) -> Signal:
        try:
            if before_effects:
                return self._pre_fx_envelopes(signal, track)
            return self._fader(signal, track)
        except UnrenderableError as error:
            return self._spoiled(signal, f"{name} has {error}")

    def _pre_fx_envelopes(self, signal: Signal, track: Track) -> Signal:
        graph, envelopes = self.graph, track.envelopes
        flags, offset = [*numbers(track.block, "PLAYOFFS"), 0, 0][1::-1]
        if offset and not int(flags) & 1:
            raise UnrenderableError("a playback offset")
        if not envelopes:
            return signal
        signal = graph.through(panning.width(self._width(1.0, envelopes.get("WIDTHENV"))), signal)
        signal = graph.through(panning.balance(self._pan(0.0, envelopes.get("PANENV"))), signal)
        return graph.scaled(signal, by_frame(graph, envelopes.get("VOLENV")))

    def _fader(self, signal: Signal, track: Track) -> Signal:
        graph, envelopes = self.graph, track.envelopes
        _check_fader(track)
        for name in ("VOLENV2", "VOLENV3"):
            signal = graph.scaled(signal, by_frame(graph, envelopes.get(name)))
        signal = graph.scaled(signal, self._mute_gain(track))
        for matrix in self._pan_stage(track, envelopes):
            signal = graph.through(matrix, signal)
        if track is self.project.master and self.project.master.mono:
            signal = graph.through(panning.width(0.0), signal)
        return graph.scaled(signal, _gain(track))

    def _pan_stage(self, track: Track, envelopes: Mapping[str, Envelope]) -> list[Matrix]:
        mode = self.project.pan_mode if track.pan_mode < 0 else track.pan_mode
        law = self._law(track.pan_law)
        taper = self.project.pan_taper if track.pan_taper < 0 else track.pan_taper
        if mode == panning.DUAL_PAN:
            left, right = bounded(track.pan_left, -1, 1), bounded(track.pan_right, -1, 1)
            return [panning.dual_pan(left, right, law, taper)]
        pan = self._pan(track.pan, envelopes.get("PANENV2"))
        placed = panning.stereo_pan if mode == panning.STEREO_PAN else panning.balance
        width = self._width(track.width, envelopes.get("WIDTHENV2"))
        return [panning.width(width), placed(pan, law, taper)]

    def _received(self, route: Route, channels: int) -> Signal:
        source = self.project.tracks[route.source]
        if route.send is None:
            signal = self._signals[Tap(route.source, "post_fader")]
            signal = signal[: int(max([0, *numbers(source.block, "MAINSEND")[2:3]])) or None]
            offset = source.main_send_offset
        else:
            point = _SEND_POINTS.get(route.send.mode, "post_fader")
            signal = self._signals[Tap(route.source, point)]  # type: ignore[arg-type]
            try:
                if point != "post_fader":
                    signal = self.graph.scaled(signal, self._mute_gain(source))
                signal = self._sent(signal, route.send)
            except UnrenderableError as error:
                ends = label(self.project, route.source), label(self.project, route.target)
                signal = self._spoiled(signal, f"the send from {ends[0]} to {ends[1]} has {error}")
            offset = route.send.destination_channels % _MONO
        silence: Signal = [{}] * min(max(offset, 0), channels)
        return (silence + signal)[:channels]

    def _sent(self, signal: Signal, send: Send) -> Signal:
        graph, envelopes = self.graph, send.envelopes
        size, first = divmod(send.source_channels, _MONO)
        signal = [*signal[first:], {}, {}]
        signal = [signal[0]] * 2 if size == 1 else signal[: max(2 * size, 2)]
        if send.mono:
            signal = graph.through(panning.width(0.0), signal)
        pan = self._pan(send.pan, envelopes.get("AUXPANENV"))
        law, taper = self._law(send.pan_law), self.project.pan_taper
        signal = graph.through(panning.balance(pan, law, taper), signal)
        if send.destination_channels & _MONO:
            signal = graph.through([[0.5, 0.5]], signal)[:1]
        signal = graph.scaled(signal, by_frame(graph, envelopes.get("AUXVOLENV")))
        signal = graph.scaled(signal, by_frame(graph, envelopes.get("AUXMUTEENV"), is_mute=True))
        return graph.scaled(signal, _gain(send))

    def _mute_gain(self, track: Track) -> float | Channel:
        return by_frame(self.graph, track.envelopes.get("MUTEENV"), is_mute=True)

    def _pan(self, knob: float, envelope: Envelope | None) -> Control:
        """A pan envelope's positive side is the left."""
        return bounded(knob - by_block(self.graph, envelope, 0.0), -1, 1)

    def _width(self, knob: float, envelope: Envelope | None) -> Control:
        return bounded(knob * by_block(self.graph, envelope, 1.0), -1, 1)

    def _law(self, own: float) -> float:
        return min(max(self.project.pan_law if own < 0 else own, 0.0), LOUDEST)

    def _tempo_bpm(self) -> Control:
        changes = next(map(Envelope.of, self.project.block.blocks("TEMPOENVEX")), None)
        return bounded(by_block(self.graph, changes, self.project.tempo_bpm), 1, 960)

    def _spoiled(self, signal: Signal, cause: str) -> Signal:
        """A signal that cannot be heard without naming a cause, unless it is silent."""
        mark = self.graph.unrenderable(cause)
        return [added([channel, mark]) if channel else channel for channel in signal]


def _gain(fader: Track | Send) -> Control:
    return bounded(-fader.gain if fader.inverted else fader.gain, -LOUDEST, LOUDEST)


def _check_fader(track: Track) -> None:
    for key in ("GROUP_FLAGS", "GROUP_FLAGS_HIGH"):
        if any(numbers(track.block, key)[_VCA_FOLLOWER:][:1]):
            raise UnrenderableError("a VCA leader")
    for key, positions in track.block.positions.items():
        block = track.block.children[positions[0]]
        if "DUALPANENV" in key and isinstance(block, Block) and Envelope.of(block).active:
            raise UnrenderableError("a dual pan envelope")
