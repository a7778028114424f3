"""A frontier whose queues are packed and spilled to files behaves as one that keeps them all in Redis."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from frontier import (
    SHARDS,
    Backlog,
    CommitRequest,
    Frontier,
    FrontierStats,
    FrontierUpdate,
    Part,
    QueueFileLost,
    RedisConnection,
    Spiller,
    client,
    parked_hosts,
    queue_files,
    shard_of,
    spiller,
)
from frontier.entries import with_priority
from tests.frontier.test_frontier import batch_of, claimed, drain, key_of, lease_all, server, shaped

__all__ = ["server"]

ALL = range(SHARDS)


def opened(connection, folder, edition="g1.0.2", queue_bytes=0, **options):
    frontier = Frontier(connection, edition, shard_of, backlog=Backlog(folder, queue_bytes), **options)
    connection.client.hset(frontier.key(0, "counts"), "epoch", "e")
    return frontier


@pytest.fixture
def frontier(new_redis, tmp_path):
    with RedisConnection(new_redis().url, "test") as connection:
        yield opened(connection, tmp_path)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(spiller.os, "fsync", lambda _: None)
    monkeypatch.setattr(client, "_SPILL_WAIT_S", 0)


def spill(frontier):
    while Spiller().spill(frontier, ALL):
        pass


def files_after_sweep(frontier, kept_s=0):
    Spiller().sweep(frontier, ALL, lambda edition: edition != frontier.edition, kept_s)
    return list(frontier.backlog.folder.rglob("*.queue"))


def urls_of(count, hosts=1):
    return [f"https://h{number % hosts}.test/articles/{number}-notes.html" for number in range(count)]


def used_bytes(frontier):
    redis = frontier.connection.client
    return sum(redis.memory_usage(key, samples=0) for key in redis.keys("*"))


def test_a_backlog_comes_back_in_order_and_its_files_go_once_spent(frontier):
    urls = urls_of(3000)
    for first in range(0, len(urls), 70):
        frontier.apply(batch_of(urls[first : first + 100]), None, Part.LINKS)
        if first % 3:
            spill(frontier)
    assert len(files := files_after_sweep(frontier)) > 20
    assert FrontierStats.of(frontier).counts["queued"] == len(urls)
    assert drain(frontier, lease_all(frontier)) == urls
    assert files_after_sweep(frontier, kept_s=600) == files
    assert files_after_sweep(frontier) == []
    assert +FrontierStats.of(frontier).counts == {"seen": len(urls)}


@pytest.mark.parametrize("kind", ["queued", "small hosts", "ranked", "set aside", "with depths"])
def test_a_known_url_takes_at_most_15_bytes(frontier, kind):
    frontier = replace(frontier, is_ranked=kind == "ranked", track_depths=kind == "with depths")
    hosts = 200 if kind == "small hosts" else 1
    frontier = replace(frontier, shard_of=lambda host: 0)
    urls = urls_of(16_000, hosts)
    for first in range(0, len(urls), 500):
        update = FrontierUpdate()
        for number, url in enumerate(urls[first : first + 500]):
            if kind == "set aside":
                update.complete(key_of(url), url, 1, 0, aside="disallowed:")
            else:
                update.link(key_of(url), url, 1, 0, with_priority(number + 1, b""), f"/s{number % 7}/#")
        frontier.apply(update, None, Part.COMPLETIONS if kind == "set aside" else Part.LINKS)
    spill(frontier)
    assert used_bytes(frontier) < 15 * len(urls) + 500 * hosts + 20_000


def test_shapes_take_turns_from_disk(frontier):
    frontier.apply(shaped(trap=3000), None, Part.LINKS)
    frontier.apply(shaped(news=300, docs=300), None, Part.LINKS)
    spill(frontier)
    request = CommitRequest(new_hosts=1, entries_per_new_host=300)
    (claim,) = frontier.commit(lease_all(frontier), FrontierUpdate(), None, request).claims
    turns = Counter(entry.url.split("/")[3] for entry in claim.entries)
    assert turns == {"trap": 100, "news": 100, "docs": 100}
    assert claim.left == 3300


def test_the_best_priorities_come_first_from_disk(frontier):
    frontier, rng = replace(frontier, is_ranked=True), random.Random(1)
    priorities = {url: rng.randrange(-500, 500) for url in urls_of(2500)}
    waiting, taken, lease = set(), 0, lease_all(frontier)
    links = iter(priorities)
    for step in range(130):
        update = FrontierUpdate()
        for _, url in zip(range(rng.choice([1, 5, 120])), links, strict=False):
            update.link(key_of(url), url, 1, 0, with_priority(priorities[url], b""))
            waiting.add(url)
        frontier.apply(update, None, Part.LINKS)
        spill(frontier)
        urls = claimed(frontier.commit(lease, FrontierUpdate(), None, CommitRequest(new_hosts=1)))
        best = sorted(map(priorities.get, waiting), reverse=True)
        assert [priorities[url] for url in urls] == best[: len(urls)], step
        frontier.commit(lease, batch_of(done=urls), None, CommitRequest([("h0.test", 0, "")]))
        waiting, taken = waiting - set(urls), taken + len(urls)
    assert taken > 1000 and sorted(drain(frontier, lease)) == sorted(waiting)


@pytest.mark.parametrize("options", [{}, {"is_ranked": True, "track_depths": True}], ids=["plain", "ranked"])
def test_no_url_is_lost_or_doubled_and_counts_stay_exact(server, tmp_path, options):
    """Links, replayed marks, failures, parking, spills and new leases, in random order."""
    rng = random.Random(len(options))
    universe = [f"http://h{page % 5 * (page % 3)}.test/s{page % 7}/{page}" for page in range(2500)]
    with RedisConnection(server.url, "test") as connection:
        frontier = opened(connection, tmp_path, queue_bytes=40_000, **options)
        lease, known, done, held = lease_all(frontier), set(), set(), {}
        for _ in range(50):
            if rng.random() < 0.1:
                replayed = rng.sample(sorted(set(universe) - done), 40)
                frontier.apply(batch_of(done=replayed), None, Part.COMPLETIONS)
                lease, held = lease_all(frontier), {}
                known.update(replayed), done.update(replayed)
            if rng.random() < 0.1:
                frontier.requeue(lease, ["failing", "timeout"])
            if rng.random() < 0.5:
                spill(replace(frontier, backlog=Backlog(tmp_path, 0)))
                files_after_sweep(frontier)
            ended = [urls.pop() for urls in held.values() for _ in range(rng.randint(0, len(urls)))]
            update = batch_of(done=ended[3:], aside=ended[:3])
            for url in (links := rng.sample(universe, 100)):
                extra = with_priority(rng.choice([-1, 0, 0, 2]), b"")
                update.link(key_of(url), url, rng.randrange(3), 0, extra, f"/{url.split('/')[3]}/#")
            leaving = [(host, 0, rng.choice(["", "", "failing now"])) for host in held if rng.random() < 0.3]
            held = {host: held[host] for host in sorted(held.keys() - {each[0] for each in leaving})}
            request = CommitRequest(leaving, dict.fromkeys(held, rng.choice([1, 20])), new_hosts=2)
            known.update(links), done.update(ended[3:])
            for claim in frontier.commit(lease, update, None, request).claims:
                urls = held.setdefault(claim.host, [])
                assert done.union(urls).isdisjoint(entry.url for entry in claim.entries)
                urls += [entry.url for entry in claim.entries]
        lease = lease_all(frontier)
        frontier.requeue(lease, ["failing", "timeout"])
        assert sorted(drain(frontier, lease)) == sorted(known - done)
        counts = FrontierStats.of(frontier).counts
        assert {name: counts[name] for name in counts if counts[name] and name != "lowered"} == {
            "seen": len(known)
        }
        assert files_after_sweep(frontier) == []


def test_what_is_parked_or_set_aside_is_counted_and_comes_back_from_disk(frontier):
    urls, lease = urls_of(12_000), lease_all(frontier)
    frontier.apply(batch_of(aside=urls[:11_000]), None, Part.COMPLETIONS)
    frontier.commit(lease, batch_of(urls), None, CommitRequest(new_hosts=1))
    frontier.commit(lease, FrontierUpdate(), None, CommitRequest([("h0.test", 0, "budget")]))
    spill(frontier)
    assert [host.urls for host in parked_hosts(frontier)] == [1000]
    assert FrontierStats.of(frontier).counts["aside:timeout"] == 11_000
    frontier.requeue(lease, ["budget", "timeout"])
    assert sorted(drain(frontier, lease)) == sorted(urls)


@pytest.mark.parametrize("damage", ["gone", "empty", "index", "page", "cut"])
def test_a_lost_file_is_never_taken_for_an_empty_one(frontier, damage):
    frontier.apply(batch_of(urls_of(500)), None, Part.LINKS)
    spill(frontier)
    (path,) = files_after_sweep(frontier)
    content = bytearray(path.read_bytes())
    content[{"index": 5}.get(damage, -20)] ^= 1
    path.write_bytes(content[: {"empty": 0, "cut": 100}.get(damage)])
    queue_files._index.cache_clear()
    if damage == "gone":
        path.unlink()
        with pytest.raises(QueueFileLost):
            files_after_sweep(frontier)
    with pytest.raises(QueueFileLost) as lost:
        drain(frontier, lease_all(frontier))
    assert lost.value.edition == frontier.edition


def test_a_file_is_not_named_for_pages_that_changed_while_it_was_written(frontier, monkeypatch):
    first, second, write = urls_of(1000)[:500], urls_of(1000)[500:], spiller._write

    def write_during_a_wipe(*arguments):
        frontier.connection.client.flushall()
        opened(frontier.connection, frontier.backlog.folder).apply(batch_of(second), None, Part.LINKS)
        return write(*arguments)

    frontier.apply(batch_of(first), None, Part.LINKS)
    monkeypatch.setattr(spiller, "_write", write_during_a_wipe)
    Spiller().spill(frontier, ALL)
    assert files_after_sweep(frontier) == []
    assert drain(frontier, lease_all(frontier)) == second


def test_a_full_redis_can_still_spill(frontier):
    frontier.apply(batch_of(urls_of(5000)), None, Part.LINKS)
    before = used_bytes(frontier)
    frontier.connection.client.config_set("maxmemory", 1)
    spill(frontier)
    assert used_bytes(frontier) < before / 4


def test_a_small_frontier_writes_no_file_and_an_old_editions_files_go(frontier):
    frontier.apply(batch_of(urls_of(500)), None, Part.LINKS)
    spill(frontier)
    later = opened(frontier.connection, frontier.backlog.folder, "g2.0.2", Backlog().spool_bytes)
    later.apply(batch_of(urls_of(500)), None, Part.LINKS)
    spill(later)
    assert files_after_sweep(later, kept_s=600) == []
