"""The hosts that a worker holds: a few coroutines for each, and their trade with the frontier."""

import asyncio
import random
import resource
import time
from collections import OrderedDict
from collections.abc import Coroutine, Mapping
from time import monotonic
from weakref import WeakValueDictionary

from crawler.heartbeat import Heartbeat
from crawler.http.client import CurlFetcher
from crawler.pipeline import VisitPipeline
from crawler.policy.crawl_state import CrawlState
from crawler.politeness.hosts import Host, SiteThrottle
from crawler.politeness.limiter import RequestLimiter
from crawler.politeness.offline import OfflineDetector
from crawler.politeness.parking import ParkReason
from crawler.politeness.polite_fetcher import PoliteFetcher
from crawler.robots.redirect_targets import NoteReader, RedirectTargets
from crawler.robots.remote import RemoteRobotsFetches
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from crawler.write_buffer import Records, WriteBuffer
from frontier import Claim, CommitReply, CommitRequest, Lease

_REMEMBERED_HOSTS = 20_000
_HOSTS_PER_SECOND_OF_DELAY = 2000  # enough to keep a core busy
_MAX_HELD_HOSTS = 10_000
_HOSTS_WHEN_SATURATED = 200
_NEW_HOSTS_PER_COMMIT = 64
_MAX_HOSTS_OF_A_SITE = 8  # they share one delay, so holding more would only crowd out other sites
_TURN_TASKS = 100  # when hosts are waiting to be held, each gives way after this many
_HUNGRY_WAIT_S = 0.02


def _buffer_size(site: SiteThrottle) -> int:
    """Enough tasks to last through a few commits."""
    return max(4, min(512, int(2 / max(site.gap_s, 0.001))))


class HostScheduler:
    """Lives as long as one lease. Each host has its own coroutines, so a slow one holds up no other."""

    def __init__(
        self,
        settings: CrawlSettings,
        state: CrawlState,
        heartbeat: Heartbeat,
        fetcher: CurlFetcher,
        lease: Lease,
        note_of: NoteReader,
        resumed: bool,
    ) -> None:
        self._settings, self._state = settings, state
        self.buffer = WriteBuffer()
        self.limiter = RequestLimiter(state, lease, self.buffer)
        self.offline_detector = OfflineDetector()
        self.requester = PoliteFetcher(fetcher, self.limiter, self.buffer, state, self.offline_detector)
        self._remote_fetches = RemoteRobotsFetches(state, lease.shards, self.buffer)
        self._guests = RedirectTargets(state, self._site_of, note_of)
        self.visitor = VisitPipeline(
            state,
            heartbeat,
            self.buffer,
            self.limiter,
            self.requester,
            self._remote_fetches,
            self._guests,
            self._retry,
        )
        self.held: dict[str, Host] = {}
        self.crashed: BaseException | None = None
        self._known: OrderedDict[str, Host] = OrderedDict()
        self._sites: WeakValueDictionary[str, SiteThrottle] = WeakValueDictionary()
        self._lanes: set[asyncio.Task[None]] = set()
        # The last owner may have asked a moment ago, so every site first gets one full delay from now.
        self._taken_over_at = monotonic() if resumed else float("-inf")
        sockets = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4
        self._max_held = int(
            min(_MAX_HELD_HOSTS, sockets, _HOSTS_PER_SECOND_OF_DELAY * max(1, settings.delay_s))
        )

    def take_outcomes(self) -> tuple[Records, list[tuple[int, str]]]:
        self.visitor.judge_answers()
        return self.buffer.take()

    def request(self, is_saturated: bool) -> CommitRequest:
        """Give back the hosts that are done with, and ask for more. Their outcomes must be in this commit.

        More hosts would bring a saturated worker no more pages, only more open connections.
        """
        request, now = CommitRequest(), monotonic()
        max_held = min(self._max_held, _HOSTS_WHEN_SATURATED) if is_saturated else self._max_held
        crowded = len(self.held) >= max_held
        for host in list(self.held.values()):
            gives_way = self.limiter.closed or (crowded and host.served >= _TURN_TASKS)
            wanted = _buffer_size(host.site) - len(host.tasks)
            ran_dry = not (host.lanes or host.tasks or host.retrying)
            if ran_dry and host.queued and host.leaving is None and not gives_way:
                request.refill[host.name], host.asked_at = wanted, host.served
            elif ran_dry or (host.leaving is not None and not host.lanes):
                request.hand_back.append((host.name, self._wait_s(host, now), host.leaving or ""))
                self._let_go(host)
            elif host.served != host.asked_at and not gives_way and wanted >= len(host.tasks):
                request.refill[host.name], host.asked_at = wanted, host.served
        if not self.limiter.closed:
            request.new_hosts = min(_NEW_HOSTS_PER_COMMIT, max_held - len(self.held))
            request.entries_per_new_host = 32 if self._settings.delay_s < 0.1 else 4
        self._remote_fetches.add_to(request)
        return request

    def accept(self, reply: CommitReply, pages_by_site: Mapping[str, int]) -> None:
        self._remote_fetches.deliver(reply)
        for fetch in () if self.limiter.closed else reply.remote_fetches:
            self._spawn(self._remote_fetches.run(fetch, self.visitor.permission.follow))
        for claim in reply.claims:
            host = self.held.get(claim.host) or self._hold(claim, pages_by_site)
            host.queued = claim.left
            host.tasks.extend(map(CrawlTask.of, claim.entries))
            self._start_lanes(host)

    def obey_orders(self) -> None:
        """After the operator changed something: stop blocked hosts, and decide anew whom to trust."""
        self._guests.obey_orders()
        for host in self._known.values():
            for https, origin in list(host.origins.items()):
                del host.origins[https]
                fresh = self.requester.origin(host, https)
                if fresh.route.pool_key == origin.route.pool_key:
                    host.origins[https] = origin
            if host.name in self.held and self._state.blocked.covers_host(host.name):
                host.park(ParkReason.BLOCKED)

    async def stop(self, grace_s: float) -> None:
        """Let requests in flight finish for a moment, then end all lanes."""
        self.limiter.closed = True
        deadline = monotonic() + grace_s
        while self.limiter.in_flight and monotonic() < deadline:
            await asyncio.sleep(0.01)
        for lane in self._lanes:
            lane.cancel()
        await asyncio.gather(*self._lanes, return_exceptions=True)

    def _wait_s(self, host: Host, now: float) -> float:
        """Until a host that is handed back may be claimed again."""
        if self.limiter.closed:
            return 0.0  # whoever goes on waits by its own delay, and by the host's notes
        behind_siblings_s = host.site.gap_s * random.uniform(5, 50) if host.leaving == "" else 0
        return max(host.put_off_s, host.site.next_at - now + behind_siblings_s)

    def _host_named(self, name: str) -> Host:
        if (host := self._known.get(name)) is None:
            host = self._known[name] = Host(name, self._site_of(name))
            oldest = next(iter(self._known.values()))
            if len(self._known) > _REMEMBERED_HOSTS:
                self._known.move_to_end(oldest.name)
                if oldest.name not in self.held and oldest.site.next_at < monotonic():
                    del self._known[oldest.name]
        self._known.move_to_end(name)
        return host

    def _site_of(self, host: str) -> SiteThrottle:
        name, settings = self._state.site_of(host), self._settings
        site = self._sites.setdefault(name, SiteThrottle(name, settings.delay_s, settings.per_host))
        if access := settings.sites.get(f"https://{host}") or settings.sites.get(f"http://{host}"):
            site.delay_s = site.delay_s if access.delay_s is None else access.delay_s
            site.per_host = access.per_host or site.per_host
        site.rest(self._taken_over_at, site.gap_s)
        return site

    def _hold(self, claim: Claim, pages_by_site: Mapping[str, int]) -> Host:
        is_new = claim.host not in self._known
        host = self.held[claim.host] = self._host_named(claim.host)
        site, now = host.site, monotonic()
        site.take_note(host.name, claim.not_before - time.time(), claim.crawl_delay_s if is_new else 0.0, now)
        site.pages = max(site.pages, pages_by_site.get(site.name, 0))
        site.held_hosts += 1
        if self._state.blocked.covers_host(host.name):
            host.park(ParkReason.BLOCKED)
        elif site.held_hosts > _MAX_HOSTS_OF_A_SITE and site.gap_s:
            host.leaving = ""
        return host

    def _let_go(self, host: Host) -> None:
        del self.held[host.name]
        host.site.held_hosts -= 1
        if host.leaving:
            host.failures = 0
            host.origins.clear()
        host.tasks.clear()
        host.leaving, host.served, host.asked_at, host.retrying = None, 0, 0, 0
        host.holds += 1

    def _retry(self, host: Host, task: CrawlTask, wait_s: float) -> None:
        hold = host.holds

        def requeue() -> None:
            if host.holds == hold:  # or else the task went back to Redis with its host
                host.retrying -= 1
                host.tasks.append(task)
                self._start_lanes(host)

        host.retrying += 1
        asyncio.get_running_loop().call_later(wait_s, requeue)

    def _start_lanes(self, host: Host) -> None:
        if host.leaving is None and not self.limiter.closed:
            for _ in range(min(len(host.tasks), host.site.per_host - host.lanes)):
                host.lanes += 1
                self._spawn(self._lane(host))

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        lane = asyncio.create_task(work)
        self._lanes.add(lane)
        lane.add_done_callback(self._bury)

    def _bury(self, lane: asyncio.Task[None]) -> None:
        self._lanes.discard(lane)
        if not lane.cancelled():
            self.crashed = self.crashed or lane.exception()

    async def _lane(self, host: Host) -> None:
        limiter, buffer = self.limiter, self.buffer
        try:
            while host.tasks and host.leaving is None and not limiter.closed:
                await self.visitor.visit(host, host.tasks.popleft())
                host.served += 1
        finally:
            host.lanes -= 1
        # The host may have links to follow as soon as they are committed.
        buffer.send_within(max(host.site.gap_s / 4, _HUNGRY_WAIT_S if limiter.in_flight else 0))
