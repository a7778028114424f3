"""Moving finished segments to object storage while the crawl runs."""

from contextlib import AbstractContextManager, nullcontext

from seine.driver.config import CrawlConfig
from seine.driver.periodic import repeating
from seine.terminal import log

_EVERY_S = 5.0


def offloading(config: CrawlConfig) -> AbstractContextManager[None]:
    """A store that is down costs only disk space, so the crawl goes on."""
    if not config.settings.store:
        return nullcontext()
    from checkpoint.remote.object_store import StoreError
    from seine.storage.publishing import Offloader

    offloader, last_error = Offloader(config.folder, config.settings), ""

    def push() -> None:
        nonlocal last_error
        try:
            offloader.push()
            last_error = ""
        except (StoreError, OSError) as error:
            if str(error) != last_error:
                log.warning(f"{(last_error := str(error))}; segments stay on this disk for now")

    return repeating(push, _EVERY_S)
