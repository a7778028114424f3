"""Fill a private Redis and its queue files on one core: the speed of admitting and claiming, and memory."""

import os
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import replace
from subprocess import DEVNULL, Popen
from typing import NamedTuple

from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import cores, scratch_folder, wait_for
from checkpoint import Outcome, Visit, fingerprint
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.frontier_updates import add_links
from frontier import (
    REDIS_ERRORS,
    SHARDS,
    Backlog,
    CommitRequest,
    EmbeddedRedis,
    Frontier,
    FrontierStats,
    FrontierUpdate,
    Lease,
    Part,
    RedisConnection,
    Spiller,
)
from frontier.backlog import QUEUE_BYTES
from frontier.entries import with_priority
from seine.terminal import count

_FULL_URLS, _QUICK_URLS = 10_000_000, 300_000
_URLS_OF_A_SMALL_HOST = 50
_LINKS_PER_BATCH = 2000
_LINKS_PER_PAGE = 10
_CLAIMS = 50
_TARGET_BYTES = 15


class _Filled(NamedTuple):
    links_per_s: float  # of CPU time, the client's and Redis's
    redis_bytes: int  # with empty spools
    peak_bytes: int
    disk_bytes: int


@contextmanager
def _private_frontier(urls: int) -> Iterator[Frontier]:
    """A smaller run gets less memory for its queues in proportion."""
    with scratch_folder() as folder, chdir(folder):
        server = EmbeddedRedis(folder)
        with (
            Popen(server.command(), stdout=DEVNULL) as process,
            RedisConnection(server.url, "bench") as connection,
        ):

            def answers() -> bool:
                with suppress(*REDIS_ERRORS):
                    return bool(connection.client.config_set("save", ""))
                return False

            try:
                wait_for(answers, "Redis")
                backlog = Backlog(folder / "queues", QUEUE_BYTES * urls // _FULL_URLS)
                yield Frontier(connection, "g1.0.2", CrawlState().shard_of, backlog=backlog)
            finally:
                with suppress(*REDIS_ERRORS):
                    connection.client.shutdown(nosave=True)
                process.wait()


def _pages(first: int, hosts: int) -> Iterator[Visit]:
    """One batch. Each page links to new URLs of one host, and the hosts take turns."""
    for page in range(first, first + _LINKS_PER_BATCH, _LINKS_PER_PAGE):
        origin = f"https://host-{page // _LINKS_PER_PAGE % hosts}.test"
        numbers = range(page, page + _LINKS_PER_PAGE)
        links = [f"{origin}/section-{number % 97}/article/{number}-notes.html" for number in numbers]
        yield Visit(f"{origin}/", fingerprint(str(page)), Outcome.PAGE, 0.0, links=links)


def _update(pages: list[Visit], kind: str) -> FrontierUpdate:
    update, state = FrontierUpdate(), CrawlState()
    for page in pages:
        if kind not in ("set aside", "with priorities"):
            add_links(update, page, state)
            continue
        for url in page.links:
            key = fingerprint(url)
            if kind == "set aside":
                update.complete(key, url, 1, 0, aside="disallowed:")
            else:
                update.link(key, url, 1, 0, with_priority(key % 1000 + 1, b""))
    return update


def _cpu_s(frontier: Frontier) -> float:
    redis = frontier.connection.client.info("cpu")
    return time.process_time() + float(redis["used_cpu_sys"] + redis["used_cpu_user"])


def _fill(frontier: Frontier, urls: int, hosts: int, kind: str = "queued") -> _Filled:
    """It spills after each batch, where a crawl does so ten times a second."""
    client, spiller, spent_s = frontier.connection.client, Spiller(), 0.0
    frontier.apply(FrontierUpdate(), None, Part.LINKS)  # loads the script
    empty_bytes = client.info("memory")["used_memory"]
    for first in range(0, urls, _LINKS_PER_BATCH):
        pages, began = list(_pages(first, hosts)), _cpu_s(frontier)
        frontier.apply(_update(pages, kind), None, Part.COMPLETIONS if kind == "set aside" else Part.LINKS)
        spiller.spill(frontier, range(SHARDS))
        spent_s += _cpu_s(frontier) - began
    while spiller.spill(replace(frontier, backlog=Backlog(frontier.backlog.folder, 0)), range(SHARDS)):
        pass
    assert FrontierStats.of(frontier).counts["seen"] == urls
    frontier.connection.disconnect()  # frees its buffers in Redis
    memory = frontier.connection.client.info("memory")
    disk_bytes = sum(path.stat().st_size for path in frontier.backlog.folder.rglob("*.queue"))
    return _Filled(
        urls / spent_s, memory["used_memory"] - empty_bytes, memory["used_memory_peak"], disk_bytes
    )


def _claim_us(frontier: Frontier, hosts: int) -> float:
    """The CPU time a URL that it takes to claim 400 from up to 50 hosts, and to complete them."""
    lease, done, request, urls = Lease("bench"), FrontierUpdate(), CommitRequest(), 0
    frontier.connection.client.hset(frontier.key(0, "counts"), "epoch", lease.epoch)
    frontier.acquire(lease, range(SHARDS), "machine", "run", 0)
    began = _cpu_s(frontier)
    for _ in range(_CLAIMS):
        request.new_hosts, request.entries_per_new_host = min(hosts, 50), 400 // min(hosts, 50)
        claims, done = frontier.commit(lease, done, None, request).claims, FrontierUpdate()
        for url, depth, referrer, _extra in (entry for claim in claims for entry in claim.entries):
            done.complete(fingerprint(url), url, depth, referrer)
        request, urls = CommitRequest([(claim.host, 0.0, "") for claim in claims]), urls + done.size
    return (_cpu_s(frontier) - began) * 1e6 / urls


def _report_bytes(work: str, per_url: float) -> None:
    met = per_url <= _TARGET_BYTES
    report(Figure(f"{work}: known URL", f"{per_url:.1f} bytes of Redis", target=str(_TARGET_BYTES), met=met))


def main() -> None:
    urls = _QUICK_URLS if arguments(__doc__).parse_args().quick else _FULL_URLS
    os.sched_setaffinity(0, cores()[0])
    per_url = 0.0
    for hosts in (1, urls // _URLS_OF_A_SMALL_HOST):
        with _private_frontier(urls) as frontier:
            filled, claim_us = _fill(frontier, urls, hosts), _claim_us(frontier, hosts)
        work, rate = f"Frontier, {urls:,} URLs on {count(hosts, 'host')}", filled.links_per_s
        if hosts == 1:
            _report_bytes(work, per_url := filled.redis_bytes / urls)
        else:
            per_host = (filled.redis_bytes - per_url * urls) / hosts
            report(Figure(f"{work}: host", f"{per_host:.0f} bytes more", target="500", met=per_host <= 500))
        report(Figure(f"{work}: peak of Redis", f"{filled.peak_bytes / 1e6:.0f} MB"))
        report(Figure(f"{work}: queue files", f"{filled.disk_bytes / urls:.1f} bytes a URL"))
        report(
            Figure(f"{work}: admit and spill", f"{rate:,.0f} links/s", target="100,000", met=rate >= 100_000)
        )
        report(Figure(f"{work}: claim and complete", f"{claim_us:.1f} µs a URL"))
    urls = min(urls, 1_000_000)
    for kind in ("with a depth limit", "with priorities", "set aside"):
        with _private_frontier(urls) as plain:
            frontier = replace(plain, track_depths="depth" in kind, is_ranked="priorities" in kind)
            _report_bytes(
                f"Frontier, {urls:,} URLs {kind}", _fill(frontier, urls, 1, kind).redis_bytes / urls
            )


if __name__ == "__main__":
    main()
