"""The object that `seine.stream` returns."""

import asyncio
import weakref
from collections.abc import AsyncIterator, Generator, Iterator
from typing import Self

from checkpoint.parsed.page import ParsedPage
from seine.api import Crawl
from seine.streaming.closing import wait_for_closing
from seine.streaming.iterators import AsyncPages, blocking_pages
from seine.streaming.reading import Reading

_Pages = Generator[ParsedPage, None, None] | AsyncPages


class Stream:
    """The pages of a crawl, which runs while a loop takes them. A second loop goes on from the first."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._loop: weakref.ref[_Pages] | None = None
        self._held: _Pages | None = None  # for `next` and `anext`, which keep no iterator of their own

    def __iter__(self) -> Iterator[ParsedPage]:
        pages, self._held = self._held, None
        if not isinstance(pages, Generator) or not pages.gi_frame:  # type: ignore[attr-defined]
            self._close_loop()
            self._loop = weakref.ref(pages := blocking_pages(self._reading))
        return pages

    def __aiter__(self) -> AsyncIterator[ParsedPage]:
        pages, self._held = self._held, None
        if not isinstance(pages, AsyncPages):
            self._close_loop()
            self._loop = weakref.ref(pages := AsyncPages(self._reading))
        return pages

    def __next__(self) -> ParsedPage:
        self._held = pages = self.__iter__()  # type: ignore[assignment]
        return next(pages)

    async def __anext__(self) -> ParsedPage:
        self._held = pages = self.__aiter__()  # type: ignore[assignment]
        return await anext(pages)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def close(self) -> None:
        """Stop the crawl, and wait until its folder is free."""
        self._close_loop()
        wait_for_closing()

    async def aclose(self) -> None:
        self._close_loop()
        await asyncio.to_thread(wait_for_closing)

    def _close_loop(self) -> None:
        if self._loop and (pages := self._loop()):
            pages.close()

    @property
    def result(self) -> Crawl | None:
        """How the crawl ended, once a loop has taken its last page."""
        return None if (ok := self._reading.ok) is None else Crawl.of(self._reading.folder, ok)

    def removed(self) -> Iterator[str]:
        """After the loop: the URLs that this reader has had, and that now hold no page. Each comes once."""
        self.close()
        return self._reading.removed()
