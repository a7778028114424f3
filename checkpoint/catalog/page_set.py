"""The set of URLs with a current page, as a sorted array that a folder's workers memory-map."""

import fcntl
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from xxhash import xxh3_128_hexdigest

from checkpoint.atomic import atomic_write
from checkpoint.catalog.current import Catalog, current_rows, holds
from checkpoint.log.control import blocklist_of
from checkpoint.log.segment import segments_in


def page_finder(pages: Path, scratch: Path) -> Callable[[int], bool]:
    """A test of whether the URL with a fingerprint has a current page.

    The first worker to ask leaves the sorted fingerprints in `scratch`, named for the state of the log, and
    the others map that file.
    """
    with (scratch / "page-set.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sizes = [(segment.name, segment.log_path.stat().st_size) for segment in segments_in([pages])]
        state = repr((sizes, sorted(blocklist_of([pages]).sites))).encode()
        path = scratch / f"page-set-{xxh3_128_hexdigest(state)}.int64"
        if not path.exists():
            for outdated in scratch.glob("page-set-*"):
                outdated.unlink()
            _, rows = Catalog([pages]).conclusive()
            with atomic_write(path, path.with_suffix(".partial")) as file:
                file.write(rows["fingerprint"][current_rows(rows)].tobytes())
        if not path.stat().st_size:
            return lambda fingerprint: False
        return partial(holds, np.asarray(np.memmap(path, np.int64, "r")))
