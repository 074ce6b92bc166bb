"""What a track's items play."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tomori_env.audio import media
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing import panning
from tomori_env.audio.mixing.automation import LOUDEST, UnrenderableError, bounded
from tomori_env.audio.mixing.graph import Channel, Graph, Signal
from tomori_env.audio.mixing.kernels import Doubles
from tomori_env.errors import TomoriError
from tomori_env.project import Item, Project, Take, Track
from tomori_env.project.envelope import envelopes_in
from tomori_env.project.media_paths import find_media
from tomori_env.project.rpp import Block, number, tokens
from tomori_env.project.track import effects_in

_FARTHEST = 2**50  # Frames: beyond any project, and exact as a float.
_FIRST_PAIR_MODE = 67
_CHUNK = 2**15


class _File(NamedTuple):
    """One version of a media file, at one rate."""

    path: str
    size: int
    modified_ns: int
    rate: int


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


def played(graph: Graph, project: Project, track: Track, channels: int, label: str) -> Signal:
    """The sum of the track's items that sound during the render."""
    graph.count("items", len(track.block.positions.get("<ITEM", ())))
    clips: list[dict[_Clip, float]] = [{} for _ in range(channels)]
    refused: list[Signal] = []
    for item in track.items:
        start, stop = (_frame(graph, at_s) - graph.start for at_s in (item.position_s, item.end_s))
        if item.mute or not item.gain or max(start, 0) >= min(stop, graph.frames):
            continue
        all_takes = numbers(item.block, "ALLTAKES")[:1] == [1]
        for take in item.takes if all_takes else filter(None, [item.active_take]):
            try:
                _check_lanes(track, item)
                _add_take(graph, project, item, take, (start, stop), clips)
            except UnrenderableError as error:
                where = f"{label}: the item at {item.position_s:g} s"
                refused.append([graph.unrenderable(f"{where} has {error}")] * 2)
    signal = [_channel(graph, channel_clips) for channel_clips in clips]
    return graph.summed([signal, *refused], channels) if refused else signal


def numbers(block: Block, key: str) -> list[float]:
    """The fields of a line that the project model does not name; none if it is absent."""
    return [number(token) for text in block.lines(key)[:1] for token in tokens(text)[1:]]


def _frame(graph: Graph, seconds: float) -> int:
    return round(min(max(seconds * graph.rate, -_FARTHEST), _FARTHEST))


def _check_lanes(track: Track, item: Item) -> None:
    if track.block.lines("LANESOLO") and item.block.lines("YPOS"):
        raise UnrenderableError("a fixed lane on a track where not all lanes play")


def _check_take(take: Take, source: Block) -> None:
    chains = take.block.blocks("TAKEFX")
    problems = {
        "MIDI": "MIDI" in "".join(source.arguments[:1]),
        "a reversed or trimmed section of its source": source.arguments[:1] == ["SECTION"],
        "a play rate other than 1": take.play_rate != 1,
        "a pitch shift": take.pitch != 0,
        "stretch markers": take.block.lines("SM"),
        "take FX": any(fx.active for chain in chains for fx in effects_in(chain)),
        "a take envelope": any(envelope.active for envelope in envelopes_in(take.block).values()),
        "spectral edits": take.block.lines("SPECTRAL_EDIT"),
    }
    if any(problems.values()):
        raise UnrenderableError(" and ".join(name for name, found in problems.items() if found))


def _add_take(
    graph: Graph,
    project: Project,
    item: Item,
    take: Take,
    span: tuple[int, int],
    clips: list[dict[_Clip, float]],
) -> None:
    if take.source is None or take.source.arguments[:1] == ["EMPTY"]:
        return
    _check_take(take, take.source)
    file, (rows, length) = _open(project, take, graph.rate)
    start, stop = span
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


def _open(project: Project, take: Take, rate: int) -> tuple[_File, tuple[int, ...]]:
    if take.file is None:
        raise UnrenderableError("a source that is not an audio file")
    path = find_media(project, take.file)
    if path is None:
        raise UnrenderableError(f"missing media, {take.file!r}")
    try:
        stat, shape = path.stat(), media.load(path, rate).shape
    except TomoriError as error:
        raise UnrenderableError(f"unreadable media. {error}") from error
    return _File(os.fspath(path.absolute()), stat.st_size, stat.st_mtime_ns, rate), shape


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
    length = media.load(clip.file.path, graph.rate).shape[1]
    first = max(clip.start + clip.fade_in.frames, -clip.offset)
    last = min(clip.stop - clip.fade_out.frames, length - clip.offset)
    if first <= 0 and last >= graph.frames:
        place = clip.file, clip.row, clip.offset, graph.frames
        plane = graph.add(_view, [], *place, outputs=0, keep=False, passes=0)
    else:
        plane = graph.add(_place, [], ((clip, 1.0),))
    return graph.scaled(plane, gain)[0]


def _view(file: _File, row: int, offset: int, frames: int) -> Audio:
    return media.load(Path(file.path), file.rate)[row : row + 1, offset : offset + frames]


def _place(out: Audio, clips: tuple[tuple[_Clip, float], ...]) -> None:
    out[:] = 0
    for clip, gain in clips:
        source = media.load(clip.file.path, clip.file.rate)[clip.row]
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
