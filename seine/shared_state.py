"""Access to a folder's shared state: its control log and its Redis."""

from collections.abc import Iterator
from contextlib import contextmanager

import frontier
from checkpoint import ControlLog
from crawler.policy.crawl_state import CrawlState
from crawler.recovery.control_sync import ControlLogSync
from seine.folder import Folder
from seine.settings import Settings, load_settings


def state_of(*folders: Folder) -> CrawlState:
    events = {event.id: event for folder in folders for event in ControlLog(folder.pages).events}
    return CrawlState.of(list(events.values()))


def redis_url(folder: Folder, settings: Settings) -> str:
    return settings.redis or frontier.EmbeddedRedis(folder.redis).url


def connect_redis(folder: Folder, settings: Settings) -> "frontier.RedisConnection":
    return frontier.RedisConnection(redis_url(folder, settings), settings.name)


@contextmanager
def shared_crawl(folder: Folder) -> Iterator[ControlLogSync | None]:
    """The state of a crawl that has joined a shared Redis, for a process that is not its driver.

    None if another crawl has taken its name there since the Redis lost its data: their events must not mix.
    """
    settings = load_settings(folder)
    with connect_redis(folder, settings) as connection:
        sync = ControlLogSync(folder.pages, connection) if settings.redis else None
        yield sync if sync and sync.state.roster and not _holds_another_crawl(sync) else None


def _holds_another_crawl(sync: ControlLogSync) -> bool:
    theirs = sync.membership.event_ids()
    return bool(theirs) and theirs.isdisjoint(sync.control.ids)
