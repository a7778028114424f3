"""The frontier client: leases, atomic commits and replayed updates."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

from frontier.backlog import Backlog
from frontier.entries import FrontierUpdate, Part, Span
from frontier.errors import LeaseLost
from frontier.messages import Claim, CommitReply, CommitRequest, RemoteFetch, unpack_politeness
from frontier.shards import SHARDS

if TYPE_CHECKING:
    from frontier.connection import RedisConnection

LEASE_S = 15.0
_CLOCK_MARGIN = 0.9  # the holder stops before Redis's clock lets anyone else start
_MAX_RESTORED_SHAPES = 10_000
_MAX_LOADS = 8  # in one commit; a claim that is still short goes on with the next
_SPILL_WAIT_S = 0.25  # no longer, as the spools may be those of an instance that is down

_Calls = dict[int, dict[str, Any]]  # the commit script's arguments, by partition


@dataclass
class Lease:
    """The right to fetch the sites of some shards."""

    epoch: str
    shards: Sequence[int] = ()
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    valid_until: float = 0.0  # on this process's monotonic clock
    commits: dict[int, int] = field(default_factory=dict)  # acknowledged, by partition


@dataclass(frozen=True)
class Frontier:
    """One edition of a crawl's frontier. A refresh or a rebuild starts another."""

    connection: "RedisConnection"
    edition: str
    shard_of: Callable[[str], int]  # of a host or a site
    cut_rules: Sequence[str] = ()
    rules_version: int = 0
    track_depths: bool = False
    is_ranked: bool = False  # entries may have priorities
    backlog: Backlog = field(default_factory=Backlog)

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
        for partition in self.connection.partitions:
            own = [shard for shard in shards if self._partition(shard) == partition]
            if not self._run("acquire", partition, holder | {"shards": own}):
                return False
            lease.commits[partition] = 0
        lease.shards, lease.valid_until = shards, started + LEASE_S * _CLOCK_MARGIN
        return True

    def release(self, lease: Lease) -> bool:
        """End a lease. False means that Redis had forgotten some of its commits."""
        lease.valid_until = 0.0
        intact = True
        for partition, commits in list(lease.commits.items()):
            intact &= self._run("release", partition, {"token": lease.token}) >= commits
            del lease.commits[partition]
        return intact

    def commit(
        self, lease: Lease, update: FrontierUpdate, span: Span | None, request: CommitRequest
    ) -> CommitReply:
        """Apply a batch that is already in the log, renew the lease, and claim more work.

        On a cluster all links are applied before any completion, so the crawl never looks finished early.
        """
        started = time.monotonic()
        partitions = self.connection.partitions
        parts = [Part.LINKS, Part.COMPLETIONS]
        if len(partitions) > 1:
            self._apply(update, span, parts.pop(0))
        calls = self._calls(update, span, parts)
        for host, wait_s, reason in request.hand_back:
            self._append(calls, "hand_back", self.shard_of(host), host, int(wait_s * 1000), reason)
        for host, (_, entries, shapes) in request.put_back.links.items() if request.put_back else ():
            self._append(calls, "put_back", self.shard_of(host), host, entries, shapes)
        for host, wanted in request.refill.items():
            self._append(calls, "refill", self.shard_of(host), host, wanted)
        for fetch in request.asks:
            self._append(calls, "asks", *fetch)
        for fetch, answer in request.answers.items():
            self._append(calls, "answers", *fetch, answer)
        calls[0] |= {"epoch": lease.epoch, "page_quota": request.page_quota, "report": request.report}
        if request.slots or request.address_waits:
            calls[0] |= {"slots": request.slots, "address_waits": request.address_waits}
        leased: dict[str, Any] = {"lease_ms": LEASE_S * 1000}
        if request.new_hosts > 0:
            leased["take"] = -(-request.new_hosts // len(partitions)), request.entries_per_new_host
        results, claims = [], []
        for partition, call in calls.items():
            claimed, missing, *result = self._leased("commit", lease, partition, call | leased)
            claims += self._loaded(lease, partition, claimed, missing)
            results.append(result)
        lease.valid_until = started + LEASE_S * _CLOCK_MARGIN
        *totals, suspended = (sum(int(each[2][n] or 0) for each in results) for n in range(5))
        open_hosts, pages, lowered, visits = totals
        fetches = [RemoteFetch(shard, text.decode()) for each in results for shard, text in each[3]]
        answers = {
            RemoteFetch(shard, text.decode()): answer for each in results for shard, text, answer in each[4]
        }
        quota, events, waits_s = results[0][0], results[0][1], [wait_us / 1e6 for wait_us in results[0][5]]
        return CommitReply(
            claims, fetches, answers, quota, events, open_hosts, pages, lowered, visits, waits_s, suspended
        )

    def apply(self, update: FrontierUpdate, span: Span | None, part: Part) -> None:
        """Apply half of a batch without a lease. A span that is applied already changes nothing."""
        self.let_spill(self._apply(update, span, part))

    def let_spill(self, spooled_bytes: int) -> None:
        """Backpressure for bulk writers: wait a moment if the spools are far ahead of the queue files."""
        if spooled_bytes > self.backlog.spool_backpressure_bytes:
            time.sleep(_SPILL_WAIT_S)

    def offsets(self) -> dict[tuple[Part, str], list[int]]:
        """For each half of each segment, the distinct offsets that the partitions are at, lowest first."""
        by_partition = [
            self.connection.client.hgetall(self.key(partition, "offsets"))
            for partition in self.connection.partitions
        ]
        found = {}
        for name in set().union(*by_partition):
            part, _, segment = name.decode().partition(":")
            found[Part(part), segment] = sorted({int(offsets.get(name, 0)) for offsets in by_partition})
        return found

    def requeue(self, lease: Lease, reasons: Iterable[str], hosts: Iterable[str] = ()) -> None:
        """Queue again what was parked or set aside for one of `reasons`, on `hosts` or in all the shards."""
        wanted = dict.fromkeys(hosts, True) or None
        arguments = {"token": lease.token, "reasons": dict.fromkeys(reasons, True), "hosts": wanted}
        for partition in self.connection.partitions:
            for key in ("parked", "aside"):
                step: dict[str, Any] = {"key": key, "cursor": 0}
                while True:
                    cursor, missing = self._run("requeue", partition, arguments | step)
                    if cursor == b"0":
                        break
                    step |= {
                        "cursor": cursor or step["cursor"],
                        "blocks": self._blocks(lease, partition, missing),
                    }

    def pages_of(self, sites: Iterable[str]) -> dict[str, int]:
        by_partition = defaultdict(list)
        for site in sites:
            by_partition[self._partition(self.shard_of(site))].append(site)
        return {
            site: int(pages or 0)
            for partition, names in by_partition.items()
            for site, pages in zip(
                names, self.connection.client.hmget(self.key(partition, "pages"), names), strict=True
            )
        }

    def politeness_of(self, host: str) -> tuple[float, float]:
        """What a claim of the host would bring: when it may next be asked, and its Crawl-delay."""
        note = self.connection.client.hget(self.key(self._partition(self.shard_of(host)), "notes"), host)
        return unpack_politeness(note or b"0 0")[:2]

    def suspended_shapes(self, shards: Iterable[int]) -> list[str]:
        """Those in the partitions of some shards, up to a limit."""
        keys = (self.key(partition, "verdicts") for partition in set(map(self._partition, shards)))
        verdicts = (each for key in keys for each in self.connection.client.hscan_iter(key, count=5000))
        suspended = (shape.decode() for shape, verdict in verdicts if verdict.endswith(b" 0"))
        return list(islice(suspended, _MAX_RESTORED_SHAPES))

    def lowered_depths(self) -> dict[int, int]:
        """The least depth of each URL that was first found by a longer path, by fingerprint."""
        depths: dict[int, int] = {}
        for partition in self.connection.partitions:
            if not self.connection.client.hget(self.key(partition, "counts"), "lowered"):
                continue
            for shard in range(partition, SHARDS, len(self.connection.partitions)):
                cursor = None
                while cursor != 0:
                    found, cursor = self._run("lowered", partition, {"shard": shard, "cursor": cursor or 0})
                    depths.update((int(url), depth) for url, depth in found)
        return depths

    def key(self, partition: int, suffix: str) -> str:
        return self.connection.key(partition, f"{self.edition}:{suffix}")

    def _partition(self, shard: int) -> int:
        return shard % len(self.connection.partitions)

    def _run(self, script: str, partition: int, arguments: dict[str, Any]) -> Any:
        shared = {
            "edition": self.edition,
            "ranked": self.is_ranked,
            "depths": self.track_depths,
            "loose_urls": self.backlog.loose_urls // len(self.connection.partitions),
        }
        return self.connection.run(script, partition, arguments | shared)

    def _checked(self, script: str, partition: int, call: dict[str, Any]) -> list[Any]:
        result: list[Any] = self._run(script, partition, call)
        if result[0] != b"ok":
            raise LeaseLost(data_lost=result[0] == b"lost")
        return result[1:]

    def _leased(self, script: str, lease: Lease, partition: int, call: dict[str, Any]) -> list[Any]:
        result = self._checked(
            script, partition, call | {"token": lease.token, "commits": lease.commits[partition]}
        )
        lease.commits[partition] += 1
        return result

    def _apply(self, update: FrontierUpdate, span: Span | None, part: Part) -> int:
        """Returns the bytes that are spooled."""
        calls = self._calls(update, span, [part]).items()
        return sum(int(self._checked("commit", partition, call)[4][5] or 0) for partition, call in calls)

    def _loaded(self, lease: Lease, partition: int, claimed: list[Any], missing: list[Any]) -> list[Claim]:
        """The claims, made up from the queue files where they stopped at a missing block."""
        claims = {claim[0]: Claim.unpacked(*claim[:-1]) for claim in claimed}
        for _ in range(_MAX_LOADS):
            if not missing:
                break
            refill = [(self.shard_of(host.decode()), host, short) for host, *_, short in claimed if short]
            call = {"refill": refill, "blocks": self._blocks(lease, partition, missing)}
            claimed, missing = self._leased("load", lease, partition, call)
            for host, *fields, _ in claimed:
                more = Claim.unpacked(host, *fields)
                claims[host] = more._replace(entries=claims[host].entries + more.entries)
        return list(claims.values())

    def _blocks(self, lease: Lease, partition: int, missing: list[Any]) -> dict[int, dict[bytes, bytes]]:
        def files_of(spool: int) -> Any:
            return self.connection.client.zrange(
                self.key(partition, f"files:{spool}"), 0, -1, withscores=True
            )

        return self.backlog.blocks(self.edition, lease.token, missing, files_of)

    def _append(self, calls: _Calls, name: str, shard: int, *fields: object) -> None:
        calls[self._partition(shard)].setdefault(name, []).append((shard, *fields))

    def _spread(self, calls: _Calls, name: str, by_host: dict[str, Any]) -> None:
        for host, value in by_host.items():
            calls[self._partition(self.shard_of(host))].setdefault(name, {})[host] = value

    def _calls(self, update: FrontierUpdate, span: Span | None, parts: Sequence[Part]) -> _Calls:
        common = {"span": span, "parts": parts, "requeues": update.requeues}
        calls: _Calls = {partition: dict(common) for partition in self.connection.partitions}
        for part in parts:
            for host, columns in (update.links if part is Part.LINKS else update.completions).items():
                self._append(calls, part, self.shard_of(host), host, *columns)
        if Part.LINKS in parts:
            calls[0]["cuts"] = (self.rules_version, self.cut_rules, update.cuts)
            notes = {
                host: " ".join([f"{at} {gap}", *urls]) for host, (at, gap, urls) in update.politeness.items()
            }
            self._spread(calls, "notes", notes)
            for host, shape, at, weight in update.verdicts:
                self._append(calls, "verdicts", self.shard_of(host), shape, f"{at} {weight}")
        if Part.COMPLETIONS in parts:
            self._spread(calls, "pages", update.pages)
            calls[0]["tally"] = update.tally
        return calls
