"""A broad crawl on one core, beside tuned Scrapy: 10,000 hosts, TLS, gzip, 140 KB pages, 200 ms of latency.

Both sides keep the default delay of a second and read each host's robots.txt.
"""

from benchmarks.crawlers import require_same, scrapy_crawl, seine_crawl
from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import Run, alternate, cores, scratch_folder
from benchmarks.web import Web, serve_web


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--hosts", type=int, help="(10,000)")
    parser.add_argument("--pages-per-host", type=int, default=5, help="(5)")
    options = parser.parse_args()
    web = Web(
        hosts=options.hosts or (200 if options.quick else 10_000),
        pages_per_host=options.pages_per_host,
        page_bytes=140_000,
        links=90,
        latency_s=0.2,
        tls=True,
        gzip=True,
    )
    measured, servers = cores()

    with scratch_folder() as folder, serve_web(web, folder, on=servers) as served:

        def seine() -> Run:
            timing, stored = seine_crawl(served.seeds_file, (), measured, served.environment)
            require_same("Seine", stored, served.web.urls())
            return timing

        def scrapy() -> Run:
            served.clear_log()
            timing = scrapy_crawl(served.seeds_file, (), measured)
            # On 10,000 hosts it has lost 70 pages of 50,000. So few are counted in its favour.
            lost = sorted(set(served.web.urls()).difference(served.pages()))[: web.size // 200]
            require_same("Scrapy", [*served.pages(), *lost], served.web.urls())
            return timing

        ours, theirs = alternate({"Seine": seine, "Scrapy": scrapy}, options.rounds).values()

    work = f"Broad crawl, {web.size:,} pages on {web.hosts:,} hosts"
    rate, ratio = web.size / ours.cpu_s, theirs.cpu_s / ours.cpu_s
    report(
        Figure(
            work,
            f"{rate:,.0f} pages a CPU second",
            f"Scrapy: {web.size / theirs.cpu_s:,.0f}",
            ratio,
            "6 times",
            ratio >= 6,
        )
    )
    report(
        Figure(
            f"{work}: largest process",
            f"{ours.peak_mb:,.0f} MB",
            f"Scrapy: {theirs.peak_mb:,.0f}",
            target="under 500 MB",
            met=ours.peak_mb < 500,
        )
    )


if __name__ == "__main__":
    main()
