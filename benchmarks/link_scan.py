"""The link scan beside the tree alone, on every page of the docs corpus, Rust's docs and the labelled pages.

It fails unless both give the same links and directives. Only the finding of links is timed.
"""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.corpus import QUICK, ROOTS, html_root
from benchmarks.extraction import labelled_pages
from benchmarks.figures import Figure, arguments, report
from crawler.processing.seen_cache import SeenCache
from parser import LinkFinder, Markup, Outlinks, normalize
from parser.html import link_scan


class Reader:
    """Reports each link once, as a worker does."""

    def __init__(self, scans: bool) -> None:
        self.seen = SeenCache(capacity=10_000_000)
        self._finder = LinkFinder(reported=self.seen if scans else None)
        self.cpu_s = 0.0

    def read(self, page: Markup) -> Outlinks:
        began = time.thread_time()
        found = self._finder.find(page)
        self.cpu_s += time.thread_time() - began
        return found._replace(urls=self.seen.sift(found.urls))


def compare(pages: Sequence[Markup]) -> tuple[float, float]:
    """The CPU seconds with the scan, and without."""
    scan, tree = Reader(scans=True), Reader(scans=False)
    for start in range(0, len(pages), 64):
        batch = pages[start : start + 64]
        turns = (scan, tree) if start % 128 else (tree, scan)  # the first brings the pages into the cache
        found = {reader: [*map(reader.read, batch)] for reader in turns}
        for page, ours, right in zip(batch, found[scan], found[tree], strict=True):
            if ours != right:
                raise SystemExit(f"{page.url}: the scan gives {ours}, and the tree {right}")
    return scan.cpu_s, tree.cpu_s


def compare_each(pages: Sequence[Markup]) -> None:
    """Scan every page, whether or not it pays: as it first comes, and again when all its links are known."""
    with patch.multiple(link_scan, _MIN_BYTES=0, _FIRST_PAGES=0, _RETRY_EVERY=1):
        compare([*pages, *(page._replace(url=f"{page.url}?again") for page in pages)])


def labelled(data: Path) -> Iterator[Markup]:
    for collection in sorted((data / "extraction").iterdir()):
        for page in (*labelled_pages(collection), *labelled_pages(collection, tuning=True)):
            yield Markup(page.body, "text/html", normalize(page.url) or "http://site.test/")


def _crawl_order(root: Path) -> list[Markup]:
    """Breadth first, and then what no link leads to."""
    files = {normalize(f"http://site.test/{path.relative_to(root)}"): path for path in root.rglob("*.html")}
    reader, pages, queue = Reader(scans=False), [], [url for url in files if url and url.count("/") == 3]
    queue.sort(key=lambda url: not url.endswith("/index.html"))
    while files:
        for url in queue:
            if path := files.pop(url, None):
                pages.append(Markup(path.read_bytes(), "text/html", url))
                queue += reader.read(pages[-1]).urls
        queue = [str(url) for url in files]
    return pages


def main() -> None:
    options = arguments(__doc__).parse_args()
    compare_each(pages := list(labelled(Path(os.environ["SEINE_TEST_DATA"]))))
    report(Figure(f"Links of {len(pages):,} labelled pages, by the scan and by the tree", "the same"))
    for package in QUICK if options.quick else (*ROOTS, "rust-doc"):
        compare_each(pages := _crawl_order(html_root(package)))
        ours, tree = (f"{cpu_s / len(pages) * 1e6:.0f} µs" for cpu_s in compare(pages))
        report(Figure(f"Links of a page of {package}, the same on all {len(pages):,}", ours, f"tree: {tree}"))


if __name__ == "__main__":
    main()
