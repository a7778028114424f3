"""A worker process: join the crawl, work while the lease lasts, and join again whatever went wrong."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event
from typing import TypeVar

import uvloop
from redis.exceptions import OutOfMemoryError

from crawler.heartbeat import Heartbeat
from crawler.http.client import CurlFetcher
from crawler.open_files import allow_open_files
from crawler.recovery.control_sync import ControlLogSync
from crawler.recovery.join import Stopped, WorkerContext
from crawler.recovery.log_writer import require_room
from crawler.session import LeaseSession
from crawler.settings import CrawlSettings
from frontier import REDIS_ERRORS, LeaseLost, RedisConnection, Registration

_RETRY_S = 0.5
_NO_ROOM = "room on the disk"
_OPEN_FILES = 65_536

T = TypeVar("T")
_log = logging.getLogger("seine")


def run_worker(settings: CrawlSettings, registration: Registration, worker: int) -> None:
    """Work until SIGTERM. It outlasts any outage of Redis, disk or network; only a bug ends it early."""
    allow_open_files(_OPEN_FILES)
    slot = Heartbeat(settings.run, worker)
    slot.occupy()

    async def start(store: RedisConnection) -> None:
        stop = Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        shared = await _pulsing(slot, partial(ControlLogSync, settings.pages, store))
        # Nearly all of a page's objects die by reference counting, and those made so far never die.
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        await _work(WorkerContext(settings, registration, worker, slot, shared, stop))

    with RedisConnection(settings.redis_url, settings.name) as store:
        uvloop.run(start(store))


async def _work(member: WorkerContext) -> None:
    fetcher = CurlFetcher(member.settings)
    trouble = ""
    while not member.stop.is_set():
        try:
            if trouble.startswith(_NO_ROOM):
                await _pulsing(member.slot, lambda: require_room(member.settings.pages))
            frontier, lease, resumed = await _pulsing(member.slot, member.join)
            member.slot.used_before, trouble = True, ""
            await LeaseSession(member, fetcher, frontier, lease, resumed).run()
        except Stopped:
            break
        except LeaseLost as lost:
            if lost.data_lost:
                _log.warning(f"{lost}; replaying the log")
                member.lost_epoch = member.lease.epoch if member.lease else None
        except (*REDIS_ERRORS, OSError) as error:
            if (described := _describe(error)) != trouble:
                trouble = described
                _log.warning(f"waiting for {trouble}")
            await _pulsing(member.slot, partial(_sit_out, member, trouble))
    await fetcher.close()
    with suppress(*REDIS_ERRORS):
        member.release()


def _describe(error: BaseException) -> str:
    if isinstance(error, OutOfMemoryError):
        return "Redis, which is full: raise its maxmemory"
    if isinstance(error, OSError):
        return f"{_NO_ROOM}: {error.strerror or error}"
    return f"Redis: {error}"


def _sit_out(member: WorkerContext, trouble: str) -> None:
    member.shared.store.disconnect()
    member.say_waiting(trouble)
    member.stop.wait(_RETRY_S)


async def _pulsing(slot: Heartbeat, blocking: Callable[[], T]) -> T:
    """Run something that may rightly take long, without being taken for hung."""
    running = asyncio.get_running_loop().run_in_executor(None, blocking)
    while not running.done():
        slot.pulse()
        await asyncio.wait([running], timeout=1)
    return running.result()
