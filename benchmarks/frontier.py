"""Fill a private Redis with ten million URLs on one core: the speed of admitting and claiming, and memory."""

import os
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from subprocess import DEVNULL, Popen

from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import cores, scratch_folder, wait_for
from checkpoint import Outcome, Visit
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.frontier_updates import add_links
from frontier import (
    REDIS_ERRORS,
    SHARDS,
    CommitRequest,
    EmbeddedRedis,
    Frontier,
    FrontierUpdate,
    Lease,
    Part,
    RedisConnection,
)

_BASELINE_URLS = 100_000
_PAGES_PER_BATCH = 100
_LINKS_PER_PAGE = 20
_CLAIMS = 50


@contextmanager
def _private_frontier() -> Iterator[Frontier]:
    with scratch_folder() as folder, chdir(folder):
        server = EmbeddedRedis(folder)
        with (
            Popen(server.command(), stdout=DEVNULL) as process,
            RedisConnection(server.url, "bench") as connection,
        ):

            def answers() -> bool:
                with suppress(*REDIS_ERRORS):
                    return bool(connection.client.ping())
                return False

            try:
                wait_for(answers, "Redis")
                yield Frontier(connection, "g1", CrawlState().shard_of)
            finally:
                with suppress(*REDIS_ERRORS):
                    connection.client.shutdown(nosave=True)
                process.wait()


def _path(number: int) -> str:
    return f"/section-{number % 97}/article/{number}-notes.html"


def _fill(frontier: Frontier, first: int, stop: int, hosts: int) -> float:
    """Each page links to new URLs of its own host. Returns the seconds taken, making the URLs aside."""
    spent_s, state = 0.0, CrawlState()
    for start in range(first, stop, _PAGES_PER_BATCH * _LINKS_PER_PAGE):
        visits = []
        for page in range(start, min(stop, start + _PAGES_PER_BATCH * _LINKS_PER_PAGE), _LINKS_PER_PAGE):
            origin = f"https://host-{page // _LINKS_PER_PAGE % hosts}.test"
            links = [origin + _path(number) for number in range(page, page + _LINKS_PER_PAGE)]
            visits.append(Visit(f"{origin}/", page, Outcome.PAGE, 0.0, links=links))
        began, batch = time.perf_counter(), FrontierUpdate()
        for visit in visits:
            add_links(batch, visit, state)
        frontier.apply(batch, None, Part.LINKS)
        spent_s += time.perf_counter() - began
    return spent_s


def _claim_us(frontier: Frontier) -> float:
    """The least time a URL that it takes to claim 4 from each of 100 hosts, and hand the last back."""
    lease = Lease("bench")
    frontier.connection.client.hset(frontier.key(0, "counts"), "epoch", lease.epoch)
    frontier.acquire(lease, range(SHARDS), "machine", "run", 0)
    times_us, held = [], []
    for _ in range(_CLAIMS):
        began = time.perf_counter()
        request = CommitRequest([(host, 0.0, "") for host in held], new_hosts=100, entries_per_new_host=4)
        claims = frontier.commit(lease, FrontierUpdate(), None, request).claims
        times_us.append((time.perf_counter() - began) * 1e6 / sum(len(claim.entries) for claim in claims))
        held = [claim.host for claim in claims]
    return min(times_us[1:])


def _bytes_in(frontier: Frontier, pattern: str) -> int:
    """What Redis frees when these keys go."""
    client = frontier.connection.client
    keys = list(client.scan_iter(frontier.key(0, pattern), 10_000))
    before = client.info("memory")["used_memory"]
    for first in range(0, len(keys), 1000):
        client.delete(*keys[first : first + 1000])
    return int(before - client.info("memory")["used_memory"])


def main() -> None:
    urls = 300_000 if arguments(__doc__).parse_args().quick else 10_000_000
    path_bytes = sum(len(_path(number)) for number in range(0, urls, 101)) / len(range(0, urls, 101))
    os.sched_setaffinity(0, cores()[0])
    for hosts in (100, urls // 100):
        with _private_frontier() as frontier:
            spent_s = _fill(frontier, 0, _BASELINE_URLS, hosts)
            small_us = _claim_us(frontier)
            spent_s += _fill(frontier, _BASELINE_URLS, urls, hosts)
            large_us = _claim_us(frontier)
            seen, queued = _bytes_in(frontier, "seen:*") / urls, _bytes_in(frontier, "*") / urls - path_bytes
        work, rate = f"Frontier, {urls:,} URLs on {hosts:,} hosts", urls / spent_s
        report(Figure(f"{work}: admit", f"{rate:,.0f} links/s", target="100,000", met=rate >= 100_000))
        report(Figure(f"{work}: seen URL", f"{seen:.1f} bytes", target="12", met=seen <= 12))
        report(Figure(f"{work}: queued URL", f"path + {queued:.1f} bytes", target="16", met=queued <= 16))
        baseline = f"{_BASELINE_URLS:,} URLs: {small_us:.1f}"
        ratio = small_us / large_us
        report(
            Figure(
                f"{work}: claim",
                f"{large_us:.1f} µs a URL",
                baseline,
                ratio,
                "no slower, within 5%",
                ratio >= 0.95,
            )
        )


if __name__ == "__main__":
    main()
