"""The parts of a running server, and their lifetime."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from aiohttp import web

from seine.settings import environment
from seine.web.access import Gate, kept_token
from seine.web.cache import ResultCache, cache_url
from seine.web.cors import Cors
from seine.web.keeper import Keeper
from seine.web.lanes import Lane
from seine.web.live_index import LiveIndex
from seine.web.metrics import Metrics
from seine.web.plan import Plan
from seine.web.pulse import Pulse

if TYPE_CHECKING:
    from querier import Searcher

T = TypeVar("T")


class Service:
    def __init__(self, plan: Plan, is_loopback: bool, port: int) -> None:
        settings, variables = plan.settings, environment(plan.folder)
        token = settings.token or kept_token(plan.folder, create=plan.has_crawl)
        self.plan = plan
        self.gate = Gate(token, is_loopback, port, settings.trust_local, settings.private_search)
        self.cors = Cors(settings.cors_origins, variables)
        self.cache = ResultCache(cache_url(settings, variables))
        self.index = LiveIndex(plan)
        self.keeper = Keeper(plan)
        self.pulse = Pulse(plan)
        self.metrics = Metrics()
        self.log_scan = asyncio.Lock()  # one at a time
        self._quick, self._heavy = Lane(threads=16, max_waiting=2048), Lane(threads=2, max_waiting=64)
        self._stopping = asyncio.Event()

    async def read(self, job: "Callable[[Searcher], T]", *, heavy: bool = False) -> T:
        """Run a job on the current index, in a thread. One that may take long must say that it is `heavy`."""
        searcher = await self.index.current()
        return await (self._heavy if heavy else self._quick).run(job, searcher)

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        """Do the background work until `stop`. Raises what makes serving pointless."""
        jobs = (self._stopping.wait(), self.index.run(), self.keeper.run(), self.pulse.run())
        tasks = [asyncio.create_task(job) for job in jobs]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        await asyncio.wait(tasks)
        for task in done:
            task.result()


SERVICE = web.AppKey("service", Service)
