"""Means, variances and covariance of two signals, in one pass."""

import math
from typing import NamedTuple

import numpy as np

from tomori_env.audio.jit import cached_jit
from tomori_env.audio.lanes import Floats, kernel_input


class Moments(NamedTuple):
    """Float64 statistics of two signals, x and y. A constant signal has a variance of exactly 0."""

    mean_x: float
    mean_y: float
    variance_x: float
    variance_y: float
    covariance: float

    @classmethod
    def of(cls, x: Floats, y: Floats) -> "Moments":
        if x.shape != y.shape or not x.size:
            raise ValueError(f"Signals need equal, non-empty shapes, not {x.shape} and {y.shape}")
        return cls(*_moments(kernel_input(x), kernel_input(y)))

    @property
    def finite(self) -> bool:
        """Whether every sample of both signals is finite."""
        return math.isfinite(self.mean_x + self.mean_y)

    @property
    def correlation(self) -> float | None:
        """Pearson's coefficient at zero lag. None if either signal is constant."""
        scale = self.variance_x * self.variance_y
        return min(max(self.covariance / math.sqrt(scale), -1.0), 1.0) if scale > 0 else None


@cached_jit(fastmath={"reassoc", "contract"})
def _moments(x: Floats, y: Floats) -> tuple[float, float, float, float, float]:
    # Counting from the first sample keeps a large offset from swamping the variance.
    x0, y0 = np.float64(x[0]), np.float64(y[0])
    sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
    for n in range(len(x)):
        dx, dy = x[n] - x0, y[n] - y0
        sum_x += dx
        sum_y += dy
        sum_xx += dx * dx
        sum_yy += dy * dy
        sum_xy += dx * dy
    n = len(x)
    mean_x, mean_y = sum_x / n, sum_y / n
    return (
        x0 + mean_x,
        y0 + mean_y,
        sum_xx / n - mean_x * mean_x,
        sum_yy / n - mean_y * mean_y,
        sum_xy / n - mean_x * mean_y,
    )
