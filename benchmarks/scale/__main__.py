"""Crawl over 5 million generated pages on two instances, with kills; index them, refresh a part, and search.

Nearly every page names ten new ones, so 50 million URLs are known at the end. The crawl stops on the way, at
200,000 and 2 million pages, to time what should not grow with it. It takes an hour, and 20 GB of disk.
"""

import json
import sys
import time
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import numpy as np

from benchmarks.figures import Figure, arguments, report
from benchmarks.scale.installation import Installation, shared_redis
from benchmarks.scale.memory import MemoryWatch
from benchmarks.serving import serving
from benchmarks.timing import scratch_folder
from benchmarks.web import Web, serve_web
from benchmarks.web.model import WORDS
from checkpoint import Outcome, visits_in

_WEB = Web(hosts=1000, pages_per_host=10**12, page_bytes=0, fanout=10, links=0, port=8950)
_STOPS = (200_000, 2_000_000, 5_250_000)
_MOST_GROWTH = 1.25
_MOST_MB = 1000
_REFRESHED_SITES = 10


def _crawl_through_kills(site: Installation, stored: int, pages: int) -> None:
    """Each instance is killed once, and so is Redis, which loses what came after its snapshot."""
    flags = ["--max-pages", str(pages)]

    def restart(number: int) -> None:
        site.kill(number)
        site.start(number, flags)

    def rewind() -> None:
        site.redis.kill()
        site.redis.start()

    faults = [
        (0.2, lambda: restart(0)),
        (0.5, site.redis.client.save),
        (0.52, rewind),
        (0.8, lambda: restart(1)),
    ]
    began, asked = time.perf_counter(), 0
    with site.crawling(flags) as requests:
        for asked in requests:
            if faults and asked >= faults[0][0] * (pages - stored):
                faults.pop(0)[1]()
    took = f"{time.perf_counter() - began:,.0f} s, {asked:,} requests"
    report(Figure(f"Crawl from {stored:,} to {pages:,} pages, with three kills", took))


def _index(site: Installation, what: str) -> None:
    timing = site.index()
    report(Figure(f"Index {what}", f"{timing.wall_s:,.0f} s, {timing.cpu_s:,.0f} s of CPU"))


def _refresh_starts_s(site: Installation, rounds: int) -> Iterator[float]:
    with site.savepoint() as roll_back:
        for _ in range(rounds):
            yield site.first_request_s(["--refresh"])
            roll_back()


def _small_jobs(site: Installation, pages: int, rounds: int) -> dict[str, float]:
    """In seconds: of CPU for a command, and by the clock for a first request."""

    def index_another(number: int) -> float:
        site.crawl(["--max-pages", pages + number + 1])
        return site.index().cpu_s

    def why(page: int) -> float:
        return median(site.seine("why", site.served.web.url(0, page)).cpu_s for _ in range(rounds))

    return {
        "`index` of one more page": median(map(index_another, range(rounds))),
        "`why`, of a stored page": why(1),
        "`why`, of a URL that nothing names": why(_WEB.pages_per_host - 1),
        "From `crawl --refresh` to its first request": median(_refresh_starts_s(site, rounds)),
    }


def _rebuild_frontier(site: Installation, pages: int) -> None:
    site.redis.client.flushall()
    took_s = site.first_request_s(["--max-pages", pages * 2])
    report(Figure(f"Rebuild a lost frontier at {pages:,} pages", f"{took_s:,.0f} s"))


def _count(site: Installation, pages: int) -> None:
    """The web is a tree, so each stored page must have made exactly its children known."""
    stored, names, children = array("q"), set(), 0
    for visit in visits_in([folder / "pages" for folder in site.folders]):
        if visit.outcome is Outcome.PAGE:
            stored.append(visit.fingerprint)
            children += len(_WEB.children(0, _WEB.page_at(urlsplit(visit.url).path) or 0))
        elif visit.outcome is not Outcome.UNCHANGED:
            names.add(visit.url)
    # Each robots.txt brings a guess at its host's sitemap, which may still be queued.
    guesses = sum(url.endswith("/robots.txt") - url.endswith("/sitemap.xml") for url in names)
    distinct, known = len(np.unique(stored)), len(stored) + site.status()["queued"] - guesses
    is_exact = len(stored) == distinct == pages and known == _WEB.hosts + children
    found = f"{len(stored):,}, of them {distinct:,} distinct; {known:,}"
    report(Figure("Pages stored; URLs known", found, target="none lost or doubled", met=is_exact))
    used = site.redis.client.info("memory")["used_memory"]
    report(Figure("Redis at the end", f"{used / 2**20:,.0f} MB, {used / known:.1f} bytes a known URL"))
    for part in sorted({path.name for folder in site.folders for path in folder.iterdir()}):
        paths = (path for folder in site.folders for path in (folder / part, *(folder / part).rglob("*")))
        if (size := sum(path.stat().st_size for path in paths if path.is_file())) > pages:
            report(Figure(f"Disk for {part}", f"{size / 2**20:,.0f} MB, {size / pages:,.0f} bytes a page"))


def _refresh_a_part(site: Installation) -> None:
    sites = site.served.web.seeds[:_REFRESHED_SITES]
    began = time.perf_counter()
    asked = site.crawl(["--refresh", *(part for each in sites for part in ("--site", each))])
    took = f"{time.perf_counter() - began:,.0f} s, {asked:,} requests"
    report(Figure(f"Refresh {len(sites)} of {_WEB.hosts:,} sites", took))


def _search(site: Installation) -> None:
    """For the titles of some pages, each of which must be found."""
    web, times_s, found = site.served.web, [], 0
    with serving(site.folders[0]) as server:
        for host in range(0, web.hosts, 10):
            title = web.body(host, 1).decode().partition("<title>")[2].partition("<")[0]
            began = time.perf_counter()
            reply = server.get(f"/api/search?q={title.replace(' ', '+')}")
            times_s.append(time.perf_counter() - began)
            found += web.url(host, 1) in json.dumps(reply)
    result = f"{found} in the top ten; median {median(times_s) * 1000:.0f} ms"
    report(Figure(f"Search by HTTP for {len(times_s)} titles", result))
    report(Figure("`seine search` for a common word", f"{site.seine('search', WORDS[0]).cpu_s:.1f} s of CPU"))


def _run(site: Installation, stops: list[int], rounds: int) -> None:
    stored, costs = 0, []
    for pages in stops:
        _crawl_through_kills(site, stored, pages)
        _index(site, f"from {stored:,} to {pages:,} pages")
        if pages != stops[-1]:
            costs.append(_small_jobs(site, pages, rounds))
            print(f"  at {pages:,} pages: {costs[-1]}", file=sys.stderr)
        if len(costs) == 2 and pages == stops[1]:
            for name, (small, large) in {name: (costs[0][name], costs[1][name]) for name in costs[0]}.items():
                work, times = f"{name}, at {stops[0]:,} and {pages:,} pages", f"{small:.2f} s, {large:.2f} s"
                report(Figure(work, times, target="a quarter more", met=large <= small * _MOST_GROWTH))
            _rebuild_frontier(site, pages)
        stored = pages
    _count(site, stored)
    _refresh_a_part(site)
    _index(site, "after that")
    _search(site)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--pages", type=int, nargs="+", metavar="N", help="the stops, in place of the usual")
    parser.add_argument("--folder", type=Path, help="keep the crawl here, or go on with the one that is here")
    options = parser.parse_args()
    stops = options.pages or [pages // (100 if options.quick else 1) for pages in _STOPS]
    with ExitStack() as stack:
        root = options.folder or stack.enter_context(scratch_folder())
        watch, served = stack.enter_context(MemoryWatch()), stack.enter_context(serve_web(_WEB, root))
        try:
            _run(Installation(root, served, stack.enter_context(shared_redis(root))), stops, options.rounds)
        finally:
            for kind, peak_mb in sorted(watch.peak_mb.items()):
                if kind != "benchmarks.web":
                    work = f"Most memory of its own: {kind}"
                    report(Figure(work, f"{peak_mb:,.0f} MB", target="under 1 GB", met=peak_mb < _MOST_MB))


if __name__ == "__main__":
    main()
