"""The frontier's scripts against a real Redis, and against a plain model."""

import random

import pytest

from checkpoint import fingerprint
from crawler.processing.seen_cache import SeenCache
from frontier import (
    SHARDS,
    CommitRequest,
    Frontier,
    FrontierStats,
    FrontierUpdate,
    Lease,
    LeaseLost,
    Part,
    RedisConnection,
    RemoteFetch,
    SlotRequest,
    Span,
    client,
    deal,
    parked_hosts,
    shard_of,
)
from tests.support.commands import wait_until


@pytest.fixture(params=["one server", "cluster"])
def server(request, new_redis):
    if request.param == "one server":
        return new_redis()
    node = new_redis("--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1")
    node.client.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
    wait_until(lambda: node.client.cluster("info")["cluster_state"] == "ok")
    node.url = node.url.replace("redis", "redis+cluster")
    return node


@pytest.fixture
def frontier(server):
    with RedisConnection(server.url, "test") as connection:
        connection.check_server()
        made = Frontier(connection, "g1", shard_of)
        connection.client.hset(made.key(0, "counts"), "epoch", "e")
        yield made


def lease_all(frontier, machine="m", run="r", worker=0):
    lease = Lease("e")
    return lease if frontier.acquire(lease, range(SHARDS), machine, run, worker) else None


def key_of(url):
    return fingerprint(url)


def batch_of(links=(), done=(), aside=()):
    batch = FrontierUpdate()
    for url in links:
        batch.link(key_of(url), url, 1, 7 << 45, b"\0extra")
    for url in done:
        batch.complete(key_of(url), url, 1, 7 << 45)
    for url in aside:
        batch.complete(key_of(url), url, 1, 7 << 45, b"\0extra", "timeout")
    return batch


def claimed(reply):
    return [entry.url for claim in reply.claims for entry in claim.entries]


def drain(frontier, lease):
    urls = []
    while True:
        reply = frontier.commit(
            lease, FrontierUpdate(), None, CommitRequest(new_hosts=1000, entries_per_new_host=3000)
        )
        if not reply.claims:
            return urls
        urls += claimed(reply)
        request = CommitRequest(hand_back=[(claim.host, 0, "") for claim in reply.claims])
        frontier.commit(lease, batch_of(done=claimed(reply)), None, request)


def test_entries_come_back_whole_in_order_and_once(frontier):
    urls = ["https://a.test/", "http://a.test/", "https://a.test/s?x=%00", "http://a.test/p/q"]
    reply = frontier.commit(lease_all(frontier), batch_of(urls + urls), None, CommitRequest(new_hosts=16))
    assert [tuple(entry) for entry in reply.claims[0].entries] == [
        (url, 1, 7 << 45, b"\0extra") for url in urls
    ]


def test_the_seen_set_stays_exact_and_packed_as_it_grows(frontier, server):
    urls = [f"https://a.test/{number}" for number in range(20_000)]
    for part in (urls[:15_000], urls):
        frontier.apply(batch_of(part), None, Part.LINKS)
    assert drain(frontier, lease_all(frontier)) == urls
    buckets = server.client.keys("*:seen:*")
    assert {server.client.object("encoding", key) for key in buckets} == {b"intset"}
    assert sum(map(server.client.memory_usage, buckets)) < 12 * len(urls)


def shaped(**urls_by_shape):
    """`a_b=3` stands for three URLs of the shape /a/b/#."""
    batch = FrontierUpdate()
    for name, urls in urls_by_shape.items():
        folder = name.replace("_", "/")
        for url in (f"https://a.test/{folder}/{number}" for number in range(urls)):
            batch.link(key_of(url), url, 1, 0, shape=f"/{folder}/#")
    return batch


def test_sections_share_turns_by_weight_and_their_shapes_share_those(frontier):
    batch, lease = shaped(shop_a=200, shop_b=200, news=200, dull=200), lease_all(frontier)
    batch.verdicts.append(("a.test", "a.test/dull/#", 1.0, 1))
    urls = claimed(frontier.commit(lease, batch, None, CommitRequest(new_hosts=16, entries_per_new_host=3)))
    for _ in range(29):
        urls += claimed(frontier.commit(lease, FrontierUpdate(), None, CommitRequest(refill={"a.test": 3})))
    turns = [sum(part in url for url in urls) for part in ("/shop/a", "/shop/b", "/news", "/dull")]
    assert turns == pytest.approx([20, 20, 40, 10], abs=2)
    frontier.commit(lease, FrontierUpdate(), None, CommitRequest([("a.test", 0, "failing now")]))
    assert [host.urls for host in parked_hosts(frontier)] == [800]
    frontier.requeue(lease, ["failing"])
    assert len(set(drain(frontier, lease))) == 800


@pytest.mark.parametrize(("shapes", "keys"), [(16, 1), (500, 34)])
def test_a_host_has_few_keys_however_many_shapes(frontier, server, shapes, keys):
    frontier.apply(shaped(**{f"s{number}": 2 for number in range(shapes)}), None, Part.LINKS)
    assert len(server.client.keys("*:a.test*")) == keys
    assert len(drain(frontier, lease_all(frontier))) == 2 * shapes
    assert not server.client.keys("*:a.test*")


def test_suspended_urls_come_back_only_when_the_latest_verdict_revokes(frontier):
    lease, url, batch = lease_all(frontier), "https://a.test/1", FrontierUpdate()
    batch.complete(key_of(url), url, 1, 0, b"", "suspended:a.test/#")
    for time, weight, back in [(2.0, 0, []), (1.0, 4, []), (3.0, 4, [url])]:
        batch.verdicts.append(("a.test", "a.test/#", time, weight))
        frontier.commit(lease, batch, None, CommitRequest())
        frontier.requeue(lease, ["suspended"])
        assert drain(frontier, lease) == back
        assert frontier.suspended_shapes(lease.shards) == ([] if back else ["a.test/#"])
        assert FrontierStats.of(frontier).suspended == ({} if back else {"a.test/#": 1})
        batch = FrontierUpdate()


def test_a_span_applies_once_and_never_after_a_gap(frontier):
    batch = batch_of(done=["https://a.test/"])
    batch.tally["pages"] = 1
    for _ in range(2):
        frontier.apply(batch, Span("s", 0, 10), Part.COMPLETIONS)
    with pytest.raises(LeaseLost):
        frontier.apply(batch, Span("s", 20, 30), Part.COMPLETIONS)
    assert FrontierStats.of(frontier).counts["pages"] == 1
    assert frontier.offsets() == {(Part.COMPLETIONS, "s"): [10]}


def test_a_lease_yields_only_to_its_replacement_and_then_its_holder_is_fenced_off(frontier):
    old = lease_all(frontier)
    frontier.commit(old, batch_of(["https://a.test/"]), None, CommitRequest(new_hosts=16))
    assert lease_all(frontier, machine="other") is None
    assert lease_all(frontier, worker=1) is None
    new = lease_all(frontier)
    with pytest.raises(LeaseLost):
        frontier.commit(old, FrontierUpdate(), None, CommitRequest())
    assert drain(frontier, new) == ["https://a.test/"]


def test_an_expired_lease_yields_to_anyone(frontier, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(client, "LEASE_S", 0)
        lease_all(frontier)
    assert lease_all(frontier, machine="other")


@pytest.mark.parametrize("seed", range(3))
def test_every_url_is_handed_out_until_it_is_done_and_never_after(frontier, seed):
    """Links, marks that a replay brings, failures, parking and new leases, in random order."""
    rng = random.Random(seed)
    universe = [f"http://h{host}.test/{page}" for host in range(6) for page in range(30)]
    lease, known, done, held = lease_all(frontier), set(), set(), {}
    for _ in range(60):
        if rng.random() < 0.15:
            replayed = rng.sample(sorted(set(universe) - done), 2)
            frontier.apply(batch_of(done=replayed), None, Part.COMPLETIONS)
            lease, held = lease_all(frontier), {}
            known.update(replayed), done.update(replayed)
        links = rng.sample(universe, 5)
        ended = [urls.pop() for urls in held.values() if urls and rng.random() < 0.5]
        leaving = [host for host in held if rng.random() < 0.3]
        request = CommitRequest(
            [(host, 0, rng.choice(["", "failing now"])) for host in leaving],
            new_hosts=2,
            entries_per_new_host=3,
        )
        held = {host: urls for host, urls in held.items() if host not in leaving}
        request.refill = dict.fromkeys(held, 1)
        reply = frontier.commit(lease, batch_of(links, ended[1:], ended[:1]), None, request)
        known.update(links), done.update(ended[1:])
        for claim in reply.claims:
            urls = held.setdefault(claim.host, [])
            assert done.union(urls).isdisjoint(entry.url for entry in claim.entries)
            urls += [entry.url for entry in claim.entries]
    lease = lease_all(frontier)
    frontier.requeue(lease, ["failing", "timeout"])
    assert sorted(drain(frontier, lease)) == sorted(known - done)
    assert +FrontierStats.of(frontier).counts == {"seen": len(known)}


@pytest.mark.parametrize(("instances", "workers"), [([0], 1), ([0, 2, 3], 5)])
def test_each_shard_is_dealt_to_one_worker(instances, workers):
    dealt = [
        shard
        for each in instances
        for worker in range(workers)
        for shard in deal(instances, each, workers, worker)
    ]
    assert sorted(dealt) == list(range(SHARDS))


def test_the_recently_seen_set_forgets_what_it_has_not_met_for_long():
    recent = SeenCache(100)
    assert recent.sift(["often", "once"]) == ["often", "once"]
    for number in range(200):
        assert recent.sift(["often", str(number)]) == [str(number)]
    assert "once" not in recent


def test_an_errand_goes_to_its_shards_owner_and_the_answer_comes_back_once(frontier):
    asker, owner, fetch = Lease("e"), Lease("e"), RemoteFetch(7, "go and see")
    assert frontier.acquire(asker, [2], "m", "r", 0)

    def commit(lease, **request):
        return frontier.commit(lease, FrontierUpdate(), None, CommitRequest(**request))

    assert commit(asker, asks=[fetch]).answers == {fetch: None}
    assert frontier.acquire(owner, [7], "m", "r", 1)
    assert commit(owner).remote_fetches == []
    asking = commit(asker, asks=[fetch])
    assert (asking.answers, asking.remote_fetches) == ({}, [])
    assert commit(owner).remote_fetches == [fetch]
    commit(asker, asks=[fetch])
    assert commit(owner, answers={fetch: b"\xff\0seen"}).remote_fetches == []
    assert commit(asker, asks=[fetch]).answers == {fetch: b"\xff\0seen"}
    assert commit(owner).remote_fetches == []
    assert not frontier.connection.client.keys("*errand*") + frontier.connection.client.keys("*answer*")


def test_slots_at_an_address_follow_each_other_whoever_asks_and_in_whichever_edition(frontier):
    refreshed = Frontier(frontier.connection, "g2", shard_of)
    frontier.connection.client.hset(refreshed.key(0, "counts"), "epoch", "e")
    first, second = Lease("e"), Lease("e")
    assert frontier.acquire(first, [0], "m", "r", 0) and refreshed.acquire(second, [1], "n", "r", 0)
    request = CommitRequest(slots=[SlotRequest(["10.0.0.1"], 3, 100.0)])
    assert frontier.commit(first, FrontierUpdate(), None, request).slot_waits_s == [0]
    wanted = [["10.0.0.2", "10.0.0.1"], ["10.0.0.2"], ["10.0.0.3"]]
    request = CommitRequest(slots=[SlotRequest(addresses, 1, 100.0) for addresses in wanted])
    waits_s = refreshed.commit(second, FrontierUpdate(), None, request).slot_waits_s
    assert waits_s == pytest.approx([300, 400, 0], abs=20)


def test_redis_keeps_only_addresses_in_use_and_those_that_held_up_most(frontier):
    lease, client = lease_all(frontier), frontier.connection.client
    waits = {f"10.0.{n // 256}.{n % 256}": n + 1 for n in range(10_000)}
    request = CommitRequest(slots=[SlotRequest([each], 1, 0.001) for each in waits], address_waits=waits)
    frontier.commit(lease, FrontierUpdate(), None, request)

    def only_one_is_booked():
        frontier.commit(lease, FrontierUpdate(), None, CommitRequest(slots=[SlotRequest(["::1"], 1, 0.1)]))
        return client.zcard(frontier.connection.key(0, "addresses")) == 1

    wait_until(only_one_is_booked)
    assert client.zcard(frontier.key(0, "address-waits")) == 1000
    assert list(FrontierStats.of(frontier).address_waits.values()) == [10_000, 9999, 9998, 9997, 9996]
