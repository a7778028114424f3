"""One whole crawl by Seine or by a peer, as the crawl benchmarks run it."""

import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from benchmarks.timing import SEINE, Command, Run, run, scratch_folder
from checkpoint import Outcome, visits_in

#: No pauses and eight requests at once to each host, so that only the crawler's own work is timed.
FLAT_OUT = ("--delay", "0", "--per-host", "8")

_WGET_SOME_NOT_FOUND = 8


def stored_pages(folders: Sequence[Path]) -> list[str]:
    """The URL of each HTML page in the logs of some crawl folders, repeats included."""
    return [
        visit.url
        for visit in visits_in([folder / "pages" for folder in folders])
        if visit.outcome is Outcome.PAGE and visit.header("Content-Type").startswith("text/html")
    ]


def require_same(name: str, found: Collection[str], expected: Collection[str]) -> None:
    """A comparison of speed is void unless both sides did the same work."""
    lacks, adds = sorted(set(expected) - set(found)), sorted(set(found) - set(expected))
    if lacks or adds:
        raise SystemExit(f"{name} lacks {len(lacks)} pages {lacks[:5]} and adds {len(adds)} {adds[:5]}")


def crawl_into(
    folder: Path,
    seeds: Path,
    flags: Command,
    on: Collection[int] | None,
    env: Mapping[str, str] | None = None,
    seine: Command = SEINE,
) -> Run:
    return run([*seine, "crawl", "--dir", folder, "--seeds", seeds, *flags], on=on, env=env)


def seine_crawl(
    seeds: Path, flags: Command, on: Collection[int] | None, env: Mapping[str, str] | None = None
) -> tuple[Run, list[str]]:
    """The timing, and the pages stored."""
    with scratch_folder() as folder:
        return crawl_into(folder, seeds, flags, on, env), stored_pages([folder])


def scrapy_crawl(seeds: Path, flags: Command, on: Collection[int]) -> Run:
    with scratch_folder() as folder:
        return run(
            [sys.executable, "-m", "benchmarks.peers.scrapy_crawl", seeds, folder / "out", *flags], on=on
        )


def wget2_crawl(seeds: Path, options: Command, on: Collection[int]) -> Run:
    command: Command = ["wget2", "-q", "-r", "-l", "0", "--max-threads", "8", *options, "--input-file", seeds]
    with scratch_folder() as folder:
        return run(command, on=on, cwd=folder, expect=(0, _WGET_SOME_NOT_FOUND))
