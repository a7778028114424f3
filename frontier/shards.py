"""Sharding: sites hashed to shards, and shards assigned to workers."""

from collections.abc import Sequence

from xxhash import xxh3_64_intdigest

#: The frontier's keys depend on it. It is also the most workers that a crawl can keep busy.
SHARDS = 256


def shard_of(site: str) -> int:
    return xxh3_64_intdigest(site.encode()) % SHARDS


def deal(instances: Sequence[int], instance: int, workers: int, worker: int) -> list[int]:
    """The shards of one worker: dealt to the instances in turn, and an instance's to its workers in turn."""
    return list(range(SHARDS))[instances.index(instance) :: len(instances)][worker::workers]
