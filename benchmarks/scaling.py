"""CPU per page with more workers and more instances, and the share of it that Redis takes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil

from benchmarks.crawlers import FLAT_OUT, require_same, seine_crawl, stored_pages
from benchmarks.figures import Figure, arguments, report
from benchmarks.redis_servers import RedisServer
from benchmarks.timing import SEINE, Command, Run, alternate, run, scratch_folder
from benchmarks.web import ServedWeb, Web, serve_web


def _workers(served: ServedWeb, count: int) -> Run:
    timing, stored = seine_crawl(served.seeds_file, (*FLAT_OUT, "--workers", count), None)
    require_same("Seine", stored, served.web.urls())
    return timing


def _instances(served: ServedWeb, count: int) -> Run:
    with scratch_folder() as scratch, RedisServer(scratch, "127.0.0.1", "appendonly yes") as server:
        folders, commands = [scratch / str(number) for number in range(count)], list[Command]()
        for number, folder in enumerate(folders):
            instance_file = scratch / f"instanceInfo{number}.txt"
            instance_file.write_text(f"numInstances={count}\ninstanceId={number}\n")
            shared = ("--redis", server.url, "--instance-file", instance_file, "--seeds", served.seeds_file)
            commands.append([*SEINE, "crawl", "--dir", folder, *shared, *FLAT_OUT])
        with ThreadPoolExecutor(count) as pool:
            runs = list(pool.map(run, commands))
        require_same("Seine", stored_pages(folders), served.web.urls())
        redis_cpu_s = sum(psutil.Process(server.process.pid).cpu_times()[:4])
    return Run(
        max(each.wall_s for each in runs),
        sum(each.cpu_s for each in runs) + redis_cpu_s,
        max(each.peak_mb for each in runs),
        redis_cpu_s,
    )


def main() -> None:
    options = arguments(__doc__).parse_args()
    # The size and the links of an average documentation page.
    web = Web(hosts=100, pages_per_host=40 if options.quick else 1000, page_bytes=26_000, links=90)
    with scratch_folder() as folder, serve_web(web, folder) as served:
        setups: dict[str, Callable[[], Run]] = {
            "1 worker": partial(_workers, served, 1),
            "2 workers": partial(_workers, served, 2),
            "4 workers": partial(_workers, served, 4),
            "3 instances": partial(_instances, served, 3),
        }
        runs = alternate(setups, options.rounds)

    alone = runs["1 worker"].cpu_s
    for name, timing in runs.items():
        growth, share = timing.cpu_s / alone - 1, timing.redis_cpu_s / timing.cpu_s
        report(
            Figure(
                f"Crawl {web.size:,} pages with {name}",
                f"{timing.cpu_s / web.size * 1e6:,.0f} µs of CPU a page ({growth:+.0%}), Redis {share:.0%}",
                target="within 10% of one worker, Redis under 10%",
                met=growth <= 0.1 and share < 0.1,
            )
        )


if __name__ == "__main__":
    main()
