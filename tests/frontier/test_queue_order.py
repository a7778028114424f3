"""Blocks, spools and queue files against plain lists, through kills of the worker, the spiller and Redis."""

import random
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace

import pytest

from frontier import Backlog, CommitRequest, FrontierStats, FrontierUpdate, RedisConnection, spiller
from tests.frontier.test_backlog import files_after_sweep, no_waiting, opened, spill
from tests.frontier.test_frontier import key_of, lease_all

__all__ = ["no_waiting"]

HOSTS = ["a.test", "b.test", "c.test"]
SIZES = [1, 2, 63, 64, 65, 200]  # around a block's


@dataclass
class Model:
    """A URL's depth is its number, so what is handed back has one order."""

    queues: dict = field(default_factory=lambda: {host: [] for host in HOSTS})
    held: dict = field(default_factory=dict)

    def claim(self, host, wanted):
        taken, self.queues[host] = self.queues[host][:wanted], self.queues[host][wanted:]
        self.held.setdefault(host, []).extend(taken)
        return taken, len(self.queues[host])

    def hand_back(self, *hosts):
        for host in hosts:
            self.queues[host][:0] = sorted(self.held.pop(host))

    @property
    def size(self):
        return sum(map(len, (*self.queues.values(), *self.held.values())))


class Killed(Exception):
    pass


def spill_until_written(frontier, write=spiller._write):
    def write_and_die(*arguments):
        write(*arguments)
        raise Killed

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(spiller, "_write", write_and_die)
        spill(frontier)


def commit(frontier, lease, model, rng, numbers):
    """Complete, admit, hand back and claim. Without `numbers`, nothing is admitted and all is completed."""
    update = FrontierUpdate()
    for held in model.held.values():
        rng.shuffle(held)
        for _ in range(rng.randint(0, len(held)) if numbers else len(held)):
            depth, url = held.pop()
            update.complete(key_of(url), url, depth, 0)
    for host in rng.choices(HOSTS, k=2) if numbers else ():
        for _, depth in zip(range(rng.choice(SIZES)), numbers, strict=False):
            url = f"http://{host}/{depth}" + "x" * rng.choice([0, 0, 0, 900])  # a block may exceed a page
            update.link(key_of(url), url, depth, 0)
            model.queues[host].append((depth, url))
    leaving = [host for host in model.held if rng.random() < 0.4]
    model.hand_back(*leaving)
    refill, first = {host: rng.choice(SIZES) for host in model.held}, rng.choice(SIZES)
    request = CommitRequest([(host, 0, "") for host in leaving], refill, rng.randrange(3), first)
    for claim in frontier.commit(lease, update, None, request).claims:
        entries = [(entry.depth, entry.url) for entry in claim.entries]
        assert (entries, claim.left) == model.claim(claim.host, refill.get(claim.host, first))
    assert FrontierStats.of(frontier).counts["queued"] == model.size


@pytest.mark.parametrize(("seed", "queue_bytes"), [(1, 0), (2, 300_000)])
def test_every_claim_is_what_a_list_would_give(new_redis, tmp_path, seed, queue_bytes):
    rng, server, model, numbers = random.Random(seed), new_redis(), Model(), iter(range(50_000))
    with RedisConnection(server.url, "test") as connection:
        frontier = opened(connection, tmp_path, queue_bytes=queue_bytes)
        frontier = replace(frontier, shard_of=lambda host: int(host == "c.test"))  # two share a spool
        spilling, lease, saved = replace(frontier, backlog=Backlog(tmp_path, 0)), lease_all(frontier), None
        for _ in range(120):
            commit(frontier, lease, model, rng, numbers)
            match rng.choices(["spill", "half spill", "save", "kill", "rewind", ""], [8, 2, 2, 2, 1, 5])[0]:
                case "spill":
                    spill(spilling)
                    files_after_sweep(frontier, kept_s=600 if saved else 0)
                case "half spill":
                    spill_until_written(spilling)
                case "save":
                    server.client.save()
                    saved = deepcopy(model)
                case "rewind" if saved:
                    server.kill()
                    server.start()
                    connection.disconnect()
                    model, saved, lease = saved, None, lease_all(frontier)
                    model.hand_back(*model.held)
                case "kill":
                    lease = lease_all(frontier)
                    model.hand_back(*model.held)
        while model.size:
            commit(frontier, lease, model, rng, None)
        assert files_after_sweep(frontier) == []
        assert not FrontierStats.of(frontier).counts["spooled"]
