"""The job supervisor: keeps a driver and an indexer running while they are wanted.

A crawl that was asked for over HTTP leaves a mark in the folder, so a restarted server goes on with it. The
mark goes when a driver that started after the last request has reached the end, or when the operator stops
the crawl. While another driver has the folder, that one does the work. Ours runs once after it, which closes
the race with a driver that was already finishing when the seed arrived.
For a refresh the mark holds its sites and the generation to be succeeded, so a restart begins no second one.
"""

import asyncio
from contextlib import suppress
from typing import Any

from seine.folder import replace_file
from seine.keepalive import kept_jobs, supervisor_pid
from seine.keepalive.desired_jobs import Job
from seine.locks import driver_pid
from seine.shared_state import state_of
from seine.status.store import read_status
from seine.web.config import ServerConfig
from seine.web.jobs.process import JobExit, JobProcess
from seine.web.jobs.refresh_orders import RefreshOrders

_LOOK_EVERY_S = 0.25


class JobSupervisor:
    def __init__(self, config: ServerConfig) -> None:
        self._config, self._folder = config, config.folder
        self._mark = config.folder.crawl_asked
        self._driver, self._indexer = JobProcess("crawl"), JobProcess("index")
        self._asked = asyncio.Event()  # since the last driver started
        self._marking = asyncio.Lock()
        self._indexes_crawl = asyncio.Event()
        self.wants_crawl = False
        self.refreshes = RefreshOrders()
        self.is_following = False

    @property
    def problems(self) -> list[str]:
        return [self._driver.problem if self.wants_crawl else "", self._indexer.problem]

    async def ask_for_crawl(self, refresh: RefreshOrders | None = None) -> None:
        """Call it after the seeds are in the log. Once it returns, the request survives a restart."""
        async with self._marking:
            refreshes = self.refreshes.plus(refresh) if refresh else self.refreshes
            await asyncio.to_thread(replace_file, self._mark, refreshes.text())
            self.refreshes = refreshes
            self._want_crawl()

    def ask_for_index(self) -> None:
        """Have the index follow the crawl from now on."""
        self._indexes_crawl.set()

    def _want_crawl(self) -> None:
        self.wants_crawl = True
        self._asked.set()
        self._indexes_crawl.set()

    async def run(self) -> None:
        if self._config.has_crawl:
            if self._config.crawl_now or self._mark.exists():
                with suppress(OSError, ValueError):
                    self.refreshes = RefreshOrders.parsed(self._mark.read_text())
                self._want_crawl()
            elif not all((await asyncio.to_thread(state_of, self._folder)).seeds.values()):
                self._indexes_crawl.set()  # the last pages of a seed that came over HTTP may be missing
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_crawling())
            tasks.create_task(self._keep_indexing())

    async def _keep_crawling(self) -> None:
        while await self._asked.wait():
            ending = await self._crawl()
            if ending is JobExit.FAILED:
                self._asked.set()
                await self._driver.rest()
                continue
            if await self._owed_refresh() is not None:  # the driver has only ended the generation before it
                self._asked.set()
            async with self._marking:
                if ending is JobExit.STOPPED or not self._asked.is_set():
                    self._asked.clear()
                    self.wants_crawl, self.refreshes = False, RefreshOrders()
                    self._mark.unlink(missing_ok=True)

    async def _crawl(self) -> JobExit:
        waited = False
        while self._has_other_driver():
            waited = True
            await asyncio.sleep(_LOOK_EVERY_S)
        # Only a driver that reaches the end says how long it took.
        if waited and (await asyncio.to_thread(read_status, self._folder)).took_s is None:
            return JobExit.STOPPED
        self._asked.clear()
        arguments = {"root": str(self._folder.root), "flags": dict(self._config.flags)}
        return await self._driver.run(arguments | {"refresh": await self._owed_refresh()})

    async def _owed_refresh(self) -> list[str] | None:
        if not self.refreshes.generations:
            return None
        return self.refreshes.owed((await asyncio.to_thread(state_of, self._folder)).coverage)

    def _has_other_driver(self) -> bool:
        folder = self._folder
        return bool(driver_pid(folder) or (supervisor_pid(folder) and Job.CRAWL in kept_jobs(folder)))

    async def _keep_indexing(self) -> None:
        config = self._config
        if not config.follow:
            await self._indexes_crawl.wait()
        elif config.follow_into and not self._indexes_crawl.is_set():
            # An index of its own settles at its start whether it takes the crawl, which may not exist yet.
            following = asyncio.create_task(self._follow(with_crawl=config.follow_named))
            try:
                await self._indexes_crawl.wait()
            finally:
                following.cancel()
                await asyncio.wait([following])
        await self._follow(with_crawl=True)

    async def _follow(self, with_crawl: bool) -> None:
        config = self._config
        arguments: dict[str, Any] = {
            "roots": [
                str(folder.root) for folder in (config.folders if config.follow else config.folders[:1])
            ],
            "sources": list(config.sources),
            "chunks": config.follow_into and str(config.follow_into),
            "with_crawl": with_crawl,
        }
        self.is_following = True
        while True:
            await self._indexer.run(arguments)
            await self._indexer.rest()
