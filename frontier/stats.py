"""Frontier statistics: counters and parked hosts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import sub
from typing import NamedTuple

from frontier.client import Frontier

_LISTED = 5


class ParkedHost(NamedTuple):
    host: str
    reason: str  # one word
    detail: str
    urls: int


@dataclass(frozen=True)
class FrontierStats:
    epoch: str
    counts: Counter[str]  # see lua/keys.lua
    cuts: dict[str, int]  # distinct URLs by rule, within about 1%
    parked_hosts: int
    address_waits: dict[str, int]  # requests that were held up, for the few addresses with the most
    suspended: dict[str, int]  # URLs that are set aside, for the few shapes with the most

    @classmethod
    def of(cls, frontier: Frontier) -> "FrontierStats":
        partitions = frontier.connection.partitions
        pipeline = frontier.connection.client.pipeline(transaction=False)
        for partition in partitions:
            pipeline.hgetall(frontier.key(partition, "counts"))
            pipeline.hlen(frontier.key(partition, "parked"))
            pipeline.zrevrange(frontier.key(partition, "suspended"), 0, _LISTED - 1, withscores=True)
        for rule in frontier.cut_rules:
            pipeline.execute_command("PFCOUNT", frontier.key(0, f"cuts:{rule}"))
            pipeline.execute_command("PFCOUNT", frontier.key(0, f"cuts:{rule}:revoked"))
        pipeline.zrevrange(frontier.key(0, "address-waits"), 0, _LISTED - 1, withscores=True)
        *replies, waits = pipeline.execute()
        by_partition, cuts = replies[: 3 * len(partitions)], replies[3 * len(partitions) :]
        epoch = by_partition[0].pop(b"epoch", b"").decode()
        counts: Counter[str] = Counter()
        for partition_counts in by_partition[::3]:
            counts.update({name.decode(): int(value) for name, value in partition_counts.items()})
        standing = map(sub, cuts[::2], cuts[1::2])
        by_rule = {rule: urls for rule, urls in zip(frontier.cut_rules, standing, strict=True) if urls > 0}
        by_address = {address.decode(): int(requests) for address, requests in waits}
        shapes = Counter({shape.decode(): int(urls) for each in by_partition[2::3] for shape, urls in each})
        parked = sum(by_partition[1::3])
        return cls(epoch, counts, by_rule, parked, by_address, dict(shapes.most_common(_LISTED)))

    def named(self, prefix: str) -> dict[str, int]:
        """The counts under a prefix such as "outcome:", largest first."""
        found = self.counts.most_common()
        return {
            name.removeprefix(prefix): value for name, value in found if name.startswith(prefix) and value
        }


def parked_hosts(frontier: Frontier, limit: int | None = None) -> Iterator[ParkedHost]:
    """All, or any `limit` of them."""
    client = frontier.connection.client
    for partition in frontier.connection.partitions:
        parked = dict(
            islice(client.hscan_iter(frontier.key(partition, "parked"), count=limit or 5000), limit)
        )
        limit = limit and limit - len(parked)
        pipeline = client.pipeline(transaction=False)
        for host in parked:
            pipeline.zrange(frontier.key(partition, f"turns:{host.decode()}"), 0, -1)
        queues = [
            {host, *(b"%b %b" % (host, shape) for shape in shapes if shape)}
            for host, shapes in zip(parked, pipeline.execute(), strict=True)
        ]
        for queue in chain.from_iterable(queues):
            pipeline.llen(frontier.key(partition, f"queue:{queue.decode()}"))
        lengths = iter(pipeline.execute())
        for host in parked if frontier.is_ranked else ():
            pipeline.zcard(frontier.key(partition, f"ranked:{host.decode()}"))
        ranked = iter(pipeline.execute())
        packed = client.hmget(frontier.key(partition, "lengths"), list(parked)) if parked else []
        for (host, value), own, length in zip(parked.items(), queues, packed, strict=True):
            reason, _, detail = value.decode().partition(" ")[2].partition(" ")
            loose = sum(islice(lengths, len(own)), next(ranked, 0))
            yield ParkedHost(host.decode(), reason, detail, int(length or loose))
