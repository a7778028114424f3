"""Moving finished segments to object storage while the crawl runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from seine.driver.config import CrawlConfig
from seine.terminal import log

_EVERY_S = 5.0


@contextmanager
def offloading(config: CrawlConfig) -> Iterator[None]:
    """A store that is down costs only disk space, so the crawl goes on."""
    if not config.settings.store:
        yield
        return
    from checkpoint.remote.object_store import StoreError
    from seine.storage.publishing import Offloader

    offloader, done = Offloader(config.folder, config.settings), Event()

    def keep_pushing() -> None:
        last_error = ""
        while not done.wait(_EVERY_S):
            try:
                offloader.push()
                last_error = ""
            except (StoreError, OSError) as error:
                if str(error) != last_error:
                    log.warning(f"{(last_error := str(error))}; segments stay on this disk for now")

    thread = Thread(target=keep_pushing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
    thread.join()
