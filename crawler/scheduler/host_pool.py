"""The pool of hosts that a worker holds: which to claim, refill and hand back with each commit."""

import random
import resource
from collections import OrderedDict
from collections.abc import Container, Mapping
from weakref import WeakValueDictionary

from crawler.clock import Clock
from crawler.http.address_guard import AddressGuard
from crawler.http.cookies import CookieJar
from crawler.http.routes import Route, route_to
from crawler.lanes import host_of_queue
from crawler.policy.crawl_state import CrawlState
from crawler.politeness.health import Park, ParkReason
from crawler.politeness.throttle import SiteThrottle
from crawler.scheduler.hosts import Host, HostQueue, HostState, Origin
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask
from frontier import Claim, CommitRequest
from parser import without_www

_REMEMBERED_HOSTS = 20_000
_HOSTS_PER_SECOND_OF_DELAY = 2000  # enough to keep a core busy
_MAX_HELD_HOSTS = 10_000
_HOSTS_WHEN_SATURATED = 200
_NEW_HOSTS_PER_COMMIT = 64
_MAX_HOSTS_OF_A_SITE = 8  # they share one delay, so holding more would only crowd out other sites
_TURN_TASKS = 100  # when hosts are waiting to be held, each gives way after this many
_MAX_PREFETCH = 512
_GROWING_PREFETCH, _GROWING_PREFETCH_SHARE = 16, 1 / 32  # and that share of the tasks done so far


def _prefetch_size(host: Host) -> int:
    """Enough tasks to last through a few commits.

    Shapes take turns only in Redis, and a chain of pages moves one step with each claim. So where the queue
    keeps growing, claims stay small against the crawl so far.
    """
    queue = host.queue
    if queue.is_draining:
        return _MAX_PREFETCH
    most = _GROWING_PREFETCH + queue.served * _GROWING_PREFETCH_SHARE if queue.is_growing else _MAX_PREFETCH
    return max(4, int(min(_MAX_PREFETCH, most, 2 / max(host.site.gap_s, 0.001))))


class HostPool:
    """What was learnt of a host is remembered after it is handed back."""

    def __init__(self, settings: CrawlSettings, state: CrawlState, clock: Clock, resumed: bool) -> None:
        self._settings, self.state, self._clock = settings, state, clock
        self._guard = AddressGuard(settings.allow_private)
        self.held: dict[str, Host] = {}
        self._known: OrderedDict[str, Host] = OrderedDict()
        self._sites: WeakValueDictionary[str, SiteThrottle] = WeakValueDictionary()
        self._jars: WeakValueDictionary[str | int, CookieJar] = WeakValueDictionary()
        # The last owner may have asked a moment ago, so every site first gets one full delay from now.
        self._taken_over_at = clock.now() if resumed else float("-inf")
        sockets = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4
        self._max_held = int(
            min(_MAX_HELD_HOSTS, sockets, _HOSTS_PER_SECOND_OF_DELAY * max(1, settings.delay_s))
        )

    def commit_request(self, is_closing: bool, is_saturated: bool) -> CommitRequest:
        """Give back the hosts that are done with, and ask for more. Their outcomes must be in this commit.

        More hosts would bring a saturated worker no more pages, only more open connections.
        """
        request = CommitRequest()
        max_held = min(self._max_held, _HOSTS_WHEN_SATURATED) if is_saturated else self._max_held
        crowded = len(self.held) >= max_held
        for host in list(self.held.values()):
            queue = host.queue
            gives_way = is_closing or (queue.served >= _TURN_TASKS and (crowded or self._has_rivals(host)))
            wanted = _prefetch_size(host) - len(queue.tasks)
            ran_dry = not (queue.consumers or queue.tasks or queue.retrying)
            if ran_dry and queue.backlog and host.is_active and not gives_way:
                request.refill[host.queue_name], queue.refilled_at = wanted, queue.served
            elif ran_dry or not (host.is_active or queue.consumers):
                request.hand_back.append(self._release(host, is_closing))
            elif queue.served != queue.refilled_at and not gives_way and wanted >= len(queue.tasks):
                request.refill[host.queue_name], queue.refilled_at = wanted, queue.served
        if not is_closing:
            request.new_hosts = min(_NEW_HOSTS_PER_COMMIT, max_held - len(self.held))
            request.entries_per_new_host = 32 if self._settings.delay_s < 0.1 else 4
        return request

    def accept(self, claim: Claim, pages_by_site: Mapping[str, int]) -> Host:
        host = self.held.get(claim.host) or self._hold(claim, pages_by_site)
        queue = host.queue
        queue.is_growing = claim.left + len(claim.entries) > queue.backlog or not claim.left
        queue.backlog, queue.is_draining = claim.left, False
        queue.tasks.extend(map(CrawlTask.of, claim.entries))
        return host

    def reconfigure(self) -> None:
        """After the operator changed something: stop blocked hosts, and decide anew whom to trust."""
        for host in self._known.values():
            for is_https, origin in list(host.origins.items()):
                if self._route(host, is_https).pool_key != origin.route.pool_key:
                    del host.origins[is_https]
            if host.state is not HostState.IDLE and self.state.blocked.covers_host(host.name):
                host.park(Park(ParkReason.BLOCKED))

    def expire_robots(self, sites: Container[str]) -> None:
        """Have the next request to each read its robots.txt again."""
        for host in self._known.values():
            for origin in host.origins.values() if without_www(host.name) in sites else ():
                origin.expires_at = float("-inf")

    def origin(self, host: Host, url: str) -> Origin:
        is_https = url[4] == "s"
        if (origin := host.origins.get(is_https)) is None:
            origin = host.origins[is_https] = Origin(self._route(host, is_https))
        return origin

    def site_of(self, host: str) -> SiteThrottle:
        name, settings = self.state.site_of(host), self._settings
        site = self._sites.setdefault(name, SiteThrottle(name, settings.delay_s, settings.per_host))
        if settings.sites and (own := settings.table_of(host)):
            site.delay_s = site.delay_s if own.delay_s is None else own.delay_s
            site.per_host = own.per_host or site.per_host
        site.address_gap_s = settings.address_gap_s(site.delay_s)
        site.rest(self._taken_over_at, site.gap_s)
        return site

    def untrusted_route(self, host: str, is_https: bool) -> Route:
        return route_to(f"{'https' if is_https else 'http'}://{host}", self._settings, self._guard, False)

    def _has_rivals(self, host: Host) -> bool:
        """Whether deferred hosts wait for a place at its address."""
        allowance = host.site.allowance
        return allowance is not None and allowance.deferred_until > self._clock.now()

    def _route(self, host: Host, is_https: bool) -> Route:
        origin = f"{'https' if is_https else 'http'}://{host.name}"
        route = route_to(origin, self._settings, self._guard, self.state.trusts(host.name))
        # A login's cookies stay with the origins of its table.
        owner = id(route.access) if route.access.has_login else without_www(host.name)
        route.jar = self._jars.setdefault(owner, route.jar)
        return route

    def _hold(self, claim: Claim, pages_by_site: Mapping[str, int]) -> Host:
        crawl_delay_s = 0.0 if claim.host in self._known else claim.crawl_delay_s
        host = self.held[claim.host] = self._remember(claim.host)
        site, clock, host.entry_urls[:] = host.site, self._clock, host.entry_urls or claim.entry_urls
        site.take_over(host.name, claim.not_before - clock.unix_time(), crawl_delay_s, clock.now())
        site.pages = max(site.pages, pages_by_site.get(site.name, 0))
        site.held_hosts += 1
        is_crowded = site.held_hosts > _MAX_HOSTS_OF_A_SITE and site.gap_s
        host.state = HostState.YIELDING if is_crowded else HostState.ACTIVE
        if self.state.blocked.covers_host(host.name):
            host.park(Park(ParkReason.BLOCKED))
        return host

    def _release(self, host: Host, is_closing: bool) -> tuple[str, float, str]:
        """An entry for `CommitRequest.hand_back`. After closing, the next owner keeps the delay itself."""
        site, park = host.site, host.parked_for
        behind_others_s = host.queue.deferred_s
        if host.state is HostState.YIELDING and not behind_others_s:
            behind_others_s = site.gap_s * random.uniform(5, 50)
        rest_s = site.next_at - self._clock.now()
        wait_s = max(host.postponed_s, host.queue.deferred_s, rest_s + behind_others_s)
        del self.held[host.queue_name]
        site.held_hosts -= 1
        if park:
            host.health = host.health._replace(failures=0)
        if park and park.reason is not ParkReason.MAX_PAGES:  # its lanes go on with the same robots.txt
            host.origins.clear()
        host.state, host.parked_for, host.queue = HostState.IDLE, None, HostQueue()
        return host.queue_name, 0.0 if is_closing else wait_s, " ".join(park or ()).rstrip()

    def _remember(self, name: str) -> Host:
        if (host := self._known.get(name)) is None:
            real = host_of_queue(name)
            host = Host(name, self.site_of(name)) if real == name else self._remember(real).in_lane(name)
            self._known[name] = host
            oldest = next(iter(self._known.values()))
            if len(self._known) > _REMEMBERED_HOSTS:
                self._known.move_to_end(oldest.queue_name)
                if oldest.state is HostState.IDLE and oldest.site.next_at < self._clock.now():
                    del self._known[oldest.queue_name]
        self._known.move_to_end(name)
        return host
