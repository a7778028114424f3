"""Replaying a log gives the frontier that live commits gave, whatever Redis had kept of them."""

import random

import pytest

from checkpoint import Outcome, SegmentWriter, Visit
from crawler.policy.scope import RejectReason
from crawler.politeness.health import ParkReason
from crawler.recovery import replay
from crawler.recovery.frontier_updates import SET_ASIDE
from crawler.recovery.log_share import LogShare, span_name
from crawler.recovery.rescoping import rescope
from crawler.settings import CrawlSettings
from frontier import CommitRequest, Frontier, FrontierStats, FrontierUpdate, Part, Span
from frontier import RedisConnection as Connection
from tests.support.simulation import (
    REFUSED,
    Answer,
    RedisFrontier,
    SimulatedWorker,
    lease_all,
    seed_update,
    simulate,
    state_with,
)
from tests.support.sites import links

HOSTS = ["a.test", "www.a.test", "b.test", "c.test"]


def random_web(rng):
    def some_url():
        host = rng.choice([*HOSTS, *HOSTS, "outside.test"])
        return f"http://{host}/{rng.choice(['p', 'p', 'p', 'private/', 'skip/'])}{rng.randrange(25)}"

    def answer(url, now):
        if url.endswith("robots.txt"):
            return Answer(f"User-agent: *\nDisallow: /private\nCrawl-delay: {rng.choice([0, 0.3])}")
        luck = 1 if url.endswith("/") else rng.random()
        if luck < 0.1:
            return Answer(status=rng.choice([301, 302]), headers={"Location": some_url()})
        if luck < 0.3:
            return REFUSED if luck < 0.12 else Answer(status=rng.choice([403, 404, 500, 500, 503]))
        feed = f'<link rel="alternate" type="application/rss+xml" href="{some_url()}">' * (luck < 0.4)
        return Answer(f"{feed}<p>{url}</p>{links(*(some_url() for _ in range(5)))}", takes_s=rng.random())

    return answer


class Live(RedisFrontier):
    """Logs and commits as a session does, and keeps copies of Redis from along the way."""

    def __init__(self, frontier, state, pages, rng):
        super().__init__(frontier, state)
        self._pages, self._rng = pages, rng
        self.writer, self._applied = SegmentWriter.create(pages), 0
        self.copies = [{}]

    def commit(self, state, batch, request):
        span, client = None, self._frontier.connection.client
        if self._rng.random() < 0.05:
            self.writer.seal()
            self.writer, self._applied = SegmentWriter.create(self._pages), 0
        if self._rng.random() < 0.02:
            self._frontier.requeue(self.lease, [*ParkReason, *SET_ASIDE])
        if batch.records:
            start, self._applied = self._applied, self.writer.append(batch.records)
            span = Span(span_name(0, self.writer.segment), start, self._applied)
            if self._rng.random() < 0.05:  # as after a kill between the log and the commit
                self.copies.append({key: client.dump(key) for key in client.keys("*")})
        return super().commit(state, batch, request, span)


def replay_all(share):
    run = replay.Replay(share)
    run.completions()
    run.links()


def drained(frontier, state):
    """All that the frontier knows and would hand out under a new lease, which tries failures again.

    Before that they can differ: a replayed failure leaves its URL queued, if Redis had not yet leased it.
    """
    lease, client, entries = lease_all(frontier), frontier.connection.client, []
    frontier.requeue(lease, [*ParkReason, *SET_ASIDE])
    request = CommitRequest(new_hosts=1000, entries_per_new_host=10_000)
    while claims := frontier.commit(lease, FrontierUpdate(), None, request).claims:
        entries += [entry for claim in claims for entry in claim.entries]
        request = CommitRequest(new_hosts=1000, entries_per_new_host=10_000)
    stats = FrontierStats.of(frontier)
    return {
        "queued": sorted(entries),
        "seen": set().union(*map(client.smembers, client.keys(frontier.key(0, "seen:*")))),
        "counts": {
            name: value for name, value in stats.counts.items() if value and name not in ("open", "spooled")
        },
        "cuts": stats.cuts,
        "pages": frontier.pages_of(map(state.site_of, HOSTS)),
        "politeness": list(map(frontier.politeness_of, HOSTS)),
        "with a state": set().union(*map(client.hkeys, client.keys(frontier.key(0, "states:*")))),
        "lowered": frontier.lowered_depths(),
        "offsets": frontier.offsets(),
    }


@pytest.mark.parametrize("seed", range(8))
def test_replay_gives_the_state_that_live_commits_gave(new_redis, tmp_path, monkeypatch, seed):
    if seed % 2:  # through the sieve, with a table that is too small for some
        monkeypatch.setattr(replay, "_SIEVE_FROM_BYTES", 0)
        monkeypatch.setattr("crawler.recovery.link_sieve._MAX_SLOTS", 1 << 2 * seed)
    rng, pages = random.Random(seed), tmp_path / "pages"
    max_depth = rng.choice([None, 3])
    state = state_with([f"http://{host}/" for host in HOSTS], exclude=["/skip/*"], max_depth=max_depth)
    settings = CrawlSettings(pages, tmp_path, "", "test", "seinebot", 0, 1, 30, 10**6)
    with Connection(new_redis().url, "test") as connection:
        frontier = Frontier(connection, "g1", state.shard_of, list(RejectReason), 1, max_depth is not None)
        live = Live(frontier, state, pages, rng)

        async def crawl(clock):
            worker = SimulatedWorker(tmp_path, state, random_web(rng), clock, delay_s=0.1, frontier=live)
            await worker.run(until_s=rng.uniform(15, 60))
            await worker.scheduler.stop(0)

        simulate(crawl)
        live.writer.seal()
        expected = drained(frontier, state)
        assert expected["counts"]["pages"] > 10 and expected["cuts"]
        for copy in live.copies:
            connection.client.flushall()
            for key, value in copy.items():
                connection.client.restore(key, 0, value)
            share = LogShare(settings, frontier, state, 0, (0, 1), lambda: None)
            assert share.unbacked() is None
            replay_all(share)
            frontier.apply(seed_update(state), None, Part.LINKS)
            assert drained(frontier, state) == expected


def test_a_released_frontier_is_rebuilt_from_a_log_with_its_trap_cuts(new_redis, tmp_path):
    state, pages = state_with(["http://a.test/"]), tmp_path / "pages"
    assert state.supersedes("g1.0.1")
    rules = "repeating-path", "calendar", "endless-series"
    cuts = [(f"http://a.test/{rule}", rule) for rule in rules]
    visit = Visit("http://a.test/", 1, Outcome.PAGE, 0.0, links=["http://a.test/next"], cuts=cuts)
    writer = SegmentWriter.create(pages)
    writer.append([(visit, None)])
    writer.seal()
    settings = CrawlSettings(pages, tmp_path, "", "test", "seinebot", 0, 1, 30, 10**6)
    with Connection(new_redis().url, "test") as connection:
        frontier = Frontier(connection, state.edition, state.shard_of, list(RejectReason), 1)
        share = LogShare(settings, frontier, state, 0, (0, 1), lambda: None)
        replay_all(share)
        rescope(share, False)
        found = drained(frontier, state)
    assert [entry.url for entry in found["queued"]] == ["http://a.test/next"]
    assert found["cuts"] == dict.fromkeys(rules, 1)
