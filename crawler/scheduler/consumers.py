"""Consumers: the coroutines that work through each host's queue, up to `--per-host` of them."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine

from crawler.politeness.limiter import RequestLimiter
from crawler.scheduler.host_requests import HUNGRY_WAIT_S
from crawler.scheduler.hosts import Host
from crawler.task import CrawlTask
from crawler.write_buffer import WriteBuffer


class Consumers:
    """It also holds the scheduler's other coroutines, so that all end together and no error goes unseen."""

    def __init__(
        self,
        limiter: RequestLimiter,
        buffer: WriteBuffer,
        visit: Callable[[Host, CrawlTask], Awaitable[None]],
    ) -> None:
        self._limiter, self._buffer, self._visit = limiter, buffer, visit
        self._coroutines: set[asyncio.Task[None]] = set()
        self.crashed: BaseException | None = None

    async def cancel(self) -> None:
        for coroutine in self._coroutines:
            coroutine.cancel()
        await asyncio.gather(*self._coroutines, return_exceptions=True)

    async def _consume(self, host: Host) -> None:
        queue, limiter = host.queue, self._limiter
        try:
            while (
                queue.tasks
                and host.is_active
                and not (limiter.closed or queue.awaiting_probe or queue.is_backed_up)
            ):
                await self._visit(host, queue.tasks.popleft())
                queue.served += 1
        finally:
            queue.consumers -= 1
        self._ask_for_more(host)

    def _ask_for_more(self, host: Host) -> None:
        """The host may have links to follow as soon as they are committed."""
        pause_s = 0.0 if host.queue.is_draining else host.site.gap_s / 4
        self._buffer.send_within(max(pause_s, HUNGRY_WAIT_S if self._limiter.in_flight else 0))

    def resume(self, host: Host) -> None:
        """After a wait that stopped the host's tasks."""
        self.start(host)
        if not host.queue.tasks:
            self._ask_for_more(host)

    def retry(self, host: Host, task: CrawlTask, wait_s: float) -> None:
        queue = host.queue

        def requeue() -> None:
            if host.queue is queue:  # or else the task went back to Redis with its host
                queue.retrying -= 1
                queue.tasks.append(task)
                self.start(host)

        queue.retrying += 1
        asyncio.get_running_loop().call_later(wait_s, requeue)

    def start(self, host: Host) -> None:
        if host.is_active and not self._limiter.closed:
            for _ in range(min(len(host.queue.tasks), host.site.per_host - host.queue.consumers)):
                host.queue.consumers += 1
                self.spawn(self._consume(host))

    def spawn(self, work: Coroutine[None, None, None]) -> None:
        coroutine = asyncio.create_task(work)
        self._coroutines.add(coroutine)
        coroutine.add_done_callback(self._reap)

    def _reap(self, coroutine: asyncio.Task[None]) -> None:
        self._coroutines.discard(coroutine)
        if not coroutine.cancelled():
            self.crashed = self.crashed or coroutine.exception()
