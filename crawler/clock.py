"""The clock that scheduling reads, which tests replace with a simulated one."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Clock(NamedTuple):
    now: Callable[[], float] = time.monotonic  # not the event loop's, which uvloop rounds and caches
    unix_time: Callable[[], float] = time.time
