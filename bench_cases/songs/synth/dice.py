"""Random choices that stay the same on every version of Python and NumPy."""

import hashlib
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


class Dice:
    """A named stream on `RandomState`, which NumPy has frozen (NEP 19), unlike `Generator`."""

    def __init__(self, *names: object) -> None:
        digest = hashlib.sha256(" ".join(map(str, names)).encode()).digest()
        self._state = np.random.RandomState(np.frombuffer(digest, "<u4"))

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._state.random_sample()

    def around(self, spread: float) -> float:
        """A normal deviate."""
        return spread * self._state.standard_normal()

    def chance(self, probability: float) -> bool:
        return self.between(0, 1) < probability

    def below(self, count: int) -> int:
        return int(self.between(0, count))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def many(self, low: float, high: float, count: int) -> NDArray[np.float64]:
        return low + (high - low) * self._state.random_sample(count)
