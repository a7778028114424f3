"""Fetching robots.txt, by RFC 9309 2.3 and 2.4. It doubles as the test of whether a host is alive."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from time import monotonic

from checkpoint import Kind, Outcome, fingerprint
from crawler.hosts import Host, Origin
from crawler.judge import Judge
from crawler.orders import Orders
from crawler.outbox import Outbox
from crawler.redirects import cookies_for
from crawler.replies import REDIRECTS, Failure, Reply, Response, Trouble
from crawler.requester import Requester
from crawler.robots import Robots
from crawler.task import Task
from parser import Format, host_of, resolve

_VALID_S = 24 * 3600.0  # 2.4
_FAILURE_VALID_S = 60.0
_MAX_REDIRECTS = 5  # 2.3.1.2
_TRIES = 3
_FAILURES_OF_A_KNOWN_HOST = 5  # in a row, pages included: 15 s of back-offs


def _any_format(content_type: str, body: bytes | None) -> Format:
    return Format.TEXT


class Permission:
    def __init__(
        self,
        orders: Orders,
        requester: Requester,
        judge: Judge,
        outbox: Outbox,
        host_named: Callable[[str], Host],
    ) -> None:
        self._orders = orders
        self._requester = requester
        self._judge = judge
        self._outbox = outbox
        self._host_named = host_named

    async def renew(self, host: Host, origin: Origin, depth: int, probing: bool) -> None:
        """Bring `origin.robots` up to date, unless the host is handed back first.

        `probing`: the scheme is a guess, so one refusal of HTTPS is answer enough.
        """
        async with host.robots_turn:
            if monotonic() < origin.expires_at:
                return
            failures_before = host.failures
            for tries in count(1):
                reply = await self._fetch(host, origin)
                if not isinstance(reply, Failure) or reply.trouble in (Trouble.HOPELESS, Trouble.FINAL):
                    break
                if probing and reply.trouble in (Trouble.NO_TLS, Trouble.SILENCE):
                    break
                if max(tries, host.failures) >= (_FAILURES_OF_A_KNOWN_HOST if host.answered else _TRIES):
                    break
                if reply.trouble is Trouble.URL:
                    await asyncio.sleep(tries)
            if isinstance(reply, Failure):
                origin.robots, origin.expires_at = reply, monotonic() + _FAILURE_VALID_S
            elif reply:
                host.failures = failures_before  # that this one file is served says little of the pages
                self._adopt(host, origin, reply, depth)

    async def _fetch(self, host: Host, origin: Origin) -> Reply | None:
        """A redirect may lead anywhere. Each hop waits for its own host, and passes the address guard."""
        hop, first = Task(f"{origin.name}/robots.txt", 0, 0, 0), host
        for _ in range(1 + _MAX_REDIRECTS):
            request = partial(self._requester.request, host, origin, hop.url, _any_format, None, hop.cookies)
            reply = (
                None if self._orders.blocked.covers_host(host.name) else await request(Robots.MAX_BYTES + 1)
            )
            if not isinstance(reply, Response) or reply.status not in REDIRECTS:
                break
            target = resolve(hop.url, reply.headers.get(b"location"), clean=False)
            if (
                target is None
                or (onward := replace(hop, url=target, cookies=cookies_for(target, hop, reply))) == hop
            ):
                break
            hop, host = onward, self._host_named(host_of(target))
            origin = self._requester.origin(host, target.startswith("https"))
        if reply is None and host is not first and first.leaving is None and not self._requester.is_closed:
            detail = f"robots.txt redirects to {host.name}, which is blocked or parked"
            return Failure(Outcome.NETWORK_ERROR, detail, Trouble.FINAL)
        return reply

    def _adopt(self, host: Host, origin: Origin, response: Response, depth: int) -> None:
        """Any status but a success means that there is no file, and so no rule (2.3.1.3)."""
        url, site = f"{origin.name}/robots.txt", host.site
        robots = origin.robots = Robots.parse(response.body)
        origin.expires_at = monotonic() + _VALID_S
        before_s = site.crawl_delay_s
        site.set_crawl_delay(host.name, 0.0)
        site.set_crawl_delay(origin.name, robots.crawl_delay_s or 0.0)
        if before_s or site.crawl_delay_s:
            site.rest(monotonic(), site.gap_s)
            self._requester.note_pace(host)
        sitemaps = list(dict.fromkeys(filter(None, (resolve(url, sitemap) for sitemap in robots.sitemaps))))
        task = Task(url, fingerprint(url), depth, 0, Kind.ROBOTS)
        links = self._judge.admit(depth, [], sitemaps)
        self._outbox.add(task.visit(Outcome.ROBOTS_FILE, response.status, response.header_block, **links))
