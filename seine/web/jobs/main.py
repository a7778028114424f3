"""The entry point of a job's process: the crawl's driver, or the indexer that follows it.

A job reads its arguments, a line of JSON, from standard input, and ends when that pipe closes. On standard
output it writes an empty line when it is at work, and the reason if it fails.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from seine.extras import explaining_extras
from seine.folder import Folder
from seine.parent_watch import end_at_lost_interrupt, stop_with_parent
from seine.terminal import Progress, count, log, printable

STOPPED = 130  # the shell's code for an interrupt

_INDEXER_NICENESS = 5  # searches come first
_MAX_WARNINGS = 100
_MAX_REASON_CHARS = 2000


def _crawl(root: str, flags: dict[str, Any], refresh: list[str] | None) -> None:
    """`refresh` has its sites, or none for all."""
    from checkpoint.log.refresh_selection import RefreshSelection
    from seine.crawling.starting import prepare, run_crawl

    folder = Folder(Path(root))
    settings = prepare(folder, [], flags)
    print(flush=True)
    run_crawl(
        folder,
        None if refresh is None else RefreshSelection(frozenset(refresh)),
        patient=True,
        settings=settings,
    )


def _index(roots: list[str], sources: list[str], chunks: str | None, with_crawl: bool) -> None:
    os.nice(_INDEXER_NICENESS)
    sys.unraisablehook = end_at_lost_interrupt
    from indexer import Observer
    from seine.indexing.building import Indexing, IndexRequest

    said: set[str] = set()
    is_first = True

    def warn(problem: str) -> None:
        if problem not in said and len(said) < _MAX_WARNINGS:
            said.add(problem)
            log.warning(f"Warning: {problem}")

    def show(stage: str, done: int, total: int) -> None:
        if is_first and total:  # later the line is the crawl's
            progress.show(f"{stage}: {done:,} of {total:,}")

    folders, into = [Folder(Path(root)) for root in roots], Path(chunks) if chunks else None
    request = IndexRequest(folders, sources, chunks=into, with_crawl=with_crawl)
    with Progress() as progress, Indexing(request, Observer(warn, show)) as indexing:
        update, is_first = indexing.update(following=True), False
        if update.read:
            log.info(f"The index has {count(update.pages, 'page')}.")
        elif sources and not (update.pages or said):
            warn(f"nothing to index yet in {', '.join(sources)}: no readable page or document")
        print(flush=True)
        for _ in indexing.follow(threading.Event()):
            pass


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = json.loads(sys.stdin.readline())
        stop_with_parent()
        with explaining_extras():
            if sys.argv[1] == "crawl":
                _crawl(**arguments)
            else:
                _index(**arguments)
    except KeyboardInterrupt:
        return STOPPED
    except Exception as error:
        if not hasattr(error, "exit_code") and not isinstance(error, OSError):
            raise
        print(printable(str(error))[:_MAX_REASON_CHARS])
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
