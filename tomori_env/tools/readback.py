"""A project as compact text."""

import math
from json.encoder import encode_basestring

from tomori_env.errors import TomoriError
from tomori_env.project import MASTER, Envelope, Fx, Item, Project, Send, Track
from tomori_env.project.effects import to_db
from tomori_env.project.effects.reaeq import REAEQ, bands
from tomori_env.project.view import remembered

_UNITS = ("dB", "Hz", "ms", "oct", "%", "eighths", "dB/s")
_ALWAYS_SHOWN = {
    "ReaComp": ("Threshold", "Ratio", "Attack", "Release"),
    "ReaGate": ("Threshold", "Attack", "Release"),
    "ReaVerbate": ("Wet", "Room size", "Dampening"),
    "ReaDelay": ("Wet", "1: Length (musical)", "1: Feedback"),
    "ReaLimit": ("Threshold", "Ceiling"),
    "Stereo Width": ("Width Boost (dB)",),
}
_SEND_MODES = {1: "pre-fx", 2: "pre-fader", 3: "pre-fader"}
_SHOWN_AT_MOST = 12


def find_track(project: Project, wanted: int | str) -> int:
    """A track's index, from its index, its name, a part of only its name, or `master`."""
    names = [track.name.casefold() for track in project.tracks]
    text = str(wanted).strip().casefold()
    exact = [at for at, name in enumerate(names) if name == text and isinstance(wanted, str)]
    if not exact and text in ("master", "mix", "-1"):
        return MASTER
    if not exact and (isinstance(wanted, int) or text.isdecimal()):
        found = [at for at in range(len(names)) if str(at) == text]
    else:
        found = exact or [at for at, name in enumerate(names) if text in name]
    if len(found) == 1:
        return found[0]
    choices = ", ".join(label(project, at) for at in found or range(len(names)))
    problem = "fits several tracks" if found else "is no track"
    raise TomoriError(f"{_quoted(str(wanted)[:60])} {problem}. Give an index: {choices}")


def label(project: Project, index: int) -> str:
    """How observations name a track."""
    return "master" if index == MASTER else f"track {index} {_quoted(project.tracks[index].name)}"


def overview(project: Project) -> str:
    """A line for each track, with its fader, pan, routing and the names of its effects."""
    lines = _heading(project)
    for index in _worth_listing(project):
        effects = enumerate(project.track(index).effects)
        names = ", ".join(f"fx {slot} {_fx_name(fx)}" for slot, fx in effects)
        lines.append(_track_line(project, index) + (f" | {names}" if names else ""))
    return "\n".join(lines)


def summary(project: Project) -> str:
    """The overview, with each effect's main controls and all that are not at their defaults."""
    lines = _heading(project)
    for index in _worth_listing(project):
        lines.append(_track_line(project, index))
        for slot, fx in enumerate(project.track(index).effects):
            lines.append(f"  fx {slot} {_fx_name(fx)}: {_main_controls(fx)}")
    return "\n".join(lines)


def details(project: Project, index: int) -> str:
    """One track in full: every parameter with its index and raw value, envelopes and items."""
    track = project.track(index)
    lines = [f"{_track_line(project, index)} (D_VOL {track.gain:.6g})"]
    for slot, fx in enumerate(track.effects):
        lines.append(f"  fx {slot} {_fx_name(fx)}")
        keys = list(fx.controls)[: len(fx.parameters) - 3]
        lines += [f"    {_control(fx, key)}, raw {fx.raw[key]:.6g}" for key in keys]
        lines += [f"    {_envelope(key, envelope)}" for key, envelope in fx.envelopes.items()]
    sent = (pair for send in track.receives for pair in send.envelopes.items())
    lines += [f"  {_envelope(*pair)}" for pair in (*track.envelopes.items(), *sent)]
    lines += [f"  item {at}: {_item(item)}" for at, item in enumerate(track.items)]
    return "\n".join(lines)


def _heading(project: Project) -> list[str]:
    count, tempo_bpm = len(project.tracks), project.tempo_bpm
    lines = [f"Project: {count} tracks, {project.length_s:.1f} s, {tempo_bpm:g} BPM"]
    if project.markers:
        spans = (
            f"{_quoted(m.name)} {_time(m.start_s)}{'' if m.end_s is None else f'-{_time(m.end_s)}'}"
            for m in project.markers
        )
        lines.append(f"Sections (s): {_some(list(spans))}")
    return lines


def _worth_listing(project: Project) -> list[int]:
    master = project.master
    plain = (master.gain, master.pan, master.mute) == (1, 0, False) and not master.effects
    return [*range(len(project.tracks)), *([] if plain else [MASTER])]


def _track_line(project: Project, index: int) -> str:
    track = project.track(index)
    notes = [_controls(track)]
    if index != MASTER and project.parents[index] != MASTER:
        notes.append(f"in folder track {project.parents[index]}")
    return f"{label(project, index)}: {', '.join(notes)}"


@remembered
def _controls(track: Track) -> str:
    automated = [name for name, e in track.envelopes.items() if e.active and e.points]
    notes = {
        f"{_db(track.gain)}, pan {track.pan:g}": True,
        f"width {track.width:g}": track.width != 1,
        "muted": track.mute,
        "solo": track.solo,
        "polarity inverted": track.inverted,
        f"{track.channels} channels": track.channels != 2,
        "effects off": not track.fx_enabled,
        "no main send": not track.main_send,
        f"envelopes {' '.join(automated)}": automated,
    }
    shown = [*(note for note, on in notes.items() if on), *map(_receive, track.receives)]
    return ", ".join(shown)


def _receive(send: Send) -> str:
    first = (send.destination_channels & 1023) + 1
    notes = [
        _db(send.gain),
        _SEND_MODES.get(send.mode, ""),
        f"into channels {first}/{first + 1}" if first > 1 else "",
        f"pan {send.pan:g}" if send.pan else "",
        "muted" if send.mute else "",
    ]
    return f"receives track {send.source} ({' '.join(filter(None, notes))})"


@remembered
def _fx_name(fx: Fx) -> str:
    notes = {
        "bypassed": not fx.active,
        f"slot wet {100 * fx.wet:.0f}%": fx.wet != 1,
        "delta": fx.delta,
        "not modelled": not fx.plugin,
    }
    name = fx.name if fx.plugin else _quoted(fx.name)
    return name + "".join(f" ({note})" for note, on in notes.items() if on)


@remembered
def _main_controls(fx: Fx) -> str:
    keys = list(fx.controls)[: len(fx.parameters) - 3]
    moved = {
        key
        for key in keys
        if not math.isclose(fx.raw[key], fx.controls[key].default, rel_tol=1e-4, abs_tol=1e-7)
    }
    if fx.plugin is REAEQ:
        for index, band in enumerate(bands(fx.state)):
            frequency, gain, _ = keys[3 * index : 3 * index + 3]
            if band.enabled and (gain in moved or "Pass" in gain or "Notch" in gain):
                moved.add(frequency)
    shown = (key for key in keys if key in moved or key in _ALWAYS_SHOWN.get(fx.name, ()))
    return "; ".join(_control(fx, key) for key in shown) or "defaults"


def _control(fx: Fx, key: str) -> str:
    index, scale = fx.indices[key], fx.controls[key].scale
    unit = f" {scale.unit}" if scale.unit in _UNITS else ""
    off = " (band off)" if fx.raw.get(f"BANDENABLED{index // 3}") == 0 else ""
    invalid = "" if scale.holds(fx.raw[key]) else " (out of range)"
    return f"[{index}] {key} = {scale.formatted(fx.raw[key])}{unit}{off}{invalid}"


def _envelope(name: str, envelope: Envelope) -> str:
    points = [
        f"{_time(p.time_s)} s {_db(p.value) if 'VOLENV' in name else f'{p.value:.4g}'}"
        + (f" shape {p.shape}" if p.shape else "")
        for p in envelope.points
    ]
    return f"envelope {name}{'' if envelope.active else ' (off)'}: {_some(points) or 'no points'}"


def _item(item: Item) -> str:
    notes = {
        f"{_time(item.position_s)}-{_time(item.end_s)} s": True,
        _db(item.gain): item.gain != 1,
        f"fade in {item.fade_in_s:g} s shape {item.fade_in_shape}": item.fade_in_s,
        f"fade out {item.fade_out_s:g} s shape {item.fade_out_shape}": item.fade_out_s,
        "muted": item.mute,
    }
    return ", ".join(note for note, on in notes.items() if on)


def _some(entries: list[str]) -> str:
    more = len(entries) - _SHOWN_AT_MOST
    return ", ".join(entries[:_SHOWN_AT_MOST]) + (f" and {more} more" if more > 0 else "")


def _db(gain: float) -> str:
    return f"{round(to_db(abs(gain)), 2) + 0:g} dB"


def _time(seconds: float) -> str:
    return f"{round(seconds, 2):g}"


def _quoted(text: str) -> str:
    return encode_basestring(text)
