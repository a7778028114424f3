"""Scheduling the requests of rendered pages, here or on the worker that owns their host.

They keep robots.txt and every limit on pace but `--delay`. Each host has a `Host` apart for them, as they
have no part in the crawl of its pages.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from crawler.clock import Clock
from crawler.http.address_guard import REFUSAL
from crawler.http.cookies import CookieJar
from crawler.http.fetcher import CookieUse, FetchRequest, FormPost
from crawler.http.response import ErrorKind, FetchError
from crawler.policy.robots_txt import RobotsRules
from crawler.rendering.request_rules import answer_of, with_cookies
from crawler.rendering.values import MAX_TABS, BrowserAnswer, BrowserRequest, Refusal
from crawler.robots.remote import RemoteRobotsFetches
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.host_requests import HostRequests
from crawler.scheduler.hosts import Host, HostState, Origin
from crawler.scheduler.redirect_targets import PolitenessReader
from crawler.settings import CrawlSettings, OriginSettings
from crawler.task import CrawlTask
from parser import MediaKind, host_of, origin_of

_REMEMBERED_HOSTS = 2000
_FOREIGN_SHARE = 0.5  # of --timeout, for a request to another origin with its robots.txt and its wait in line
_NOT_NOW = Refusal("its host cannot be asked now", may_pass=True)


@dataclass(slots=True)
class _Target:
    paced: Host  # it holds the origins for other sites' pages: without trust, credentials or cookies
    undelayed: Host
    is_taken_over: bool = False


class Subrequests:
    def __init__(
        self,
        settings: CrawlSettings,
        pool: HostPool,
        requests: HostRequests,
        remote: RemoteRobotsFetches,
        politeness_of: PolitenessReader,
        clock: Clock,
    ) -> None:
        self._pool, self._requests, self._remote = pool, requests, remote
        self._politeness_of, self._clock = politeness_of, clock
        self._foreign_s = _FOREIGN_SHARE * settings.timeout_s
        self._targets: OrderedDict[str, _Target] = OrderedDict()
        self._version = pool.state.operator_version

    async def send(
        self, page: Origin, request: BrowserRequest, add_pace: Callable[[float], None]
    ) -> BrowserAnswer | Refusal:
        """Only the page's own origin is asked with its credentials and its right to a private address."""
        name = host_of(request.url)
        if self._remote.owns(name):
            site = self._target(name).paced.site
            gap_s = site.address_gap_s + (site.gap_s if site.crawl_delay_s or site.slowdown_s else 0.0)
            add_pace(gap_s * (MAX_TABS + 1))  # it takes turns with the other tabs, and with pages
            # A frame of another origin names itself in `Origin`, and a redirect through one leaves "null".
            own = page.route.origin
            if origin_of(request.url) == own == request.headers.get("Origin", own):
                return await self._fetch(page, request, is_own=True)
            return await self._fetch_foreign(request)
        packed = await self._remote.ask_owner(name, msgspec.json.encode(request._asdict()).decode())
        if packed is None:
            return _NOT_NOW
        answer, refusal = msgspec.msgpack.decode(packed, type=tuple[BrowserAnswer | None, Refusal | None])
        return answer or refusal or _NOT_NOW

    async def serve(self, text: str) -> bytes:
        """Make another worker's request."""
        fields = msgspec.json.decode(text)
        body = msgspec.convert(fields["body"], bytes)
        result = await self._fetch_foreign(BrowserRequest(**fields | {"body": body}))
        return msgspec.msgpack.encode((None, result) if isinstance(result, Refusal) else (result, None))

    async def _fetch_foreign(self, request: BrowserRequest) -> BrowserAnswer | Refusal:
        target = self._target(host_of(request.url))
        host, (now, unix_time) = target.paced, self._clock
        if self._pool.state.blocked.covers_host(host.name):
            return Refusal("its site is blocked")
        try:
            async with asyncio.timeout(self._foreign_s + 2 * host.site.crawl_delay_s):
                if not target.is_taken_over:
                    not_before, crawl_delay_s = await self._politeness_of(host.name)
                    host.site.take_over(host.name, not_before - unix_time(), crawl_delay_s, now())
                    target.is_taken_over = True
                origin, host.state = self._pool.origin(host, request.url), HostState.ACTIVE
                if now() >= origin.expires_at:
                    await self._requests.load_robots(host, origin, CrawlTask(request.url, 0, 1, 0))
                return await self._fetch(origin, request, is_own=False)
        except TimeoutError:
            return Refusal("it took too long", may_pass=True)

    async def _fetch(self, origin: Origin, request: BrowserRequest, is_own: bool) -> BrowserAnswer | Refusal:
        if not isinstance(robots := origin.robots, RobotsRules):
            return _refusal_for(robots)
        if not robots.allows(request.url):
            return Refusal(f"robots.txt has {robots.rule_for(request.url)}")
        target, route, headers = self._target(host_of(request.url)), origin.route, request.headers
        site = target.paced.site
        host = target.paced if site.crawl_delay_s or site.slowdown_s else target.undelayed
        host.state, cookies = HostState.ACTIVE, CookieUse.RENEW if is_own else CookieUse.NONE
        if "Cookie" in headers:
            of_jar = route.jar.header_for(request.url, self._clock.unix_time())
            headers, cookies = with_cookies(headers, of_jar), CookieUse.NONE
        post = (
            FormPost(request.body, headers.get("Origin", route.origin)) if request.method == "POST" else None
        )
        result = await self._requests.request(
            host, FetchRequest(route, request.url, _any_kind, headers, cookies, None, post, request.method)
        )
        if result is None or isinstance(result, FetchError):
            return _refusal_for(result)
        return answer_of(result, with_cookies=is_own and not route.access.has_login)

    def _target(self, name: str) -> _Target:
        if self._version != self._pool.state.operator_version:
            self._version = self._pool.state.operator_version
            self._targets.clear()
        if (target := self._targets.get(name)) is None:
            site = self._pool.site_of(name)
            hosts = [Host(name, each, False, f"render@{name}") for each in (site, site.without_delay())]
            for host in hosts:
                host.queue.is_under_way = True  # so it is never deferred
            for is_https in (False, True):
                route = self._pool.untrusted_route(name, is_https)
                hosts[0].origins[is_https] = Origin(replace(route, access=OriginSettings(), jar=CookieJar()))
            target = self._targets[name] = _Target(hosts[0], hosts[1], name in self._pool.held)
            if len(self._targets) > _REMEMBERED_HOSTS:
                self._targets.popitem(last=False)
        self._targets.move_to_end(name)
        return target


def _any_kind(content_type: str, body: bytes | None) -> MediaKind:
    return MediaKind.TEXT


def _refusal_for(error: FetchError | None) -> Refusal:
    if error is None:
        return _NOT_NOW
    return Refusal(error.detail, may_pass=error.kind is not ErrorKind.FINAL and error.detail != REFUSAL)
