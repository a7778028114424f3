"""The watch on seeds that give no page, so that the status names them while the crawl still runs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path

from crawler.recovery.control_sync import ControlLogSync
from seine.driver.periodic import repeating
from seine.status.model import FailedSeed

_EVERY_S = 1.0
_REST_FACTOR = 50  # so it takes at most a fiftieth of a core
_LISTED = 100


class SeedWatch:
    """It opens the catalogue only once the frontier has counted a failure of a seed."""

    def __init__(self, pages: Path, sync: ControlLogSync) -> None:
        self._pages, self._sync = pages, sync
        self.failures = 0
        self.failed: Sequence[FailedSeed] = ()

    def watching(self) -> AbstractContextManager[None]:
        return repeating(self.look, _EVERY_S, _REST_FACTOR)

    def look(self) -> None:
        if not (self.failures or self.failed):
            return
        from checkpoint import Catalog
        from seine.status.failed_seeds import failed_seeds

        with suppress(OSError), Catalog([self._pages]) as catalog:  # a full disk must not end the crawl
            self.failed = list(islice(failed_seeds(catalog, self._sync.state), _LISTED))
