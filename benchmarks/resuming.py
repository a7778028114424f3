"""How soon a crawl with a million stored pages fetches again after `kill -9` of all its processes."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

import psutil

from benchmarks.crawlers import FLAT_OUT
from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import SEINE, Command, plain_environment, scratch_folder
from benchmarks.web import Web, serve_web


def _crawl_and_kill(command: Command, new_pages: Iterator[int], pages: int) -> float:
    """Crawl this many pages more. Gives the seconds from the command's start to its first request for one."""
    next(new_pages)
    began, first_s = time.perf_counter(), None
    driver = psutil.Popen(list(map(str, command)), env=plain_environment(), stderr=subprocess.DEVNULL)
    try:
        while pages > 0:
            if driver.poll() is not None:
                raise SystemExit(f"the crawl ended early, with exit code {driver.returncode}")
            time.sleep(0.01)
            if fresh := next(new_pages):
                first_s = first_s or time.perf_counter() - began
                pages -= fresh
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [driver, *driver.children(recursive=True)]:
                process.kill()
        driver.wait()
    assert first_s
    time.sleep(1)  # for the server to log the requests that were on their way
    return first_s


def main() -> None:
    options = arguments(__doc__).parse_args()
    stored = 20_000 if options.quick else 1_000_000
    step = stored // 20
    web = Web(hosts=100, pages_per_host=stored // 25, page_bytes=0)
    with scratch_folder() as scratch, serve_web(web, scratch) as served:
        command: Command = [
            *SEINE,
            "crawl",
            "--dir",
            scratch / "crawl",
            "--seeds",
            served.seeds_file,
            *FLAT_OUT,
        ]
        new_pages = served.new_pages()
        _crawl_and_kill(command, new_pages, stored)
        resume_s = median(_crawl_and_kill(command, new_pages, step) for _ in range(options.rounds))
        shutil.rmtree(scratch / "crawl" / "redis")
        rebuild_s = _crawl_and_kill(command, new_pages, 1)
    work = f"Resume after a kill, {stored:,} pages stored"
    report(Figure(work, f"{resume_s:.1f} s", target="within 5 s", met=resume_s <= 5))
    pages = stored + step * options.rounds
    each_s = rebuild_s * 1_000_000 / pages
    took = f"{rebuild_s:.1f} s, or {each_s:.1f} s a million"
    report(Figure(f"Rebuild a lost frontier of {pages:,} pages", took, target="20 s", met=each_s <= 20))


if __name__ == "__main__":
    main()
