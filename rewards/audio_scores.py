"""The paper's audio scores of a delivery (section 4, "Audio Metrics"), and two for our reward."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from tomori_env.audio.lanes import Floats
from tomori_env.audio.media import Audio
from tomori_env.audio.moments import Moments
from tomori_env.rewards.excerpts import InvalidAudioError
from tomori_env.rewards.mrstft import (
    Distance,
    Features,
    ScoringCopy,
    average,
    compare_windows,
    distances,
    features,
    scoring_copies,
)

NEGLIGIBLE = 1e-3
"""The distance under which the paper calls a reference change negligible."""

ROUNDING = 1e-5
"""The distance under which two mixes are the same: a change of level alone leaves about 1e-6."""


@dataclass(frozen=True)
class AudioScores:
    """With before-state b, reference y, delivery ŷ and the MR-STFT distance L.

    Attributes:
        valid: The delivery is stereo, of the right length and finite, has an AC RMS above
            -90 dBFS and gives a loudness reading. If not, every other field is None.
        error_reduction: max(0, 1 − L(y, ŷ) / L(y, b)). None where L(y, b) is mere `ROUNDING`.
        edit_progress: (a² + m² − ℓ²) / 2a², with a = L(b, y), m = L(b, ŷ) and ℓ = L(y, ŷ). None
            where a is `NEGLIGIBLE`.
        correlation: Pearson's, between y and ŷ, averaged over channels and excerpts. None if any
            channel is constant.
        reference_magnitude: a.
        audible_reduction: Ours: error reduction over the left, right and sum views. None where the
            reference's change is `NEGLIGIBLE` in those views.
        loudness_difference_lu: Ours: ŷ minus y, in the excerpt where they differ most.
    """

    valid: bool
    error_reduction: float | None = None
    edit_progress: float | None = None
    correlation: float | None = None
    reference_magnitude: float | None = None
    audible_reduction: float | None = None
    loudness_difference_lu: float | None = None


@dataclass(frozen=True, eq=False)
class AudioTarget:
    """What deliveries for one case are compared with. Immutable, so threads may share it.

    Attributes:
        before: The spectra of the before-state, shared with its `Features`.
        reference: The features of the reference.
        edit: L(b, y).
        initial_error: L(y, b).
    """

    before: tuple[Floats, ...]
    reference: Features
    edit: Distance
    initial_error: Distance

    @classmethod
    def of(
        cls, before: Sequence[Audio] | Features, reference: Sequence[Audio] | Features
    ) -> "AudioTarget":
        """From excerpts, or their features. Raises TomoriError if either cannot be scored."""
        start, end = (x if isinstance(x, Features) else features(x) for x in (before, reference))
        return cls(start.spectra, end, *distances(start, end))

    @property
    def reference_magnitude(self) -> float:
        return self.edit.overall

    @property
    def audible(self) -> bool:
        """Whether the reference differs from the before-state in the left, right and sum views."""
        return self.initial_error.without_difference >= NEGLIGIBLE

    @property
    def nbytes(self) -> int:
        return self.reference.nbytes + sum(spectra.nbytes for spectra in self.before)

    def compare(self, delivered: Sequence[Audio]) -> AudioScores:
        """Score a delivery's excerpts. Audio that cannot be scored is invalid, never an error."""
        try:
            copies = scoring_copies(delivered)
        except InvalidAudioError:
            return AudioScores(valid=False)
        if tuple(copy.samples for copy in copies) != self.reference.samples:
            return AudioScores(valid=False)
        change, error = self._distances(copies)
        a, m, initial = self.edit.overall, change.overall, self.initial_error
        pairs = list(zip(self.reference.copies, copies, strict=True))
        return AudioScores(
            valid=True,
            error_reduction=_reduction(error.overall, initial.overall, ROUNDING),
            edit_progress=(a**2 + m**2 - error.overall**2) / (2 * a**2)
            if a >= NEGLIGIBLE
            else None,
            correlation=_correlation(pairs),
            reference_magnitude=a,
            audible_reduction=_reduction(
                error.without_difference, initial.without_difference, NEGLIGIBLE
            ),
            loudness_difference_lu=max(
                (ours.loudness_lufs - wanted.loudness_lufs for wanted, ours in pairs), key=abs
            ),
        )

    def _distances(self, copies: Sequence[ScoringCopy]) -> tuple[Distance, Distance]:
        """L(b, ŷ) and L(y, ŷ). A window is compared while it is in the cache, and never kept."""
        terms = [
            [
                (compare_windows(b, delivered), compare_windows(y, delivered))
                for b, y, delivered in zip(before, reference, copy.spectrograms(), strict=True)
            ]
            for before, reference, copy in zip(
                self.before, self.reference.spectra, copies, strict=True
            )
        ]
        changes, errors = zip(*(zip(*windows, strict=True) for windows in terms), strict=True)
        return average(changes)[0], average(errors)[0]


def _reduction(error: float, initial: float, least: float) -> float | None:
    return max(0.0, 1 - error / initial) if initial >= least else None


def _correlation(pairs: Sequence[tuple[ScoringCopy, ScoringCopy]]) -> float | None:
    if not all(copy.varies for pair in pairs for copy in pair):
        return None
    values = [
        Moments.of(x, y).correlation
        for first, second in pairs
        for x, y in zip(first.waveform, second.waveform, strict=True)
    ]
    defined = [value for value in values if value is not None]
    return fmean(defined) if len(defined) == len(values) else None
