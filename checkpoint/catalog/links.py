"""The link table, hash-partitioned: for each segment, a packed block for each 256th of the fingerprints.

Links outnumber visits tenfold, and as rows in key order each would cost a page of the table. A block is only
appended to, and takes 16 bytes a link. A look-up searches one block of each segment.
"""

import sqlite3
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from checkpoint.log.identity import fingerprint
from checkpoint.log.records import Visit
from parser import host_of

BUCKETS = range(-128, 128)  # a fingerprint's top byte
BUCKET_SHIFT = 56
#: The target's fingerprint, the offset of the visit that names it, and an id of `link_groups`.
ENTRY = struct.Struct("<qII")
#: (segment, entries) for a bucket.
BLOCKS = "SELECT segments.id, entries FROM segments CROSS JOIN links ON links.id = segments.id * 256 + ?"


class LinkWriter:
    """Collects the links of one segment's visits."""

    def __init__(self, db: sqlite3.Connection, segment: int) -> None:
        self._db, self._segment = db, segment
        self._blocks = defaultdict[int, bytearray](bytearray)
        self._groups = defaultdict[str, dict[str, int]](dict)  # by rule, then by host

    def add(self, visit: Visit, offset: int) -> None:
        if visit.links or visit.listings:
            self._add((*visit.links, *visit.listings), "", offset)
        for url, rule in visit.cuts:
            self._add((url,), rule, offset)

    def _add(self, urls: Iterable[str], rule: str, offset: int) -> None:
        blocks, groups, pack = self._blocks, self._groups[rule], ENTRY.pack
        for url in urls:
            key, host = fingerprint(url), host_of(url)
            blocks[key >> BUCKET_SHIFT] += pack(key, offset, groups.get(host) or self._group_of(host, rule))

    def _group_of(self, host: str, rule: str) -> int:
        db, names = self._db, (host, rule)
        db.execute("INSERT OR IGNORE INTO link_groups (host, rule) VALUES (?, ?)", names)
        group: int = db.execute("SELECT id FROM link_groups WHERE host = ? AND rule = ?", names).fetchone()[0]
        self._groups[rule][host] = group
        return group

    def flush(self) -> None:
        for bucket, entries in sorted(self._blocks.items()):
            block = self._segment * len(BUCKETS) + bucket
            (earlier,) = self._db.execute("SELECT entries FROM links WHERE id = ?", (block,)).fetchone() or [
                b""
            ]
            self._db.execute("INSERT OR REPLACE INTO links VALUES (?, ?)", (block, earlier + entries))
        self._blocks.clear()


def forget_links(db: sqlite3.Connection, segments: Iterable[int]) -> None:
    middles = (segment * len(BUCKETS) for segment in segments)
    db.executemany(
        "DELETE FROM links WHERE id BETWEEN ? AND ?", [(at + BUCKETS[0], at + BUCKETS[-1]) for at in middles]
    )


def mentions_in(blocks: Iterable[Any], key: int) -> Iterator[tuple[int, int, int]]:
    """(segment, offset, group) for each link to a fingerprint, in rows of `BLOCKS`."""
    wanted = key.to_bytes(8, "little", signed=True)
    for segment, entries in blocks:
        at = -1
        while (at := entries.find(wanted, at + 1)) >= 0:
            if at % ENTRY.size == 0:
                yield segment, *ENTRY.unpack_from(entries, at)[1:]
