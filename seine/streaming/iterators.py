"""The iterators of a stream. A loop holds the only reference to its own, so leaving it stops the crawl."""

import asyncio
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from types import FrameType
from typing import Self

from checkpoint.parsed.page import ParsedPage
from seine.streaming.closing import note_closing, wait_for_closing
from seine.streaming.reading import Reading, Steps

_POLL_S = 0.05
_END = object()


def blocking_pages(reading: Reading) -> Generator[ParsedPage, None, None]:
    wait_for_closing()
    with _at_ctrl_c(reading.interrupt), closing(reading.steps()) as steps:
        for page in steps:
            if page:
                yield page
            else:
                time.sleep(_POLL_S)


@contextmanager
def _at_ctrl_c(action: Callable[[], None]) -> Iterator[None]:
    """Act before the program's own handler does.

    Unwinding is not enough. A notebook keeps the traceback, and with it an iterator that a frame holds; and
    an event loop cancels a task only at its next `await`.
    """
    previous = signal.getsignal(signal.SIGINT)
    if not callable(previous):
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        action()
        previous(number, frame)

    with suppress(ValueError):  # only the main thread may set a handler
        signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        if (
            signal.getsignal(signal.SIGINT) is handle
            and threading.current_thread() is threading.main_thread()
        ):
            signal.signal(signal.SIGINT, previous)


class AsyncPages:
    """All that blocks runs in one thread of its own. After a cancellation, asking again goes on."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._running: tuple[ThreadPoolExecutor, Steps] | None = None
        self._handlers = ExitStack()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> ParsedPage:
        try:
            if self._running is None:
                if self._reading.ok is not None:
                    raise StopAsyncIteration
                await asyncio.to_thread(wait_for_closing)
                self._running = ThreadPoolExecutor(1, "seine.stream"), self._reading.steps()
                self._handlers.enter_context(_at_ctrl_c(self._reading.interrupt))
            thread, steps = self._running
            while (page := await asyncio.wrap_future(thread.submit(next, steps, _END))) is None:
                await asyncio.sleep(_POLL_S)
            if not isinstance(page, ParsedPage):
                raise StopAsyncIteration
            return page
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """The requests stop now, and the rest happens in the background."""
        if self._running:
            (thread, steps), self._running = self._running, None
            self._reading.interrupt()
            self._handlers.close()
            with suppress(RuntimeError):  # Python is exiting, and the crawl dies with it
                note_closing(thread.submit(steps.close))
            thread.shutdown(wait=False)

    __del__ = close
