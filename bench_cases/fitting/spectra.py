"""The least-squares start: each stem's response in the mix, and the fader, pan and EQ near it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.optimize import approx_fprime, least_squares

from tomori_env.audio.media import RATE, Audio
from tomori_env.audio.mixer import eq_response
from tomori_env.audio.mixing.kernels import Doubles
from tomori_env.audio.mixing.panning import balance
from tomori_env.audio.tap import Tap
from tomori_env.bench_cases.building.controls import HIGH_PASS_HZ, HIGH_PASS_ON
from tomori_env.bench_cases.edits import PAN, VOLUME
from tomori_env.bench_cases.fitting.console import (
    BANDS,
    Knob,
    Settings,
    knobs,
    moved,
    project_of,
    travel_of,
)
from tomori_env.bench_cases.fitting.windows import Window
from tomori_env.project import Project
from tomori_env.project.effects import to_db

_FFT = 8192
_EDGES = np.unique(np.geomspace(6, 2560, 48).astype(int))
"""Of the bands, in bins: from 35 Hz to 15 kHz, about a sixth of an octave apart."""
_CENTRES_HZ = (_EDGES[:-1] + _EDGES[1:] - 1) / 2 * RATE / _FFT
_FLAT = {
    **{f"Gain-{band}": 0 for band in BANDS},
    **{"Freq-Low Shelf": 150, "Freq-High Shelf 4": 5000, "BW-Band 2": 1.5, "BW-Band 3": 1.5},
    **{HIGH_PASS_ON: 1, HIGH_PASS_HZ: 30},
}
_BELLS_HZ = ((300, 1000), (300, 3500), (900, 3500))
"""The two bells start from each of these places, since a bell cannot feel a distant peak."""
_MODEL_ERROR = 0.06  # How closely an equaliser can be expected to follow a response.
_RESTRAINT = 0.5


@dataclass(frozen=True)
class Responses:
    """The complex gain from each stem to the mix, by (side, band, track), and its standard error.

    Attributes:
        explained: The share of the mix's power that the stems account for, in the median band.
    """

    gains: NDArray[np.complex128]
    errors: Doubles
    explained: float

    @staticmethod
    def of(start: Project, windows: Sequence[Window]) -> "Responses":
        """Regress the mix's short-time spectra on the stems', in each side and band."""
        count = len(start.tracks)
        products = np.zeros((2, len(_CENTRES_HZ), count + 1, count + 1), np.complex128)
        observations = np.zeros(len(_CENTRES_HZ))
        for window in windows:
            stems = (window.audio(start, Tap(track, "pre_fx")) for track in range(count))
            spectra = np.stack([*map(_stft, stems), _stft(window.finished)], axis=-1)
            for band, (low, high) in enumerate(pairwise(_EDGES)):
                rows = spectra[:, :, low:high].reshape(2, -1, count + 1)
                products[:, band] += rows.conj().mT @ rows
                observations[band] += rows.shape[1] / 2  # Neighbours overlap.
        gram, cross = products[..., :-1, :-1], products[..., :-1, -1]
        powers, mix_power = np.diagonal(gram, 0, 2, 3).real, products[..., -1, -1].real + 1e-12
        ridge = 1e-3 * powers + 1e-7 * powers.sum(axis=-1, keepdims=True) + 1e-12
        inverse = np.linalg.inv(gram + ridge[..., None] * np.eye(count))
        gains = np.einsum("sbij,sbj->sbi", inverse, cross)
        rest = mix_power - np.einsum("sbi,sbi->sb", gains.conj(), cross).real
        variances = (rest / observations)[..., None] * np.diagonal(inverse, 0, 2, 3).real
        explained = np.median(1 - rest.sum(axis=0) / mix_power.sum(axis=0))
        return Responses(gains, np.sqrt(variances.clip(1e-24)), float(explained))

    def settings(self, start: Project, track: int) -> Settings:
        """The fader, pan, polarity and equaliser that come nearest to a track's response."""
        gains, errors = self.gains[..., track], self.errors[..., track]
        trust = abs(gains) ** 2 / (errors**2 + (_MODEL_ERROR * abs(gains)) ** 2) + 1e-12
        level = float(np.average(abs(gains), weights=trust)) + 1e-9
        shape: Doubles = np.hypot(gains.real, gains.imag) / level
        doubt = np.hypot(errors / level, _MODEL_ERROR * np.maximum(shape, 0.3))
        own = knobs(track, None, {VOLUME: 0, PAN: 0})
        flats = (_FLAT | {"Freq-Band 2": low, "Freq-Band 3": high} for low, high in _BELLS_HZ)
        fits = (_nearest(start, {**own, **knobs(track, "ReaEQ", eq)}, shape, doubt) for eq in flats)
        found = dict(min(fits, key=lambda fit: fit[0])[1])
        found[Knob(track, None, VOLUME)] += to_db(level)
        if np.average(np.cos(np.angle(gains)), weights=trust) < -0.5:
            found[Knob(track, None, "inverted")] = True
        return found


def _stft(audio: Audio) -> NDArray[np.complex64]:
    frames = np.lib.stride_tricks.sliding_window_view(audio, _FFT, axis=1)[:, :: _FFT // 2]
    spectra: NDArray[np.complex64] = scipy.fft.rfft(frames * np.hanning(_FFT).astype(np.float32))
    return spectra[..., : _EDGES[-1]]


def _nearest(
    start: Project, flat: Settings, shape: Doubles, doubt: Doubles
) -> tuple[float, Settings]:
    """The cost and the settings of the best fit from `flat`. Needless moves cost a little."""
    free = [knob for knob in flat if travel_of(knob)]
    track = free[0].track

    def settings_at(moves: Doubles) -> Settings:
        return moved(flat, dict(zip(free, moves.tolist(), strict=True)))

    def residuals(moves: Doubles) -> Doubles:
        view = project_of(start, settings_at(moves)).tracks[track]
        sides = view.gain * np.array(balance(view.pan)).diagonal()[:, None]
        misses = (sides * eq_response(view.effects[0], _CENTRES_HZ) - shape) / doubt
        return np.concatenate([misses.ravel(), _RESTRAINT * moves])

    def slopes(moves: Doubles) -> Doubles:  # The default step is lost in 32-bit parameters.
        return np.asarray(approx_fprime(moves, residuals, 0.01))

    best = least_squares(residuals, np.zeros(len(free)), slopes, ftol=3e-3, max_nfev=15)
    return float(best.cost), settings_at(best.x)
