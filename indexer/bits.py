"""Bits and variable-length integers in byte arrays, for kernels.

Reads and writes take eight bytes at a time, so an array needs PADDING spare bytes at its end.
"""

from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils

from indexer.arrays import Bytes
from indexer.jit import inner

PADDING = 8

_intrinsic: Any = extending.intrinsic
_cgutils: Any = cgutils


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


load = _intrinsic(_load)  # (data, at): eight bytes as a little-endian integer
store = _intrinsic(_store)  # (data, at, value)
bit_width = _intrinsic(_width)  # (value): how many bits it needs
view = _intrinsic(_view)  # (address, size): an array over memory that the caller keeps mapped


@inner
def read_bits(data: Bytes, bit: int, width: int) -> int:
    value: int = (load(data, bit >> 3) >> (bit & 7)) & ((1 << width) - 1)
    return value


@inner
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


@inner
def write_varint(data: Bytes, at: int, value: int) -> int:
    while value >= 128:
        data[at] = (value & 127) | 128
        value >>= 7
        at += 1
    data[at] = value
    return at + 1
