"""Lanes: the queues in which a host's assets, link checks and scans wait apart from its pages.

The frontier knows a lane as a host of its own, `asset@example.org`, in the shard of the real one. So one URL
can be a page, an asset and a check, and a page limit or a failing lane parks nothing else. No normalised URL
has an `@` before its host.
"""

from checkpoint.log.records import RESOURCE_KINDS

LANES: dict[int, str] = {kind: kind.name.lower() for kind in RESOURCE_KINDS}


def in_lane(url: str, kind: int) -> str:
    return url.replace("://", f"://{LANES[kind]}@", 1)


def out_of_lane(url: str, kind: int) -> str:
    return url.replace(f"://{LANES[kind]}@", "://", 1)


def host_of_queue(queue: str) -> str:
    return queue.rpartition("@")[2]
