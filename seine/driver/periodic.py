"""A periodic job in a background thread."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread


@contextmanager
def repeating(job: Callable[[], None], every_s: float, rest_factor: float = 0) -> Iterator[None]:
    """Between runs it rests `every_s`, or `rest_factor` times as long as the last took, if that is more."""
    done = Event()

    def repeat() -> None:
        took_s = 0.0
        while not done.wait(max(every_s, rest_factor * took_s)):
            began = time.monotonic()
            job()
            took_s = time.monotonic() - began

    thread = Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
    thread.join()
