"""The cache of what a site's pages share: scripts, styles, and data that HTTP lets a browser keep."""

import asyncio
import re
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from time import monotonic

from crawler.rendering.request_rules import PROGRAM_KINDS
from crawler.rendering.values import BrowserAnswer, BrowserRequest, Refusal

_MAX_BYTES = 64 << 20
_ENTRY_BYTES = 2000
_PROGRAM_VALID_S = 6 * 3600
_FILE_VALID_S = 600  # without a max-age, but with a date of its last change (RFC 9111 4.2.2)
_MISSING_VALID_S = 60
_MAX_AGE = re.compile(r"(?<![\w-])max-age=(\d{1,9})")
_FRESHNESS = ("cache-control", "expires", "pragma", "date", "age", "set-cookie")

_Key = tuple[str, ...]


def _valid_s(request: BrowserRequest, answer: BrowserAnswer) -> int:
    headers = {name.lower(): value.lower() for name, value in answer.headers}
    if request.kind in PROGRAM_KINDS and answer.status in (200, 301, 302, 307, 308, 404):
        return _PROGRAM_VALID_S
    control, varies = headers.get("cache-control", ""), set(re.findall(r"[\w*-]+", headers.get("vary", "")))
    if "no-" in control or "set-cookie" in headers or varies - {"accept-encoding", "origin"}:
        return 0
    if answer.status != 200:
        return _MISSING_VALID_S * (answer.status == 404)
    if found := _MAX_AGE.search(control):
        return min(int(found[1]), _PROGRAM_VALID_S)
    return _FILE_VALID_S * ("last-modified" in headers)


class AnswerCache:
    """Each page origin has entries of its own, so what a login fetched never reaches another's pages."""

    def __init__(self) -> None:
        self._entries: OrderedDict[_Key, tuple[BrowserAnswer, float]] = OrderedDict()
        self._bytes = 0
        self._fetching: dict[_Key, asyncio.Future[BrowserAnswer | Refusal]] = {}

    async def answer(
        self, origin: str, request: BrowserRequest, fetch: Callable[[], Awaitable[BrowserAnswer | Refusal]]
    ) -> BrowserAnswer | Refusal:
        """A script's fetch outlasts the page that began it, since the next page will want it too."""
        if request.method != "GET":
            return await fetch()
        key = origin, request.url, request.kind, request.headers.get("Origin", "")
        if (entry := self._entries.get(key)) and monotonic() < entry[1]:
            self._entries.move_to_end(key)
            return entry[0]
        if request.kind not in PROGRAM_KINDS:
            return await self._fill(key, request, fetch)
        if (fetching := self._fetching.get(key)) is None:
            fetching = self._fetching[key] = asyncio.ensure_future(self._fill(key, request, fetch))
            fetching.add_done_callback(lambda _: self._fetching.pop(key))
        return await asyncio.shield(fetching)

    def close(self) -> None:
        for fetching in self._fetching.values():
            fetching.cancel()

    async def _fill(
        self, key: _Key, request: BrowserRequest, fetch: Callable[[], Awaitable[BrowserAnswer | Refusal]]
    ) -> BrowserAnswer | Refusal:
        answer = await fetch()
        if isinstance(answer, Refusal) or not (valid_s := _valid_s(request, answer)):
            return answer
        # The tab then keeps it too, and its compiled code with it.
        headers = [field for field in answer.headers if field[0].lower() not in _FRESHNESS]
        answer = answer._replace(headers=[*headers, ("Cache-Control", f"max-age={valid_s}")])
        self._drop(key)
        self._entries[key] = answer, monotonic() + valid_s
        self._bytes += len(answer.body) + _ENTRY_BYTES
        while self._bytes > _MAX_BYTES:
            self._drop(next(iter(self._entries)))
        return answer

    def _drop(self, key: _Key) -> None:
        if entry := self._entries.pop(key, None):
            self._bytes -= len(entry[0].body) + _ENTRY_BYTES
