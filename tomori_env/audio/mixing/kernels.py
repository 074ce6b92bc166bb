"""What all the mixer's kernels share, and those that add and multiply planes."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.np.numpy_support import carray
from numpy.typing import NDArray

from tomori_env.audio.jit import cached_jit
from tomori_env.audio.lanes import LANES, Floats, Lanes, larger, load, smaller, spread, store
from tomori_env.audio.media import Audio

BLOCK = 512
"""Frames between updates of automated parameters, as in REAPER. Planes hold whole blocks."""
SILENT = 1e-15
"""Feedback paths drop what is quieter (-300 dB), since denormal numbers are very slow."""

Doubles: TypeAlias = NDArray[np.float64]
Control: TypeAlias = float | Doubles
"""A value that is fixed, or one value for each block."""

_STRIDE = 2 * LANES
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic(
    prefer_literal=True
)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use. Nothing is reordered, so results repeat to the bit."""
    return cached_jit(error_model="numpy", fastmath={"contract"})(function)


def table(*controls: Control) -> Doubles:
    """Controls as columns: one row if all are fixed, or else one row for each block."""
    if any(isinstance(control, np.ndarray) for control in controls):
        return np.stack(np.broadcast_arrays(*controls), axis=1, dtype=np.float64)
    return np.array([controls], np.float64)


@compiled
def row_at(rows: Doubles, frame: int) -> Any:
    """The row of a `table` that holds at a frame."""
    return rows[min(frame // BLOCK, len(rows) - 1)]


@compiled
def flushed(value: Lanes) -> Lanes:
    """Zero in each lane that is below `SILENT`."""
    return value - smaller(larger(value, spread(-SILENT)), spread(SILENT))


@_intrinsic
def shifted(context: Any, earlier: Any, current: Any, by: Any) -> Any:
    """The samples `by` (a constant) before those of `current`, which follows `earlier`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = [LANES + lane - by.literal_value for lane in range(LANES)]
        return builder.shuffle_vector(*values[:2], ir.VectorType(ir.IntType(32), LANES)(lanes))

    return current(earlier, current, by), lower


@compiled
def multiply(out: Audio, first: Floats, second: Floats) -> None:
    """The product of two planes."""
    product = out[0]
    for at in range(0, len(product), LANES):
        store(product, at, flushed(load(first, at) * load(second, at)))


@compiled
def ramp(out: Audio, values: Doubles) -> None:
    """A plane that runs straight from each block's value to the next one's."""
    for block in range(len(values)):
        first = values[block]
        slope = (values[min(block + 1, len(values) - 1)] - first) / BLOCK
        samples = out[0, block * BLOCK :]
        for at in range(BLOCK):
            samples[at] = first + slope * at


def mix(out: Audio, *arguments: Any) -> None:
    """Weighted sums of planes. The planes are followed by their gains, a row for each output."""
    *planes, gains = arguments
    addresses = np.array([plane.ctypes.data for plane in planes], np.uintp)
    for first in range(0, len(out), 2):
        second = min(first + 1, len(out) - 1)
        _mix_pair(out[first], out[second], addresses, gains[first], gains[second])


@_intrinsic
def _pointer(context: Any, address: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.float32)(address), lower  # type: ignore[no-untyped-call]


@compiled
def _mix_pair(
    left: Floats, right: Floats, addresses: NDArray[np.uintp], to_left: Doubles, to_right: Doubles
) -> None:
    # Each plane is read once and each sum written once: this loop is bound by memory.
    gains = np.empty((2, len(addresses)), np.float32)
    for index in range(len(addresses)):
        gains[0, index], gains[1, index] = to_left[index], to_right[index]
    last = np.empty(2 * _STRIDE, np.float32)
    for at in range(0, len(left), _STRIDE):
        left_0 = left_1 = right_0 = right_1 = spread(0.0)
        for index in range(len(addresses)):
            plane = carray(_pointer(addresses[index]), at + _STRIDE)
            early, late = load(plane, at), load(plane, at + LANES)
            left_gain, right_gain = spread(gains[0, index]), spread(gains[1, index])
            left_0, left_1 = left_0 + early * left_gain, left_1 + late * left_gain
            right_0, right_1 = right_0 + early * right_gain, right_1 + late * right_gain
        if at + _STRIDE <= len(left):
            _store_two(left, at, left_0, left_1)
            _store_two(right, at, right_0, right_1)
        else:
            _store_two(last, 0, left_0, left_1)
            _store_two(last, _STRIDE, right_0, right_1)
    rest = len(left) % _STRIDE
    for index in range(rest):
        left[len(left) - rest + index] = last[index]
        right[len(left) - rest + index] = last[_STRIDE + index]


@compiled
def _store_two(target: Floats, at: int, early: Lanes, late: Lanes) -> None:
    store(target, at, early)
    store(target, at + LANES, late)
