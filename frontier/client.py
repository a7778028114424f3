"""A worker's side of the frontier: leases, commits and replays."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from frontier.connection import RedisConnection
from frontier.entries import FrontierUpdate, Part, QueueEntry, Span

LEASE_S = 15.0
_CLOCK_MARGIN = 0.9  # the holder stops before Redis's clock lets anyone else start


class LeaseLost(Exception):
    """Redis is not where this worker left it, so the worker must replay its log and lease again."""

    def __init__(self, data_lost: bool) -> None:
        super().__init__(
            "Redis has lost part of the frontier" if data_lost else "the frontier is being rebuilt"
        )
        self.data_lost = data_lost


@dataclass
class Lease:
    """The right to fetch the sites of some shards."""

    epoch: str
    shards: Sequence[int] = ()
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    valid_until: float = 0.0  # on this process's monotonic clock
    commits: dict[int, int] = field(default_factory=dict)  # acknowledged, by cell


class RemoteFetch(NamedTuple):
    """What one worker asks of the owner of another shard."""

    shard: int
    text: str  # unlike that of any other errand


@dataclass
class CommitRequest:
    """What a worker gives back and asks for with a commit."""

    hand_back: list[tuple[str, float, str]] = field(
        default_factory=list
    )  # host, wait in s, reason to park or ""
    refill: dict[str, int] = field(default_factory=dict)  # entries wanted, by held host
    new_hosts: int = 0
    entries_per_new_host: int = 8
    tickets: tuple[str, int, int, int, int] | None = None  # worker, kept, wanted, page limit, instances
    report: tuple[str, str] | None = None  # worker, JSON
    asks: list[RemoteFetch] = field(default_factory=list)  # all that the worker still waits for
    answers: dict[RemoteFetch, bytes] = field(default_factory=dict)


class Claim(NamedTuple):
    host: str
    entries: list[QueueEntry]
    left: int  # still queued
    not_before: float  # Unix time
    crawl_delay_s: float

    @classmethod
    def unpacked(cls, name: bytes, entries: list[bytes], left: int, note: bytes) -> "Claim":
        host = name.decode()
        return cls(
            host, [QueueEntry.unpacked(host, entry) for entry in entries], left, *map(float, note.split())
        )


class CommitReply(NamedTuple):
    """Redis's answer to a commit."""

    claims: list[Claim]
    errands: list[RemoteFetch]  # one that is not answered yet may come again
    answers: dict[RemoteFetch, bytes | None]  # None: its shard has no owner
    tickets: int
    events: int  # how many events of the control log Redis holds
    open_hosts: int  # of the whole crawl, as are the rest
    pages: int
    lowered: int
    visits: int


@dataclass
class Frontier:
    """One edition of a crawl's frontier. A refresh or a rebuild starts another."""

    store: RedisConnection
    edition: str
    shard_of: Callable[[str], int]  # of a host or a site
    cut_rules: Sequence[str] = ()
    rules_version: int = 0
    track_depths: bool = False

    def acquire(self, lease: Lease, shards: Sequence[int], machine: str, run: str, worker: int) -> bool:
        """Lease shards. False means that another worker still holds one of them."""
        started = time.monotonic()
        holder = {
            "token": lease.token,
            "lease_ms": LEASE_S * 1000,
            "machine": machine,
            "run": run,
            "worker": worker,
        }
        for cell in self.store.cells:
            own = [shard for shard in shards if self._cell(shard) == cell]
            if not self._run("acquire", cell, holder | {"shards": own}):
                return False
            lease.commits[cell] = 0
        lease.shards, lease.valid_until = shards, started + LEASE_S * _CLOCK_MARGIN
        return True

    def release(self, lease: Lease) -> bool:
        """End a lease. False means that Redis had forgotten some of its commits."""
        lease.valid_until = 0.0
        intact = True
        for cell, commits in list(lease.commits.items()):
            intact &= self._run("release", cell, {"token": lease.token}) >= commits
            del lease.commits[cell]
        return intact

    def commit(
        self, lease: Lease, batch: FrontierUpdate, span: Span | None, wishes: CommitRequest
    ) -> CommitReply:
        """Apply a batch that is already in the log, renew the lease, and claim more work.

        On a cluster the links go to every cell before any mark does, so the crawl never looks finished early.
        """
        started = time.monotonic()
        cells = self.store.cells
        parts = [Part.LINKS, Part.MARKS]
        if len(cells) > 1:
            self.apply(batch, span, parts.pop(0))
        calls = self._calls(batch, span, parts)
        for host, wait_s, reason in wishes.hand_back:
            shard = self.shard_of(host)
            calls[self._cell(shard)].setdefault("hand_back", []).append(
                (shard, host, int(wait_s * 1000), reason)
            )
        self._spread(calls, "refill", wishes.refill)
        for errand in wishes.asks:
            calls[self._cell(errand.shard)].setdefault("asks", []).append(errand)
        for errand, answer in wishes.answers.items():
            calls[self._cell(errand.shard)].setdefault("answers", []).append((*errand, answer))
        calls[0] |= {"epoch": lease.epoch, "tickets": wishes.tickets, "report": wishes.report}
        take = (
            (-(-wishes.new_hosts // len(cells)), wishes.entries_per_new_host)
            if wishes.new_hosts > 0
            else None
        )
        replies = []
        for cell, call in calls.items():
            call |= {
                "token": lease.token,
                "commits": lease.commits[cell],
                "lease_ms": LEASE_S * 1000,
                "take": take,
            }
            replies.append(self._commit(cell, call))
            lease.commits[cell] += 1
        lease.valid_until = started + LEASE_S * _CLOCK_MARGIN
        claims = [Claim.unpacked(*claim) for reply in replies for claim in reply[1]]
        totals = (sum(int(reply[4][column] or 0) for reply in replies) for column in range(4))
        errands = [RemoteFetch(shard, text.decode()) for reply in replies for shard, text in reply[5]]
        answers = {
            RemoteFetch(shard, text.decode()): told for reply in replies for shard, text, told in reply[6]
        }
        return CommitReply(claims, errands, answers, replies[0][2], replies[0][3], *totals)

    def apply(self, batch: FrontierUpdate, span: Span | None, part: Part) -> None:
        """Apply half of a batch without a lease. A span that is applied already changes nothing."""
        for cell, call in self._calls(batch, span, [part]).items():
            self._commit(cell, call)

    def offsets(self) -> dict[tuple[Part, str], list[int]]:
        """For each half of each segment, the distinct offsets that the cells are at, lowest first."""
        by_cell = [self.store.client.hgetall(self.key(cell, "offsets")) for cell in self.store.cells]
        found = {}
        for name in set().union(*by_cell):
            part, _, segment = name.decode().partition(":")
            found[Part(part), segment] = sorted({int(offsets.get(name, 0)) for offsets in by_cell})
        return found

    def revive(self, lease: Lease, reasons: Iterable[str]) -> None:
        """Queue again what was parked or set aside in the lease's shards for one of `reasons`."""
        arguments = {"token": lease.token, "reasons": dict.fromkeys(reasons, True)}
        for cell in self.store.cells:
            for key in ("parked", "aside"):
                cursor = b"0"
                while (
                    cursor := self._run("revive", cell, arguments | {"key": key, "cursor": cursor})
                ) != b"0":
                    pass

    def pages_of(self, sites: Iterable[str]) -> dict[str, int]:
        by_cell = defaultdict(list)
        for site in sites:
            by_cell[self._cell(self.shard_of(site))].append(site)
        return {
            site: int(pages or 0)
            for cell, names in by_cell.items()
            for site, pages in zip(
                names, self.store.client.hmget(self.key(cell, "pages"), names), strict=True
            )
        }

    def note_of(self, host: str) -> tuple[float, float]:
        """What a claim of the host would bring: when it may next be asked, and its Crawl-delay."""
        note = self.store.client.hget(self.key(self._cell(self.shard_of(host)), "notes"), host)
        not_before, crawl_delay_s = map(float, (note or b"0 0").split())
        return not_before, crawl_delay_s

    def lowered_depths(self) -> dict[int, int]:
        """The least depth of each URL that was first found by a longer path, by fingerprint."""
        keys = (self.key(cell, "lowered") for cell in self.store.cells)
        return {
            int(url): int(depth)
            for key in keys
            for url, depth in self.store.client.hscan_iter(key, count=5000)
        }

    def key(self, cell: int, suffix: str) -> str:
        return self.store.key(cell, f"{self.edition}:{suffix}")

    def _cell(self, shard: int) -> int:
        return shard % len(self.store.cells)

    def _run(self, script: str, cell: int, arguments: dict[str, Any]) -> Any:
        return self.store.run(script, cell, arguments | {"edition": self.edition})

    def _commit(self, cell: int, call: dict[str, Any]) -> Any:
        reply = self._run("commit", cell, call)
        if reply[0] != b"ok":
            raise LeaseLost(data_lost=reply[0] == b"lost")
        return reply

    def _spread(self, calls: dict[int, dict[str, Any]], name: str, by_host: dict[str, Any]) -> None:
        for host, value in by_host.items():
            calls[self._cell(self.shard_of(host))].setdefault(name, {})[host] = value

    def _calls(
        self, batch: FrontierUpdate, span: Span | None, parts: Sequence[Part]
    ) -> dict[int, dict[str, Any]]:
        calls: dict[int, dict[str, Any]] = {
            cell: {"span": span, "parts": parts, "depths": self.track_depths, "revives": batch.revives}
            for cell in self.store.cells
        }
        for part in parts:
            for host, columns in (batch.links if part is Part.LINKS else batch.marks).items():
                shard = self.shard_of(host)
                calls[self._cell(shard)].setdefault(part, []).append((shard, host, *columns))
        if Part.LINKS in parts:
            calls[0]["cuts"] = (self.rules_version, self.cut_rules, batch.cuts)
            self._spread(calls, "notes", {host: f"{at} {gap}" for host, (at, gap) in batch.notes.items()})
        if Part.MARKS in parts:
            self._spread(calls, "pages", batch.pages)
            calls[0]["tally"] = batch.tally
        return calls
