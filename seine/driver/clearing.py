"""Clearing sites while a refresh runs, so that their changes need not wait for its end."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from crawler.recovery.control_sync import ControlLogSync
from seine.driver.config import CrawlConfig

_EVERY_S = 30.0
_REST_FACTOR = 20  # so it takes at most a twentieth of a core


@contextmanager
def clearing(config: CrawlConfig, sync: ControlLogSync) -> Iterator[None]:
    done = Event()

    def keep_clearing() -> None:
        took_s = 0.0
        while not done.wait(max(_EVERY_S, _REST_FACTOR * took_s)):
            if sync.state.generation > 1:
                from seine.driver.refresh import clear_sites

                began = time.monotonic()
                with suppress(OSError):  # a full disk; the verdict does it all the same
                    clear_sites(config, sync.state)
                took_s = time.monotonic() - began

    thread = Thread(target=keep_clearing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
    thread.join()
