"""Sixteen float32 values as one number, for numba kernels.

Filters and FFTs vectorise badly along time. They vectorise perfectly across sixteen stretches of
audio, one in each lane, and the code then reads like the scalar algorithm. LLVM maps the type to
whichever vector registers the processor has.

An `_instruction` works only inside compiled code, which calls it without the first argument.
Arrays are flat, contiguous float32, and nothing checks their bounds.
"""

# mypy: allow-untyped-calls

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates
from numpy.typing import ArrayLike, NDArray

LANES = 16

Floats: TypeAlias = NDArray[np.float32]
Lanes: TypeAlias = Any
"""Supports `+`, `-`, `*` and `/` with other lanes."""


def aligned(*shape: int) -> Floats:
    """An uninitialised array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    memory = np.empty(size + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + size].reshape(shape)


def kernel_input(samples: ArrayLike) -> Floats:
    """A contiguous, read-only float32 view, or copy: each other kind would be compiled anew."""
    view = np.ascontiguousarray(samples, np.float32).view()
    view.flags.writeable = False
    return view


class _LanesType(types.Type):
    """The name under which numba knows sixteen lanes."""


_LANES = _LanesType("Lanes")
_SOURCE = types.Array(types.float32, 1, "C", readonly=True)
_TARGET = types.Array(types.float32, 1, "C")
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FRACTION_BITS, _EXPONENT_BIAS = 23, 127  # of IEEE 754 single precision


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _teach(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
    """Make numba compile a call of `function` to the LLVM code that `emit` writes."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        operands = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        result = emit(builder, *operands)
        if isinstance(result, list):
            return context.make_tuple(builder, signature.return_type, result)
        return context.get_dummy_value() if result is None else result

    template = templates.make_concrete_template(function.__name__, function, [signature])
    templates.infer_global(function, types.Function(templates.infer(template)))
    extending.lower_builtin(function, *signature.args)(lower)


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        _teach(emit, signature, emit)
        return emit

    return decorate


def _arithmetic(opcode: str) -> Callable[..., Any]:
    # "contract" allows fused multiply-adds and nothing else: results repeat to the bit.
    return lambda builder, a, b: getattr(builder, opcode)(a, b, flags=["contract"])


for _opcode, _operators in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv,),
}.items():
    for _operator in _operators:
        _teach(_operator, _LANES(_LANES, _LANES), _arithmetic(_opcode))


def _address(builder: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(array, [index], inbounds=True), _FLOATS.as_pointer())


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


@_instruction(_LANES(_SOURCE, types.intp))
def load(builder: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]`."""
    return builder.load(_address(builder, array, index), align=4)


@_instruction(types.void(_TARGET, types.intp, _LANES))
def store(builder: Any, array: Any, index: Any, value: Any) -> None:
    """`array[index : index + LANES] = value`."""
    builder.store(value, _address(builder, array, index), align=4)


@_instruction(_LANES(types.float32))
def spread(builder: Any, value: Any) -> Any:
    """The same number in every lane."""
    first = builder.insert_element(ir.Constant(_FLOATS, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _integers(0))


@_instruction(types.float64(_LANES))
def total(builder: Any, value: Any) -> Any:
    """The sum over the lanes, as a float64."""
    result = ir.DoubleType()(0)
    for lane in range(LANES):
        element = builder.extract_element(value, ir.IntType(32)(lane))
        result = builder.fadd(result, builder.fpext(element, ir.DoubleType()))
    return result


@_instruction(_LANES(_LANES, _LANES))
def larger(builder: Any, a: Any, b: Any) -> Any:
    """The maximum, lane by lane."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_instruction(_LANES(_LANES, _LANES))
def smaller(builder: Any, a: Any, b: Any) -> Any:
    """The minimum, lane by lane."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_instruction(_LANES(_LANES))
def sqrt(builder: Any, value: Any) -> Any:
    """The correctly rounded square root."""
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
    return builder.call(function, [value])


@_instruction(types.UniTuple(_LANES, 2)(_LANES))
def split_exponent(builder: Any, value: Any) -> list[Any]:
    """(m, e) with 1 <= m < 2 and m * 2**e equal to a positive, normal `value`."""
    bits, shift = builder.bitcast(value, _INTEGERS), _integers(_FRACTION_BITS)
    exponent = builder.sub(builder.lshr(bits, shift), _integers(_EXPONENT_BIAS))
    mantissa = builder.sub(bits, builder.shl(exponent, shift))
    return [builder.bitcast(mantissa, _FLOATS), builder.sitofp(exponent, _FLOATS)]


@_instruction(types.void(_SOURCE, types.intp, types.intp, _TARGET, types.intp, types.intp))
def transpose(
    builder: Any, source: Any, start: Any, stride: Any, target: Any, to: Any, to_stride: Any
) -> None:
    """`target[to + i * to_stride + j] = source[start + j * stride + i]` for i, j below LANES."""

    def row(first: Any, step: Any, number: int) -> Any:
        return builder.add(first, builder.mul(step, step.type(number)))

    rows = [load(builder, source, row(start, stride, number)) for number in range(LANES)]
    # Swap the off-diagonal quarters of ever smaller squares.
    for bit in (8, 4, 2, 1):
        upper = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
        lower = [source_lane + bit for source_lane in upper]
        rows = [
            builder.shuffle_vector(
                rows[number & ~bit],
                rows[number | bit],
                ir.Constant(_INTEGERS, lower if number & bit else upper),
            )
            for number in range(LANES)
        ]
    for number, value in enumerate(rows):
        store(builder, target, row(to, to_stride, number), value)
