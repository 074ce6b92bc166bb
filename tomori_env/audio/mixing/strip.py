"""The level and pan stages of a track or a send, with their envelopes."""

from typing import NamedTuple

from tomori_env.audio.mixing import panning
from tomori_env.audio.mixing.automation import LOUDEST, bounded, by_block, by_frame
from tomori_env.audio.mixing.graph import Graph, Matrix, Signal
from tomori_env.audio.mixing.kernels import Control
from tomori_env.project import Envelope, Send, Track
from tomori_env.project.track import Master

MONO = 1024
"""In a send's channel fields, the offset lies below this bit, and the channel count from it up."""

_VCA_FOLLOWER = 21  # The field of GROUP_FLAGS, from 0.
_PANNERS = {panning.OLD_BALANCE: panning.old_balance, panning.STEREO_PAN: panning.stereo_pan}


class PanDefaults(NamedTuple):
    """The project's settings, for tracks and sends that have none of their own."""

    mode: int
    law: float
    taper: int

    def law_of(self, fader: Track | Send) -> float:
        inherited = 1.0 if isinstance(fader, Master) else self.law  # As scythe found in renders.
        law = inherited if fader.pan_law < 0 else fader.pan_law
        return min(max(law, 1 / LOUDEST), LOUDEST) if law > 0 else 1.0


def before_effects(graph: Graph, signal: Signal, track: Track) -> Signal:
    """A signal after the track's pre-FX envelopes."""
    envelopes = track.envelopes
    offset, flags = [*track.block.numbers("PLAYOFFS"), 0, 0][:2]
    if offset and not int(flags) & 1:
        graph.lacks("a playback offset")
    if any(name in envelopes and envelopes[name].active for name in ("DUALPANENVL", "DUALPANENV")):
        graph.lacks("a pre-FX dual pan envelope")
    if "WIDTHENV" in envelopes or "PANENV" in envelopes:
        signal = graph.through(panning.width(_width(graph, 1.0, envelopes.get("WIDTHENV"))), signal)
        signal = graph.through(panning.balance(_pan(graph, 0.0, envelopes.get("PANENV"))), signal)
    return graph.scaled(signal, by_frame(graph, envelopes.get("VOLENV")))


def through_fader(graph: Graph, signal: Signal, track: Track, defaults: PanDefaults) -> Signal:
    """A signal after volume, mute envelope, width, pan and polarity. Only channels 1 and 2 pan."""
    for key in ("GROUP_FLAGS", "GROUP_FLAGS_HIGH"):
        if any(track.block.numbers(key)[_VCA_FOLLOWER:][:1]):
            graph.lacks("a VCA leader")
    for name in ("VOLENV2", "VOLENV3"):
        signal = graph.scaled(signal, by_frame(graph, track.envelopes.get(name)))
    signal = through_mute(graph, signal, track)
    for matrix in _pan_stage(graph, track, defaults):
        signal = graph.through(matrix, signal)
    if isinstance(track, Master) and track.mono:
        signal = graph.through(panning.width(0.0), signal)
    return graph.scaled(signal, _gain(track))


def through_mute(graph: Graph, signal: Signal, track: Track) -> Signal:
    """A signal after the track's mute envelope, which silences its pre-fader sends as well."""
    return graph.scaled(signal, by_frame(graph, track.envelopes.get("MUTEENV"), is_mute=True))


def through_send(graph: Graph, signal: Signal, send: Send, defaults: PanDefaults) -> Signal:
    """The channels that a send picks, at its level and pan."""
    envelopes = send.envelopes
    size, first = divmod(send.source_channels, MONO)
    signal = [*signal[first:], {}, {}]
    signal = [signal[0]] * 2 if size == 1 else signal[: max(2 * size, 2)]
    if send.mono:
        signal = graph.through(panning.width(0.0), signal)
    pan = _pan(graph, send.pan, envelopes.get("AUXPANENV"))
    signal = graph.through(panning.balance(pan, defaults.law_of(send), defaults.taper), signal)
    if send.destination_channels & MONO:
        signal = graph.through([[0.5, 0.5]], signal)[:1]
    signal = graph.scaled(signal, by_frame(graph, envelopes.get("AUXVOLENV")))
    signal = graph.scaled(signal, by_frame(graph, envelopes.get("AUXMUTEENV"), is_mute=True))
    return graph.scaled(signal, _gain(send))


def _pan_stage(graph: Graph, track: Track, defaults: PanDefaults) -> list[Matrix]:
    envelopes, law = track.envelopes, defaults.law_of(track)
    mode = defaults.mode if track.pan_mode < 0 else track.pan_mode
    taper = defaults.taper if track.pan_taper < 0 else track.pan_taper
    if mode == panning.DUAL_PAN:
        left = _pan(graph, track.pan_left, envelopes.get("DUALPANENVL2"))
        right = _pan(graph, track.pan_right, envelopes.get("DUALPANENV2"))
        return [panning.dual_pan(left, right, law, taper)]
    pan = _pan(graph, track.pan, envelopes.get("PANENV2"))
    width = _width(graph, track.width, envelopes.get("WIDTHENV2"))
    return [panning.width(width), _PANNERS.get(mode, panning.balance)(pan, law, taper)]


def _pan(graph: Graph, knob: float, envelope: Envelope | None) -> Control:
    """A pan envelope's positive side is the left."""
    return bounded(knob - by_block(graph, envelope, 0.0), -1, 1)


def _width(graph: Graph, knob: float, envelope: Envelope | None) -> Control:
    return bounded(knob * by_block(graph, envelope, 1.0), -1, 1)


def _gain(fader: Track | Send) -> Control:
    return bounded(-fader.gain if fader.inverted else fader.gain, -LOUDEST, LOUDEST)
