"""A worker process: join the crawl, work while the lease lasts, and join again after any outage."""

import asyncio
import gc
import logging
import signal
from contextlib import suppress
from threading import Event

import uvloop

from checkpoint.open_files import allow_open_files
from crawler.heartbeat import Heartbeat
from crawler.http.client import CurlFetcher
from crawler.recovery.control_sync import ControlLogSync, rebuild_without
from crawler.recovery.join import Stopped, WorkerContext
from crawler.recovery.log_writer import require_room
from crawler.recovery.outages import wait_for_outage
from crawler.session import LeaseSession
from crawler.settings import CrawlSettings
from crawler.status import NOT_WAITING, Wait, WaitReason
from frontier import REDIS_ERRORS, LeaseLost, QueueFileLost, RedisConnection, Registration

_RETRY_S = 0.5
_OPEN_FILES = 65_536

_log = logging.getLogger("seine")


def run_worker(settings: CrawlSettings, registration: Registration, worker: int) -> None:
    """Work until SIGTERM. It outlasts outages of Redis, disk and network; other OSErrors are raised."""
    allow_open_files(_OPEN_FILES)
    heartbeat = Heartbeat(settings.run, worker)
    heartbeat.occupy()

    async def start(connection: RedisConnection) -> None:
        stop = Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        sync = await heartbeat.during(ControlLogSync, settings.pages, connection, settings.queue_bytes)
        # Nearly all of a page's objects die by reference counting, and those made so far never die.
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        await _work(WorkerContext(settings, registration, worker, heartbeat, sync, stop))

    with RedisConnection(settings.redis_url, settings.name) as connection:
        uvloop.run(start(connection))


async def _work(context: WorkerContext) -> None:
    fetcher = CurlFetcher(context.settings)
    wait = NOT_WAITING
    while not context.stop.is_set():
        try:
            if wait.reason is WaitReason.DISK:
                await context.heartbeat.during(require_room, context.settings.pages)
            lease, resumed = await context.heartbeat.during(context.join)
            context.heartbeat.used_before, wait = True, NOT_WAITING
            await LeaseSession(context, fetcher, lease, resumed).run()
        except Stopped:
            break
        except QueueFileLost as lost:
            with suppress(OSError):  # such as a full disk; the next claim finds the file lost again
                await context.heartbeat.during(rebuild_without, lost, context.settings.pages)
        except LeaseLost as lost:
            if lost.data_lost:
                _log.warning(f"{lost}; replaying the log")
                context.lost_epoch = context.lease.epoch if context.lease else None
        except (*REDIS_ERRORS, OSError) as error:
            if (outage := wait_for_outage(error)) != wait:
                wait = outage
                _log.warning(f"waiting for {wait.text}")
            await context.heartbeat.during(_sit_out, context, wait)
    await fetcher.close()
    with suppress(*REDIS_ERRORS):
        context.release()


def _sit_out(context: WorkerContext, wait: Wait) -> None:
    context.sync.connection.disconnect()
    context.say_waiting(wait)
    context.stop.wait(_RETRY_S)
