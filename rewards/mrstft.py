"""The paper's multi-resolution STFT distance (appendix, "Audio Preprocessing").

An excerpt is resampled to 30 kHz, loses its warm-up and is normalised to -23 LUFS. For each
window, view and resolution of its A-weighted mel spectrograms, x from the first signal and y from
the second, the distance is ‖y − x‖ / ‖y‖ + mean |log y − log x|. These are averaged, with equal
weight for each excerpt.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.fir import resample
from tomori_env.audio.jit import cached_jit
from tomori_env.audio.lanes import (
    LANES,
    Floats,
    aligned,
    kernel_input,
    larger,
    load,
    smaller,
    split_exponent,
    spread,
    store,
    total,
)
from tomori_env.audio.loudness import integrated_loudness
from tomori_env.audio.media import RATE, Audio
from tomori_env.errors import TomoriError
from tomori_env.rewards import mel
from tomori_env.rewards.excerpts import WARM_UP, InvalidAudioError, checked

_NORMAL_LUFS = -23.0
_LOUDEST_LUFS = 700.0  # Louder audio could overflow float32 while it is filtered.
_UP, _DOWN = 5, 8  # from RATE to mel.SCORING_RATE
_VIEW_COUNT = len(mel.VIEWS)


@dataclass(frozen=True, eq=False)
class ScoringCopy:
    """The part of one excerpt that is scored.

    Attributes:
        waveform: At 30 kHz, without the warm-up, at its own level.
        loudness_lufs: The loudness of `waveform`.
        samples: The length of the excerpt as it was given.
        varies: Whether neither channel is constant after the warm-up.
    """

    waveform: Audio
    loudness_lufs: float
    samples: int
    varies: bool

    def spectrograms(self) -> Iterator[Floats]:
        """Of each window at -23 LUFS. Each overwrites the one before."""
        gain = 10 ** ((_NORMAL_LUFS - self.loudness_lufs) / 20)
        return mel.spectrograms(self.waveform, gain)


@dataclass(frozen=True, eq=False)
class Features:
    """All that the audio scores need of one state of a mix: about 0.8 MB for each scored second.

    Attributes:
        copies: One for each excerpt.
        spectra: For each excerpt, the spectrograms of all its windows.
    """

    copies: tuple[ScoringCopy, ...]
    spectra: tuple[Floats, ...]

    @property
    def loudness_lufs(self) -> tuple[float, ...]:
        """Of each excerpt, before normalisation."""
        return tuple(copy.loudness_lufs for copy in self.copies)

    @property
    def samples(self) -> tuple[int, ...]:
        """The length of each excerpt."""
        return tuple(copy.samples for copy in self.copies)

    @property
    def nbytes(self) -> int:
        return sum(x.nbytes for x in (*self.spectra, *(copy.waveform for copy in self.copies)))


class Distance(NamedTuple):
    """The distance in each view of the stereo signal."""

    left: float
    right: float
    sum: float
    difference: float

    @property
    def overall(self) -> float:
        """The paper's L: the mean of all four views."""
        return (self.left + self.right + self.sum + self.difference) / 4

    @property
    def without_difference(self) -> float:
        """The mean of the other three views. The difference degenerates on a mono mix."""
        return (self.left + self.right + self.sum) / 3


def mrstft_distance(first: Sequence[Audio], second: Sequence[Audio]) -> float:
    """L(first, second). It is not symmetric: spectral convergence divides by `second`.

    Each argument is a list of excerpts: 48 kHz arrays of shape (2, samples), at least 8.8 s long,
    whose first five seconds are a warm-up that is not scored.

    Raises:
        TomoriError: For a wrong shape, unequal lengths, silence or samples that are not finite.
    """
    ours, theirs = scoring_copies(first), scoring_copies(second)
    _require_equal_lengths(ours, theirs)
    terms = [
        [compare_windows(x, y) for x, y in zip(a.spectrograms(), b.spectrograms(), strict=True)]
        for a, b in zip(ours, theirs, strict=True)
    ]
    return average(terms)[0].overall


def features(excerpts: Sequence[Audio]) -> Features:
    """Transform excerpts once, for any number of `distances`. Raises as `mrstft_distance` does."""
    copies = scoring_copies(excerpts)
    spectra = []
    for copy in copies:
        out = aligned(len(mel.window_starts(copy.waveform.shape[1])), *mel.SHAPE)
        for kept, window in zip(out, copy.spectrograms(), strict=True):
            kept[:] = window
        spectra.append(kernel_input(out))
    return Features(copies, tuple(spectra))


def distances(first: Features, second: Features) -> tuple[Distance, Distance]:
    """L(first, second) and L(second, first), from one pass."""
    _require_equal_lengths(first.copies, second.copies)
    return average(
        map(compare_windows, ours, theirs)
        for ours, theirs in zip(first.spectra, second.spectra, strict=True)
    )


def scoring_copies(excerpts: Sequence[Audio]) -> tuple[ScoringCopy, ...]:
    """Check, resample and measure excerpts. Raises InvalidAudioError."""
    copies = []
    for number, excerpt in enumerate(checked(excerpts), 1):
        waveform = kernel_input(resample(excerpt, _UP, _DOWN, start=WARM_UP))
        loudness = integrated_loudness(waveform, mel.SCORING_RATE)
        if loudness is None or loudness > _LOUDEST_LUFS:
            raise InvalidAudioError(
                f"Excerpt {number} gives no loudness reading: after its {WARM_UP // RATE} s "
                "warm-up it is silent (under -70 LUFS) or too loud for float32"
            )
        varies = not any(_is_constant(channel) for channel in excerpt[:, WARM_UP:])
        copies.append(ScoringCopy(waveform, loudness, excerpt.shape[1], varies))
    return tuple(copies)


def compare_windows(first: Floats, second: Floats) -> NDArray[np.float64]:
    """(argument order, view): the distances between the spectrograms of one window."""
    terms = np.zeros((2, _VIEW_COUNT))
    for batches, frames in zip(mel.BATCHES, mel.FRAMES, strict=True):
        x, y = kernel_input(first[batches]).ravel(), kernel_input(second[batches]).ravel()
        _add_terms(x, y, frames, terms)
    return terms / len(mel.FRAMES)


def average(excerpts: Iterable[Iterable[NDArray[np.float64]]]) -> tuple[Distance, Distance]:
    """Both argument orders, from `compare_windows` of each window of each excerpt."""
    forward, backward = np.mean([np.mean(list(windows), axis=0) for windows in excerpts], axis=0)
    return Distance(*forward.tolist()), Distance(*backward.tolist())


def _require_equal_lengths(first: Sequence[ScoringCopy], second: Sequence[ScoringCopy]) -> None:
    ours, theirs = ([copy.samples for copy in copies] for copies in (first, second))
    if ours != theirs:
        raise TomoriError(f"Excerpts must have equal lengths, not {ours} and {theirs} samples")


def _is_constant(channel: Floats) -> bool:
    return bool(channel[0] == channel[len(channel) // 2] and channel.min() == channel.max())


@cached_jit()
def _add_terms(first: Floats, second: Floats, frames: int, terms: NDArray[np.float64]) -> None:
    """Add one resolution's distances to `terms`."""
    run = mel.BANDS * LANES
    lanes = np.empty(LANES, np.float32)
    for view in range(_VIEW_COUNT):
        errors = x_energy = y_energy = doublings = spread(0)
        # A sum of logarithms is the logarithm of a product, whose exponent is counted apart.
        product = spread(1)
        for start in range(view * run, len(first), _VIEW_COUNT * run):
            for at in range(start, start + run, 2 * LANES):
                x0, x1 = load(first, at), load(first, at + LANES)
                y0, y1 = load(second, at), load(second, at + LANES)
                errors += (x0 - y0) * (x0 - y0) + (x1 - y1) * (x1 - y1)
                x_energy += x0 * x0 + x1 * x1
                y_energy += y0 * y0 + y1 * y1
                ratio = larger(x0, y0) * larger(x1, y1) / (smaller(x0, y0) * smaller(x1, y1))
                product, exponent = split_exponent(product * ratio)
                doublings += exponent
        store(lanes, 0, product)
        logs = total(doublings) * math.log(2)
        for lane in range(LANES):
            logs += math.log(np.float64(lanes[lane]))
        mean_log = logs / (frames * mel.BANDS)
        terms[0, view] += math.sqrt(total(errors) / total(y_energy)) + mean_log
        terms[1, view] += math.sqrt(total(errors) / total(x_energy)) + mean_log
