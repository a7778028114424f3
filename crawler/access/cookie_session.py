"""Cookie admission and replay: which responses fill a site's jar, and asking for those again.

*Entries* are seeds, and hops that a redirect came back to. They may set any cookie, and are logged, so that a
new owner can fill its jar the same way. Another redirect may set any but a preference. An ordinary page may
only renew a cookie that is there; with a login it may add one. So no page chooses a language for the others.
"""

import asyncio
import re

from checkpoint import UrlKind
from crawler.access.channel import HostChannel
from crawler.http.cookies import Cookie, CookieJar
from crawler.http.fetcher import CookieUse, FetchRequest
from crawler.http.response import CONTENT, REDIRECTS, FetchResult, Response
from crawler.policy.preferences import has_switch_parameter, has_switch_path, is_preference
from crawler.processing.redirects import comes_back, detour_of, location_of
from crawler.task import CrawlTask
from parser import origin_of

_META_REFRESH = re.compile(rb"""http-equiv\s*=\s*["']?refresh""", re.IGNORECASE)
_MAX_STUB_BYTES = 2048
_FUTILE_ENTRIES = 3  # in a row; after that a page that has worked must be turned away too


class CookieSession:
    """The requests of one origin."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._entered_at = -1  # the jar's `resets`
        self._entries = 0
        self._futile = 0
        self._has_asked_home = False
        self._good_url = ""

    async def fetch(self, task: CrawlTask, request: FetchRequest, host: HostChannel) -> FetchResult | None:
        jar = request.route.jar
        if self._entered_at != (resets := jar.resets):
            async with self._lock:
                if self._entered_at != resets and not await self._enter(host):
                    return None
                self._entered_at = resets
        if jar and task.depth and (answer := await _switch_without_cookies(task, request, host)):
            return answer
        entries, result = self._entries, await self._send(task, request, host)
        if not isinstance(result, Response) or result.status in CONTENT or jar.resets != resets:
            return result
        if not self._is_turned_away(task, request, result, host):
            return result
        async with self._lock:
            if entries == self._entries and not await self._enter_again(task, result, host):
                return result
        result = await self._send(task, request, host)
        has_helped = isinstance(result, Response) and not self._is_turned_away(task, request, result, host)
        self._futile = 0 if has_helped else self._futile + 1
        return result

    async def _send(self, task: CrawlTask, request: FetchRequest, host: HostChannel) -> FetchResult | None:
        jar = request.route.jar
        version, resets = jar.version, jar.resets
        if not isinstance(result := await host.send(request), Response):
            return result
        if not self._has_asked_home:
            self._has_asked_home = len(task.url) == len(request.route.origin) + 1
        if (lines := result.headers.all(b"set-cookie")) and jar.resets == resets:
            _admit(jar, task, result, lines, host)
        if not jar.version:
            return result
        if result.status in CONTENT and task.depth:
            self._good_url = task.url
        return result._replace(jar_versions=(version, jar.version))

    def _is_turned_away(
        self, task: CrawlTask, request: FetchRequest, response: Response, host: HostChannel
    ) -> bool:
        """Whether a response may mean only that a cookie is missing, or has expired."""
        if response.status in (401, 403):
            return bool(host.entry_urls) and not task.private and self._futile < _FUTILE_ENTRIES
        if not (target := detour_of(task.target, response)) or comes_back(task, target):
            return False
        is_home = target.partition("?")[0] == f"{request.route.origin}/"
        if not host.entry_urls:
            return is_home and not self._has_asked_home
        return bool(task.depth) and (is_home or target in host.entry_urls)

    async def _enter(self, host: HostChannel) -> bool:
        for url in filter(host.covers, host.entry_urls):
            if await host.ask(url, CookieUse.KEEP) is None:
                return False
            host.remember(url)  # anew, as compaction drops what an earlier generation noted
        self._entries += 1
        return True

    async def _enter_again(self, task: CrawlTask, refusal: Response, host: HostChannel) -> bool:
        """Returns whether the task is worth another request. A host that is stopping will make none."""
        if not host.entry_urls:
            if self._has_asked_home or not host.covers(home := f"{origin_of(task.url)}/"):
                return False
            self._has_asked_home, result = True, await host.ask(home, CookieUse.KEEP)
            if is_entry := isinstance(result, Response) and bool(result.headers.get(b"set-cookie")):
                host.remember(home)
                self._entries += 1
            return is_entry or result is None
        if self._futile >= _FUTILE_ENTRIES:
            result = (
                await host.ask(self._good_url, CookieUse.SEND)
                if self._good_url
                else refusal._replace(status=0)
            )
            if result and result.status != refusal.status:
                return False
        await self._enter(host)
        return True


async def _switch_without_cookies(
    task: CrawlTask, request: FetchRequest, host: HostChannel
) -> FetchResult | None:
    """Keep a switch from changing the session. None: it is none, or a page that needs the cookies."""
    is_path = has_switch_path(task.url)
    if task.private or task.ask_as or not (is_path or has_switch_parameter(task.url)):
        return None
    result = await host.send(request._replace(cookies=CookieUse.NONE))
    if not isinstance(result, Response) or result.status not in (401, 403, *REDIRECTS):
        return result
    target = location_of(task.url, result) or task.url
    drops_parameter = target != task.url and target.partition("?")[0] == task.url.partition("?")[0]
    return result if result.status in REDIRECTS and (is_path or drops_parameter) else None


def _admit(jar: CookieJar, task: CrawlTask, response: Response, lines: list[str], host: HostChannel) -> None:
    is_entry = bool(task.ask_as) or (not task.depth and task.kind == UrlKind.PAGE)
    is_hop = response.status in REDIRECTS or _is_stub(response)

    def admits(cookie: Cookie) -> bool:
        if not is_preference(cookie.name, cookie.value):
            return is_entry or is_hop or task.private or cookie.name in jar
        if cookie.name in jar:
            return False
        jar.version += is_hop and not is_entry  # if its chain comes back, that is worth another lap
        return is_entry

    if jar.store(task.target, lines, response.time, admits, pin=is_entry) and is_entry:
        host.remember(task.url)


def _is_stub(response: Response) -> bool:
    body = response.body
    return bool(
        response.headers.get(b"refresh") or (len(body) < _MAX_STUB_BYTES and _META_REFRESH.search(body))
    )
