"""Rescoping reads only the visits that can matter, and admits what a pass over all of them would."""

import random
from types import SimpleNamespace

import pytest

from checkpoint import EventKind, Outcome, Segment, Visit, fingerprint, segments_in
from crawler.policy.scope import RejectReason
from crawler.recovery.frontier_updates import add_rescoped, live_update
from crawler.recovery.log_share import LogShare
from crawler.recovery.log_writer import RollingLogWriter
from crawler.recovery.rescoping import rescope
from crawler.settings import CrawlSettings
from crawler.write_buffer import LogBatch
from frontier import Frontier, FrontierStats, FrontierUpdate, Part, RedisConnection
from tests.support.simulation import state_with

HOSTS = ["a.test", "www.b.test", "x.c.test", "c.test:81", "d.test"]


def seeds_event(*urls):
    return EventKind.SEEDS, {"urls": list(urls), "guessed": [], "trusted": True}


def rules_event(**rules):
    return EventKind.SETTINGS, {"instance": 0, "declared": rules, "changed": list(rules)}


class Crawl:
    """Logs and commits visits as sessions do, one segment for each."""

    def __init__(self, folder, connection):
        self.settings = CrawlSettings(folder / "pages", folder, "", "test", "seinebot", 0, 1, 30, 10**6)
        self.connection = connection

    def frontier(self, state, edition="g1"):
        rules, has_limit = list(RejectReason), state.rules.max_depth is not None
        return Frontier(self.connection, edition, state.shard_of, rules, state.cuts_version, has_limit)

    def log(self, state, found, editions=("g1",)):
        """`found` has a URL, a depth and links for each page."""
        visits = []
        for url, depth, links in found:
            judged = [(link, state.scope.reject_reason(link, depth + 1)) for link in links]
            fields = {"links": [x for x, rule in judged if not rule], "cuts": [x for x in judged if x[1]]}
            visits.append((Visit(url, fingerprint(url), Outcome.PAGE, 0.0, depth, **fields), None))
        me, sync = SimpleNamespace(instance=0), SimpleNamespace(state=state)
        writer = RollingLogWriter(
            SimpleNamespace(settings=self.settings, registration=me, worker=0, sync=sync), 1
        )
        span = writer.append(batch := LogBatch(visits, []))
        writer.close()
        for edition in editions:
            for part in (Part.COMPLETIONS, Part.LINKS):
                self.frontier(state, edition).apply(live_update(batch, state), span, part)

    def rescope(self, state):
        rescope(LogShare(self.settings, self.frontier(state), state, 0, (0, 1), lambda: None), False)
        return FrontierStats.of(self.frontier(state))


@pytest.fixture
def crawl(new_redis, tmp_path):
    with RedisConnection(new_redis().url, "test") as connection:
        yield Crawl(tmp_path, connection)


@pytest.fixture
def reads(monkeypatch):
    """The URL of each visit that is read from the log."""
    urls, records, visit_at = [], Segment.records, Segment.visit_at

    def noted(visit):
        urls.append(visit.url)
        return visit

    monkeypatch.setattr(Segment, "records", lambda *a: ((*at, noted(visit)) for *at, visit in records(*a)))
    monkeypatch.setattr(Segment, "visit_at", lambda *a: noted(visit_at(*a)))
    return urls


@pytest.mark.parametrize("seed", range(12))
def test_it_admits_what_a_pass_over_the_whole_log_does(crawl, seed):
    rng, visited = random.Random(seed), set()

    def some_url():
        path = "/".join(rng.choices(["p", "q", "r.html"], k=rng.randrange(5)))
        return f"http://{rng.choice(HOSTS)}/{path}{rng.choice(['', '', '?to=/p/q', '#/p'])}"

    rules = {"scope": rng.choice(["path", "host", "domain"]), "max_depth": rng.choice([None, 3])}
    events = []
    for _ in range(8):
        state = state_with(["http://a.test/p/"], *events, **rules)
        fresh = sorted({some_url() for _ in range(6)} - visited)
        visited.update(fresh)
        crawl.log(
            state, [(url, rng.randrange(4), [some_url() for _ in range(4)]) for url in fresh], ("g1", "g9")
        )
        for path in crawl.settings.run.glob("segment-summaries*/*"):
            if rng.random() < 0.1:
                path.write_bytes(path.read_bytes()[:-1])
        changes = [seeds_event(some_url())] * 4 + [rules_event(exclude=[rng.choice(["/p/", "/q/"])])]
        events.append(rng.choice([*changes, rules_event(scope=rng.choice(["path", "host"]))]))
        if rules["scope"] == "domain" and "scope" in events[-1][1].get("changed", ()):
            events.pop()  # that would start another edition
        state = state_with(["http://a.test/p/"], *events, **rules)
        naive, update = crawl.frontier(state, "g9"), FrontierUpdate()
        lowered = dict(naive.lowered_depths())
        for segment in segments_in([crawl.settings.pages]):
            for visit in segment.visits():
                add_rescoped(update, visit, state, lowered, True)
        naive.apply(update, None, Part.LINKS)
        assert crawl.rescope(state).counts == FrontierStats.of(naive).counts


def test_a_new_seed_reads_only_the_pages_that_link_to_it_and_only_once(crawl, reads):
    state = state_with(["http://a.test/"])
    for part in range(3):
        crawl.log(state, [(f"http://a.test/{part}/{n}", 1, [f"http://{part}-{n}.test/x"]) for n in range(20)])
    assert crawl.rescope(state_with(["http://a.test/"], rules_event(max_pages=500))).cuts == {"scope": 60}
    assert reads == []
    later = [rules_event(max_pages=500), seeds_event("http://1-7.test/")]
    stats = crawl.rescope(state_with(["http://a.test/"], *later))
    assert (stats.counts["queued"], stats.cuts) == (1, {"scope": 59})
    crawl.rescope(state_with(["http://a.test/"], *later, seeds_event("http://unlinked.test/")))
    assert reads == ["http://a.test/1/7"]


def test_a_shorter_path_reads_only_the_page_that_it_leads_to(crawl, reads):
    state = state_with(["http://a.test/"], max_depth=2)
    crawl.log(state, [(f"http://a.test/{n}", 2, [f"http://a.test/{n}/deep"]) for n in range(20)])
    crawl.log(state, [("http://a.test/", 0, ["http://a.test/7"])])
    assert crawl.rescope(state).counts["queued"] == crawl.rescope(state).counts["queued"] == 1
    assert reads == ["http://a.test/7"]


def test_new_rules_read_each_segment_with_cuts_once_and_count_the_cuts_afresh(crawl, reads):
    first = {"exclude": ["/x", "/y"]}
    state = state_with(["http://a.test/"], **first)
    crawl.log(state, [("http://a.test/", 0, ["http://a.test/x", "http://a.test/y"])])
    crawl.log(state, [("http://a.test/plain", 1, ["http://a.test/"])])
    state = state_with(["http://a.test/"], rules_event(exclude=["/y"]), **first)
    for _ in range(2):
        stats = crawl.rescope(state)
        assert (stats.counts["queued"], stats.cuts, reads) == (1, {"exclude": 1}, ["http://a.test/"])
