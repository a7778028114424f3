"""Array type aliases, and offset (CSR) operations on ragged arrays."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from indexer.kernels import scratch

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]


def array_of(values: Sequence[float], dtype: type[np.generic]) -> Array:
    """Twice as fast as `np.array`, which first looks at every value for its shape."""
    return np.fromiter(values, dtype, len(values))


def offsets_of(sizes: Array | Sequence[int]) -> Int64s:
    """Where each run starts when runs of these sizes lie end to end, and last where they end."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners_of(offsets: Array) -> Int32s:
    """For each row, the number of the run that holds it."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def rows_of(starts: Array, sizes: Array) -> Int64s:
    """The row numbers of the given runs, end to end."""
    offsets = offsets_of(sizes)
    rows: Int64s = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
    return rows


def run_starts(*columns: Array) -> Flags:
    """Which rows differ from the row before them, in any column."""
    starts = np.zeros(len(columns[0]), np.bool_)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def joined(arrays: Iterable[Array], dtype: DTypeLike) -> Array:
    """The arrays flat and end to end, as a scratch array; there may be none."""
    spool = scratch.Spool(dtype)
    for array in arrays:
        spool.append(np.asarray(array))
    return spool.array()


def places_of(flags: Flags) -> Int32s:
    """`np.flatnonzero`, as a scratch array."""
    return joined((np.flatnonzero(flags[part]) + part.start for part in scratch.slices(len(flags))), np.int32)


def cuts_of(sizes: Array, limit: int) -> Iterator[slice]:
    """Cut rows into the fewest slices of about equal size that are each near `limit` or under it."""
    offsets = offsets_of(sizes)
    count = max(1, -(-int(offsets[-1]) // limit))
    starts = np.unique(np.searchsorted(offsets, np.arange(count) * (offsets[-1] / count))).tolist()
    for start, end in zip(starts, [*starts[1:], len(sizes)], strict=True):
        if start < end:
            yield slice(start, end)
