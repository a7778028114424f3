"""The parts of a running server, and their lifetime."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from aiohttp import web

from seine.settings import environment
from seine.terminal import log
from seine.web.auth.access import Authorizer
from seine.web.auth.cors import Cors
from seine.web.auth.credentials import Credentials
from seine.web.auth.private_search import reason_for_privacy
from seine.web.auth.seeded_origins import SeededOrigins
from seine.web.cache import ResultCache, cache_url
from seine.web.config import ServerConfig
from seine.web.crawl_monitor import CrawlMonitor
from seine.web.jobs.supervisor import JobSupervisor
from seine.web.live_index import LiveIndex
from seine.web.metrics import Metrics
from seine.web.origin_indexes import OriginIndexes
from seine.web.search_executor import QueryCost, SearchExecutor
from seine.web.workers import Primary

if TYPE_CHECKING:
    from querier import Searcher
    from seine.reading.reader import PageReader
    from seine.web.search_log.recorder import SearchRecorder

T = TypeVar("T")


class Service:
    def __init__(
        self,
        config: ServerConfig,
        credentials: Credentials,
        is_loopback: bool,
        port: int,
        primary: Primary | None,
    ) -> None:
        """`primary` is the way to the process that runs the jobs, unless this is the one."""
        settings, variables = config.settings, environment(config.folder)
        self.config, self.primary = config, primary
        self.authorizer = Authorizer(
            credentials, is_loopback, port, settings.trust_local, bool(settings.private_search)
        )
        self.cors = Cors(settings.cors_origins, variables)
        self.origins, self._origin_indexes = SeededOrigins(config, self.cors), OriginIndexes(config)
        self.cache = ResultCache(cache_url(settings, variables))
        self.index = LiveIndex(config, before_serving=self._mind_logins)
        self.jobs = JobSupervisor(config)
        self.monitor = CrawlMonitor(config)
        self.metrics = Metrics()
        self._executor = SearchExecutor()
        self._stopping = asyncio.Event()
        self._mind_logins()

    def _mind_logins(self, searcher: "Searcher | None" = None) -> None:
        """Close search before an index with a page from behind a login answers anyone. It stays closed."""
        if self.config.settings.private_search is not None or self.authorizer.is_private:
            return
        if reason := reason_for_privacy(self.config, searcher):
            self.authorizer.is_private = True
            log.info(f"{reason}, so search needs a token too. --public-search lifts that.")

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

    async def searcher(self, origin: str = "") -> "Searcher":
        """On the current index, or on the part of it that a seeded origin may search."""
        whole = await self.index.current()
        return await self._origin_indexes.searcher_for(origin, whole) if origin else whole

    async def read(
        self, job: "Callable[[Searcher], T]", load: QueryCost = QueryCost.QUICK, origin: str = ""
    ) -> T:
        """Run a job on the current index, in a thread. It may be broken off and run again."""
        searcher = await self.searcher(origin)
        return await self._executor.run(partial(job, searcher), load, searcher.pages)

    def stop(self) -> None:
        self._stopping.set()

    async def run(self, serving: Coroutine[Any, Any, None]) -> None:
        """Do that and the background work until `stop`. Raises what makes serving pointless."""
        jobs = [self._stopping.wait(), serving, self.index.run(pulls=not self.primary), self.monitor.run()]
        if self.primary:
            self.jobs.is_following = self.config.follow
        else:
            jobs.append(self.jobs.run())
        tasks = [asyncio.create_task(job) for job in jobs]
        tasks += [asyncio.create_task(self.recorder.run())] if self.recorder else []
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        await asyncio.wait(tasks)
        for task in done:
            task.result()


SERVICE = web.AppKey("service", Service)
