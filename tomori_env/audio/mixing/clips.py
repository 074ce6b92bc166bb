"""Stretches of media files as planes: placed, looped and faded."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tomori_env.audio import media
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing.graph import Channel, Graph
from tomori_env.audio.mixing.kernels import Doubles

_CHUNK = 2**15


class File(NamedTuple):
    """One version of a media file, at one rate."""

    path: str
    size: int
    modified_ns: int
    rate: int

    def audio(self) -> Audio:
        return media.load(self.path, self.rate)


class Fade(NamedTuple):
    """One end of a clip."""

    frames: int
    shape: int
    curvature: float


class Clip(NamedTuple):
    """One channel of a take. Frames count from the start of the render."""

    file: File
    row: int
    start: int
    stop: int
    offset: int
    """The file's frame at the render's first frame."""
    loops: bool
    fade_in: Fade
    fade_out: Fade


@lru_cache(maxsize=4096)
def shape_of(file: File) -> tuple[int, ...]:
    """The channels and frames of a file."""
    return file.audio().shape


def channel_of(graph: Graph, clips: dict[Clip, float]) -> Channel:
    """The sum of clips at their gains.

    One clip keeps its gain as a weight, and is not even copied if it fills the render.
    """
    if not clips:
        return {}
    (clip, gain), *others = clips.items()
    if others:
        overlap = sum(min(c.stop, graph.frames) - max(c.start, 0) for c in clips) / graph.frames
        return graph.add(_place, [], tuple(clips.items()), passes=4 * overlap)[0]
    length = shape_of(clip.file)[1]
    first = max(clip.start + clip.fade_in.frames, -clip.offset)
    last = min(clip.stop - clip.fade_out.frames, length - clip.offset)
    if first <= 0 and last >= graph.frames:
        place = clip.file, clip.row, clip.offset, graph.frames
        plane = graph.add(_view, [], *place, outputs=0, keep=False, passes=0)
    else:
        plane = graph.add(_place, [], ((clip, 1.0),))
    return graph.scaled(plane, gain)[0]


def _view(file: File, row: int, offset: int, frames: int) -> Audio:
    return file.audio()[row : row + 1, offset : offset + frames]


def _place(out: Audio, clips: tuple[tuple[Clip, float], ...]) -> None:
    out[:] = 0
    audio_of = lru_cache(8)(File.audio)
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


def _apply(fade: Fade, samples: Audio, distance: int) -> None:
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
