import numpy as np
import pytest

from tomori_env.audio.fft import POINT, Fft, transform
from tomori_env.audio.lanes import LANES, aligned


@pytest.mark.parametrize("size", [16, 32, 512, 1024, 4096, 8192])
def test_each_lane_holds_the_spectrum_of_its_frame(size):
    start, hop, window = 3, size // 4, np.hanning(size)
    left, right = np.random.default_rng(0).standard_normal((2, 5 * size), np.float32)
    fft, work = Fft.of(window), aligned(size * POINT)
    transform(fft, left, right, start, hop, work)

    real, imaginary = work.reshape(size, 2, LANES)[fft.positions[:-1] // POINT].transpose(1, 2, 0)
    frames = np.lib.stride_tricks.sliding_window_view(left + 1j * right, size)[start::hop][:LANES]
    np.testing.assert_allclose(
        real + 1j * imaginary, np.fft.fft(frames * window), atol=1e-6 * size**0.5
    )
