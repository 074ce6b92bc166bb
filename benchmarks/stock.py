"""The baselines: the same work on pedalboard and auraloss, and the floors under any solution."""

import subprocess
import sys

import auraloss
import numpy as np
import pedalboard
import pyloudnorm
import scipy.fft
import scipy.signal
import torch

from benchmarks.timing import Baselines, best

_SIZES = [512, 1024, 4096]
_RATE = 30_000
_ECHO = "import lupa.lua54\nwhile True: print(lupa.lua54.LuaRuntime().execute(input()), flush=True)"


def baselines() -> Baselines:
    """Measure them on noise, over a 15 s and a 20 s excerpt."""
    torch.set_num_threads(1)
    noise = np.random.default_rng(1).standard_normal
    first, second = ([noise((2, s * 48_000), np.float32) / 20 for s in (15, 20)] for _ in "ab")
    distance = _StockDistance()
    # Eight windows of 2.8 s, left and right, at a hop of a quarter of each size.
    frames = [noise((2, 4 * 84_000 // size + 1, size), np.float32) for size in _SIZES]
    return Baselines(
        best(lambda: [_render(excerpt) for excerpt in first], 3),
        best(lambda: list(map(distance, first, second)), 3),
        8 * best(lambda: list(map(scipy.fft.rfft, frames))),
        _lua_round_trip(),
    )


def _render(excerpt: np.ndarray) -> np.ndarray:
    """Eight tracks with four EQ bands and a fader; four have a compressor, and two a reverb."""
    mix = np.zeros_like(excerpt)
    for track in range(8):
        board = pedalboard.Pedalboard([pedalboard.LowShelfFilter(100, 2)])
        for frequency_hz in (300, 1000):
            board.append(pedalboard.PeakFilter(frequency_hz, 2))
        board.append(pedalboard.HighShelfFilter(5000, 1))
        if track < 4:
            board.append(pedalboard.Compressor(-24, 3))
        if track < 2:
            board.append(pedalboard.Reverb())
        board.append(pedalboard.Gain(-3))
        mix += board(excerpt, 48_000)
    return mix


class _StockDistance:
    """The paper's distance of one excerpt, with the A-weighting applied by FFT to be fair."""

    def __init__(self) -> None:
        self.taps = auraloss.perceptual.FIRFilter("aw", fs=_RATE).fir.weight.numpy()[0]
        self.loss = auraloss.freq.MultiResolutionSTFTLoss(
            _SIZES,
            [n // 4 for n in _SIZES],
            _SIZES,
            scale="mel",
            n_bins=96,
            sample_rate=_RATE,
            eps=1e-4,
        )

    def __call__(self, first: np.ndarray, second: np.ndarray) -> float:
        pairs = zip(self._views(first), self._views(second), strict=True)
        return float(np.mean([self.loss(a, b).item() for a, b in pairs]))

    def _views(self, excerpt: np.ndarray) -> list[torch.Tensor]:
        audio = scipy.signal.resample_poly(excerpt.astype(float), 5, 8, axis=1)[:, 5 * _RATE :]
        audio *= 10 ** (-(23 + pyloudnorm.Meter(_RATE).integrated_loudness(audio.T)) / 20)
        views = []
        for end in range(114_000, audio.shape[1] + 1, 84_000):
            left, right = scipy.signal.oaconvolve(
                audio[:, end - 84_000 : end], self.taps, "same", 1
            )
            views += [left, right, left + right, left - right]
        return [torch.from_numpy(view).float().view(1, 1, -1) for view in views]


def _lua_round_trip() -> float:
    """One line sent to another process, run in a fresh Lua state, and answered."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", _ECHO], text=True, bufsize=1, **pipes) as echo:

        def ask() -> str:
            echo.stdin.write("return 2\n")
            return echo.stdout.readline()

        return best(lambda: [ask() for _ in range(500)]) / 500
