"""Remote fetches. Only a site's owner can keep its delay, so other workers ask it to fetch.

A page's redirect reaches the owner through the frontier. That of a robots.txt needs an answer back, and so
does the request of a rendered page.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Collection

import msgpack

from checkpoint import Outcome
from crawler.clock import Clock
from crawler.http.response import ErrorKind, FetchError, RobotsFile
from crawler.policy.crawl_state import CrawlState
from crawler.write_buffer import WriteBuffer
from frontier import CommitReply, CommitRequest, RemoteFetch
from parser import host_of

_SEND_WITHIN_S = 0.02
_PATIENCE_S = 3.0  # with a shard that has no owner: workers start, and are restarted, within this


#: None: it cannot be fetched just now, through no fault of any site.
RobotsResult = RobotsFile | FetchError | None


def _packed(answer: RobotsResult) -> bytes:
    return bytes(msgpack.packb([isinstance(answer, FetchError), answer], unicode_errors="surrogateescape"))


def _unpacked(packed: bytes) -> RobotsResult:
    failed, fields = msgpack.unpackb(packed, unicode_errors="surrogateescape")
    if failed:
        return FetchError(Outcome(fields[0]), fields[1], ErrorKind(fields[2]), *fields[3:])
    return RobotsFile(*fields) if fields else None


class RemoteRobotsFetches:
    """Those that this worker has asked for, and those that it runs. Both travel with its commits."""

    def __init__(self, state: CrawlState, shards: Collection[int], buffer: WriteBuffer, clock: Clock) -> None:
        self._shard_of, self._shards = state.shard_of, frozenset(shards)  # both hold for a whole lease
        self._buffer, self._now = buffer, clock.now
        self._asked: dict[RemoteFetch, tuple[asyncio.Future[bytes | None], float]] = {}
        self._running: set[RemoteFetch] = set()  # until the answer has gone, as the asker repeats them
        self._answers: dict[RemoteFetch, bytes] = {}

    def owns(self, host: str) -> bool:
        return self._shard_of(host) in self._shards

    async def ask(self, url: str, redirects_left: int) -> RobotsResult:
        packed = await self.ask_owner(host_of(url), f"{redirects_left} {url}")
        return None if packed is None else _unpacked(packed)

    async def ask_owner(self, host: str, text: str) -> bytes | None:
        """The text is that of `ask`, or a rendered page's request as JSON. None: the host has no owner."""
        fetch = RemoteFetch(self._shard_of(host), f"{secrets.token_hex(8)} {text}")
        answer: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()
        self._asked[fetch] = answer, self._now()
        self._buffer.send_within(_SEND_WITHIN_S)
        try:
            return await answer
        finally:
            del self._asked[fetch]

    async def run(
        self,
        fetch: RemoteFetch,
        follow: Callable[[str, int], Awaitable[RobotsResult]],
        serve: Callable[[str], Awaitable[bytes]],
    ) -> None:
        if fetch not in self._running:
            self._running.add(fetch)
            if (text := fetch.text.partition(" ")[2]).startswith("{"):
                self._answers[fetch] = await serve(text)
            else:
                redirects_left, url = text.split(" ", 1)
                self._answers[fetch] = _packed(await follow(url, int(redirects_left)))
            self._buffer.send_within(_SEND_WITHIN_S)

    def add_to(self, request: CommitRequest) -> None:
        request.asks = [fetch for fetch, (answer, _) in self._asked.items() if not answer.done()]
        request.answers, self._answers = self._answers, {}
        self._running.difference_update(request.answers)

    def deliver(self, reply: CommitReply) -> None:
        for fetch in reply.answers.keys() & self._asked:
            answer, asked_at = self._asked[fetch]
            packed = reply.answers[fetch]
            if not answer.done() and (packed is not None or self._now() - asked_at > _PATIENCE_S):
                answer.set_result(packed)
