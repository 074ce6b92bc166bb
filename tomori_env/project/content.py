"""A project's content as addressed parts with settings: all but selection, view and rendering."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

from tomori_env.project.effects import Plugin, Scale, to_db
from tomori_env.project.effects.plugin import Vst, vst_parts
from tomori_env.project.effects.scales import OFF
from tomori_env.project.envelope import Envelope
from tomori_env.project.fx import Fx
from tomori_env.project.item import Item
from tomori_env.project.project import MASTER, Project
from tomori_env.project.rpp import Block, number, text_of, tokens
from tomori_env.project.track import Send, Track
from tomori_env.project.view import integer, remembered


class Address(NamedTuple):
    """Names a part in a way that holds across versions of a project."""

    track: str
    kind: Literal["project", "track", "effect", "send", "item", "envelope"]
    name: str = ""
    """The plug-in, the sending track, or what an envelope moves."""
    occurrence: int = 0


class Amount(NamedTuple):
    """A setting that can be more or less."""

    value: float
    unit: str
    normalized: float | None = None
    """On REAPER's scale from 0 to 1; None for a fader, which has only dB."""
    valid: bool = True


class Curve(NamedTuple):
    """An envelope, and the value that its control would have without it."""

    envelope: Envelope
    rest: float


Setting = Amount | Curve | str
"""Text stands for any setting that is only the same or different."""


class Part(NamedTuple):
    """A track's own controls, an effect, a send, an item or an envelope."""

    settings: Mapping[str, Setting]
    neutral: Mapping[str, Setting]
    """The settings from which an insertion of this part counts."""
    heard: bool = True
    """False if it is muted or bypassed."""
    fx: Fx | None = None


def track_keys(project: Project, original: Project) -> dict[str, int]:
    """Track indices by key: the GUID for a track of `original`, a running number for others.

    Those are numbered by what they hold and receive, so that their names and places do not matter.
    """
    known, tracks = {track.guid for track in original.tracks}, project.tracks
    guids = {index: track.guid for index, track in enumerate(tracks) if track.guid in known}

    def purpose(index: int) -> tuple[int, list[str], list[str]]:
        effects = [fx.name for fx in tracks[index].effects]
        sources = sorted(guids.get(send.source, "new") for send in tracks[index].receives)
        return -len(effects), effects, sources

    order = [*guids, *sorted((at for at in range(len(tracks)) if at not in guids), key=purpose)]
    names = dict(zip(order, counted(guids.get(at, "new") for at in order), strict=True))
    return {"{} {}".format(*names[at]): at for at in range(len(tracks))} | {"master": MASTER}


def counted(names: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Each name with the number of times that it has occurred before."""
    seen: dict[str, int] = {}
    for name in names:
        seen[name] = seen.get(name, -1) + 1
        yield name, seen[name]


def project_part(project: Project) -> Part:
    """What belongs to no track."""
    tempo_map = (Envelope.of(block).points for block in project.block.blocks("TEMPOENVEX"))
    settings: dict[str, Setting] = {
        "tempo": Amount(project.tempo_bpm, "BPM"),
        "tempo map": str(
            [p[:2] for ps in tempo_map for p in ps if p[:2] != (0, project.tempo_bpm)]
        ),
        "metre": str([number(token) for token in project.fields("TEMPO")[1:3]]),
        "pan law": str((project.pan_law, project.pan_mode, project.pan_taper)),
        "automation mode": str(project.automation_override),
        "item mix": str(project.item_mix),
        "play rate": _first_numbers(project.block, "PLAYRATE", 1),
        "markers": str(sorted(str(marker[:4]) for marker in project.markers)),
    }
    return Part(settings, settings)


def track_parts(project: Project, index: int, keys: Mapping[int, str]) -> dict[Address, Part]:
    """Every part of one track. `keys` gives each track's key by its index."""
    track, key = project.track(index), keys[index]
    heard = not (track.mute or project.master.mute)
    own = (track.pan_law, track.pan_mode, track.pan_taper)
    inherited = (project.pan_law, project.pan_mode, project.pan_taper)
    pan_law = [a if a >= 0 and a != b else -1 for a, b in zip(own, inherited, strict=True)]
    folder = keys[MASTER if index == MASTER else project.parents[index]]
    settings = _track_settings(track) | {"pan law": str(pan_law), "folder": folder}
    neutral = _NEW_TRACK | {"name": track.name}
    parts = {Address(key, "track"): Part(settings, neutral, heard)}
    curves = {name: Curve(e, _rest(name)) for name, e in track.envelopes.items()}

    for fx, (name, count) in zip(
        track.effects, counted(f.name for f in track.effects), strict=True
    ):
        neutral_fx = _neutral(fx.plugin, bool(fx.raw.get("BANDENABLED4"))) if fx.plugin else {}
        active = heard and fx.active and fx.wet > 0 and track.fx_enabled
        parts[Address(key, "effect", name, count)] = Part(_fx_settings(fx), neutral_fx, active, fx)
        for control, envelope in fx.envelopes.items():
            curves[f"{name} {count + 1}: {control}"] = Curve(envelope, fx.raw.get(control, 0))

    # Of two sends from one track, the sidechain is the second, whichever was made first.
    receives = sorted(track.receives, key=lambda send: send.destination_channels)
    sources = counted(keys.get(send.source, "nowhere") for send in receives)
    for send, (source, count) in zip(receives, sources, strict=True):
        part = Part(_send_settings(send), _NO_SEND, heard and not send.mute)
        parts[Address(key, "send", source, count)] = part
        for name, envelope in send.envelopes.items():
            curves[f"{source} {count + 1}: {name}"] = Curve(envelope, _rest(name))

    for count, item in enumerate(track.items):
        parts[Address(key, "item", "", count)] = Part(_item_settings(item), {}, heard)

    for name, curve in curves.items():
        if _moves(curve):
            flat = Curve(curve.envelope.with_points(()), curve.rest)
            parts[Address(key, "envelope", name)] = Part({"points": curve}, {"points": flat}, heard)
    return parts


def _moves(curve: Curve) -> bool:
    """False for an envelope that is off, or that lies at its control's value as a new one does."""
    envelope = curve.envelope
    leaves = any(not math.isclose(p.value, curve.rest, abs_tol=1e-6) for p in envelope.points)
    return envelope.active and (leaves or bool(envelope.block.lines("POOLEDENVINST")))


def _rest(envelope_name: str) -> float:
    return 0.0 if "PAN" in envelope_name else 1.0


def _fader(gain: float) -> Amount:
    return Amount(to_db(abs(gain)), "dB", valid=gain > 0)


def _bipolar(value: float) -> Amount:
    return Amount(value, "", (value + 1) / 2, abs(value) <= 1)


def _first_numbers(block: Block, key: str, *defaults: float) -> str:
    found = [number(token) for text in block.lines(key)[:1] for token in tokens(text)[1:]]
    return str([float(value) for value in [*found, *defaults[len(found) :]][: len(defaults)]])


@remembered
def _track_settings(track: Track) -> dict[str, Setting]:
    return {
        "name": track.name,
        "volume": _fader(track.gain),
        "pan": _bipolar(track.pan),
        "width": _bipolar(track.width),
        "dual pan": str((track.pan_left, track.pan_right)),
        "mute": str(integer(track.fields("MUTESOLO")[0])),
        "solo": str(track.solo),
        "solo defeat": str(track.solo_defeat),
        "polarity inverted": str(track.inverted),
        "channels": str(track.channels),
        "effects enabled": str(track.fx_enabled),
        "main send": str((track.main_send, track.main_send_offset)),
        "playback offset": _first_numbers(track.block, "PLAYOFFS", 0),
        "automation mode": str(track.automation_mode),
    }


def _setting(key: str, scale: Scale, raw: float) -> Setting:
    if key == "SignIn" or scale.unit == "type":  # Choices, though REAPER gives them as numbers.
        return f"{raw * (1084 if key == 'SignIn' else 1):.0f}"
    off = scale.midpoint is not None and raw <= 1.01 * OFF
    physical = -math.inf if off else scale.physical(raw)
    return Amount(physical, scale.unit, scale.normalized(raw), scale.holds(raw))


@remembered
def _fx_settings(fx: Fx) -> Mapping[str, Setting]:
    settings = {key: _setting(key, fx.controls[key].scale, raw) for key, raw in fx.raw.items()}
    settings["offline"] = str(fx.offline)
    if fx.plugin is None:
        # The head names the plug-in's file, which differs from one system to another.
        settings["state"] = _unspaced(text_of(fx.plugin_block.children))
    elif isinstance(fx.plugin.container, Vst):
        settings["pins"] = vst_parts(fx.plugin_block)[0][8:-12].hex()
    return settings


@cache
def _neutral(plugin: Plugin, high_pass: bool) -> Mapping[str, Setting]:
    """REAPER's defaults, but with no reverb, echo or low cut yet, as the paper constructs them."""
    fx = Fx.new(plugin, "")
    if high_pass:
        fx = fx.with_raw("Freq-High Pass 5", 0)
    return _fx_settings(fx.with_raw("Wet", 0) if plugin.name in ("ReaVerbate", "ReaDelay") else fx)


def _send_settings(send: Send) -> dict[str, Setting]:
    return {
        "volume": _fader(send.gain),
        "pan": _bipolar(send.pan),
        "mode": str(3 if send.mode == 2 else send.mode),
        "channels": str((send.source_channels, send.destination_channels)),
        "mute": str(send.mute),
        "mono": str(send.mono),
        "polarity inverted": str(send.inverted),
        "pan law": str(send.pan_law),
    }


@remembered
def _item_settings(item: Item) -> Mapping[str, Setting]:
    return {
        "position": Amount(item.position_s, "position"),
        "end": Amount(item.end_s, "position"),
        "volume": _fader(item.gain),
        "fade in": Amount(item.fade_in_s, "s"),
        "fade out": Amount(item.fade_out_s, "s"),
        "fade in shape": str((item.fade_in_shape, number(item.fields("FADEIN")[5]))),
        "fade out shape": str((item.fade_out_shape, number(item.fields("FADEOUT")[5]))),
        "mute": str(item.mute),
        "loop": str(item.loop),
        "take": _take_summary(item),
    }


def _take_summary(item: Item) -> str:
    take = item.active_take
    if take is None:
        return ""
    # REAPER may respell a path on saving, so only the file's name counts.
    source = PureWindowsPath(take.file).name if take.file else ""
    blocks = (c for c in take.block.children if isinstance(c, Block))
    extras = [_unspaced(c.text) for c in blocks if not (take.file and c is take.source)]
    playback = (take.gain, take.pan, take.offset_s, take.play_rate, take.pitch, take.channel_mode)
    return str(
        (len(item.takes), source, playback, extras, _unspaced("".join(take.block.lines("SM"))))
    )


def _unspaced(text: str) -> str:
    """Indentation and line ends change when REAPER saves."""
    return "".join(text.split())


_NEW_TRACK = _track_settings(Track.new("")) | {"pan law": str([-1] * 3), "folder": "master"}
_NO_SEND = _send_settings(Send.new(0).replace(gain=0))
