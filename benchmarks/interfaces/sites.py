"""Crawling, exporting and searching Git's and Rust's documentation."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import seine
from benchmarks.corpus import UNSEEN_ROOTS, html_root, serve_folders
from benchmarks.crawlers import FLAT_OUT
from benchmarks.interfaces.calls import Timings, time_command, time_program, time_requests, title_words
from benchmarks.timing import Command, cores, scratch_folder

INPUTS = {package: partial(html_root, package) for package in UNSEEN_ROOTS}

_NO_NAMED_HOSTS = ("--exclude", "https://*", "--exclude", "http://[a-z]*")
_HOOKS = "def follow(url):\n    return True\ndef keep(page):\n    return bool(page.title)\n"
# What each does with every stored page.
_IN_A_LOOP = {
    "`page.body`": "page.body",
    "`page.title`": "page.title",
    "`page.text`": "page.text",
    "`page.css`": "page.css('h1').text",
    "`page.markdown` and `sections`": "page.markdown, page.sections",
    "`page.data`": "page.data",
}


def _commands(seed: str, scratch: Path) -> Iterator[tuple[str, Command]]:
    """In an order that gives each its work."""
    (hooks := scratch / "hooks.py").write_text(_HOOKS)
    for name, flags in {
        "--hooks": ["--hooks", hooks],
        "--assets": ["--assets", *_NO_NAMED_HOSTS],
        "--check-links": ["--check-links", *_NO_NAMED_HOSTS],
    }.items():
        yield f"crawl {name}", ["crawl", seed, *FLAT_OUT, *flags, "--dir", scratch / name.strip("-")]
    for kind in ("wacz", "mirror"):
        yield f"export {kind}", ["export", kind, scratch / f"out.{kind}", "--dir", scratch / "assets"]
    yield "export links --broken", ["export", "links", "--broken", "--dir", scratch / "check-links"]
    for name, command in {
        "crawl": ["crawl", seed, *FLAT_OUT],
        "index": ["index"],
        "search": ["search", "type:html file name"],
        "crawl --refresh": ["crawl", "--refresh"],
        "crawl --refresh --due": ["crawl", "--refresh", "--due"],
        "changes": ["changes"],
        "why": ["why", seed],
        "export markdown": ["export", "markdown", scratch / "markdown"],
        "export passages": ["export", "passages", scratch / "passages.jsonl"],
        "export csv --select": ["export", "csv", scratch / "out.csv", "--columns", "url", "--select", "a=h1"],
        "export jsonl --since": ["export", "jsonl", scratch / "out.jsonl", "--since", "2100-01-01"],
    }.items():
        yield name, [*command, "--dir", scratch / "crawl"]


def _programs(seed: str, scratch: Path) -> Iterator[tuple[str, str]]:
    stream = f"seine.stream({seed!r}, {str(scratch / 'stream')!r}, delay=0, per_host=8, progress=False)"
    yield "`seine.stream`", f"for page in {stream}: page.url"
    for name, use in _IN_A_LOOP.items():
        yield name, f"for page in seine.pages({str(scratch / 'crawl')!r}): {use}"


def measure(site: Path) -> Timings:
    with serve_folders([site], on=cores()[1]) as served, scratch_folder() as scratch:
        (seed,) = served.seeds
        for name, command in _commands(seed, scratch):
            yield f"`seine {name}`", time_command(*command, expect=(0, 1))
        for name, code in _programs(seed, scratch):
            yield name, time_program(code)
        yield "Pages", f"{sum(1 for _ in seine.pages(scratch / 'crawl')):,}"
        yield from time_requests(scratch / "crawl", title_words)
