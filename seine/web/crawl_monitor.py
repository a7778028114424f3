"""The crawl monitor: its status, the history of its rate, and its reports."""

import asyncio
from collections import deque
from functools import cached_property
from itertools import islice

from seine.locks import driver_pid
from seine.status.model import CrawlStatus
from seine.status.store import read_status
from seine.web.config import ServerConfig
from seine.web.crawl_reports import CrawlReports

HISTORY_S = 300
_LATELY_S = 15


class CrawlMonitor:
    def __init__(self, config: ServerConfig) -> None:
        self._folder = config.folder
        self._reading: asyncio.Task[CrawlStatus] | None = None
        self.rates: deque[float] = deque(maxlen=HISTORY_S)  # pages a second, one for each second
        self.is_crawling = False

    @property
    def was_crawling_lately(self) -> bool:
        """Then the index may still be catching up."""
        return self.is_crawling or any(islice(reversed(self.rates), _LATELY_S))

    @cached_property
    def reports(self) -> CrawlReports:
        return CrawlReports(self._folder)

    async def status(self) -> CrawlStatus:
        """Those who ask at once share one reading, which may have to wait for a shared Redis."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(asyncio.to_thread(read_status, self._folder))
        return await asyncio.shield(self._reading)

    async def run(self) -> None:
        try:
            await self._follow_rate()
        finally:
            if "reports" in vars(self):
                self.reports.close()

    async def _follow_rate(self) -> None:
        while True:
            try:
                self.is_crawling = driver_pid(self._folder) is not None
                self.rates.append((await self.status()).rate if self.is_crawling else 0.0)
            except OSError:  # a folder that cannot be read must not end the searches
                self.rates.append(0.0)
            await asyncio.sleep(1)
