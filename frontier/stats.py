"""The frontier as an onlooker sees it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from frontier.client import Frontier


class ParkedHost(NamedTuple):
    host: str
    reason: str  # one word, then perhaps more
    urls: int


@dataclass(frozen=True)
class FrontierStats:
    epoch: str
    counts: Counter[str]  # see lua/keys.lua
    cuts: dict[str, int]  # distinct URLs by rule, within about 1%
    parked_hosts: int

    @classmethod
    def of(cls, frontier: Frontier) -> "FrontierStats":
        cells = frontier.store.cells
        pipeline = frontier.store.client.pipeline(transaction=False)
        for cell in cells:
            pipeline.hgetall(frontier.key(cell, "counts"))
            pipeline.hlen(frontier.key(cell, "parked"))
        for rule in frontier.cut_rules:
            pipeline.execute_command("PFCOUNT", frontier.key(0, f"cuts:{rule}"))
        replies = pipeline.execute()
        by_cell, cuts = replies[: 2 * len(cells)], replies[2 * len(cells) :]
        epoch = by_cell[0].pop(b"epoch", b"").decode()
        counts: Counter[str] = Counter()
        for cell_counts in by_cell[::2]:
            counts.update({name.decode(): int(value) for name, value in cell_counts.items()})
        by_rule = {rule: urls for rule, urls in zip(frontier.cut_rules, cuts, strict=True) if urls}
        return cls(epoch, counts, by_rule, sum(by_cell[1::2]))

    def named(self, prefix: str) -> dict[str, int]:
        """The counts under a prefix such as "outcome:", largest first."""
        found = self.counts.most_common()
        return {
            name.removeprefix(prefix): value for name, value in found if name.startswith(prefix) and value
        }


def parked_hosts(frontier: Frontier) -> Iterator[ParkedHost]:
    client = frontier.store.client
    for cell in frontier.store.cells:
        parked = dict(client.hscan_iter(frontier.key(cell, "parked"), count=5000))
        pipeline = client.pipeline(transaction=False)
        for host in parked:
            pipeline.llen(frontier.key(cell, f"queue:{host.decode()}"))
        for (host, value), urls in zip(parked.items(), pipeline.execute(), strict=True):
            yield ParkedHost(host.decode(), value.decode().partition(" ")[2], urls)
