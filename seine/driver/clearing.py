"""Clearing sites while a refresh runs, so that their changes need not wait for its end."""

from contextlib import AbstractContextManager, suppress

from crawler.recovery.control_sync import ControlLogSync
from seine.driver.config import CrawlConfig
from seine.driver.periodic import repeating

_EVERY_S = 30.0
_REST_FACTOR = 20  # so it takes at most a twentieth of a core


def clearing(config: CrawlConfig, sync: ControlLogSync) -> AbstractContextManager[None]:
    def clear() -> None:
        if sync.state.generation > 1:
            from seine.driver.refresh import clear_sites

            with suppress(OSError):  # a full disk; the verdict does it all the same
                clear_sites(config, sync.state)

    return repeating(clear, _EVERY_S, _REST_FACTOR)
