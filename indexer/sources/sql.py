"""SQL source: the pages that `seine export sql` wrote."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from indexer.document import Document, kind_of
from indexer.errors import IndexInputError
from indexer.kernels.arrays import Int64s
from indexer.kernels.hash_table import key_of
from indexer.sources.database import LINKS, PAGES, connected, database_url, has_tables, select_pages, shown
from indexer.sources.source import OnProblem, SourceItem, SourceScan
from parser import BlockKind, BlockRange, Heading, Link, Restrictions

_KEY, _ID, _WORDS = range(3)
_PAGES_AT_ONCE = 200
_BYTES_PER_WORD = 7


def _key(fingerprint: int, digest: str, labels_key: int) -> int:
    return key_of(f"{fingerprint} {digest}".encode()) ^ labels_key


def _parse(page: dict[str, Any], links: list[tuple[str, str, bool]]) -> list[Document]:
    outline = json.loads(page["outline"])
    landmarks, main, published = map(outline.get, ("chrome", "main", "published"))
    document = Document(
        page["url"],
        page["title"],
        page["text"],
        page["description"],
        headings=tuple(Heading(*heading) for heading in outline.get("headings", ())),
        links=tuple(map(Link._make, links)),
        canonical=outline.get("canonical"),
        landmarks=None if landmarks is None else tuple(map(tuple, landmarks)),
        time=page["fetched_at"].replace(tzinfo=UTC).timestamp(),
        restrictions=Restrictions.from_json(json.loads(page["restrictions"] or "{}")),
        blocks=tuple(BlockRange(BlockKind(kind), *span) for kind, *span in outline.get("blocks", ())),
        declared_main=main and tuple(main),
        kind=outline.get("kind") or kind_of(page["content_type"]),
        language=outline.get("language", ""),
        published=published and date.fromisoformat(published),
        marked_content=(tuple(main),) if main else (),
    )
    return [document]


@dataclass(frozen=True)
class _Rows:
    url: sa.URL
    rows: Int64s

    def __iter__(self) -> Iterator[SourceItem | str]:
        with connected(self.url) as connection:
            for start in range(0, len(self.rows), _PAGES_AT_ONCE):
                keys = {page_id: key for key, page_id, _ in self.rows[start:][:_PAGES_AT_ONCE].tolist()}
                yield from self._entries(connection, keys)
                connection.rollback()  # a reader's transaction would hold up an export

    def _entries(self, connection: sa.Connection, keys: dict[int, int]) -> list[SourceItem | str]:
        query = sa.select(LINKS.c.page_id, LINKS.c.target, LINKS.c.text, LINKS.c.nofollow)
        found = connection.execute(query.where(LINKS.c.page_id.in_(keys)).order_by(*LINKS.primary_key))
        links = {page_id: [row[1:] for row in rows] for page_id, rows in groupby(found, itemgetter(0))}
        pages = select_pages(connection, PAGES).where(PAGES.c.id.in_(keys)).order_by(PAGES.c.id)
        entries: list[SourceItem | str] = [
            SourceItem(keys[page.id], page.url, partial(_parse, page._asdict(), links.get(page.id, [])))
            for page in connection.execute(pages)
            if _key(page.fingerprint, page.digest, page.labels_key) == keys[page.id]
        ]
        if len(entries) < len(keys):
            entries.append(f"{shown(self.url)} changed while it was being read")
        return entries


class SqlSource:
    """An item is a row of pages, known by its URL, its digest and its labels."""

    def __init__(self, location: str | Path) -> None:
        self._url = database_url(str(location))
        self.name = shown(self._url)
        self._last: tuple[Int64s, SourceScan] | None = None

    def scan(self, report: OnProblem) -> SourceScan:
        with connected(self._url) as connection:
            if not has_tables(connection):
                raise IndexInputError(f"{self.name} holds no pages from `seine export sql`.")
            query = select_pages(connection, *PAGES.c["fingerprint", "digest", "id", "word_count"])
            found = connection.execute(query.order_by(PAGES.c.id).execution_options(yield_per=10_000))
            values = (value for row in found for value in (_key(row[0], row[1], row[4]), *row[2:4]))
            rows = np.fromiter(values, np.int64).reshape(-1, _WORDS + 1)
        if not self._last or not np.array_equal(self._last[0], rows):
            sizes = rows[:, _WORDS] * _BYTES_PER_WORD
            self._last = rows, SourceScan(rows[:, _KEY], sizes, lambda places: _Rows(self._url, rows[places]))
        return self._last[1]
