"""String sort in one buffer: by packed prefix, then a merge sort of the ties."""

import numpy as np

from indexer.kernels.arrays import Bytes, Int32s, Int64s
from indexer.kernels.bits import PADDING, copy_bytes, load, lowest_bit
from indexer.kernels.jit import inlined, no_alloc

_NEWLINE = ord("\n")  # lower than any byte of a word, so a word sorts before those that it begins


@no_alloc
def _key_lines(data: Bytes, starts: Int64s, line_bits: int, keys: Int64s) -> None:
    """A key is as many of a line's first bits as there is room for, and then the line's number."""
    for line in range(len(keys)):
        prefix = 0
        for at in range(starts[line], starts[line] + 7):
            prefix = prefix << 8 | data[min(at, starts[line + 1] - 1)]
        keys[line] = (prefix << 7 >> line_bits << line_bits) | line


@inlined
def _precedes(data: Bytes, starts: Int64s, line: int, other: int) -> bool:
    offset, size = 0, starts[line + 1] - starts[line]
    while offset < size:
        differences = load(data, starts[line] + offset) ^ load(data, starts[other] + offset)
        if differences:
            offset += lowest_bit(differences) >> 3
            return bool(data[starts[line] + offset] < data[starts[other] + offset])
        offset += 8
    return False


@inlined
def _merge(
    data: Bytes, starts: Int64s, order: Int64s, spare: Int64s, low: int, middle: int, end: int
) -> None:
    for place in range(low, middle):
        spare[place] = order[place]
    left, right = low, middle
    while left < middle:
        if right < end and _precedes(data, starts, order[right], spare[left]):
            order[left + right - middle] = order[right]
            right += 1
        else:
            order[left + right - middle] = spare[left]
            left += 1


@no_alloc
def _finish(data: Bytes, starts: Int64s, line_bits: int, order: Int64s, spare: Int64s, out: Bytes) -> None:
    """Turn sorted keys into line numbers, merge-sort those of equal prefixes, and copy the lines out."""
    first = written = 0
    while first < len(order):
        end, prefix, width = first, order[first] >> line_bits, 1
        while end < len(order) and order[end] >> line_bits == prefix:
            order[end] &= (1 << line_bits) - 1
            end += 1
        while width < end - first:
            for low in range(first, end - width, 2 * width):
                _merge(data, starts, order, spare, low, low + width, min(low + 2 * width, end))
            width *= 2
        for place in range(first, end):
            written = copy_bytes(data, starts[order[place]], starts[order[place] + 1], out, written)
        first = end


def line_starts(lines: bytes) -> Int64s:
    """Where each line starts, and last where the text ends. A line feed ends every line."""
    return np.concatenate([[0], np.flatnonzero(np.frombuffer(lines, np.uint8) == _NEWLINE) + 1])


def sort_lines(lines: bytes) -> tuple[bytes, Int32s]:
    """Distinct lines in order, and the place that each of them took."""
    data, starts = np.frombuffer(lines + bytes(PADDING), np.uint8), line_starts(lines)
    order, out = np.empty(len(starts) - 1, np.int64), np.empty(len(data), np.uint8)
    _key_lines(data, starts, len(order).bit_length(), order)
    order.sort()
    _finish(data, starts, len(order).bit_length(), order, np.empty_like(order), out)
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return out[: len(lines)].tobytes(), places
