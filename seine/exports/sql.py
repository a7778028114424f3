"""Pages, words and links in a SQL database, which a later run brings up to date.

A page and its rows change in one transaction, so a run that is cut short leaves whole pages and the next one
goes on from there. A page is removed only when the log says that it is gone or blocked, so instances, and
runs for different sites, can share a database.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from checkpoint import Cataloguer, Shelf, blocklist_of
from checkpoint.current import STORED, current_rows, last_of_each, shelve
from indexer.sources.database import (
    FORMAT,
    LINKS,
    MYSQL,
    PAGES,
    TABLES,
    VERSION,
    WORDS,
    connected,
    database_url,
    has_tables,
)
from seine.errors import BadInput
from seine.exports.selection import Selection
from seine.exports.sql_rows import PageRows, rows_of
from seine.folder import Folder
from seine.settings import environment, load_settings
from seine.terminal import count, say

# A transaction's size. SQL Server takes at most 2,100 parameters in a statement.
_BATCH_PAGES = 500
_BATCH_ROWS = 100_000
_BATCH_CHARS = 8 << 20
_SQLITE_CACHE_KB = 65_536  # holds the busy pages of the index of words
_PLACEHOLDERS = {"pysqlite": "?", "pymysql": "%s"}
_HELD = np.dtype([("fingerprint", "i8"), ("digest", "i8"), ("covered", "?"), ("blocked", "?")])


def export(selection: Selection, out: str | None) -> int:
    return mirror(selection, database_url(out) if out else configured_url(selection.folders[0]))


def mirror(selection: Selection, url: sa.URL) -> int:
    """Returns how many pages were new or had changed."""
    segments, visits = Cataloguer(selection.logs, selection.on_damage).conclusive()
    shelves = selection.within_sites(shelve(segments, visits[current_rows(visits)]))
    selection.require_match(bool(shelves))
    gone = visits["fingerprint"][last_of_each(visits["fingerprint"]) & (visits["state"] < STORED)]
    if url.get_backend_name() == "sqlite":
        Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
    with connected(url) as connection:
        _prepare(connection)
        held = _held_pages(connection, selection)
        connection.commit()  # or MySQL would go on showing this moment, without other writers' pages
        stale = held["fingerprint"][held["covered"] & (held["blocked"] | np.isin(held["fingerprint"], gone))]
        for start in range(0, len(stale), _BATCH_PAGES):
            _delete(connection, stale[start : start + _BATCH_PAGES].tolist())
            connection.commit()
        versions = np.sort(held["fingerprint"] ^ held["digest"])
        changed = [shelf.take(_lacking(shelf, versions)) for shelf in shelves]
        pages = selection.map_parsed(rows_of, [shelf for shelf in changed if len(shelf)])
        written = 0
        for batch in _batches(_fitting(pages, connection)):
            _replace(connection, batch)
            connection.commit()
            written += len(batch)
        # A first load is faster without them. One that was cut short has none yet.
        for table in TABLES.sorted_tables:
            for index in table.indexes:
                index.create(connection, checkfirst=True)
        connection.commit()
    if len(stale):
        say(f"Removed {count(len(stale), 'page')} from the database.")
    return written


def configured_url(folder: Folder) -> sa.URL:
    """The `sql` setting, or else the database that the `MYSQL_*` variables name."""
    if setting := load_settings(folder).sql:
        return setting_url(setting, folder)
    variables = environment(folder)
    if missing := [name for name in ("MYSQL_USERNAME", "MYSQL_DATABASE") if not variables.get(name)]:
        raise BadInput(f"give a database URL, such as sqlite:///crawl.db, or set {' and '.join(missing)}")
    return database_url(f"mysql://{variables.get('MYSQL_HOST') or 'localhost'}").set(
        username=variables["MYSQL_USERNAME"],
        password=variables.get("MYSQL_PASSWORD"),
        database=variables["MYSQL_DATABASE"],
    )


def setting_url(setting: str, folder: Folder) -> sa.URL:
    """A relative SQLite file is inside the crawl folder, so that cron finds the same one."""
    url = database_url(setting)
    is_file = url.get_backend_name() == "sqlite"
    return url.set(database=str(folder.root / (url.database or ""))) if is_file else url


def _prepare(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"PRAGMA cache_size = -{_SQLITE_CACHE_KB}")
    is_ours = has_tables(connection)
    for table in TABLES.sorted_tables:
        if not sa.inspect(connection).has_table(table.name):
            connection.execute(sa.schema.CreateTable(table))
    if not is_ours:
        connection.execute(FORMAT.insert().values(version=VERSION))
    connection.commit()


def _held_pages(connection: sa.Connection, selection: Selection) -> NDArray[np.void]:
    blocked = blocklist_of(selection.logs)
    query = sa.select(PAGES.c.fingerprint, PAGES.c.digest, PAGES.c.site).execution_options(yield_per=10_000)
    rows = (
        (key, _short(digest), selection.covers(site), blocked.covers_host(site))
        for key, digest, site in connection.execute(query)
    )
    return np.fromiter(rows, _HELD)


def _short(digest: str) -> int:
    """A digest as a shelf has it."""
    return int.from_bytes(bytes.fromhex(digest)[:8], "little", signed=True)


def _lacking(shelf: Shelf, versions: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Marks the pages whose fingerprint and digest, mixed, are not among the sorted `versions`."""
    wanted = shelf.fingerprints ^ shelf.digests
    return np.equal(versions.searchsorted(wanted), versions.searchsorted(wanted, "right"))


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
            say(f"the text of {rows.page['url']} was cut to fit the server's max_allowed_packet")
        yield rows


def _batches(pages: Iterable[PageRows]) -> Iterator[list[PageRows]]:
    batch, rows, chars = [], 0, 0
    for page in pages:
        batch.append(page)
        rows += len(page.words) + len(page.links)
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
    for column in (WORDS.c.page_id, LINKS.c.page_id, PAGES.c.id) if ids else ():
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
    _insert(connection, WORDS, [(rows.page["id"], *word) for rows in batch for word in rows.words])
    _insert(connection, LINKS, [(rows.page["id"], *link) for rows in batch for link in rows.links])


def _insert(connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """A page has hundreds of these rows, so they take the fastest way that the driver has."""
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
