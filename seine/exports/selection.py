"""The pages that an export covers, and the processes that turn them into output."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import TypeVar

import numpy as np

from checkpoint import Blocklist, Damage, Page, Shelf, Visit, catalog, read_pages
from parser import host_of, normalize
from seine.errors import BadInput, Failure
from seine.exports.parsed import ParsedPage
from seine.folder import Folder
from seine.terminal import Progress, say

T = TypeVar("T")

# A batch takes some tens of milliseconds, far more than handing it over does.
_BATCH_BYTES = 1 << 20
_BATCH_PAGES = 200
# Starting workers costs about as much as parsing this many pages.
_WORTH_WORKERS = 1000
_PROBLEMS_SHOWN = 10


def site_named(text: str) -> str:
    """The host in a name or URL as the user typed it."""
    text = text.strip()
    if (url := normalize(text if "://" in text else f"http://{text}")) is None:
        raise BadInput(f"--site should be a host name, such as example.org, not {text!r}")
    return host_of(url)


@dataclass
class Selection:
    """The current pages of some crawl folders, and a tally of what went wrong in reading them."""

    folders: Sequence[Folder]
    sites: Sequence[str] = ()  # each covers its subdomains, and every port unless it names one
    chunks: Sequence[Path] = ()
    workers: int = 1
    damaged: set[Damage] = field(default_factory=set)
    unparsed: int = 0

    def __post_init__(self) -> None:
        self._sites = Blocklist()
        self._sites.sites.update(self.sites)

    @property
    def logs(self) -> list[Path]:
        for folder in self.folders:
            folder.require_crawl()
        return [folder.pages for folder in self.folders]

    def covers(self, host: str) -> bool:
        return not self.sites or self._sites.covers_host(host)

    def require_match(self, matched: bool) -> None:
        """Keep a mistyped site from replacing a good export with an empty one."""
        if self.sites and not matched:
            raise BadInput(f"no page of {' or '.join(self.sites)} is there to export")

    def shelves(self) -> list[Shelf]:
        shelves = self.within_sites(catalog(self.logs, self.on_damage))
        self.require_match(bool(shelves))
        return shelves

    def within_sites(self, shelves: list[Shelf]) -> list[Shelf]:
        """Decided from the records, so no body of another site is read."""
        if not self.sites:
            return shelves
        narrowed = []
        for shelf in shelves:
            wanted = [
                offset
                for offset, _, record in shelf.segment.records()
                if isinstance(record, Visit) and record.body_at and self.covers(host_of(record.url))
            ]
            narrowed.append(shelf.take(np.isin(shelf.offsets, wanted)))
        return [shelf for shelf in narrowed if len(shelf)]

    def on_damage(self, damage: Damage) -> None:
        if damage not in self.damaged and len(self.damaged) < _PROBLEMS_SHOWN:
            say(str(damage))
        self.damaged.add(damage)

    def map_pages(self, render: Callable[[Page], T], shelves: list[Shelf] | None = None) -> Iterator[T]:
        """`render` of each page, in the order of the log. It may run in another process."""
        shelves = self.shelves() if shelves is None else shelves
        total, done = sum(map(len, shelves)), 0
        batches = _batches(page for shelf in shelves for page in read_pages(shelf, self.on_damage))
        job = partial(_render_batch, render)
        in_parallel = self.workers > 1 and total >= _WORTH_WORKERS
        with Progress() as progress:
            for results in _map_in_workers(job, batches, self.workers) if in_parallel else map(job, batches):
                yield from results
                done += len(results)
                progress.show(f"exported {done:,} of {total:,} pages")

    def map_parsed(
        self, render: Callable[[ParsedPage], T], shelves: list[Shelf] | None = None
    ) -> Iterator[T]:
        """The same for pages with their text. One that cannot be parsed is reported, and has no text."""
        for result, problem in self.map_pages(partial(_render_parsed, render), shelves):
            if problem:
                self.unparsed += 1
                if self.unparsed <= _PROBLEMS_SHOWN:
                    say(problem)
            yield result


def _render_parsed(render: Callable[[ParsedPage], T], page: Page) -> tuple[T, str]:
    parsed = ParsedPage.of(page)
    return render(parsed), parsed.error and f"could not parse {page.url}: {parsed.error}"


def _render_batch(render: Callable[[Page], T], pages: list[Page]) -> list[T]:
    return [render(page) for page in pages]


def _batches(pages: Iterable[Page]) -> Iterator[list[Page]]:
    batch, size = [], 0
    for page in pages:
        batch.append(page)
        size += len(page.body)
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_PAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _map_in_workers(
    job: Callable[[list[Page]], T], batches: Iterable[list[Page]], workers: int
) -> Iterator[T]:
    """Like `map`, in order, with only a few batches in memory."""
    pending: deque[Future[T]] = deque()
    with ProcessPoolExecutor(workers, get_context("spawn"), _follow_parent) as pool:
        try:
            for batch in batches:
                pending.append(pool.submit(job, batch))
                if len(pending) > 3 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor as error:
            raise Failure("a worker process died, perhaps for lack of memory: try fewer --workers") from error


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it was killed."""

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
