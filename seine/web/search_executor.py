"""Bounded thread pools for searches, so that a slow one holds up no other."""

import asyncio
import math
import re
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import IntEnum, auto
from functools import partial
from traceback import clear_frames
from typing import Any, TypeVar

from querier.budget import Budget, OverBudget, within
from seine.web.api.errors import HttpError

T = TypeVar("T")

_PATIENCE_S = 0.02  # twenty ordinary searches
_MEDIUM_CHARS, _HEAVY_CHARS = 200, 1000  # a sentence, and a paragraph
_MEDIUM_HITS, _HEAVY_HITS = 200, 2000
_FEW_PREFIXES, _NARROW_PREFIX_CHARS = 2, 3
_WORD, _PREFIX = re.compile(r"[^\W_]+"), re.compile(r"(?<![^\W_])([^\W_]*)\*")


class QueryCost(IntEnum):
    """Jobs wait only for those of their own kind."""

    QUICK = auto()
    MEDIUM = auto()
    HEAVY = auto()


def load_of(query: str, hits: int = 0, as_prefixes: bool = False) -> QueryCost:
    """A first guess, from the text alone: many words, a long ranking, or short or many prefixes."""
    prefixes = _WORD.findall(query) if as_prefixes else _PREFIX.findall(query) if "*" in query else []
    if len(query) > _HEAVY_CHARS or hits > _HEAVY_HITS or len(prefixes) > _FEW_PREFIXES:
        return QueryCost.HEAVY
    is_wide = any(len(prefix) < _NARROW_PREFIX_CHARS for prefix in prefixes)
    return (
        QueryCost.MEDIUM if is_wide or len(query) > _MEDIUM_CHARS or hits > _MEDIUM_HITS else QueryCost.QUICK
    )


class SearchQueue:
    """A queue that one thread works through. When a job takes long, a new thread takes over the rest.

    Threads that share the interpreter's lock only slow each other down, so there is no pool. Outcomes go back
    in batches, when the queue is empty and at each tick: waking the loop for each costs a third of a search.
    """

    def __init__(self, threads: int, max_waiting: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "search")
        self._room = threads + max_waiting
        self._waiting: deque[tuple[asyncio.Future[Any], Callable[[], Any]]] = deque()
        self._ended: deque[tuple[asyncio.Future[Any], Any, Exception | None]] = deque()
        self._turn: object = None  # stands for the thread in charge of the queue, if there is one
        self._job_began = 0.0
        self._ticker: asyncio.TimerHandle | None = None

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        if not self._room:
            raise HttpError(429, "too many searches are waiting: try again shortly", {"Retry-After": "1"})
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((outcome, partial(job, *arguments)))
        if self._turn is None:
            self._hand_over()
        self._room -= 1
        try:
            return await outcome
        finally:
            self._room += 1

    def _hand_over(self) -> None:
        loop = asyncio.get_running_loop()
        self._turn = turn = object()
        self._job_began = math.inf  # every thread may be busy, and then one more request for one is no help
        # It starts after the requests that came with this one.
        loop.call_soon(self._threads.submit, self._work, turn, loop)
        self._ticker = self._ticker or loop.call_later(_PATIENCE_S, self._tick)

    def _work(self, turn: object, loop: asyncio.AbstractEventLoop) -> None:
        while self._turn is turn:
            try:
                outcome, job = self._waiting.popleft()
            except IndexError:
                break
            if not outcome.cancelled():
                self._job_began = time.monotonic()
                try:
                    self._ended.append((outcome, job(), None))
                except Exception as error:  # the caller raises it
                    clear_frames(error.__traceback__)  # or a cycle keeps the job's arrays until a collection
                    self._ended.append((outcome, None, error))
        with suppress(RuntimeError):  # the server has stopped
            loop.call_soon_threadsafe(self._retire, turn)

    def _retire(self, turn: object) -> None:
        self._deliver()
        if self._turn is turn:
            self._turn = None
            if self._waiting:
                self._hand_over()

    def _tick(self) -> None:
        self._deliver()
        if time.monotonic() - self._job_began > _PATIENCE_S:
            self._retire(self._turn)
        self._ticker = asyncio.get_running_loop().call_later(_PATIENCE_S, self._tick) if self._turn else None

    def _deliver(self) -> None:
        while self._ended:
            outcome, result, error = self._ended.popleft()
            if outcome.cancelled():
                continue
            if error:
                outcome.set_exception(error)
            else:
                outcome.set_result(result)


class SearchExecutor:
    """A queue for each cost. A job that outgrows its budget starts again in the next, if there is one."""

    def __init__(self) -> None:
        self._lanes = {
            QueryCost.QUICK: (SearchQueue(threads=16, max_waiting=2048), Budget(0.05, 100_000)),
            QueryCost.MEDIUM: (SearchQueue(threads=2, max_waiting=64), Budget(0.5, 500_000)),
            QueryCost.HEAVY: (SearchQueue(threads=2, max_waiting=64), Budget(10.0, 2_000_000)),
        }

    async def run(self, job: Callable[[], T], guess: QueryCost, pages: int) -> T:
        """`pages` is the size of the index, on all of which a single prefix may be."""
        queue, budget = self._lanes[guess]
        if is_last := guess is QueryCost.HEAVY:
            budget = budget._replace(prefix_pages=max(budget.prefix_pages, pages))
        try:
            return await queue.run(within, budget, job)
        except OverBudget as error:
            if is_last:
                raise HttpError(400, str(error)) from None
        return await self.run(job, QueryCost(guess + 1), pages)
