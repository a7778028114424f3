"""Each host's template lines, from a bottom-k sample of its HTML pages by URL hash.

A page that joins a host of n pages enters the sample with a chance of k in n, and displaces only one other.
"""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice
from operator import itemgetter

from checkpoint import Catalog, Page, SegmentSelection, Visit, read_pages
from parser import ExtractOptions, MediaKind, extract, host_of, media_kind_of, site_lines
from parser.site_template import MIN_SAMPLE_PAGES, SAMPLE_PAGES
from seine.exports.rendering import render_in_workers
from seine.exports.scratch import located_visits, scratch_database
from seine.terminal import Progress

_TEXT_ONLY = ExtractOptions(links=False, facts=False, navigation=False, main_content=False)
_KEPT_CHARS = 50_000  # of each end of a long page, which is where a template lies
_CACHED_HOSTS = 64
_PROGRESS_EVERY = 100  # pages

_SCHEMA = """
    CREATE TABLE pages (host TEXT, fingerprint INTEGER, part INTEGER, place INTEGER);
    CREATE TABLE texts (host TEXT, text TEXT);
    CREATE INDEX texts_by_host ON texts (host);
    CREATE TABLE templates (host TEXT PRIMARY KEY, lines TEXT);
"""
_SAMPLE = """
    SELECT part, place FROM (
        SELECT part, place, count(*) OVER (PARTITION BY host) AS size,
            row_number() OVER (PARTITION BY host ORDER BY fingerprint) AS rank
        FROM pages
    ) WHERE size >= ? AND rank <= ? ORDER BY part, place
"""
_FIRST_OF_HOST = """
    SELECT segment, offset FROM urls WHERE host = ? AND segment IS NOT NULL ORDER BY fingerprint LIMIT ?
"""
_MAX_CANDIDATES = 25 * SAMPLE_PAGES  # among which one host's HTML pages are looked for


def host_lines(catalog: Catalog, host: str) -> frozenset[str]:
    """One host's lines, from the sample that `SiteTemplates` takes, without a pass over the log."""
    places = (catalog.place(*row) for row in catalog.rows(_FIRST_OF_HOST, host, _MAX_CANDIDATES))
    sample = islice((place for place in places if _is_html(place.visit())), SAMPLE_PAGES)
    return site_lines(_host_and_text(page)[1] for place in sample if (page := place.page()))


class SiteTemplates:
    """Nothing is read before the first question. Any thread may ask."""

    def __init__(
        self, parts: Sequence[SegmentSelection], workers: int = 0, shows_progress: bool = False
    ) -> None:
        self._parts, self._workers, self._shows_progress = parts, workers, shows_progress
        self._database: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._cached = lru_cache(_CACHED_HOSTS)(self._look_up)

    def lines_of(self, url: str) -> frozenset[str]:
        with self._lock:
            return self._cached(host_of(url))

    def _look_up(self, host: str) -> frozenset[str]:
        found = self.learn().execute("SELECT lines FROM templates WHERE host = ?", [host]).fetchone()
        return frozenset(found[0].split("\n") if found else ())

    def learn(self) -> sqlite3.Connection:
        """Read the samples of all hosts, once, in the order of the log."""
        if self._database is None:
            database = scratch_database(_SCHEMA)
            weakref.finalize(self, database.close)
            database.executemany("INSERT INTO pages VALUES (?, ?, ?, ?)", self._html_pages())
            sample = self._sample(database)
            texts = (
                render_in_workers(sample, _host_and_text, _host_alone, self._workers)
                if self._workers
                else map(_host_and_text, sample)
            )
            database.executemany("INSERT INTO texts VALUES (?, ?)", texts)
            for host, rows in groupby(database.execute("SELECT * FROM texts ORDER BY host"), itemgetter(0)):
                if lines := site_lines(text for _, text in rows):
                    database.execute("INSERT INTO templates VALUES (?, ?)", [host, "\n".join(lines)])
            self._database = database
        return self._database

    def _html_pages(self) -> Iterator[tuple[str, int, int, int]]:
        for part, place, visit in located_visits(self._parts):
            if _is_html(visit):
                yield host_of(visit.url), visit.fingerprint, part, place

    def _sample(self, database: sqlite3.Connection) -> Iterator[Page]:
        """Damage is left for the export itself to report."""
        chosen = groupby(database.execute(_SAMPLE, [MIN_SAMPLE_PAGES, SAMPLE_PAGES]), itemgetter(0))
        parts = (self._parts[part].take([place for _, place in rows]) for part, rows in chosen)
        with Progress() as progress:
            for done, page in enumerate((page for part in parts for page in read_pages(part)), 1):
                if self._shows_progress and done % _PROGRESS_EVERY == 0:
                    progress.show(f"sampled {done:,} pages for what their sites repeat")
                yield page


def _is_html(visit: Visit) -> bool:
    return media_kind_of(visit.header("Content-Type"), visit.url) is MediaKind.HTML


def _host_and_text(page: Page) -> tuple[str, str]:
    if media_kind_of(page.content_type, page.url, page.body) is not MediaKind.HTML:
        return _host_alone(page)
    try:
        text = extract(page.body, page.content_type, page.url, _TEXT_ONLY).text
    except Exception:  # which is reported when the page itself is exported
        return _host_alone(page)
    if len(text) > 2 * _KEPT_CHARS:
        text = f"{text[:_KEPT_CHARS]}\n{text[-_KEPT_CHARS:]}"
    return host_of(page.url), text


def _host_alone(page: Page) -> tuple[str, str]:
    return host_of(page.url), ""
