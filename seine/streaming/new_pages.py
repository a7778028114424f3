"""The source of a stream: passes over the catalogue, and between them the tail of the log.

A pass gives every current page that the reader has not finished, whatever has become of the log. The tail
only spares a first crawl the cost of passes, and anything that it cannot vouch for leads to another one.
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress

from checkpoint import Blocklist, ControlLog, Damage, Page, segments_in
from checkpoint.catalog.tail import LogTail, TailLost
from crawler.policy.crawl_state import CrawlState
from seine.folder import Folder
from seine.streaming.reader_state import ReaderState

_LEAST_REST_S = 0.5  # between passes
_REST_FACTOR = 10  # so they take at most a tenth of a core


class NewPages:
    """Make it before the crawl starts. A page may come twice: the state is asked only to save reading."""

    def __init__(self, folder: Folder, state: ReaderState, refresh: bool) -> None:
        self._folder, self._state = folder, state
        control = ControlLog(folder.pages)
        crawl = CrawlState.of(control.events)
        self._generation = crawl.generation + (refresh and crawl.finished)
        self._blocked = Blocklist.of(control.events)
        is_empty = self._generation == 1 and not segments_in([folder.pages])
        self._tail = LogTail(folder.pages, control, {}) if is_empty else None
        self._next_pass_at = 0.0
        self._damage: set[Damage] = set()

    def since_last_call(self, is_last: bool) -> Iterator[Page]:
        """With `is_last`, which says that the crawl has ended, none is held back."""
        if self._tail:
            with suppress(TailLost, FileNotFoundError):
                yield from (page for page in self._tail.pages() if not self._blocked.covers_url(page.url))
                return
            self._tail = None
        while is_last or time.monotonic() >= self._next_pass_at:
            try:
                yield from self._pass(is_last)
                return
            except FileNotFoundError as error:  # a repair or a compaction has replaced a segment
                if not str(error.filename).endswith((".log", ".bodies")):
                    raise

    def _pass(self, is_last: bool) -> Iterator[Page]:
        from checkpoint import Catalog, read_pages  # with numpy, which the tail does without
        from checkpoint.catalog.pages import selections_in

        self._folder.require_crawl()
        began, control = time.monotonic(), ControlLog(self._folder.pages)
        self._generation = max(self._generation, CrawlState.of(control.events).generation)
        # During a refresh a page waits for its revisit, or it would come once as it was and once as it is.
        confirmed_in = 0 if is_last or self._generation == 1 else self._generation
        with Catalog([self._folder.pages], self._warn) as catalog:
            parts = selections_in(catalog, confirmed_in=confirmed_in)
            read_until = dict(catalog.rows("SELECT name, read_until FROM segments"))
            self._blocked = catalog.view.blocked
        for number, part in enumerate(parts):
            done = map(self._state.has_finished, part.fingerprints.tolist(), part.versions.tolist())
            parts[number] = part.take([not each for each in done])
        self._next_pass_at = time.monotonic() + max(_LEAST_REST_S, _REST_FACTOR * (time.monotonic() - began))
        for part in filter(None, parts):
            yield from read_pages(part, self._warn)
        if self._generation == 1:
            self._tail = LogTail(self._folder.pages, control, read_until)

    def _warn(self, damage: Damage) -> None:
        if damage not in self._damage:
            self._damage.add(damage)
            warnings.warn(str(damage), stacklevel=1)
