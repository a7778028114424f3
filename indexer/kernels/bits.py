"""Bit-level reads, varints and SIMD byte search, as numba intrinsics.

Reads and writes take eight bytes at a time, so an array needs PADDING spare bytes at its end.
"""

from functools import reduce
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils

from indexer.kernels.arrays import Bytes
from indexer.kernels.jit import inlined

PADDING = 8
WINDOW = 64  # bytes that a `byte_finder` looks at

_intrinsic: Any = extending.intrinsic
_cgutils: Any = cgutils
_ir: Any = _cgutils.ir


def _word_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    if context.enable_boundscheck:
        for index in (arguments[1], builder.add(arguments[1], arguments[1].type(PADDING - 1))):
            _cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), arguments[1].type.as_pointer())


def _load(_: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_word_pointer(context, builder, signature, arguments), align=1)

    return types.int64(data, types.int64), generate


def _store(_: Any, data: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _word_pointer(context, builder, signature, arguments), align=1)

    return types.void(data, types.int64, types.int64), generate


def _view(_: Any, address: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, one = context.make_array(signature.return_type)(context, builder), arguments[1].type(1)
        data = builder.inttoptr(arguments[0], array.data.type)
        context.populate_array(
            array, data=data, shape=[arguments[1]], strides=[one], itemsize=one, meminfo=None
        )
        return array._getvalue()

    return types.uint8[::1](types.int64, types.int64), generate


def _width(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(arguments[0].type(64), builder.ctlz(arguments[0], _cgutils.false_bit))

    return types.int64(types.int64), generate


def _lowest(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], _cgutils.false_bit)

    return types.int64(types.int64), generate


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), _cgutils.voidptr_t)
        number = _ir.IntType(32)
        kind = _ir.FunctionType(_ir.VoidType(), [address.type, number, number, number])
        function = _cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # to read, to keep, as data

    return types.void(array, types.int64), generate


def byte_finder(*ranges: bytes) -> Any:
    """Makes `(data, at)`: a bit for each of WINDOW bytes, set if it is in a range such as b"az"."""

    def find(_: Any, data: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = _ir.VectorType(_ir.IntType(8), WINDOW)
            start = _word_pointer(context, builder, signature, arguments)
            window = builder.load(builder.bitcast(start, vector.as_pointer()), align=1)
            tests = (
                builder.icmp_unsigned(
                    "<=", builder.sub(window, vector([low] * WINDOW)), vector([high - low] * WINDOW)
                )
                for low, high in ranges
            )
            return builder.bitcast(reduce(builder.or_, tests), _ir.IntType(WINDOW))

        return types.int64(data, types.int64), generate

    return _intrinsic(find)


load = _intrinsic(_load)  # (data, at): eight bytes as a little-endian integer
store = _intrinsic(_store)  # (data, at, value)
bit_width = _intrinsic(_width)  # (value): how many bits it needs
lowest_bit = _intrinsic(_lowest)  # (value): the place of its lowest set bit, or 64
prefetch = _intrinsic(_prefetch)  # (array, at): start to fetch an element, counted flat; it need not exist
view = _intrinsic(_view)  # (address, size): an array over memory that the caller keeps mapped


@inlined
def read_bits(data: Bytes, bit: int, width: int) -> int:
    value: int = (load(data, bit >> 3) >> (bit & 7)) & ((1 << width) - 1)
    return value


@inlined
def copy_bytes(data: Bytes, start: int, end: int, out: Bytes, at: int) -> int:
    """Returns where the copy ends. Up to seven bytes after that are spoiled."""
    for offset in range(0, end - start, 8):
        store(out, at + offset, load(data, start + offset))
    return at + end - start


@inlined
def read_varint(data: Bytes, at: int) -> tuple[int, int]:
    """The LEB128 integer at `at`, and where it ends."""
    value = shift = 0
    while True:
        byte = int(np.int64(data[at]))
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
        shift += 7


@inlined
def write_varint(data: Bytes, at: int, value: int) -> int:
    while value >= 128:
        data[at] = (value & 127) | 128
        value >>= 7
        at += 1
    data[at] = value
    return at + 1
