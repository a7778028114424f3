"""Keeping the catalogue up to date during a large crawl, so that its first reader need not."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from seine.driver.periodic import repeating
from seine.status.model import CrawlStatus

_LARGE = 100_000  # pages; a reader catches up with fewer in under three seconds
_EVERY_S = 30.0
_REST_FACTOR = 5  # so it takes at most a sixth of a core, in batches that grow until they pay
_LEAST_FREE_BYTES = 1 << 30  # the crawl has the first claim to the disk


def cataloguing(pages: Path, status: Callable[[], CrawlStatus]) -> AbstractContextManager[None]:
    return repeating(lambda: catch_up(pages, status()), _EVERY_S, _REST_FACTOR)


def catch_up(pages: Path, status: CrawlStatus) -> None:
    if status.pages + status.errors < _LARGE:
        return
    from checkpoint import Catalog

    with suppress(OSError):  # the next reader does what is left, or says why it cannot
        if shutil.disk_usage(pages).free >= _LEAST_FREE_BYTES:
            with Catalog([pages]):
                pass
