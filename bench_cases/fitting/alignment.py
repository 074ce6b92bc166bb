"""Reading a finished mix, and finding where the stems lie in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.fft

from tomori_env.audio import media
from tomori_env.audio.lanes import Floats
from tomori_env.audio.media import RATE, Audio
from tomori_env.bench_cases.building.listening import check_length
from tomori_env.bench_cases.songs import Song
from tomori_env.errors import TomoriError

_SILENCE = 1e-4
_BAND_HZ = (100, 8000)
"""Equalisers turn the phase least here, and every codec keeps it."""


@dataclass(frozen=True)
class Finished:
    """A finished mix in the stems' time.

    Attributes:
        audio: Stereo, in the stems' polarity.
        start: The stems' sample at which `audio` begins; negative if it has a lead-in.
    """

    path: Path
    audio: Audio
    start: int

    @staticmethod
    def aligned(path: Path, song: Song) -> "Finished":
        """Read a mix, and align it at the peak of its correlation with the stems."""
        info = media.probe(path)
        if info.channels > 2:
            raise TomoriError(f"{path} has {info.channels} channels: a mix is mono or stereo.")
        check_length(str(path), info.seconds)
        check_length("The song", song.seconds)
        audio = media.load(path)
        if np.abs(audio).max() < _SILENCE:
            raise TomoriError(f"{path} is silent.")
        stems = (media.load(song.path(stem))[:2].mean(axis=0) for stem in song.stems)
        lag, polarity = _best_lag(audio.mean(axis=0), stems, round(song.seconds * RATE) + 1)
        return Finished(path, audio[[0, -1]] * np.float32(polarity), -lag)

    @property
    def end(self) -> int:
        return self.start + int(self.audio.shape[1])

    def between(self, start: int, end: int) -> Audio:
        """The mix between two of the stems' samples."""
        return self.audio[:, start - self.start : end - self.start]


def correlations(later: Floats, earlier: Iterable[Floats], longest: int) -> Iterator[Floats]:
    """Cross-correlations by phase alone (GCC-PHAT), by lag. Negative lags count from the end."""
    size = scipy.fft.next_fast_len(len(later) + longest, real=True)
    low, high = (hz * size // RATE for hz in _BAND_HZ)
    spectrum = scipy.fft.rfft(later, size)[:high]
    for signal in earlier:
        cross = spectrum * scipy.fft.rfft(signal, size)[:high].conj()
        cross[:low] = 0
        yield scipy.fft.irfft(cross / (np.abs(cross) + 1e-20), size)


def _best_lag(mix: Floats, stems: Iterable[Floats], longest: int) -> tuple[int, int]:
    """The lag and the prevailing polarity. Each stem votes alone, as some may be inverted."""
    heights = strengths = np.zeros(1, np.float32)
    for found in correlations(mix, stems, longest):
        heights, strengths = heights + found, strengths + found * found
    peak = int(strengths.argmax())
    return peak if peak < len(mix) else peak - len(heights), -1 if heights[peak] < 0 else 1
