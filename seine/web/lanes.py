"""Running searches beside the event loop, so that a slow one holds up no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from seine.web.replies import Refusal

T = TypeVar("T")

_PATIENCE_S = 0.01  # ten ordinary searches
_LONG_QUERY_CHARS = 200
_MANY_HITS = 200


def looks_heavy(query: str, hits: int = 0, partial: bool = False) -> bool:
    """Whether a search asks for what can take long: prefixes, many words, or a long ranking."""
    return partial or "*" in query or len(query) > _LONG_QUERY_CHARS or hits > _MANY_HITS


class Lane:
    """Jobs start in order, each when the one before it has ended or has run for longer than is usual.

    Threads that share the interpreter's lock only slow each other down, so ordinary jobs go one at a time.
    """

    def __init__(self, threads: int, max_waiting: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "search")
        self._turn = asyncio.Lock()
        self._room = threads + max_waiting

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        if not self._room:
            raise Refusal(429, "too many searches are waiting: try again shortly", {"Retry-After": "1"})
        self._room -= 1
        outcome = None
        try:
            async with self._turn:
                outcome = asyncio.get_running_loop().run_in_executor(self._threads, job, *arguments)
                await asyncio.wait([outcome], timeout=_PATIENCE_S)
            return await outcome
        finally:
            self._room += 1
            if outcome:
                outcome.cancel()
