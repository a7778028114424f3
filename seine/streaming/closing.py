"""The crawls of `async for` loops that were left. They wind down without holding up the event loop."""

from concurrent.futures import Future, wait

_closing: set[Future[None]] = set()


def note_closing(closed: Future[None]) -> None:
    _closing.add(closed)
    closed.add_done_callback(_closing.discard)


def wait_for_closing() -> None:
    """After this, no loop that was left still holds a folder or a reader."""
    wait(list(_closing))
