"""One server, one allowance: on a simulated clock, and then with real workers and instances."""

import asyncio
import random

import pytest

from benchmarks.web.bursts import worst_burst_s
from checkpoint import Outcome
from crawler.http.response import ErrorKind, FetchError
from crawler.politeness.addresses import SLOT_VALID_S
from crawler.scheduler.report import status_of
from crawler.settings import OriginSettings
from crawler.status import PaceCause
from parser import host_of
from tests.crawler.test_scheduler import flat_site, pauses, run
from tests.support.simulation import REFUSED, Answer, ModelFrontier, SimulatedWorker, simulate, state_with
from tests.support.sites import Reply, links

SERVER = "192.0.2.1"


def homes(count, name="s"):
    return [f"http://{name}{n}.test/" for n in range(count)]


def one_server(name):
    """But for hosts whose names start with "own"."""
    return [name if name.startswith("own") else SERVER]


def starts(*workers):
    return sorted(each.start for worker in workers for each in worker.web.exchanges)


def rate_of(times):
    return (len(times) - 1) / (times[-1] - times[0])


def run_together(tmp_path, answer, seeds_by_worker, until_s=float("inf"), **options):
    async def main(clock):
        booked, states = {}, list(map(state_with, seeds_by_worker))
        workers = [
            SimulatedWorker(
                tmp_path, each, answer, clock, frontier=ModelFrontier(each, clock, booked), **options
            )
            for each in states
        ]
        return await asyncio.gather(*(worker.run(until_s) for worker in workers))

    return simulate(main)


@pytest.mark.parametrize(
    ("options", "rate"),
    [
        ({}, 10),
        ({"delay_s": 10}, 10),
        ({"delay_s": 0.25}, 40),
        ({"per_address": 0.5}, 0.5),
        ({"delay_s": 0, "per_address": 25}, 25),
    ],
)
def test_the_hosts_of_one_server_use_its_allowance_and_no_more(tmp_path, options, rate):
    seeds = homes(int(30 * rate))[:300]
    worker = run(tmp_path, flat_site(1), seeds, resolve=one_server, **options)
    times = starts(worker)
    assert len(times) == 4 * len(seeds) and set(worker.outcomes.values()) == {Outcome.PAGE}
    assert worst_burst_s(times, rate)[0] < 0.011
    assert rate_of(times[: len(times) * 2 // 3]) > 0.9 * rate
    assert list(worker.frontier.address_waits) == [SERVER]


@pytest.mark.parametrize("seed", range(6))
def test_every_request_of_every_worker_counts_at_each_address_of_its_host(tmp_path, seed):
    rng, pool = random.Random(seed), ["192.0.2.1", "192.0.2.2", "2001:db8::1"]
    seeds = [homes(rng.randrange(1, 25), f"w{worker}s") for worker in range(4)]
    addresses = {host_of(url): rng.sample(pool, rng.choice([1, 1, 2])) for urls in seeds for url in urls}

    def answer(url, now):
        if (luck := rng.random()) < 0.2:
            return REFUSED if luck < 0.1 else Answer(status=500)
        return Answer(flat_site(4)(url, now).body, takes_s=rng.expovariate(10))

    options = {"delay_s": rng.choice([0, 0.1, 1]), "per_host": rng.choice([1, 4]), "per_address": 8}
    workers = run_together(tmp_path, answer, seeds, resolve=addresses.get, **options)
    exchanges = [each for worker in workers for each in worker.web.exchanges]
    for address in pool:
        times = [each.start for each in exchanges if address in addresses[host_of(each.url)]]
        assert len(times) > 20 and worst_burst_s(times, 8)[0] <= SLOT_VALID_S


def test_workers_share_an_address_evenly_however_many_hosts_each_has(tmp_path):
    seeds = [homes(10, "a"), homes(40, "b"), homes(200, "c")]
    workers = run_together(tmp_path, flat_site(50), seeds, until_s=60, resolve=one_server)
    assert [len(worker.web.exchanges) for worker in workers] == pytest.approx([200] * 3, abs=15)


@pytest.mark.parametrize("delay_s", [0.02, 0.3, 1, 10])
def test_a_lone_site_is_as_fast_as_its_delay_allows(tmp_path, delay_s):
    worker = run(tmp_path, flat_site(100), delay_s=delay_s)
    assert sorted(pauses(worker.web.exchanges))[-2] < delay_s + 0.005
    assert not worker.frontier.address_waits


def test_without_a_delay_there_is_no_limit_and_nothing_is_looked_up_for_it(tmp_path):
    worker = run(tmp_path, flat_site(10), homes(50), delay_s=0, resolve=None)
    assert len(worker.outcomes) == 550 and rate_of(starts(worker)) > 200


@pytest.mark.parametrize(("per_address", "rate"), [(None, 20), (4, 4)])
def test_a_sites_own_short_delay_raises_only_the_default_allowance(tmp_path, per_address, rate):
    sites = {"http://a.test": OriginSettings(delay_s=0)}
    worker = run(tmp_path, flat_site(200), sites=sites, per_address=per_address)
    assert rate_of(starts(worker)) == pytest.approx(rate, rel=0.1)


def test_a_crowded_address_leaves_room_for_other_hosts(tmp_path):
    async def main(clock):
        state = state_with([*homes(2500), *homes(100, "own")])  # more than a worker holds
        return await SimulatedWorker(tmp_path, state, flat_site(3), clock, resolve=one_server).run(20)

    worker = simulate(main)
    assert sum("//own" in url for url in worker.outcomes) == 400
    assert len(worker.scheduler.pool.held) < 100
    assert PaceCause.ADDRESS in {host.why for host in status_of(worker.scheduler, "", "", False).slowed}


def test_endless_hosts_give_way_to_those_that_wait_for_their_address(tmp_path):
    def answer(url, now):
        return Answer(links(*(f"/{now}-{n}" for n in range(2))))

    (worker,) = run_together(tmp_path, answer, [homes(45)], until_s=800, resolve=one_server)
    assert len({host_of(each.url) for each in worker.web.exchanges}) == 45


def test_a_redirect_keeps_its_cookies_at_a_crowded_address(tmp_path):
    def answer(url, now):
        if url.endswith("/"):
            return Answer(status=302, headers={"Location": "/in", "Set-Cookie": "key=1"})
        return Answer(url)

    cookies = run(tmp_path, answer, homes(100), resolve=one_server).web.cookies
    assert all(cookies[f"{home}in"] for home in homes(100))


def test_a_failed_look_up_is_tried_again_after_its_back_off_and_asks_no_server(tmp_path):
    async def main(clock):
        def resolve(name):
            return FetchError(Outcome.NETWORK_ERROR, "DNS", ErrorKind.HOST) if clock.now() < 2 else [SERVER]

        state = state_with(homes(1))
        return await SimulatedWorker(tmp_path, state, flat_site(2), clock, resolve=resolve).run()

    worker = simulate(main)
    assert len(worker.outcomes) == 3 and starts(worker)[0] >= 3


def test_after_a_takeover_an_address_first_gets_one_gap(tmp_path):
    assert starts(run(tmp_path, flat_site(0), delay_s=0, per_address=0.2, resumed=True))[0] >= 5


def test_the_limit_holds_across_names_workers_instances_and_a_wiped_redis(
    new_site, new_crawl, new_redis, tmp_path
):
    site, redis, crawls = new_site(), new_redis(), [new_crawl(), new_crawl()]

    def answer(request):
        if len(site.requests) >= 60 and not wiped:
            wiped.append(redis.client.flushall())
        return Reply(links(*"123"))

    site.routes["*"], wiped = answer, []
    seeds = [site.url().replace("127.0.0.1", f"s{n}.localhost") for n in range(24)]
    for number, crawl in enumerate(crawls):
        (path := tmp_path / f"instance{number}.txt").write_text(f"numInstances=2\ninstanceId={number}\n")
        crawl.start(
            *seeds, "--redis", redis.url, "--instance-file", path, "--workers", 2, "--per-address", 20
        )
    said = [crawl.finish() for crawl in crawls]
    assert wiped and sum(len(crawl.pages) for crawl in crawls) == 96
    assert worst_burst_s((request.began for request in site.requests), 20)[0] < 2 * SLOT_VALID_S
    for text in (*said, crawls[0].seine("status").stdout):
        assert "requests waited for their turn at 127.0.0.1; --per-address" in text


def test_behind_a_proxy_it_is_the_targets_address_that_counts(new_site, crawl):
    proxy = new_site({"*": "<p>page</p>"})
    seeds = [
        *(f"http://127.0.1.{n}/" for n in range(1, 21)),
        *(f"http://127.0.2.1:{8000 + n}/" for n in range(12)),
    ]
    crawl.run(*seeds, "--proxy", proxy.url(""), "--per-address", 10)
    times = [request.began for request in proxy.requests if "127.0.2.1" in request.target]
    assert len(crawl.pages) == 32 and worst_burst_s(times, 10)[0] < 2 * SLOT_VALID_S
    assert list(crawl.status["address_waits"]) == ["127.0.2.1"]
