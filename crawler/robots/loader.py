"""Fetching robots.txt, by RFC 9309 2.3 and 2.4. It doubles as the test of whether a host is alive."""

import asyncio
from dataclasses import replace
from itertools import count
from time import monotonic

from checkpoint import Outcome, UrlKind, fingerprint
from crawler.http.response import REDIRECTS, ErrorKind, FetchError, FetchResult, Response
from crawler.policy.crawl_state import CrawlState
from crawler.policy.robots_txt import RobotsRules
from crawler.politeness.hosts import FAILURES_OF_A_KNOWN_HOST, Host, Origin
from crawler.politeness.polite_fetcher import PoliteFetcher
from crawler.processing.redirects import cookies_for
from crawler.processing.response import ResponseProcessor
from crawler.robots.redirect_targets import RedirectTargets
from crawler.robots.remote import RemoteRobotsFetches, RobotsFile, RobotsResult
from crawler.task import CrawlTask
from crawler.write_buffer import WriteBuffer
from parser import MediaKind, host_of, resolve

_VALID_S = 24 * 3600.0  # 2.4
_FAILURE_VALID_S = 60.0
_MAX_REDIRECTS = 5  # 2.3.1.2
_TRIES = 3


def _any_format(content_type: str, body: bytes | None) -> MediaKind:
    return MediaKind.TEXT


def _next_hop(hop: CrawlTask, response: Response) -> CrawlTask | None:
    if response.status not in REDIRECTS:
        return None
    if (target := resolve(hop.url, response.headers.get(b"location"), clean=False)) is None:
        return None
    onward = replace(hop, url=target, cookies=cookies_for(target, hop, response))
    return None if onward == hop else onward


class RobotsLoader:
    def __init__(
        self,
        state: CrawlState,
        requester: PoliteFetcher,
        judge: ResponseProcessor,
        buffer: WriteBuffer,
        remote_fetches: RemoteRobotsFetches,
        guests: RedirectTargets,
    ) -> None:
        self._state = state
        self._requester = requester
        self._judge = judge
        self._buffer = buffer
        self._remote_fetches = remote_fetches
        self._guests = guests

    async def renew(self, host: Host, origin: Origin, depth: int, probing: bool) -> None:
        """Bring `origin.robots` up to date, unless the host is handed back first.

        `probing`: the scheme is a guess, so one refusal of HTTPS is answer enough.
        """
        async with host.robots_turn:
            if monotonic() < origin.expires_at or host.leaving is not None:
                return
            failures_before = host.failures
            for tries in count(1):
                reply = await self.follow(f"{origin.name}/robots.txt", _MAX_REDIRECTS, host)
                if not isinstance(reply, FetchError) or reply.kind in (
                    ErrorKind.HOPELESS,
                    ErrorKind.FINAL,
                ):
                    break
                if probing and reply.kind in (ErrorKind.NO_TLS, ErrorKind.SILENCE):
                    break
                if max(tries, host.failures) >= (FAILURES_OF_A_KNOWN_HOST if host.answered else _TRIES):
                    break
                if reply.kind is ErrorKind.URL:
                    await asyncio.sleep(tries)
            if reply:
                host.put_off_s = 0.0
            if isinstance(reply, FetchError):
                origin.robots, origin.expires_at = reply, monotonic() + _FAILURE_VALID_S
            elif reply:
                host.failures = failures_before  # that this one file is served says little of the pages
                self._adopt(host, origin, reply, depth)
            elif host.leaving is None and not self._requester.is_closed:
                host.put_off()  # the worker that must make a hop is down, or has too many to make

    async def follow(self, url: str, redirects_left: int, first: Host | None = None) -> RobotsResult:
        """A redirect may lead anywhere. Each hop waits for its own host, and passes the address guard."""
        hop = CrawlTask(url, 0, 0, 0)
        while self._remote_fetches.owns(name := host_of(hop.url)):
            if first and name == first.name:
                reply = await self._request(first, hop)
            else:
                reply = await self._guests.fetch(name, hop, self._request)
            if not isinstance(reply, Response):
                return reply
            if not (redirects_left and (onward := _next_hop(hop, reply))):
                return RobotsFile(reply.status, reply.header_block, reply.body)
            hop, redirects_left = onward, redirects_left - 1
        return await self._remote_fetches.ask(hop.url, redirects_left)

    async def _request(self, host: Host, hop: CrawlTask) -> FetchResult | None:
        origin = self._requester.origin(host, hop.url.startswith("https"))
        return await self._requester.request(
            host, origin, hop.url, _any_format, None, hop.cookies, RobotsRules.MAX_BYTES + 1
        )

    def _adopt(self, host: Host, origin: Origin, response: RobotsFile, depth: int) -> None:
        """Any status but a success means that there is no file, and so no rule (2.3.1.3)."""
        url, site = f"{origin.name}/robots.txt", host.site
        robots = origin.robots = RobotsRules.parse(response.body)
        origin.expires_at = monotonic() + _VALID_S
        before_s = site.crawl_delay_s
        site.set_crawl_delay(host.name, 0.0)
        site.set_crawl_delay(origin.name, robots.crawl_delay_s or 0.0)
        if before_s or site.crawl_delay_s:
            site.rest(monotonic(), site.gap_s)
            self._requester.note_pace(host)
        sitemaps = list(dict.fromkeys(filter(None, (resolve(url, sitemap) for sitemap in robots.sitemaps))))
        task = CrawlTask(url, fingerprint(url), depth, 0, UrlKind.ROBOTS)
        links = self._judge.admit(depth, [], sitemaps)
        self._buffer.add(task.visit(Outcome.ROBOTS_FILE, response.status, response.header_block, **links))
