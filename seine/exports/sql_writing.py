"""Bulk inserts and deletes, by the fastest way that each database has."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from indexer.sources.database import FORMAT, LABELS, LINKS, MYSQL, PAGES, WORDS
from seine.exports.sql_rows import PageRows
from seine.terminal import log

# A transaction's size. SQL Server takes at most 2,100 parameters in a statement.
_BATCH_PAGES = 500
_BATCH_ROWS = 100_000
_BATCH_CHARS = 8 << 20
_PLACEHOLDERS = {"pysqlite": "?", "pymysql": "%s"}


def write_pages(connection: sa.Connection, pages: Iterable[PageRows]) -> int:
    """Commits a batch at a time. Returns how many pages there were."""
    written = 0
    for batch in _batches(_fitting(pages, connection)):
        _replace(connection, batch)
        connection.commit()
        written += len(batch)
    return written


def delete_pages(connection: sa.Connection, fingerprints: list[int]) -> None:
    for start in range(0, len(fingerprints), _BATCH_PAGES):
        _delete(connection, fingerprints[start : start + _BATCH_PAGES])
        connection.commit()


def _fitting(pages: Iterable[PageRows], connection: sa.Connection) -> Iterator[PageRows]:
    """MySQL hangs up on a statement above its packet size, so a text that long is cut, and reported."""
    if connection.dialect.name not in MYSQL:
        yield from pages
        return
    # Escaping can double a text, and the other columns need room.
    limit = connection.exec_driver_sql("SELECT @@max_allowed_packet").scalar_one() * 2 // 5
    for rows in pages:
        if len(text := rows.page["text"].encode()) + len(rows.page["outline"]) > limit:
            rows.page.update(text=text[:limit].decode(errors="ignore"), outline="{}")
            log.warning(f"the text of {rows.page['url']} was cut to fit the server's max_allowed_packet")
        yield rows


def _batches(pages: Iterable[PageRows]) -> Iterator[list[PageRows]]:
    batch, rows, chars = [], 0, 0
    for page in pages:
        batch.append(page)
        rows += page.size
        chars += len(page.page["text"])
        if len(batch) >= _BATCH_PAGES or rows >= _BATCH_ROWS or chars >= _BATCH_CHARS:
            yield batch
            batch, rows, chars = [], 0, 0
    if batch:
        yield batch


def _delete(connection: sa.Connection, fingerprints: list[int]) -> dict[int, int]:
    """Returns the id that each of these pages had, by fingerprint."""
    query = sa.select(PAGES.c.fingerprint, PAGES.c.id).where(PAGES.c.fingerprint.in_(fingerprints))
    ids = {key: page_id for key, page_id in connection.execute(query)}  # noqa: C416
    for column in (WORDS.c.page_id, LINKS.c.page_id, LABELS.c.page_id, PAGES.c.id) if ids else ():
        connection.execute(column.table.delete().where(column.in_(ids.values())))
    return ids


def _replace(connection: sa.Connection, batch: list[PageRows]) -> None:
    """Write pages. One that was there keeps its id."""
    # Writers take turns: each holds this row's lock until it commits, so ids are given out once.
    connection.execute(FORMAT.update().values(version=FORMAT.c.version))
    last_id = connection.scalar(sa.select(sa.func.max(PAGES.c.id))) or 0
    old_ids = _delete(connection, [rows.page["fingerprint"] for rows in batch])
    for rows in batch:
        if (page_id := old_ids.get(rows.page["fingerprint"])) is None:
            page_id = last_id = last_id + 1
        rows.page["id"] = page_id
    connection.execute(PAGES.insert(), [rows.page for rows in batch])
    if labels := [rows.labels | {"page_id": rows.page["id"]} for rows in batch if rows.labels]:
        connection.execute(LABELS.insert(), labels)
    _insert_words(connection, [(rows.page["id"], rows.words) for rows in batch])
    _insert(connection, LINKS, [(rows.page["id"], *link) for rows in batch for link in rows.links])


def _insert_words(connection: sa.Connection, pages: Sequence[tuple[int, str]]) -> None:
    if connection.dialect.name == "sqlite":  # a quarter of the time that binding each row takes
        connection.exec_driver_sql(f"INSERT INTO {WORDS.name} SELECT ?, key, value FROM json_each(?)", pages)
    else:
        rows = [(page_id, *word) for page_id, words in pages for word in json.loads(words).items()]
        _insert(connection, WORDS, rows)


def _insert(connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]) -> None:
    driver = connection.dialect.driver
    if not rows:
        return
    if driver == "psycopg":
        cursor: Any = connection.connection.cursor()
        with cursor, cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    elif mark := _PLACEHOLDERS.get(driver):
        marks = ", ".join([mark] * len(table.columns))
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", rows)
    else:
        names = table.columns.keys()
        connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
