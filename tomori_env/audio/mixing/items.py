"""What a track's items play."""

import math
import os
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from tomori_env.audio import media
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing import panning
from tomori_env.audio.mixing.automation import LOUDEST, bounded
from tomori_env.audio.mixing.graph import Channel, Graph, Signal, added
from tomori_env.audio.mixing.kernels import Doubles
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.project import Item, Project, Take, Track
from tomori_env.project.envelope import envelopes_in
from tomori_env.project.media_paths import find_media
from tomori_env.project.rpp import Block, number, tokens
from tomori_env.project.track import effects_in

_FARTHEST = 2**50  # Frames: beyond any project, and exact as a float.
_FIRST_PAIR_MODE = 67
_FIXED_LANES = 2
_ENCLOSED_REPLACES, _LATER_REPLACES = 0, 2
_TOUCHING_S = 1e-6
_CHUNK = 2**15


class _File(NamedTuple):
    """One version of a media file, at one rate."""

    path: str
    size: int
    modified_ns: int
    rate: int

    def audio(self) -> Audio:
        return media.load(self.path, self.rate)


class _Fade(NamedTuple):
    frames: int
    shape: int
    curvature: float


class _Clip(NamedTuple):
    """One channel of a take. Frames count from the start of the render."""

    file: _File
    row: int
    start: int
    stop: int
    offset: int
    """The file's frame at the render's first frame."""
    loops: bool
    fade_in: _Fade
    fade_out: _Fade


class Playing(NamedTuple):
    """A take that sounds during a render, and its file, or why it has none."""

    item: Item
    take: Take
    file: _File | str


def playing(graph: Graph, project: Project, track: Track) -> tuple[Playing, ...]:
    """A track's takes that sound. Their files are looked up anew, since those can change."""
    graph.count("items", len(track.block.positions.get("<ITEM", ())))
    found = []
    look_up = cache(partial(_file, project, rate=graph.rate))
    for item in track.items:
        start, stop = _span(graph, item)
        if max(start, 0) < min(stop, graph.frames) and _sounds(track, item):
            all_takes = any(numbers(item.block, "ALLTAKES"))
            for take in item.takes if all_takes else filter(None, [item.active_take]):
                if take.source is not None and _kind(take.source) != "EMPTY":
                    found.append(Playing(item, take, look_up(_kind(take.source), take.file)))
    return tuple(found)


def clash(project: Project, track: Track, takes: tuple[Playing, ...]) -> str:
    """What REAPER would not simply add among the items that sound, worded to follow "X has"."""
    if len(takes) < 2 or any(numbers(track.block, "FREEMODE")):
        return ""
    sounding = {id(item): item for item, _, _ in takes}.values()
    flags = ([*numbers(item.block, "MIXFLAG"), -1][0] for item in sounding)
    modes = {project.item_mix if flag < 0 else flag for flag in flags}
    reach_s = -math.inf
    for item in sorted(sounding, key=lambda item: (item.position_s, -item.length_s)):
        if _LATER_REPLACES in modes and item.position_s < reach_s - _TOUCHING_S:
            return "an item that is set to replace an earlier one"
        if _ENCLOSED_REPLACES in modes and item.end_s <= reach_s:
            return "an item that is set to replace the one around it"
        reach_s = max(reach_s, item.end_s)
    return ""


def played(graph: Graph, takes: tuple[Playing, ...], channels: int, label: str) -> Signal:
    """The sum of takes."""
    clips: list[dict[_Clip, float]] = [{} for _ in range(channels)]
    refused: list[Signal] = []
    for item, take, file in takes:
        problems = _problems(item, take) + ([file] if isinstance(file, str) else [])
        if problems or isinstance(file, str):
            graph.lacks(" and ".join(problems))
            refused.append(graph.blamed([{}, {}], f"{label}: the item at {item.position_s:g} s"))
        else:
            _add_take(graph, item, take, file, clips)
    signal = [_channel(graph, channel_clips) for channel_clips in clips]
    marks = (channel for mark in refused for channel in mark[:1])
    return graph.summed([signal, [added(marks)] * 2], channels) if refused else signal


def numbers(block: Block, key: str) -> list[float]:
    """The fields of a line that the project model does not name; none if it is absent."""
    return [number(token) for text in block.lines(key)[:1] for token in tokens(text)[1:]]


def _frame(graph: Graph, seconds: float) -> int:
    return round(min(max(seconds * graph.rate, -_FARTHEST), _FARTHEST))


def _span(graph: Graph, item: Item) -> tuple[int, int]:
    return _frame(graph, item.position_s) - graph.start, _frame(graph, item.end_s) - graph.start


def _sounds(track: Track, item: Item) -> bool:
    override = number(item.fields("MUTE")[1])  # Negative if soloed, positive if another item is.
    if override > 0 or (item.mute and not override) or not item.gain:
        return False
    masks = numbers(track.block, "LANESOLO")
    if not masks or numbers(track.block, "FREEMODE")[:1] != [_FIXED_LANES]:
        return True
    top, height = [*numbers(item.block, "YPOS"), 0, 0][:2]
    word, bit = divmod(round(bounded(top / (height or 1), 0, 1024)), 32)
    return word < len(masks) and bool(int(masks[word]) >> bit & 1)


def _problems(item: Item, take: Take) -> list[str]:
    chains = take.block.blocks("TAKEFX")
    problems = {
        "a play rate other than 1": take.play_rate != 1,
        "a pitch shift": take.pitch != 0,
        "stretch markers": take.block.lines("SM"),
        "take FX": any(fx.active for chain in chains for fx in effects_in(chain)),
        "a take envelope": any(envelope.active for envelope in envelopes_in(take.block).values()),
        "spectral edits": take.block.lines("SPECTRAL_EDIT"),
        "a low-pass fade": any(numbers(item.block, "FADELPF")),
    }
    return [name for name, found in problems.items() if found]


def _add_take(
    graph: Graph, item: Item, take: Take, file: _File, clips: list[dict[_Clip, float]]
) -> None:
    (rows, length), (start, stop) = _shape(file), _span(graph, item)
    offset = _frame(graph, take.offset_s) - start
    loops = item.loop and (offset + max(start, 0) < 0 or offset + min(stop, graph.frames) > length)
    fades = (_fade(graph, item, key) for key in ("FADEIN", "FADEOUT"))
    clip = _Clip(file, 0, start, stop, offset, loops, *fades)
    (left, _), (_, right) = panning.balance(bounded(take.pan, -1, 1))
    gain = bounded(item.gain * take.gain, -LOUDEST, LOUDEST)
    for channel, sources in enumerate(_rows(take.channel_mode, rows)[: len(clips)]):
        for row in sources:
            share = (left, right, 1.0)[min(channel, 2)] / len(sources)
            placed = clip._replace(row=row)
            clips[channel][placed] = clips[channel].get(placed, 0.0) + float(gain * share)


def _kind(source: Block) -> str:
    return "".join(source.arguments[:1])


def _file(project: Project, kind: str, name: str | None, rate: int) -> _File | str:
    if "MIDI" in kind:
        return "MIDI"
    if kind == "SECTION":
        return "a reversed or trimmed section of its source"
    if name is None:
        return f"a source that is not an audio file ({kind})"
    path = find_media(project, name)
    if path is None:
        return f"missing media, {name!r}"
    stat = path.stat()
    file = _File(os.fspath(path.absolute()), stat.st_size, stat.st_mtime_ns, rate)
    try:
        _shape(file)
    except InfrastructureError:
        raise
    except TomoriError as error:
        return f"unreadable media ({error})"
    return file


@lru_cache(maxsize=4096)
def _shape(file: _File) -> tuple[int, ...]:
    return file.audio().shape


def _rows(mode: int, rows: int) -> list[list[int]]:
    """For each channel of the track, the file's channels whose mean it gets."""
    available = [0, 0] if rows == 1 else list(range(rows))
    if mode <= 0:
        return [[row] for row in available]
    if mode >= _FIRST_PAIR_MODE:
        return [[row] for row in available[mode - _FIRST_PAIR_MODE :][:2]]
    if mode == 1:
        return [[available[1]], [available[0]]]
    return [available[:2] if mode == 2 else available[mode - 3 :][:1]] * 2


def _fade(graph: Graph, item: Item, key: str) -> _Fade:
    shape, length_s, crossfade_s, _, _, curvature = map(number, item.fields(key)[:6])
    frames = _frame(graph, crossfade_s if crossfade_s > 0 else length_s)
    return _Fade(max(frames, 0), int(shape), min(max(curvature, -1), 1))


def _channel(graph: Graph, clips: dict[_Clip, float]) -> Channel:
    """One clip keeps its gain as a weight, and is not even copied if it fills the render."""
    if not clips:
        return {}
    (clip, gain), *others = clips.items()
    if others:
        overlap = sum(min(c.stop, graph.frames) - max(c.start, 0) for c in clips) / graph.frames
        return graph.add(_place, [], tuple(clips.items()), passes=4 * overlap)[0]
    length = _shape(clip.file)[1]
    first = max(clip.start + clip.fade_in.frames, -clip.offset)
    last = min(clip.stop - clip.fade_out.frames, length - clip.offset)
    if first <= 0 and last >= graph.frames:
        place = clip.file, clip.row, clip.offset, graph.frames
        plane = graph.add(_view, [], *place, outputs=0, keep=False, passes=0)
    else:
        plane = graph.add(_place, [], ((clip, 1.0),))
    return graph.scaled(plane, gain)[0]


def _view(file: _File, row: int, offset: int, frames: int) -> Audio:
    return file.audio()[row : row + 1, offset : offset + frames]


def _place(out: Audio, clips: tuple[tuple[_Clip, float], ...]) -> None:
    out[:] = 0
    audio_of = lru_cache(8)(_File.audio)
    for clip, gain in clips:
        source = audio_of(clip.file)[clip.row]
        first, last = max(clip.start, 0), min(clip.stop, out.shape[1])
        if not clip.loops:
            first, last = max(first, -clip.offset), min(last, len(source) - clip.offset)
        for start in range(first, last, _CHUNK):
            stop = min(start + _CHUNK, last)
            at = (start + clip.offset) % len(source)
            samples = source[at : at + stop - start]
            if len(samples) < stop - start:
                samples = source[np.arange(at, at + stop - start) % len(source)]
            samples = samples * np.float32(gain)
            _apply(clip.fade_in, samples, start - clip.start)
            _apply(clip.fade_out, samples[::-1], clip.stop - stop + 1)
            out[0, start:stop] += samples


def _apply(fade: _Fade, samples: Audio, distance: int) -> None:
    """Fade samples, the first of which is `distance` frames from the fade's silent end."""
    inside = min(fade.frames - distance, len(samples))
    if inside > 0:
        x = np.arange(distance, distance + inside) / fade.frames
        samples[:inside] *= _fade_gain(fade.shape, fade.curvature, x)


def _fade_gain(shape: int, curvature: float, x: Doubles) -> Doubles:
    """Shapes 2 to 4 are straight but for their curvature, which REAPER stores beside them."""
    if shape == 2:
        return x * (1 - curvature * (1 - x))
    if shape == 5:
        return x * x * (3 - 2 * x)
    if shape == 6:
        return np.where(x < 0.5, 8 * x**4, 1 - 8 * (1 - x) ** 4)
    plain = x * (2 - x) if shape == 1 else x
    bent = x**4 if curvature > 0 else 1 - (1 - x) ** (10 if shape == 1 else 4)
    return plain + abs(curvature) * (bent - plain)
