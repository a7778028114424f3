"""Fewer runs of the cycle collector, which Python starts after every 700 new objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

#: A crawl's start-up makes this many objects, and hardly any garbage.
START_UP_OBJECTS = 100_000


@contextmanager
def collecting_after(young_objects: int) -> Iterator[None]:
    """For work that makes many objects and no cycles."""
    thresholds = gc.get_threshold()
    gc.set_threshold(young_objects)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
