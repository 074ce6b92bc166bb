"""What a track's items play."""

import math
import os
from functools import cache, partial
from typing import NamedTuple

from tomori_env.audio.mixing import panning
from tomori_env.audio.mixing.automation import LOUDEST, bounded
from tomori_env.audio.mixing.clips import Clip, Fade, File, channel_of, shape_of
from tomori_env.audio.mixing.graph import Graph, Signal, added
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.project import Item, Project, Take, Track
from tomori_env.project.envelope import envelopes_in
from tomori_env.project.media_paths import find_media
from tomori_env.project.rpp import Block, number
from tomori_env.project.track import effects_in

_FARTHEST = 2**50  # Frames: beyond any project, and exact as a float.
_FIRST_PAIR_MODE = 67
_FIXED_LANES = 2
_ENCLOSED_REPLACES, _LATER_REPLACES = 0, 2
_TOUCHING_S = 1e-6


class Playing(NamedTuple):
    """A take that sounds during a render, and its file, or why it has none."""

    item: Item
    take: Take
    file: File | str


def playing(graph: Graph, project: Project, track: Track) -> tuple[Playing, ...]:
    """A track's takes that sound. Their files are looked up anew, since those can change."""
    graph.count("items", len(track.block.positions.get("<ITEM", ())))
    found = []
    look_up = cache(partial(_file, project, rate=graph.rate))
    for item in track.items:
        start, stop = _span(graph, item)
        if max(start, 0) < min(stop, graph.frames) and _sounds(track, item):
            all_takes = any(item.block.numbers("ALLTAKES"))
            for take in item.takes if all_takes else filter(None, [item.active_take]):
                if take.source is not None and _kind(take.source) != "EMPTY":
                    found.append(Playing(item, take, look_up(_kind(take.source), take.file)))
    return tuple(found)


def clash(project: Project, track: Track, takes: tuple[Playing, ...]) -> str:
    """What REAPER would not simply add among the items that sound, worded to follow "X has"."""
    if len(takes) < 2 or any(track.block.numbers("FREEMODE")):
        return ""
    sounding = {id(item): item for item, _, _ in takes}.values()
    flags = ([*item.block.numbers("MIXFLAG"), -1][0] for item in sounding)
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
    clips: list[dict[Clip, float]] = [{} for _ in range(channels)]
    refused: list[Signal] = []
    for item, take, file in takes:
        problems = _problems(item, take) + ([file] if isinstance(file, str) else [])
        if problems or isinstance(file, str):
            graph.lacks(" and ".join(problems))
            refused.append(graph.blamed([{}, {}], f"{label}: the item at {item.position_s:g} s"))
        else:
            _add_take(graph, item, take, file, clips)
    signal = [channel_of(graph, channel_clips) for channel_clips in clips]
    marks = (channel for mark in refused for channel in mark[:1])
    return graph.summed([signal, [added(marks)] * 2], channels) if refused else signal


def _frame(graph: Graph, seconds: float) -> int:
    return round(min(max(seconds * graph.rate, -_FARTHEST), _FARTHEST))


def _span(graph: Graph, item: Item) -> tuple[int, int]:
    return _frame(graph, item.position_s) - graph.start, _frame(graph, item.end_s) - graph.start


def _sounds(track: Track, item: Item) -> bool:
    override = number(item.fields("MUTE")[1])  # Negative if soloed, positive if another item is.
    if override > 0 or (item.mute and not override) or not item.gain:
        return False
    masks = track.block.numbers("LANESOLO")
    if not masks or track.block.numbers("FREEMODE")[:1] != [_FIXED_LANES]:
        return True
    top, height = [*item.block.numbers("YPOS"), 0, 0][:2]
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
        "a low-pass fade": any(item.block.numbers("FADELPF")),
    }
    return [name for name, found in problems.items() if found]


def _add_take(
    graph: Graph, item: Item, take: Take, file: File, clips: list[dict[Clip, float]]
) -> None:
    (rows, length), (start, stop) = shape_of(file), _span(graph, item)
    offset = _frame(graph, take.offset_s) - start
    loops = item.loop and (offset + max(start, 0) < 0 or offset + min(stop, graph.frames) > length)
    fades = (_fade(graph, item, key) for key in ("FADEIN", "FADEOUT"))
    clip = Clip(file, 0, start, stop, offset, loops, *fades)
    (left, _), (_, right) = panning.balance(bounded(take.pan, -1, 1))
    gain = bounded(item.gain * take.gain, -LOUDEST, LOUDEST)
    for channel, sources in enumerate(_rows(take.channel_mode, rows)[: len(clips)]):
        for row in sources:
            share = (left, right, 1.0)[min(channel, 2)] / len(sources)
            placed = clip._replace(row=row)
            clips[channel][placed] = clips[channel].get(placed, 0.0) + float(gain * share)


def _kind(source: Block) -> str:
    return "".join(source.arguments[:1])


def _file(project: Project, kind: str, name: str | None, rate: int) -> File | str:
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
    file = File(os.fspath(path.absolute()), stat.st_size, stat.st_mtime_ns, rate)
    try:
        shape_of(file)
    except InfrastructureError:
        raise
    except TomoriError as error:
        return f"unreadable media ({error})"
    return file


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


def _fade(graph: Graph, item: Item, key: str) -> Fade:
    shape, length_s, crossfade_s, _, _, curvature = map(number, item.fields(key)[:6])
    frames = _frame(graph, crossfade_s if crossfade_s > 0 else length_s)
    return Fade(max(frames, 0), int(shape), min(max(curvature, -1), 1))
