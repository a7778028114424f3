"""The server's side of `seine.reports`: processes that read the catalogue, so that no search waits."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from checkpoint.remote.object_store import StoreError
from parser.process_pool import ProcessPool
from seine.errors import BadInput, Failure
from seine.folder import Folder
from seine.reports import link_report
from seine.reports.link_report import LinkCounts, read_report, write_report
from seine.reports.overview import Overview, log_stamp, overview_of
from seine.reports.url_lists import ListRequest, UrlList, read_list
from seine.status.model import CrawlStatus
from seine.terminal import log

T = TypeVar("T")

_LINKS_PATIENCE_S = 3.0  # for a newer report of broken links, before the older one answers
_LINKS_REST_FACTOR = 10  # while the log grows, that report takes at most a tenth of a core
_LINKS_RETRY_S = 30.0
_NICENESS = 5  # as the indexer's: searches and the crawl come first


async def _run(pool: ProcessPool, job: Callable[..., T], *arguments: object) -> T:
    try:
        return await asyncio.wrap_future(pool.submit(job, *arguments))
    except BrokenExecutor as error:
        raise Failure(f"the crawl's log could not be read: {error}") from None


class CrawlReports:
    """Each kind of work has processes of its own, so that a long one holds up no other."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._surveyor, self._readers, self._parser = ProcessPool(1), ProcessPool(2), ProcessPool(1)
        self._scratch = TemporaryDirectory(prefix="seine-links-")
        self._links_file = Path(self._scratch.name, "links.db")
        self._finding_links: asyncio.Task[None] | None = None
        self._links_stamp: object = None
        self._links_rest_until = 0.0
        self.link_counts: LinkCounts | None = None
        self.links_problem = ""

    def close(self) -> None:
        if self._finding_links:
            self._finding_links.cancel()
        for pool in (self._surveyor, self._readers, self._parser):
            pool.shutdown()
        self._scratch.cleanup()

    async def read(self, job: Callable[..., T], *arguments: object) -> T:
        """Call a function of a module in another process."""
        return await _run(self._readers, job, *arguments)

    async def overview(self, status: CrawlStatus, named: str, offset: int, limit: int) -> Overview | None:
        return await _run(self._surveyor, overview_of, self._folder.pages, status, named, offset, limit)

    async def url_list(self, request: ListRequest) -> UrlList:
        if request.name != "broken":
            return await self.read(read_list, self._folder.pages, request)
        is_pending = not request.after and await self.find_links(_LINKS_PATIENCE_S)
        if self.link_counts is None and self.links_problem:
            raise Failure(self.links_problem)
        if self.link_counts is None:
            return UrlList(link_report.TITLE, link_report.COLUMNS, [], None, None, pending=True)
        return replace(await self.read(read_report, self._links_file, request), pending=is_pending)

    async def find_links(self, patience_s: float) -> bool:
        """Bring the report of broken links up to the log, if it is due. Returns whether it is behind."""
        stamp = await asyncio.to_thread(log_stamp, self._folder.pages)
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_s):
                if self._finding_links and not self._finding_links.done():  # it may have an older stamp
                    await asyncio.shield(self._finding_links)
                is_idle = self._finding_links is None or self._finding_links.done()
                if is_idle and stamp != self._links_stamp and time.monotonic() >= self._links_rest_until:
                    self._finding_links = asyncio.create_task(self._find_links(stamp))
                    await asyncio.shield(self._finding_links)
        return stamp != self._links_stamp

    async def _find_links(self, stamp: object) -> None:
        began = time.monotonic()
        try:
            self.link_counts = await _run(self._parser, _write_report_gently, self._folder, self._links_file)
            self._links_stamp, self.links_problem = stamp, ""
            rest_s = _LINKS_REST_FACTOR * (time.monotonic() - began - _LINKS_PATIENCE_S)
        except (Failure, BadInput, StoreError, OSError, sqlite3.Error) as error:
            if self.links_problem != (problem := f"The broken links could not be found: {error}"):
                log.error(problem)
            self.links_problem, rest_s = problem, _LINKS_RETRY_S
        self._links_rest_until = time.monotonic() + rest_s


def _write_report_gently(folder: Folder, path: Path) -> LinkCounts:
    os.nice(max(0, _NICENESS - os.nice(0)))
    return write_report(folder, path)
