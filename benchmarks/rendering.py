"""Render docsify, a React and a Vue application, beside Crawlee: the CPU of all processes, for a page.

Both must find every article with the same text, and Seine's index must find a word of each. It needs npm,
nginx and Chromium. With --memory it shows instead whether the browser's memory stays flat.
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

import psutil

from benchmarks.apps import ROUTES, keyword, serve_app
from benchmarks.crawlers import FLAT_OUT, require_same
from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import ROOT, SEINE, Command, Run, alternate, cache_folder, cores, run, scratch_folder
from checkpoint import current_pages
from checkpoint.log.records import RENDERED_TYPE
from crawler.rendering.installation import find_chromium
from parser import extract

_CRAWLEE = "crawlee[playwright]==1.11.0"
_TARGET = 4
_FLAT = 1.2  # the last fifth of a crawl against its second
_PR_SET_CHILD_SUBREAPER = 36


def _crawlee_python() -> Path:
    folder = cache_folder() / "crawlee"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", _CRAWLEE], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def _run_with_orphans(command: Command, cwd: Path) -> Run:
    """A browser's processes outlive their parents, so this process adopts them to learn their CPU time."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    servers, before = set(psutil.Process().children()), resource.getrusage(resource.RUSAGE_CHILDREN)
    timing = run(command, on=cores()[0], cwd=cwd)
    while orphans := set(psutil.Process().children()) - servers:
        os.waitpid(orphans.pop().pid, 0)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return replace(timing, cpu_s=after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def _text_of(url: str, html: bytes) -> str:
    return extract(html, RENDERED_TYPE, url).text


def _require_searchable(folder: Path, urls: Sequence[str]) -> None:
    (folder / "queries.txt").write_text("\n".join(map(keyword, range(len(urls)))))
    run([*SEINE, "index", "--dir", folder])
    lines = run([*SEINE, "search", "--dir", folder, "--queries", folder / "queries.txt", "--format", "trec"])
    first = [fields[2] for fields in map(str.split, lines.stdout.splitlines()) if fields[3] == "1"]
    if first != list(urls):
        raise SystemExit(
            f"search finds {len(set(first) & set(urls))} of {len(urls)} articles by their own word"
        )


def _seine(urls: Sequence[str], texts: dict[str, str]) -> Run:
    with scratch_folder() as folder:
        timing = _run_with_orphans([*SEINE, "crawl", urls[0], "--dir", folder, *FLAT_OUT], ROOT)
        pages = {page.url: _text_of(page.url, page.body) for page in current_pages([folder / "pages"])}
        require_same("Seine", pages, urls)
        if not texts:
            _require_searchable(folder, urls)
    texts |= pages
    return timing


def _crawlee(urls: Sequence[str], texts: Mapping[str, str]) -> Run:
    with scratch_folder() as folder:
        program, out = ROOT / "benchmarks/peers/crawlee_crawl.py", folder / "pages.jsonl"
        timing = _run_with_orphans(
            [_crawlee_python(), "-P", program, urls[0], find_chromium() or "", out], folder
        )
        pages = dict(map(json.loads, out.read_text(encoding="utf-8").splitlines()))
    require_same("Crawlee", pages, urls)
    if differing := [url for url, html in pages.items() if _text_of(url, html.encode()) != texts[url]]:
        raise SystemExit(f"{len(differing)} pages have another text for Crawlee, such as {differing[0]}")
    return timing


def _browser_mb(driver: psutil.Process) -> float:
    """Chromium and Playwright's driver, without the files that they map, which other programs share."""
    total = 0
    with suppress(psutil.Error):
        for process in driver.children(recursive=True):
            with suppress(psutil.Error):
                memory = process.memory_info()
                total += (memory.rss - memory.shared) * process.name().startswith(("chrom", "node", "Main"))
    return total / 1e6


def _memory(app: str, pages: int) -> None:
    with serve_app(app, pages) as urls, scratch_folder() as folder:
        samples = []
        with psutil.Popen([*SEINE, "crawl", urls[0], "--dir", folder, *FLAT_OUT], cwd=ROOT) as driver:
            while driver.poll() is None:
                samples.append(_browser_mb(driver))
                time.sleep(2)
        require_same("Seine", [page.url for page in current_pages([folder / "pages"])], urls)
    samples = list(filter(None, samples))
    fifths = [mean(samples[n * len(samples) // 5 : (n + 1) * len(samples) // 5]) for n in range(5)]
    figures = f"{', '.join(f'{each:.0f}' for each in fifths)} MB; at most {max(samples):.0f}"
    work = f"The browser's memory in each fifth of {pages:,} pages of {app}"
    report(Figure(work, figures, target="flat", met=fifths[-1] <= _FLAT * fifths[1]))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--app", action="append", choices=ROUTES)
    parser.add_argument("--pages", type=int, help="of each application (300; 5,000 with --memory)")
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    if options.memory:
        return _memory((options.app or ["react"])[0], options.pages or (500 if options.quick else 5000))
    pages = options.pages or (40 if options.quick else 300)
    for app in options.app or ROUTES:
        with serve_app(app, pages, on=cores()[1]) as urls:
            texts: dict[str, str] = {}
            sides = {"Seine": partial(_seine, urls, texts), "Crawlee": partial(_crawlee, urls, texts)}
            ours, theirs = (1000 * each.cpu_s / pages for each in alternate(sides, options.rounds).values())
        figures = f"{ours:.0f} ms of CPU a page", f"Crawlee: {theirs:.0f}", theirs / ours
        report(
            Figure(f"Render {pages} pages of {app}", *figures, f"{_TARGET} times", theirs / ours >= _TARGET)
        )
    return None


if __name__ == "__main__":
    main()
