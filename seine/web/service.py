"""The parts of a running server, and their lifetime."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from aiohttp import web

from seine.errors import Failure
from seine.privacy import has_logins, may_hold_unmarked_logins, migrate_privacy
from seine.settings import environment
from seine.terminal import log
from seine.web.auth.access import Authorizer, kept_token
from seine.web.auth.cors import Cors
from seine.web.cache import ResultCache, cache_url
from seine.web.config import ServerConfig
from seine.web.crawl_monitor import CrawlMonitor
from seine.web.jobs.supervisor import JobSupervisor
from seine.web.live_index import LiveIndex
from seine.web.metrics import Metrics
from seine.web.search_executor import QueryCost, SearchQueue

if TYPE_CHECKING:
    from querier import Searcher
    from seine.reading.reader import PageReader
    from seine.web.search_log.recorder import SearchRecorder

T = TypeVar("T")


class Service:
    def __init__(self, config: ServerConfig, is_loopback: bool, port: int) -> None:
        settings, variables = config.settings, environment(config.folder)
        token = settings.token or kept_token(config.folder, create=config.has_crawl)
        self.config = config
        self.authorizer = Authorizer(
            token, is_loopback, port, settings.trust_local, bool(settings.private_search)
        )
        self.cors = Cors(settings.cors_origins, variables)
        self.cache = ResultCache(cache_url(settings, variables))
        self.index = LiveIndex(config, before_serving=self._mind_logins)
        self.jobs = JobSupervisor(config)
        self.monitor = CrawlMonitor(config)
        self.metrics = Metrics()
        self.log_scan = asyncio.Lock()  # one at a time
        self._queues = {
            QueryCost.QUICK: SearchQueue(threads=16, max_waiting=2048),
            QueryCost.MEDIUM: SearchQueue(threads=2, max_waiting=64),
            QueryCost.HEAVY: SearchQueue(threads=2, max_waiting=64),
        }
        self._stopping = asyncio.Event()
        self._mind_logins()

    def _mind_logins(self, searcher: "Searcher | None" = None) -> None:
        """Close search before an index with a page from behind a login answers anyone. It stays closed."""
        if self.config.settings.private_search is not None or self.authorizer.is_private:
            return
        folders = self.config.related_folders()
        for folder in folders:
            with suppress(Failure):  # it is read-only, and so its evidence stays
                migrate_privacy(folder)
        is_marked = searcher and searcher.index.is_private
        is_format_1 = searcher and searcher.index.lacks_restrictions
        if is_marked or any(
            has_logins(each) or (is_format_1 and may_hold_unmarked_logins(each)) for each in folders
        ):
            self.authorizer.is_private = True
            log.info(
                "Pages came from behind a login, so search needs the token too. --public-search lifts that."
            )

    @cached_property
    def recorder(self) -> "SearchRecorder | None":
        if not self.config.settings.record_searches:
            return None
        from seine.web.search_log.recorder import SearchRecorder

        return SearchRecorder(self.config.folder)

    @cached_property
    def reader(self) -> "PageReader":
        from seine.reading.reader import PageReader

        return PageReader(self.config.related_folders())

    async def read(self, job: "Callable[[Searcher], T]", load: QueryCost = QueryCost.QUICK) -> T:
        """Run a job on the current index, in a thread. One that may take long must say so."""
        searcher = await self.index.current()
        return await self._queues[load].run(job, searcher)

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        """Do the background work until `stop`. Raises what makes serving pointless."""
        jobs = (self._stopping.wait(), self.index.run(), self.jobs.run(), self.monitor.run())
        tasks = [asyncio.create_task(job) for job in jobs]
        tasks += [asyncio.create_task(self.recorder.run())] if self.recorder else []
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        await asyncio.wait(tasks)
        for task in done:
            task.result()


SERVICE = web.AppKey("service", Service)
