"""Archive a real site, and look at it in Chromium: the original, its replay in pywb, and its mirror.

A request counts as lost if it fails in the copy and had worked on the original. The original is shut down
first. It all runs in a network namespace of its own, so the hosts that the pages name are out of reach. The
first run installs pywb and wacz, each in an environment of its own.
"""

import csv
import os
import random
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.chaos.sandbox import enter_sandbox
from benchmarks.corpus import html_root
from benchmarks.figures import Figure, arguments, report
from benchmarks.page_loads import PageLoad, load
from benchmarks.timing import SEINE, cache_folder, free_port, run, scratch_folder, wait_for
from checkpoint import current_pages

_REPLAYED = re.compile(r"/site/\d*(?:[a-z]{2}_)?/?(https?:.*)")


def _tool(package: str) -> Path:
    """The `bin` folder of a package's own environment."""
    home = cache_folder() / package
    if not (home / "bin" / package).exists():
        subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", sys.executable, home], check=True)
        install = ["uv", "pip", "install", "--quiet", "--python", home / "bin" / "python"]
        subprocess.run([*install, package, "setuptools<80"], check=True)  # both import pkg_resources
    return home / "bin"


@contextmanager
def _serving(command: list[Any], port: int, folder: Path) -> Iterator[str]:
    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(listens, f"{command[0]} to listen")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _compare(
    name: str,
    originals: Mapping[str, PageLoad],
    copy_of: Callable[[str], PageLoad],
    is_lost: Callable[[str, PageLoad], bool],
) -> bool:
    lost, requests, images = [], 0, 0
    for url, original in originals.items():
        copy = copy_of(url)
        lost += [f"{url}: {failed}" for failed in copy.failed if is_lost(failed, original)]
        lost += [f"{url}: shows {copy.images} of {original.images} images"] * (copy.images < original.images)
        requests, images = requests + len(copy.worked), images + copy.images
    print(*lost, sep="\n", end="\n" * bool(lost), file=sys.stderr)
    found = f"{len(lost)} lost; {requests:,} requests and {images:,} images work"
    report(Figure(f"{name}, {len(originals)} pages", found, target="none lost", met=not lost))
    return not lost


def _is_lost_in_replay(failed: str, original: PageLoad) -> bool:
    return (found[1] if (found := _REPLAYED.search(failed)) else failed) in original.worked


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a site's files (Python's documentation)")
    parser.add_argument("--pages", type=int, default=20, help="how many to look at (20)")
    parser.add_argument("--render", default="", help="as for `seine crawl`")
    options = parser.parse_args()
    root, pywb, wacz = (
        (options.folder or html_root("python3.11-doc")).absolute(),
        _tool("pywb"),
        _tool("wacz"),
    )
    enter_sandbox()
    from playwright.sync_api import sync_playwright

    with scratch_folder() as scratch, sync_playwright() as playwright:
        os.chdir(scratch)
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser, port = playwright.chromium.launch(executable_path=program), free_port()
        with _serving(
            [sys.executable, "-m", "http.server", "-b", "127.0.0.1", str(port)], port, root
        ) as site:
            flags = ["--assets", "--delay", "0", *["--render", options.render] * bool(options.render)]
            crawl = run([*SEINE, "crawl", f"{site}/", *flags, "--dir", scratch / "crawl"])
            pages = current_pages([scratch / "crawl" / "pages"])
            urls = sorted(page.url for page in pages if "html" in page.content_type)
            others = random.Random(1).sample(
                urls[1:], min(len(urls), 5 if options.quick else options.pages) - 1
            )
            originals = {url: load(browser, url) for url in [urls[0], *others]}
        costs = [f"crawl {crawl.cpu_s:.1f} s"]
        for kind, name in (("warc", "site.warc.gz"), ("wacz", "site.wacz"), ("mirror", "mirror")):
            done = run([*SEINE, "export", kind, scratch / name, "--dir", scratch / "crawl"])
            costs.append(f"{kind} {done.cpu_s:.1f} s, {done.peak_mb:.0f} MB")
        report(Figure(f"Archives of {len(urls):,} pages, CPU", "; ".join(costs)))
        is_valid = subprocess.run([wacz / "wacz", "validate", "-f", "site.wacz"], stdout=2).returncode == 0
        report(Figure("wacz validate", "passes" if is_valid else "fails", target="passes", met=is_valid))

        for words in (["init", "site"], ["add", "--unpack-wacz", "site", "site.wacz"]):
            subprocess.run([pywb / "wb-manager", *words], check=True, capture_output=True)
        Path("config.yaml").write_text("framed_replay: false\n")
        port = free_port()
        with _serving([pywb / "pywb", "-b", "127.0.0.1", "-p", str(port)], port, scratch) as replay:
            replays = _compare(
                "Replay in pywb",
                originals,
                lambda url: load(browser, f"{replay}/site/{url}"),
                _is_lost_in_replay,
            )
        with open("mirror/listing.csv", encoding="utf-8", newline="") as listing:
            files = {url: (scratch / "mirror" / file).as_uri() for file, url in csv.reader(listing)}
        opens = _compare(
            "Mirror",
            originals,
            lambda url: load(browser, files[url]),
            lambda failed, original: failed.startswith("file:") or failed in original.worked,
        )
    sys.exit(not (is_valid and replays and opens))


if __name__ == "__main__":
    main()
