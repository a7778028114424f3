"""The scheduler on a simulated clock, where hours of delays and back-offs take no time."""

import random
from itertools import pairwise

import pytest

from checkpoint import EventKind, HostPoliteness, Outcome
from crawler.http.response import ErrorKind, FetchError
from crawler.scheduler.hosts import HostState
from crawler.scheduler.report import status_of
from crawler.settings import OriginSettings
from crawler.status import PaceCause, WaitReason
from parser import host_of
from tests.support.simulation import (
    REFUSED,
    UNIX_TIME_AT_START,
    Answer,
    SimulatedWorker,
    simulate,
    state_with,
)
from tests.support.sites import links

HOME = "http://a.test/"


def flat_site(size, robots="", **special):
    """Every host has a home page that links to `size` more. `special` maps a page's name to its answer."""

    def answer(url, now):
        name = url.rpartition("/")[2]
        if name in special:
            return special[name](now)
        if name == "robots.txt":
            return Answer(robots)
        return Answer(f"<p>{url}</p>" + ("" if name else links(*(f"/p{n}" for n in range(size)))))

    return answer


def run(tmp_path, answer, seeds=(HOME,), rules=None, commit_every_s=0, **options):
    state = state_with(seeds, **rules or {})

    def main(clock):
        return SimulatedWorker(tmp_path, state, answer, clock, **options).run(commit_every_s=commit_every_s)

    return simulate(main)


def pauses(exchanges):
    return [round(later.start - earlier.end, 6) for earlier, later in pairwise(exchanges)]


@pytest.mark.parametrize("seed", range(20))
def test_whatever_sites_answer_each_url_ends_once_and_no_pause_is_short(tmp_path, seed):
    rng = random.Random(seed)
    delay_s = rng.choice([0.2, 1, 5])
    crawl_delays = {f"s{n}.test": rng.choice([0, 0, 3, 20]) for n in range(4)}
    rests = []

    def answer(url, now):
        site, takes_s = host_of(url).removeprefix("www."), rng.expovariate(2)
        if url.endswith("robots.txt"):
            return Answer(f"User-agent: *\nDisallow: /p7\nCrawl-delay: {crawl_delays[site]}", takes_s=takes_s)
        if url.endswith("/"):
            return Answer(links(*(f"/p{n}" for n in range(12))), takes_s=takes_s)
        if (luck := rng.random()) < 0.05:
            rests.append((site, now + takes_s, now + takes_s + 90))
            return Answer(status=429, headers={"Retry-After": "90"}, takes_s=takes_s)
        return REFUSED if luck < 0.1 else Answer(url, 500 if luck < 0.15 else 200, takes_s=takes_s)

    seeds = [f"http://{www}{site}/" for site in crawl_delays for www in ("", "www.")]
    worker = run(tmp_path, answer, seeds, delay_s=delay_s)
    ended = [each.url for each in worker.records if getattr(each, "url", "") in worker.outcomes]
    assert sorted(ended) == sorted([*seeds, *(f"{seed}p{n}" for seed in seeds for n in range(12))])
    assert not any(each.url.endswith("/p7") for each in worker.web.exchanges)
    for site, crawl_delay_s in crawl_delays.items():
        assert min(pauses(worker.exchanges_with(site, f"www.{site}"))) >= max(delay_s, crawl_delay_s)
    for site, start, end in rests:
        assert not any(start <= each.start < end for each in worker.exchanges_with(site, f"www.{site}"))


def test_a_healthy_site_is_asked_as_soon_as_its_delay_allows(tmp_path):
    worker = run(tmp_path, flat_site(50), delay_s=2)
    assert len(worker.outcomes) == 51
    between = sorted(pauses(worker.web.exchanges))
    assert between[0] >= 2 and between[-2] < 2.01 and between[-1] <= 2.25  # one waits for the links' commit


def test_without_a_delay_a_host_has_exactly_per_host_requests_at_once(tmp_path):
    exchanges = run(tmp_path, flat_site(60), delay_s=0, per_host=4).web.exchanges
    assert max(sum(other.start <= each.start < other.end for other in exchanges) for each in exchanges) == 4


def test_a_slow_host_holds_up_no_other(tmp_path):
    def answer(url, now):
        return Answer(takes_s=25) if "slow" in url else flat_site(10)(url, now)

    worker = run(tmp_path, answer, [HOME, "http://slow.test/"])
    assert worker.exchanges_with("a.test")[-1].end < 16 < worker.exchanges_with("slow.test")[0].end


def test_a_host_that_goes_down_is_backed_off_and_parked_with_its_urls(tmp_path):
    worker = run(tmp_path, lambda url, now: flat_site(30)(url, now) if now < 2 else REFUSED)
    failed = [each for each in worker.web.exchanges if each.start >= 2]
    assert [round(pause) for pause in pauses(failed)] == [1, 2, 4, 8]
    assert worker.frontier.parked == {"a.test": "failing connection refused"}
    assert len(worker.outcomes) < 5


def test_an_overloaded_site_is_slowed_down_and_recovers(tmp_path):
    def answer(url, now):
        return Answer(status=503) if 5 < now < 9 else flat_site(40)(url, now)

    worker = run(tmp_path, answer)
    between = pauses(worker.web.exchanges)
    assert max(between) >= 4 and between[-1] < 1.01
    assert set(worker.outcomes.values()) == {Outcome.PAGE}


@pytest.mark.parametrize(
    ("delay_s", "takes_s", "pause_s"), [(1, 5, 5), (0.2, 5, 1), (10, 20, 40), (1, 1.9, 1), (0, 5, 0)]
)
def test_a_slow_server_gets_longer_pauses_until_it_recovers(tmp_path, delay_s, takes_s, pause_s):
    times_s = iter([takes_s] * 15)

    def answer(url, now):
        return Answer(flat_site(25)(url, now).body, takes_s=next(times_s, 0.05))

    between = pauses(run(tmp_path, answer, delay_s=delay_s).web.exchanges)
    assert between[10:15] == pytest.approx([pause_s] * 5, abs=0.01)
    assert between[-5:] == pytest.approx([delay_s] * 5, abs=0.01)


def test_the_status_says_that_slow_answers_set_the_pace(tmp_path):
    def main(clock):
        return SimulatedWorker(tmp_path, state_with([HOME]), lambda *_: Answer(takes_s=5), clock).run(6)

    (host,) = status_of(simulate(main).scheduler, "", "", False).slowed
    assert (host.why, host.delay_s) == (PaceCause.SLOW, 2.5)


def test_a_long_rest_parks_the_host_and_is_logged_for_its_next_owner(tmp_path):
    worker = run(tmp_path, flat_site(5, p1=lambda now: Answer(status=429, headers={"Retry-After": "7200"})))
    assert worker.frontier.parked == {"a.test": "failing it asked for a rest of 120 minutes"}
    (politeness,) = [each for each in worker.records if isinstance(each, HostPoliteness)]
    assert politeness.not_before == pytest.approx(
        UNIX_TIME_AT_START + worker.web.exchanges[-1].end + 7200, abs=1
    )


def test_robots_txt_is_read_again_after_a_day(tmp_path):
    def robots(now):
        return Answer("User-agent: *\nDisallow: /" * (now > 3600))

    worker = run(tmp_path, flat_site(200, **{"robots.txt": robots}), delay_s=500, commit_every_s=100)
    first, second = (each for each in worker.web.exchanges if each.url.endswith("robots.txt"))
    assert 86_400 <= second.start - first.end < 86_400 + 1001
    assert second == worker.web.exchanges[-1] and Outcome.DISALLOWED in worker.outcomes.values()


def test_a_sites_budget_is_exact_under_concurrency(tmp_path):
    worker = run(tmp_path, flat_site(40), rules={"max_pages_per_host": 11}, delay_s=0, per_host=8)
    assert len(worker.outcomes) == 11 and worker.frontier.parked == {"a.test": "limit"}


def test_after_a_takeover_the_first_request_waits_one_delay(tmp_path):
    assert run(tmp_path, flat_site(0), delay_s=30, resumed=True).web.exchanges[0].start >= 30
    assert run(tmp_path, flat_site(0), delay_s=30).web.exchanges[0].start < 1


def test_a_new_snapshot_pauses_resumes_and_blocks(tmp_path):
    async def main(clock):
        worker = SimulatedWorker(tmp_path, state_with([HOME]), flat_site(99), clock, delay_s=5)
        events, seen = [], []
        for event in [(EventKind.PAUSE, {}), (EventKind.RESUME, {}), (EventKind.BLOCK, {"site": "a.test"})]:
            await worker.run(until_s=clock.now() + 52)
            host = worker.scheduler.pool.held["a.test"]
            seen.append((len(worker.web.exchanges), status_of(worker.scheduler, "", "", False), host.state))
            events.append(event)
            worker.state = state_with([HOME], *events)
        await worker.run()
        return worker, host, seen

    worker, host, (running, paused, resumed) = simulate(main)
    assert running[0] == paused[0] < resumed[0] == len(worker.web.exchanges)
    assert (running[1].wait.reason, running[1].busiest[0].why) == (WaitReason.DELAY, PaceCause.DELAY)
    assert paused[1].wait.reason is WaitReason.PAUSED
    assert (resumed[2], host.state) == (HostState.ACTIVE, HostState.IDLE)
    assert worker.frontier.parked == {"a.test": "blocked"}


@pytest.mark.parametrize(
    ("answer", "outcome", "rest_s"),
    [
        (Answer(status=522), Outcome.SERVER_ERROR, 16),
        (
            Answer(status=403, headers={"CF-Mitigated": "challenge", "Retry-After": "45"}),
            Outcome.BOT_CHECK,
            45,
        ),
    ],
)
def test_a_host_rests_when_its_cdn_answers_in_its_place(tmp_path, answer, outcome, rest_s):
    worker = run(tmp_path, lambda url, now: answer if now > 1.5 else flat_site(150)(url, now))
    assert len(worker.web.exchanges) < 15 and max(pauses(worker.web.exchanges)) >= rest_s
    assert outcome in worker.outcomes.values() and "a.test" in worker.frontier.parked


@pytest.mark.parametrize(("table", "asked"), [("a.test", "www.a.test"), ("www.a.test", "a.test")])
def test_a_sites_own_delay_holds_with_and_without_www(tmp_path, table, asked):
    sites = {f"http://{table}": OriginSettings(delay_s=30)}
    worker = run(tmp_path, flat_site(3), [f"http://{asked}/"], sites=sites)
    assert min(pauses(worker.web.exchanges)) >= 30


@pytest.mark.parametrize(("unattended", "outcome"), [(True, Outcome.PAGE), (False, Outcome.NETWORK_ERROR)])
def test_a_first_crawl_waits_for_the_network_only_if_nobody_watches(tmp_path, unattended, outcome):
    offline = FetchError(Outcome.NETWORK_ERROR, "DNS: no answer", ErrorKind.NO_RESOLVER)
    worker = run(tmp_path, lambda url, now: offline if now < 600 else Answer("x"), unattended=unattended)
    assert worker.outcomes == {HOME: outcome}
