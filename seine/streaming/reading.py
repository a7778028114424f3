"""A stream's main loop: run the crawl, hand over each new page, and note it once the next is asked for."""

import time
from collections.abc import Generator, Iterator

from checkpoint import Page, fingerprint
from checkpoint.log.identity import short_digest
from checkpoint.log.refresh_selection import RefreshSelection
from checkpoint.parsed.page import ParsedPage
from seine.flag_names import keyword_errors
from seine.folder import Folder
from seine.locks import driver_pid, refuse_if_busy
from seine.settings import Settings
from seine.streaming.driver_process import DriverProcess
from seine.streaming.new_pages import NewPages
from seine.streaming.reader_state import ReaderState
from seine.streaming.templates import GrowingTemplates
from seine.terminal import python_messages

_RELAY_EVERY_S = 0.5

#: A page, or None when there is none for now: the caller waits a moment, in its own way.
Steps = Generator[ParsedPage | None, None, None]


class Reading:
    """Without `settings` it starts no crawl, and follows the one that another process runs."""

    def __init__(
        self,
        folder: Folder,
        state: ReaderState,
        settings: Settings | None,
        refresh: RefreshSelection | None,
        progress: bool,
    ) -> None:
        self.folder, self._state, self._settings = folder, state, settings
        self._refresh, self._progress = refresh, progress
        self._templates = GrowingTemplates(folder)
        self._driver: DriverProcess | None = None
        self._relay_at = 0.0
        self.ok: bool | None = None  # until a loop has come to the end

    def interrupt(self) -> None:
        """Stop the requests now, from any thread. They go on if another page is asked for."""
        if driver := self._driver:
            driver.interrupt()

    def steps(self) -> Steps:
        """Closing it stops the crawl."""
        self.ok = None
        with keyword_errors(), self._state.opened():
            while self.ok is None:
                try:
                    yield from self._run()
                finally:
                    if driver := self._driver:
                        with python_messages(self._progress):
                            driver.stop()
                        self._driver = None

    def _run(self) -> Steps:
        """One run of the driver, to its end or to an interruption."""
        source, driver = NewPages(self.folder, self._state, self._refresh is not None), None
        if self._settings:
            refuse_if_busy(self.folder)
            driver = self._driver = DriverProcess(self.folder, self._refresh, self._settings)
        while True:
            yield None
            is_last = not (driver.is_running if driver else driver_pid(self.folder))
            if driver and driver.is_interrupted:
                return
            self._templates.note_growth()
            self._relay()
            yield from self._unfinished(source.since_last_call(is_last))
            if is_last:
                with python_messages(self._progress):
                    self.ok = driver.verdict() if driver else self._has_finished_well()
                self._refresh = None
                return

    def _unfinished(self, pages: Iterator[Page]) -> Steps:
        state, lines_of = self._state, self._templates.lines_of
        for page in pages:
            key = fingerprint(page.url)
            version = key ^ short_digest(page.digest) ^ page.labels.key  # see `SegmentSelection.versions`
            if not state.has_finished(key, version):
                yield ParsedPage(page, None, lines_of)
                state.finish(key, version, page.url)
                self._relay()

    def _relay(self) -> None:
        if self._driver and (now := time.monotonic()) >= self._relay_at and self._driver.is_running:
            self._relay_at = now + _RELAY_EVERY_S
            with python_messages(self._progress):
                self._driver.relay_messages()

    def _has_finished_well(self) -> bool:
        from seine.status.store import saved_status

        return (status := saved_status(self.folder)).finished and not status.is_failure

    def removed(self) -> Iterator[str]:
        from checkpoint import Catalog

        with self._state.opened(), Catalog([self.folder.pages]) as catalog:
            for key, url in self._state.finished():
                if catalog.page_of(key) is None:
                    yield url
                    self._state.forget(key)
