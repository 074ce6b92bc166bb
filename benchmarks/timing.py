"""Clocks, and the rows that the benchmarks report."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import NamedTuple


class Row(NamedTuple):
    """One measurement. `ratio` compares it with a baseline from the same run."""

    work: str
    figure: str
    ratio: str = ""
    target: str = ""


class Baselines(NamedTuple):
    """What the ratios are taken against, in seconds."""

    stock_render: float
    stock_distance: float
    floor_fft: float
    floor_lua_round_trip: float

    @property
    def stock_episode(self) -> float:
        """One render, and its distances from the before-state and the reference."""
        return self.stock_render + 2 * self.stock_distance

    @property
    def stock_new_case(self) -> float:
        """The same, with the case's own two renders and two distances."""
        return 3 * self.stock_render + 4 * self.stock_distance


def seconds(work: Callable[[], object]) -> float:
    """The wall-clock time of one call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(work: Callable[[], object], runs: int = 5) -> float:
    """The shortest of several calls, after one that warms up."""
    return min([seconds(work) for _ in range(runs + 1)][1:])


def mean(works: Iterable[Callable[[], object]]) -> float:
    """The mean time of different calls, for work that caches would spoil if it were repeated."""
    return fmean(map(seconds, works))


def python(code: str) -> str:
    """What a fresh interpreter prints."""
    return subprocess.check_output([sys.executable, "-c", code], text=True)


def duration(time_s: float) -> str:
    """A time, to three digits."""
    scale, unit = (1, "s") if time_s >= 1 else (1e3, "ms") if time_s >= 1e-3 else (1e6, "µs")
    return f"{time_s * scale:.3g} {unit}"
