"""What the report plays and plots of an episode's audio."""

import hashlib
import math
import threading
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from cachetools import LRUCache, cached

from tomori_env.audio.measure import measure
from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.tap import RenderError
from tomori_env.backends.protocol import Backend
from tomori_env.project import Project
from tomori_env.rewards import Target
from tomori_env.rewards.excerpts import WARM_UP
from tomori_env.storage import replacing

_EDGES_HZ = [1000 * 2 ** ((band - 0.5) / 3) for band in range(-14, 14)]  # Thirds of an octave.
_FLOOR_DB = -100.0
_CACHED_BYTES = 200_000_000
_VORBIS_COMPRESSION = 0.6  # About 128 kbit/s. Vorbis encodes three times as fast as MP3 or Opus.


class _Mix(NamedTuple):
    excerpts: list[Audio]
    """Without their warm-up."""
    levels_db: Any
    """Shape (channels, bands)."""
    digests: list[str]


class Sounds:
    """Writes clips into a folder, named by content: equal audio is encoded and stored once."""

    def __init__(self, folder: Path, backend: Backend) -> None:
        self._folder, self._backend = folder, backend
        mixes: Any = LRUCache(_CACHED_BYTES, lambda mix: sum(x.nbytes for x in mix.excerpts))
        self._mix = cached(mixes, condition=threading.Condition())(self._render)
        self._clip = cached({}, lambda name, *_: name, condition=threading.Condition())(self._write)

    def describe(self, target: Target, delivered: Project) -> dict[str, Any]:
        """Each state's clip, and each one's change of spectrum from the before-state."""
        mixes = {
            "before": self._mix(target.before, target.excerpts),
            "reference": self._mix(target.reference, target.excerpts),
        }
        found: dict[str, Any] = {"clips": {}}
        at, gain = _telling_excerpt(*mixes.values()), _headroom(*mixes.values())
        try:
            mixes["delivered"] = self._mix(delivered, target.excerpts)
        except RenderError as error:
            found["problem"] = str(error)
        for state, mix in mixes.items():
            found["clips"][state] = name = f"{mix.digests[at]}-{1 / gain:g}.ogg"
            self._clip(name, mix.excerpts[at], gain)
        start = mixes.pop("before").levels_db
        start_s, end_s = target.excerpts[at]
        return found | {
            "span_s": [start_s + WARM_UP / RATE, end_s],
            "bands_hz": [round(math.sqrt(low * high)) for low, high in pairwise(_EDGES_HZ)],
            "change_db": {k: (mix.levels_db - start).round(3).tolist() for k, mix in mixes.items()},
        }

    def _render(self, project: Project, spans: tuple[tuple[float, float], ...]) -> _Mix:
        excerpts = [self._backend.render(project, *span)[:, WARM_UP:].copy() for span in spans]
        whole = np.concatenate(excerpts, axis=1)
        if not np.isfinite(whole).all():
            raise RenderError("The audio has samples that are not finite.")
        bands = (measure(channel[None], band_edges_hz=_EDGES_HZ).bands for channel in whole)
        levels = np.array([[band.level_dbfs for band in own] for own in bands], float)
        digests = [hashlib.sha1(x.data, usedforsecurity=False).hexdigest()[:16] for x in excerpts]
        return _Mix(excerpts, np.fmax(levels, _FLOOR_DB), digests)

    def _write(self, name: str, audio: Audio, gain: float) -> None:
        if (self._folder / name).exists():
            return
        frames = np.clip(audio.T * gain, -1, 1)
        with (
            replacing(self._folder / name) as scratch,
            soundfile.SoundFile(
                scratch, "w", RATE, 2, compression_level=_VORBIS_COMPRESSION
            ) as file,
        ):
            # The encoder puts a whole write on its stack.
            for start in range(0, len(frames), RATE):
                file.write(frames[start : start + RATE])


def _telling_excerpt(before: _Mix, reference: _Mix) -> int:
    """The first in which the reference edit is not much fainter than in any other."""
    pairs = zip(before.excerpts, reference.excerpts, strict=True)
    changes = [float(np.square(new - old).mean()) for old, new in pairs]
    return next(at for at, change in enumerate(changes) if change >= max(changes) / 4)


def _headroom(*mixes: _Mix) -> float:
    """One gain for all of a case's clips, in whole halvings so that neighbouring steps share it."""
    peak = max(float(np.abs(x).max()) for mix in mixes for x in mix.excerpts)
    return 0.5 ** math.ceil(math.log2(max(peak, 1)))
