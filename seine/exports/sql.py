"""SQL export: an incremental mirror of pages, words and links.

A page and its rows change in one transaction, so a run that is cut short leaves whole pages and the next one
goes on from there. A page is removed only when the log says that it is gone or blocked, so instances, and
runs for different sites, can share a database.
"""

import os
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from checkpoint import Catalog, SegmentSelection, blocklist_of
from checkpoint.atomic import file_mode
from checkpoint.catalog.pages import gone_in, selections_in
from checkpoint.parsed.views import View
from indexer.sources.database import (
    FORMAT,
    LABELS,
    PAGES,
    TABLES,
    VERSION,
    connected,
    database_url,
    has_tables,
    select_pages,
)
from seine.errors import BadInput
from seine.exports.selection import Selection, any_private
from seine.exports.sql_rows import rows_of
from seine.exports.sql_writing import delete_pages, write_pages
from seine.folder import Folder
from seine.settings import environment, load_settings
from seine.terminal import count, log

_SQLITE_CACHE_KB = 65_536  # holds the busy pages of the index of words
_VIEWS = View.TEXT | View.LINKS | View.PUBLISHED  # the date brings the language, as the indexer reads it
_HELD = np.dtype([("fingerprint", "i8"), ("version", "i8"), ("covered", "?"), ("blocked", "?")])


def export(selection: Selection, out: str | None) -> int:
    return mirror(selection, database_url(out) if out else configured_url(selection.folders[0]))


def mirror(selection: Selection, url: sa.URL) -> int:
    """Returns how many pages were new or had changed."""
    with Catalog(selection.logs, selection.on_damage) as catalog:
        parts, gone = selections_in(catalog, selection.covers), gone_in(catalog)
    selection.require_match(bool(parts))
    if url.get_backend_name() == "sqlite":
        (path := Path(url.database or "")).parent.mkdir(parents=True, exist_ok=True)
        if any_private(parts) and not path.is_dir():  # SQLite gives its journal the same mode
            os.close(os.open(path, os.O_CREAT, file_mode(private=True)))
            path.chmod(file_mode(private=True))
    with connected(url) as connection:
        _prepare(connection)
        held = _held_pages(connection, selection)
        connection.commit()  # or MySQL would go on showing this moment, without other writers' pages
        stale = held["fingerprint"][held["covered"] & (held["blocked"] | np.isin(held["fingerprint"], gone))]
        delete_pages(connection, stale.tolist())
        versions = np.sort(held["version"])
        changed = [part.take(_lacking(part, versions)) for part in parts]
        pages = selection.map_parsed(rows_of, [part for part in changed if len(part)], _VIEWS)
        written = write_pages(connection, pages)
        # A first load is faster without them. One that was cut short has none yet.
        for table in TABLES.sorted_tables:
            for index in table.indexes:
                index.create(connection, checkfirst=True)
        connection.commit()
    if len(stale):
        log.info(f"Removed {count(len(stale), 'page')} from the database.")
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
    if connection.execute(FORMAT.update().where(FORMAT.c.version < VERSION).values(version=VERSION)).rowcount:
        # Format 1 kept no restrictions. A key that fits no labels has each page written again.
        unknown = sa.select(PAGES.c.id, *map(sa.literal, (-1, False, "", "{}")))
        connection.execute(LABELS.insert().from_select(LABELS.columns.keys(), unknown))
    connection.commit()


def _held_pages(connection: sa.Connection, selection: Selection) -> NDArray[np.void]:
    blocked = blocklist_of(selection.logs)
    query = select_pages(connection, PAGES.c.fingerprint, PAGES.c.digest, PAGES.c.site)
    rows = (
        (key, key ^ _short(digest) ^ labels_key, selection.covers(site), blocked.covers_host(site))
        for key, digest, site, labels_key, _ in connection.execute(query.execution_options(yield_per=10_000))
    )
    return np.fromiter(rows, _HELD)


def _short(digest: str) -> int:
    """A digest as a `SegmentSelection` has it."""
    return int.from_bytes(bytes.fromhex(digest)[:8], "little", signed=True)


def _lacking(part: SegmentSelection, versions: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Marks the pages that are not among the sorted `versions`."""
    wanted = part.versions
    return np.equal(versions.searchsorted(wanted), versions.searchsorted(wanted, "right"))
