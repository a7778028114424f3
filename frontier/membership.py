"""Cluster membership: instance registrations, shared control events, worker reports and replay barriers."""

import json
import secrets
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from frontier.connection import RedisConnection

#: An instance that has not renewed its registration for this long counts as down.
REGISTRATION_S = 10.0


@dataclass(frozen=True)
class Registration:
    instance: int
    count: int  # of instances
    workers: int
    machine: str  # a hash of the host name and the crawl folder
    host_name: str
    run: str  # random for each start of the driver
    finished: bool = False
    expires_ms: float = 0  # on Redis's clock


class Stages(NamedTuple):
    epoch: str
    team_ready: bool  # all workers of the caller's instance have reached its stage
    by_instance: dict[int, int]


class Membership:
    def __init__(self, connection: "RedisConnection") -> None:
        self._connection = connection

    def register(self, registration: Registration, for_s: float = REGISTRATION_S) -> Registration | None:
        """Register or renew. Returns the live instance that conflicts with this one, if any."""
        arguments = {"registration": json.dumps(asdict(registration)), "lease_ms": for_s * 1000}
        conflict = self._connection.run("register", 0, arguments)
        return Registration(**json.loads(conflict)) if conflict else None

    def registrations(self) -> dict[int, tuple[Registration, bool]]:
        """Each instance's last registration, and whether it is live."""
        client, key = self._connection.client, self._connection.key(0, "instances")
        # Without `#!lua`, so a full Redis still runs it. TIME alone could go to another cluster node.
        now_ms = int(client.eval("return redis.call('TIME')[1]", 1, key)) * 1000 + 999
        known = (Registration(**json.loads(value)) for value in client.hvals(key))
        return {each.instance: (each, each.expires_ms > now_ms) for each in known}

    def event_ids(self) -> set[str]:
        return {name.decode() for name in self._connection.client.hkeys(self._connection.key(0, "events"))}

    def event_count(self) -> int:
        return int(self._connection.client.hlen(self._connection.key(0, "events")))

    def events(self, ids: Collection[str]) -> list[bytes]:
        found = self._connection.client.hmget(self._connection.key(0, "events"), list(ids)) if ids else []
        return [event for event in found if event]

    def publish(self, events: Mapping[str, bytes]) -> None:
        if events:
            self._connection.client.hset(self._connection.key(0, "events"), mapping=events)

    def reports(self) -> dict[str, dict[str, Any]]:
        found = self._connection.client.hgetall(self._connection.key(0, "reports"))
        return {worker.decode(): json.loads(report) for worker, report in found.items()}

    def report(self, worker: str, report: str) -> None:
        self._connection.client.hset(self._connection.key(0, "reports"), worker, report)

    def reach_stage(
        self, edition: str, me: Registration, worker: int, team: str, stage: int, **epochs: str | None
    ) -> Stages:
        """See lua/stage.lua. `epochs` may hold `epoch`, the caller's, and `lost_epoch`."""
        arguments = {
            "edition": edition,
            "instance": me.instance,
            "workers": me.workers,
            "worker": worker,
        }
        arguments |= {"team": team, "stage": stage, "fresh_epoch": secrets.token_hex(6), **epochs}
        epoch, team_ready, stages = self._connection.run("stage", 0, arguments)
        by_instance = dict(zip(map(int, stages[::2]), map(int, stages[1::2]), strict=True))
        return Stages(epoch.decode(), bool(team_ready), by_instance)

    def rescoped(self, edition: str, worker: str) -> str:
        stamp = self._connection.client.hget(self._connection.key(0, f"{edition}:reviewed"), worker)
        return str((stamp or b"").decode())

    def note_rescoped(self, edition: str, worker: str, stamp: str) -> None:
        self._connection.client.hset(self._connection.key(0, f"{edition}:reviewed"), worker, stamp)
