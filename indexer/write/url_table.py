"""URL table: where the analysed chunks store each address, so that a change is found by binary search."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from indexer.codec.container import SectionFile, pack_sections, write_whole
from indexer.codec.verified import open_verified
from indexer.errors import CorruptIndexError
from indexer.kernels.arrays import Int64s, joined, offsets_of, rows_of
from indexer.write.chunk_state import ChunkState, addresses_in

SUFFIX = ".urls"


def file_name(sidecar: str) -> str:
    return Path(sidecar).stem + SUFFIX


def _sorted_addresses(states: Sequence[ChunkState]) -> dict[str, Int64s]:
    """Each fingerprint, and its item by number through the chunks."""
    bases = offsets_of([len(state.held) for state in states])
    room = sum(len(state.live) + len(state.chunk.skipped) for state in states)
    keys, items, end = np.empty(room, np.int64), np.empty(room, np.int64), 0
    for state, base in zip(states, bases, strict=False):
        own, places = addresses_in(state.chunk)
        keys[end : end + len(own)], items[end : end + len(own)] = own, places + base
        end += len(own)
    order = np.argsort(keys[:end])
    return {"keys": keys[order], "items": items[order]}


def open_table(path: Path, analysed: Sequence[ChunkState]) -> SectionFile:
    """It is made again if it is missing or damaged."""
    with suppress(CorruptIndexError):
        if (table := open_verified(path)).notes["chunks"] == [state.path.name for state in analysed]:
            return table
    names = [state.path.name for state in analysed]
    write_whole(path, pack_sections(_sorted_addresses(analysed), ("keys", "items"), chunks=names), True)
    return open_verified(path)


def find_items(table: SectionFile, states: Sequence[ChunkState], urls: Int64s) -> tuple[Int64s, Int64s]:
    """Every item that has one of the URLs, dead or live: the URL's place, and the item's through `states`."""
    count, found, items = len(table.notes["chunks"]), [], []
    base = sum(len(state.held) for state in states[:count])
    for addresses, first_item in ((table, 0), (_sorted_addresses(states[count:]), base)):
        firsts, ends = (addresses["keys"].searchsorted(urls, side) for side in ("left", "right"))
        found.append(np.repeat(np.arange(len(urls)), ends - firsts))
        items.append(addresses["items"][rows_of(firsts, ends - firsts)] + first_item)
    return joined(found, np.int64), joined(items, np.int64)
