"""Blocks of 16 real or complex numbers as values in compiled code.

The solvers' inner loops are a few hundred numbers long. At that length the set-up and the tail of
an automatically vectorised loop cost as much as its body, and sums do not stay in registers.
Here a block is one LLVM vector, which is split into whatever registers the processor has. Blocks
add, subtract, multiply and divide, with each other and with numbers. Nothing checks bounds: work
arrays are padded to whole blocks.

A block has the type of the array that it is loaded from, so one source serves both fields. A
complex block keeps its parts interleaved, as in memory, and does not divide or compare.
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
_PAIRS = ir.VectorType(ir.DoubleType(), 2 * LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)
# Callers do not pass an intrinsic's first argument, which type checkers cannot know.
_intrinsic: Callable[..., Any] = intrinsic

# For functions that allocate nothing: no reference counts, no checks for a zero divisor.
kernel = compiled(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)


@register_jitable
def padded(length: int) -> int:
    """`length`, rounded up to whole blocks."""
    return -(-length // LANES) * LANES


@register_jitable
def workspace(rows: int, length: int, dtype: Any) -> NDArray[Any]:
    """An uninitialised array of padded rows, each of which starts on a cache line."""
    width = padded(length)
    memory = np.empty(rows * width + 8, dtype)
    start = -np.int64(memory.ctypes.data) % 64 // memory.itemsize
    return memory[start : start + rows * width].reshape(rows, width)


class _Block(types.Type):
    pass


_block, _complex_block = _Block("Block"), _Block("ComplexBlock")
_BLOCKS = {types.float64: _block, types.complex128: _complex_block}


@register_model(_Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES if kind == _block else _PAIRS)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, order)


def _spread(builder: Any, value: Any, count: int = LANES) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, value, ir.IntType(32)(0)), [0] * count)


def _pairs(builder: Any, a: Any, first: int, second: int) -> Any:
    """Each complex number of a block, made anew from these two of its parts."""
    return _shuffle(builder, a, [2 * j + part for j in range(LANES) for part in (first, second)])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1]) if kind.ndim > 1 else [arguments[1]]
    kinds = index_kind if kind.ndim > 1 else [index_kind]
    index = [context.cast(builder, i, k, types.intp) for i, k in zip(index, kinds, strict=True)]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, context.get_value_type(_BLOCKS[kind.dtype]).as_pointer())


def _contiguous(array: Any) -> bool:
    return array.dtype in _BLOCKS and array.layout == "C"


@_intrinsic
def zeros(_: Any, array: Any) -> Any:
    """A block of zeros, real or complex as `array` is."""
    kind = _BLOCKS[array.dtype]
    return kind(array), lambda context, *_: context.get_constant_null(kind)


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The block that starts at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_BLOCKS[array.dtype](array, index), generate) if _contiguous(array) else None


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a block, or a real number in every part of every lane, starting at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        count = _DOUBLES.count if array.dtype == types.float64 else _PAIRS.count
        builder.store(_spread(builder, arguments[2], count), address, align=8)

    return (types.void(array, index, value), generate) if _contiguous(array) else None


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing the block at `array[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(0, array.dtype.bitwidth // 8 * LANES, 64):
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


def _fold(builder: Any, operation: Callable[..., Any], a: Any, lane: int = 0) -> Any:
    """Reduce a real block, or the real (0) or imaginary (1) parts of a complex one."""
    parts = a.type.count // LANES
    while (half := a.type.count // 2) >= parts:
        low, high = (_shuffle(builder, a, [*range(s, s + half)]) for s in (0, half))
        a = operation(builder, low, high)
    return builder.extract_element(a, ir.IntType(32)(lane))


def _complex_arithmetic(name: str) -> Callable[..., Any]:
    # With this freedom, adding a product to a sum takes two fused operations.
    flags = ["contract", "reassoc"]

    def operate(builder: Any, a: Any, b: Any) -> Any:
        if a.type != _PAIRS:
            a, b = b, a
        if name != "fmul" or b.type == ir.DoubleType():
            return getattr(builder, name)(a, _spread(builder, b, 2 * LANES), flags=flags)
        if b.type == _PAIRS:
            real, imaginary = (_pairs(builder, b, part, part) for part in (0, 1))
        else:
            real, imaginary = (
                _spread(builder, builder.extract_value(b, part), 2 * LANES) for part in (0, 1)
            )
        signed = builder.fmul(imaginary, _PAIRS([-1.0, 1.0] * LANES))
        crossed = builder.fmul(_pairs(builder, a, 1, 0), signed, flags=flags)
        return builder.fadd(builder.fmul(a, real, flags=flags), crossed, flags=flags)

    return operate


def _define(symbol: Any, name: str, *complex_partners: Any) -> None:
    results = {}

    def generate(_c: Any, builder: Any, signature: Any, x: Any) -> Any:
        if signature.return_type == _complex_block:
            return _complex_arithmetic(name)(builder, *x)
        return _arithmetic(name)(builder, _spread(builder, x[0]), _spread(builder, x[1]))

    for block, partners in (_block, (_block, types.float64)), (_complex_block, complex_partners):
        for partner in partners:
            results[block, partner] = results[partner, block] = block
    type_callable(symbol)(lambda _: lambda a, b: results.get((a, b)))
    for pair in results:
        lower_builtin(symbol, *pair)(generate)


_define(operator.add, "fadd", _complex_block)
_define(operator.sub, "fsub", _complex_block)
_define(operator.mul, "fmul", _complex_block, types.complex128, types.float64)
_define(operator.truediv, "fdiv")

spread = _unary(_block, lambda _, a: a)
magnitude = _unary(_block, _magnitude)
larger = _binary(_larger)  # the second argument wherever either is NaN


@_intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of a block."""

    def generate(context: Any, builder: Any, _s: Any, x: Any) -> Any:
        if a == _block:
            return _fold(builder, _arithmetic("fadd"), x[0])
        parts = [_fold(builder, _arithmetic("fadd"), x[0], lane) for lane in (0, 1)]
        return cgutils.make_anonymous_struct(builder, parts)

    return (types.float64 if a == _block else types.complex128)(a), generate


@_intrinsic
def conjugate(_: Any, a: Any) -> Any:
    """The complex conjugate of a block."""

    def generate(_c: Any, builder: Any, _s: Any, x: Any) -> Any:
        return x[0] if a == _block else builder.fmul(x[0], _PAIRS([1.0, -1.0] * LANES))

    return a(a), generate


def _squared_pairs(builder: Any, a: Any) -> Any:
    squares = _arithmetic("fmul")(builder, a, a)
    return builder.fadd(*(_shuffle(builder, squares, [*range(s, 2 * LANES, 2)]) for s in (0, 1)))


@_intrinsic
def squared(_: Any, a: Any) -> Any:
    """|a|², of a number or of each number in a block."""

    def generate(_c: Any, builder: Any, _s: Any, x: Any) -> Any:
        if a == types.complex128:
            parts = [builder.extract_value(x[0], part) for part in (0, 1)]
            return builder.fadd(*(builder.fmul(part, part) for part in parts))
        if a == _complex_block:
            return _squared_pairs(builder, x[0])
        return _arithmetic("fmul")(builder, x[0], x[0])

    return (_block if isinstance(a, _Block) else types.float64)(a), generate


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

    Complex keys are squared. Keys that agree to about `width` units in the last place tie, and the
    first of them wins.
    """

    def generate(_c: Any, builder: Any, _s: Any, x: Any) -> Any:
        keep = builder.xor(_tag_mask(builder, x[2]), x[2].type(2**63 - 1))
        tag = builder.sub(builder.sub(x[2], x[2].type(LANES)), x[1])
        real = x[0] if keys == _block else _squared_pairs(builder, x[0])
        bits = builder.and_(builder.bitcast(real, _INTEGERS), _spread(builder, keep))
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
