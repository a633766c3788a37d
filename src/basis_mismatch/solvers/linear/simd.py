"""Blocks of 16 doubles as values in compiled code.

The solvers' inner loops are a few hundred numbers long. At that length the set-up and the tail of
an automatically vectorised loop cost as much as its body, and sums do not stay in registers.
Here a block is one LLVM vector, which is split into whatever registers the processor has. Blocks
add, subtract, multiply and divide, with each other and with numbers. Nothing checks bounds: work
arrays are padded to whole blocks.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled

LANES = 16
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)
# Callers do not pass an intrinsic's first argument, which type checkers cannot know.
_intrinsic: Callable[..., Any] = intrinsic

# For functions that allocate nothing: no reference counts, no checks for a zero divisor.
kernel = compiled(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)


@register_jitable
def padded(length: int) -> int:
    """`length`, rounded up to whole blocks."""
    return -(-length // LANES) * LANES


def workspace(rows: int, length: int) -> NDArray[np.float64]:
    """An uninitialised array of padded rows, each of which starts on a cache line."""
    width = padded(length)
    if rows * width < 4096:
        return np.empty((rows, width))
    memory = np.empty(rows * width + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + rows * width].reshape(rows, width)


class _Block(types.Type):
    pass


_block = _Block("Block")


@register_model(_Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, order)


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, value, ir.IntType(32)(0)), [0] * LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1]) if kind.ndim > 1 else [arguments[1]]
    kinds = index_kind if kind.ndim > 1 else [index_kind]
    index = [context.cast(builder, i, k, types.intp) for i, k in zip(index, kinds, strict=True)]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _DOUBLES.as_pointer())


def _contiguous(array: Any) -> bool:
    return array.dtype == types.float64 and array.layout == "C"


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The block that starts at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_block(array, index), generate) if _contiguous(array) else None


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a block, or a number in every lane, starting at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(_spread(builder, arguments[2]), address, align=8)

    return (types.void(array, index, value), generate) if _contiguous(array) else None


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing the block at `array[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(0, 8 * LANES, 64):
            builder.call(hint, [builder.gep(start, [word(line)]), word(0), word(3), word(1)])

    return (types.void(array, index), generate) if _contiguous(array) else None


def _unary(result: Any, operation: Callable[..., Any]) -> Any:
    def typed(_: Any, a: Any) -> Any:
        return result(a), lambda _c, builder, _s, x: operation(builder, _spread(builder, x[0]))

    return _intrinsic(typed)


def _binary(operation: Callable[..., Any]) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        def generate(_c: Any, builder: Any, _s: Any, x: Any) -> Any:
            return operation(builder, _spread(builder, x[0]), _spread(builder, x[1]))

        return _block(a, b), generate

    return _intrinsic(typed)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _magnitude(builder: Any, a: Any) -> Any:
    bits = builder.and_(builder.bitcast(a, _INTEGERS), _INTEGERS([2**63 - 1] * LANES))
    return builder.bitcast(bits, _DOUBLES)


def _fold(builder: Any, operation: Callable[..., Any], a: Any) -> Any:
    while (half := a.type.count // 2) > 0:
        low, high = (_shuffle(builder, a, [*range(s, s + half)]) for s in (0, half))
        a = operation(builder, low, high)
    return builder.extract_element(a, ir.IntType(32)(0))


def _define(symbol: Any, name: str) -> None:
    operands = [(_block, _block), (_block, types.float64), (types.float64, _block)]
    type_callable(symbol)(lambda _: lambda a, b: _block if (a, b) in operands else None)

    def generate(_c: Any, builder: Any, _s: Any, x: Any) -> Any:
        return _arithmetic(name)(builder, _spread(builder, x[0]), _spread(builder, x[1]))

    for pair in operands:
        lower_builtin(symbol, *pair)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

spread = _unary(_block, lambda _, a: a)
magnitude = _unary(_block, _magnitude)
larger = _binary(_larger)  # the second argument wherever either is NaN
total = _unary(types.float64, lambda builder, a: _fold(builder, _arithmetic("fadd"), a))


@_intrinsic
def with_sign_of(_: Any, a: Any, b: Any) -> Any:
    """a·sign(b)."""

    def generate(_c: Any, builder: Any, _s: Any, x: Any) -> Any:
        signs = builder.and_(builder.bitcast(x[1], _INTEGERS), _INTEGERS([-(2**63)] * LANES))
        return builder.bitcast(builder.xor(builder.bitcast(x[0], _INTEGERS), signs), _DOUBLES)

    return _block(a, b), generate


def _tag_mask(builder: Any, width: Any) -> Any:
    """Ones in as many low bits as an index below `width` needs."""
    return builder.lshr(width.type(-1), builder.ctlz(width, ir.IntType(1)(0)))


@_intrinsic
def tagged(_: Any, keys: Any, start: Any, width: Any) -> Any:
    """|keys| with the block's start in the lowest bits, so that a maximum carries its position.

    Keys that agree to about `width` units in the last place tie, and the first of them wins.
    """

    def generate(_c: Any, builder: Any, _s: Any, x: Any) -> Any:
        keep = builder.xor(_tag_mask(builder, x[2]), x[2].type(2**63 - 1))
        tag = builder.sub(builder.sub(x[2], x[2].type(LANES)), x[1])
        bits = builder.and_(builder.bitcast(x[0], _INTEGERS), _spread(builder, keep))
        return builder.bitcast(builder.or_(bits, _spread(builder, tag)), _DOUBLES)

    return _block(keys, types.int64, types.int64), generate


@_intrinsic
def position(_: Any, best: Any, width: Any) -> Any:
    """The index of the largest key, given the lane-wise maximum of `tagged` blocks."""

    def generate(_c: Any, builder: Any, _s: Any, x: Any) -> Any:
        lanes = _INTEGERS([*reversed(range(LANES))])
        keys = builder.bitcast(builder.or_(builder.bitcast(x[0], _INTEGERS), lanes), _DOUBLES)
        bits = builder.bitcast(_fold(builder, _larger, keys), x[1].type)
        return builder.sub(
            builder.sub(x[1], x[1].type(1)), builder.and_(bits, _tag_mask(builder, x[1]))
        )

    return types.int64(best, types.int64), generate
