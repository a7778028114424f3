"""The request limiter alone, on a simulated clock."""

import asyncio
import random

import pytest

from checkpoint import HostPoliteness
from crawler.politeness.limiter import MAX_IN_FLIGHT, RequestLimiter
from crawler.politeness.throttle import SiteThrottle
from crawler.scheduler.hosts import Host, HostState
from crawler.write_buffer import WriteBuffer
from frontier import Lease
from tests.support.simulation import simulate, state_with


def active_host(name="a.test", delay_s=0.0, per_host=1):
    return Host(name, SiteThrottle(name, delay_s, per_host), state=HostState.ACTIVE)


def new_limiter(clock, lease=None, buffer=None, **rules):
    lease = lease or Lease("epoch", valid_until=float("inf"))
    return RequestLimiter(state_with([], **rules), lease, buffer or WriteBuffer(clock), clock)


async def has_entered(turn):
    await asyncio.sleep(100)
    return turn.done() and turn.result() is True


def test_no_request_starts_under_an_expired_lease():
    async def main(clock):
        lease, host = Lease("epoch", valid_until=5), active_host()
        limiter = new_limiter(clock, lease)
        host.site.rest(clock.now(), 6)
        turn = asyncio.create_task(limiter.enter(host))
        assert not await has_entered(turn)
        lease.valid_until = clock.now() + 15
        limiter.reconsider()
        assert await has_entered(turn)

    simulate(main)


def test_a_full_write_buffer_stops_requests_until_it_is_taken():
    async def main(clock):
        limiter = new_limiter(clock, buffer=(buffer := WriteBuffer(clock)))
        for _ in range(256):
            buffer.add(HostPoliteness("a.test", 0, 0))
        turn = asyncio.create_task(limiter.enter(active_host()))
        assert not await has_entered(turn)
        buffer.take()
        limiter.reconsider()
        assert await has_entered(turn)

    simulate(main)


def test_a_waiting_request_gives_up_when_its_host_is_no_longer_active():
    async def main(clock):
        limiter, host = new_limiter(clock), active_host(delay_s=300)
        assert limiter.try_enter(host)
        limiter.leave(host)
        turn = asyncio.create_task(limiter.enter(host))
        assert not await has_entered(turn)
        host.state = HostState.YIELDING
        assert await turn is False and clock.now() < 102 and limiter.entered == 1

    simulate(main)


def test_a_worker_has_a_limited_number_of_requests_in_flight():
    async def main(clock):
        limiter, hosts = new_limiter(clock), [active_host(f"{n}.test") for n in range(MAX_IN_FLIGHT + 5)]
        turns = [asyncio.create_task(limiter.enter(host)) for host in hosts]
        assert not await has_entered(turns[MAX_IN_FLIGHT])
        limiter.leave(hosts[0])
        assert await has_entered(turns[MAX_IN_FLIGHT])
        assert (limiter.in_flight, limiter.waiting) == (MAX_IN_FLIGHT, 4)

    simulate(main)


@pytest.mark.parametrize("seed", range(10))
def test_the_page_quota_is_used_up_exactly_though_requests_fail(seed):
    rng, stored = random.Random(seed), []
    quota = rng.randrange(1, 60)

    async def consume(limiter, host):
        while await limiter.enter(host) is True:
            await asyncio.sleep(rng.random())
            limiter.leave(host)
            if rng.random() < 0.6:
                limiter.count_page(host)
                stored.append(host.name)

    async def main(clock):
        limiter = new_limiter(clock, max_pages=1000)
        limiter.page_quota = quota
        hosts = [active_host(f"{n}.test", rng.choice([0, 0.5]), per_host=3) for n in range(5)]
        consumers = [asyncio.create_task(consume(limiter, host)) for host in hosts * 3]
        await asyncio.sleep(1000)
        assert not any(each.done() for each in consumers)

    simulate(main)
    assert len(stored) == quota
