"""A worker's scheduler on a simulated clock and a simulated web: no process, no socket and no real wait."""

import asyncio
import selectors
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from checkpoint import Event, EventKind, Outcome, UrlKind, Visit, fingerprint
from crawler.clock import Clock
from crawler.heartbeat import Heartbeat
from crawler.http.headers import Headers
from crawler.http.response import ErrorKind, FetchError, Response, failure_in
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.frontier_updates import live_update
from crawler.scheduler.host_scheduler import HostScheduler
from crawler.settings import CrawlSettings
from frontier import SHARDS, Claim, CommitReply, FrontierUpdate, Lease, Part, QueueEntry
from parser import host_of
from tests.support.sites import PROBE

UNIX_TIME_AT_START = 1_800_000_000
REFUSED = FetchError(Outcome.NETWORK_ERROR, "connection refused", ErrorKind.NO_TLS)


class _JumpingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every coroutine waits, and no timer is set"
        self.now += timeout
        return []


class SimulatedLoop(asyncio.SelectorEventLoop):
    """Where a real loop would sleep, this one moves its clock."""

    def __init__(self):
        self._jumping = _JumpingSelector()
        super().__init__(self._jumping)
        self.clock = Clock(self.time, lambda: UNIX_TIME_AT_START + self.time())

    def time(self):
        return self._jumping.now


def simulate(main):
    """Run `main(clock)` to its end."""
    with asyncio.Runner(loop_factory=SimulatedLoop) as runner:
        return runner.run(main(runner.get_loop().clock))


@dataclass
class Answer:
    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    takes_s: float = 0.05


class Exchange(NamedTuple):
    url: str
    start: float
    end: float


class SimulatedWeb:
    """A fetcher. `answer(url, now)` gives an `Answer`, a `FetchError`, or None for a 404.

    What the crawler makes up gets a 404 in place of a page, unless `answers_guesses` is set.
    `resolve(name)` gives a list of addresses, or a `FetchError`.
    """

    answers_guesses = False

    def __init__(self, answer, clock, resolve):
        self._answer, self._clock, self._resolve = answer, clock, resolve
        self.exchanges, self.cookies = [], {}  # those last sent, by URL

    async def locate(self, route):
        if isinstance(found := self._resolve(route.hostname), FetchError):
            return found
        route.addresses = found
        return None

    async def fetch(self, request):
        start, self.cookies[request.url] = self._clock.now(), request.cookie_header(self._clock.unix_time())
        self.request = request
        answer = self._answer(request.url, start) or Answer(status=404)
        is_made_up = PROBE in request.url or request.url.endswith("/sitemap.xml")
        if is_made_up and answer.status == 200 and not self.answers_guesses:
            answer = Answer(status=404, headers=answer.headers, takes_s=answer.takes_s)
        await asyncio.sleep(getattr(answer, "takes_s", 0.01))
        self.exchanges.append(Exchange(request.url, start, self._clock.now()))
        if isinstance(answer, FetchError):
            return answer
        lines = [f"HTTP/1.1 {answer.status} X", *map(": ".join, answer.headers.items()), ""]
        headers, body = Headers([f"{line}\r\n".encode() for line in lines]), answer.body.encode()
        kind = request.content_filter("text/html", body) if answer.status == 200 else None
        response = Response(self._clock.unix_time(), answer.status, headers, "", "text/html", body, kind)
        return failure_in(answer.status, headers) or response


def state_with(seeds, *later, **rules):
    """The state of a crawl of some seeds. `later` are pairs of an event's kind and its data."""
    events = [
        (EventKind.SEEDS, {"urls": list(seeds), "guessed": [], "trusted": True}),
        (EventKind.SETTINGS, {"instance": 0, "declared": rules, "changed": list(rules)}),
        *later,
    ]
    return CrawlState.of([Event(number, f"{number:08}", *event) for number, event in enumerate(events, 1)])


def seed_update(state):
    update = FrontierUpdate()
    for seed in state.seeds:
        update.link(fingerprint(seed), seed, 0, 0)
    return update


class ModelFrontier:
    """What a commit does for one worker, in memory. Workers that share `booked` share addresses."""

    def __init__(self, state, clock, booked=None):
        self._clock, self._booked = clock, {} if booked is None else booked
        self.address_waits = Counter()
        self._seen, self._queues, self._leased = set(), defaultdict(deque), {}
        self._due, self._pages = defaultdict(float), Counter()
        self.parked, self.entry_urls = {}, {}
        self._admit(seed_update(state))

    def commit(self, state, batch, request):
        update = live_update(batch, state)
        self._admit(update)
        self._pages += update.pages
        self.entry_urls |= {host: tuple(note[2]) for host, note in update.politeness.items()}
        for host, (_, entries, _) in update.completions.items():
            for entry in entries:
                self._leased.get(host, {}).pop(QueueEntry.unpacked(host, entry).url, None)
        for host, wait_s, reason in request.hand_back:
            self._queues[host].extendleft(self._leased.pop(host).values())
            self._due[host] = self._clock.now() + wait_s
            if reason:
                self.parked[host] = reason
        waiting = [host for host, queue in self._queues.items() if queue and host not in self.parked]
        due = [host for host in waiting if host not in self._leased and self._due[host] <= self._clock.now()]
        wanted = request.refill | dict.fromkeys(due[: request.new_hosts], request.entries_per_new_host)
        claims = [self._claim(host, size) for host, size in wanted.items()]
        open_hosts = len({*waiting, *self._leased})
        self.address_waits += request.address_waits
        waits_s = [self._grant(*each) for each in request.slots]
        return CommitReply(claims, [], {}, 0, 0, open_hosts, self._pages.total(), 0, 0, waits_s), self._pages

    def take_back_leases(self):
        """As after a worker's death."""
        for host in list(self._leased):
            self._queues[host].extendleft(reversed(self._leased.pop(host).values()))

    def _grant(self, addresses, slots, gap_s):
        start = max(self._clock.now(), *(self._booked.get(each, 0) for each in addresses))
        self._booked |= dict.fromkeys(addresses, start + slots * gap_s)
        return start - self._clock.now()

    def _admit(self, update):
        for host, (keys, entries, _) in update.links.items():
            for key, entry in zip(keys, entries, strict=True):
                if key not in self._seen:
                    self._seen.add(key)
                    self._queues[host].append(QueueEntry.unpacked(host, entry))

    def _claim(self, host, size):
        queue = self._queues[host]
        entries = [queue.popleft() for _ in range(min(size, len(queue)))]
        self._leased.setdefault(host, {}).update({entry.url: entry for entry in entries})
        return Claim(host, entries, len(queue), 0.0, 0.0, self.entry_urls.get(host, ()))


class RedisFrontier:
    """The real frontier under a simulated worker. Redis's clock is real, so hosts and slots never wait."""

    def __init__(self, frontier, state):
        self._frontier, self.lease = frontier, lease_all(frontier)
        frontier.apply(seed_update(state), None, Part.LINKS)

    def commit(self, state, batch, request, span=None):
        request.hand_back = [(host, 0, reason) for host, _, reason in request.hand_back]
        reply = self._frontier.commit(self.lease, live_update(batch, state), span, request)
        if batch.revokes:
            self._frontier.requeue(self.lease, [Outcome.SUSPENDED])
        open_hosts = reply.open_hosts + batch.revokes
        return reply._replace(slot_waits_s=[0] * len(request.slots), open_hosts=open_hosts), {}


def lease_all(frontier):
    frontier.connection.client.hset(frontier.key(0, "counts"), "epoch", "epoch")
    lease = Lease("epoch")
    assert frontier.acquire(lease, range(SHARDS), "machine", "run", 0)
    return lease


class SimulatedWorker:
    """A real scheduler, pipeline and limiter, committing to a model of the frontier unless given another."""

    def __init__(
        self,
        folder,
        state,
        answer,
        clock,
        *,
        delay_s=1.0,
        per_host=1,
        resumed=False,
        frontier=None,
        resolve=lambda name: [name],
        **more,
    ):
        settings = CrawlSettings(folder, folder, "", "test", "seinebot", delay_s, per_host, 30, 10**6, **more)
        self.state, self.clock, self.records = state, clock, []
        self.web = SimulatedWeb(answer, clock, resolve)
        self.frontier = frontier or ModelFrontier(state, clock)
        lease = Lease("epoch", range(SHARDS), valid_until=float("inf"))
        self.scheduler = HostScheduler(
            settings, state, Heartbeat(folder, 0), self.web, lease, self._no_politeness, resumed, clock
        )

    async def _no_politeness(self, host):
        return 0.0, 0.0

    async def run(self, until_s=float("inf"), commit_every_s=0):
        """Commit as a session does, until no host is open or the time has come."""
        scheduler = self.scheduler
        while self.clock.now() < until_s:
            await asyncio.sleep(commit_every_s)
            await scheduler.buffer.due()
            assert scheduler.consumers.crashed is None
            batch = scheduler.take_batch()
            self.records += [record for record, _ in batch.records]
            reply, pages = self.frontier.commit(
                self.state, batch, scheduler.commit_request(is_saturated=False)
            )
            scheduler.accept(self.state, reply, pages)
            if not reply.open_hosts:
                break
        return self

    @property
    def outcomes(self):
        visits = (each for each in self.records if isinstance(each, Visit) and each.kind != UrlKind.ROBOTS)
        return {visit.url: visit.outcome for visit in visits}

    def exchanges_with(self, *hosts):
        found = (each for each in self.web.exchanges if host_of(each.url) in hosts)
        return sorted(found, key=lambda each: each.start)
