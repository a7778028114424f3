"""A searcher for each seeded origin, over its own public pages.

A filter on the whole index would not do: counts, scores, spellings, copies and link texts all depend on other
pages. So the index is opened again without them, at the origin's first search and after each update.
"""

import asyncio
import time
from bisect import bisect_left
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seine.errors import BadInput
from seine.terminal import log
from seine.web.api.errors import HttpError
from seine.web.config import ServerConfig
from seine.web.live_index import unhurried

if TYPE_CHECKING:
    from querier import Searcher

MAX_ORIGINS = 32
_MAX_DOCUMENTS = 4_000_000  # each searcher has arrays for all documents, its own or not
_MAX_OPENING = 8
_TYPING_S = 10.0  # one who searched so lately gets the index before, while the new one opens
_IDLE_S = 600.0
# Any client can ask for one origin after another. Past a burst, opening them takes this share of the time.
_OPENING_SHARE, _BURST_S = 0.25, 5.0


@dataclass
class _Entry:
    searcher: "Searcher"
    version: str  # of the whole index, when it was opened
    current_at: float  # when it was last used and up to date


class OriginIndexes:
    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        self._entries: dict[str, _Entry] = {}
        self._opening: dict[str, asyncio.Task[Searcher]] = {}
        self._one_at_a_time = asyncio.Lock()
        self._next_opening_at = 0.0
        self._sweeper: asyncio.TimerHandle | None = None

    async def searcher_for(self, origin: str, whole: "Searcher") -> "Searcher":
        """Raises 404 if the origin has no page to search."""
        entry = self._entries.get(origin)
        if entry and entry.version == whole.version:
            entry.current_at, searcher = time.monotonic(), entry.searcher
        elif not (pages := _pages_under(f"{origin}/", whole)):
            searcher = None
        elif pages == whole.pages and not (whole.index.roots or whole.index.is_private):
            searcher = whole  # the usual case: one site
        else:
            opening = self._opening.get(origin) or self._start_opening(origin, whole.version)
            is_typing = entry and time.monotonic() < entry.current_at + _TYPING_S
            searcher = entry.searcher if entry and is_typing else await asyncio.shield(opening)
        if not (searcher and searcher.pages):
            raise HttpError(404, f"no public page of {origin} is in the index yet")
        return searcher

    def _start_opening(self, origin: str, version: str) -> "asyncio.Task[Searcher]":
        if len(self._opening) >= _MAX_OPENING:
            raise HttpError(429, "too many sites are waiting: try again shortly", {"Retry-After": "1"})
        self._opening[origin] = task = asyncio.create_task(self._open(origin, version))
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # nobody may be waiting
        return task

    async def _open(self, origin: str, version: str) -> "Searcher":
        from seine.searching.opening import open_searcher

        try:
            async with self._turn():
                searcher = await unhurried(lambda: open_searcher(self._config.searched, True, origin=origin))
        except BadInput as error:  # its text may quote the settings
            log.error(f"The pages of {origin} cannot be opened: {error}")
            raise HttpError(503, "the index cannot be opened; the server's log says why") from None
        finally:
            del self._opening[origin]
        self._entries[origin] = _Entry(searcher, version, time.monotonic())
        self._sweep(room=max(2, min(MAX_ORIGINS, _MAX_DOCUMENTS // max(1, searcher.index.size))))
        return searcher

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """One opening at a time, at the pace of a token bucket."""
        async with self._one_at_a_time:
            await asyncio.sleep(max(0, self._next_opening_at - time.monotonic()))
            began = time.monotonic()
            try:
                yield
            finally:
                since = max(self._next_opening_at, began - _BURST_S / _OPENING_SHARE)
                self._next_opening_at = since + (time.monotonic() - began) / _OPENING_SHARE

    def _sweep(self, room: int = MAX_ORIGINS) -> None:
        """Keep those used last. An idle one would hold on to the deleted files of an old index."""
        newest = sorted(self._entries.items(), key=lambda each: -each[1].current_at)[:room]
        self._entries = {name: each for name, each in newest if time.monotonic() < each.current_at + _IDLE_S}
        if self._sweeper:
            self._sweeper.cancel()
        self._sweeper = asyncio.get_running_loop().call_later(_IDLE_S, self._sweep) if self._entries else None


def _pages_under(root: str, searcher: "Searcher") -> int:
    index = searcher.index
    first, end = (bisect_left(index.by_url, url, key=index.url) for url in (root, root + chr(0x10FFFF)))
    return end - first
