"""The change feed: the URLs whose page or redirect has changed since a cursor, as they are now.

Triggers in schema.sql fill it, so it has every cause: a visit, a verdict, a block, a repair. It may repeat a
version that its reader has, and lacks none.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from checkpoint.catalog.current import Catalog
from checkpoint.catalog.pages import BATCH, PAGE_COLUMNS, selections_from
from checkpoint.catalog.selection import SegmentSelection


class CursorExpired(Exception):
    """The cursor is of another catalogue, or of one that was built again. Compare with a full listing."""


class FeedBatch(NamedTuple):
    pages: list[SegmentSelection]  # in the order of the log
    gone: NDArray[np.int64]  # fingerprints of URLs that have no page, which the reader may never have had
    redirects: NDArray[np.int64]  # rows of (from, to). The batch's other URLs have no redirect.
    cursor: str  # to go on from, once this batch is applied


def cursor_of(catalog: Catalog) -> str:
    """The end of this snapshot's feed. It goes with a full listing of the same snapshot."""
    return _cursor_at(catalog, catalog.rows("SELECT coalesce(max(sequence), 0) FROM feed")[0][0])


def _cursor_at(catalog: Catalog, sequence: int) -> str:
    """With the token of the transaction that wrote it: a power cut may undo one, and numbers recur."""
    rows = catalog.rows("SELECT token FROM feed_commits WHERE until >= ? ORDER BY until LIMIT 1", sequence)
    return f"{sequence}-{rows[0][0]}" if rows else ""


def feed_since(catalog: Catalog, cursor: str, batch: int = BATCH) -> Iterator[FeedBatch]:
    """Each URL at most once, and up to `batch` at a time. Raises CursorExpired at the call."""
    number = cursor.partition("-")[0]
    start = int(number) if number.isascii() and number.isdigit() and len(number) < 19 else -1
    batches = catalog.batches(
        f"SELECT {PAGE_COLUMNS}, redirect, sequence FROM (SELECT fingerprint, max(sequence) AS sequence "
        "FROM feed WHERE sequence > ? GROUP BY 1) LEFT JOIN urls USING (fingerprint) ORDER BY sequence",
        start if _cursor_at(catalog, start) == cursor else (1 << 63) - 1,
        size=batch,
    )
    if not cursor or _cursor_at(catalog, start) != cursor:  # the query may have found the file damaged
        raise CursorExpired
    return (
        FeedBatch(
            selections_from(catalog, (row for row in rows if row[0] is not None)),
            np.array([row[2] for row in rows if row[0] is None], np.int64),
            np.array([(row[2], row[-2]) for row in rows if row[-2] is not None], np.int64).reshape(-1, 2),
            _cursor_at(catalog, rows[-1][-1]),
        )
        for rows in batches
    )
