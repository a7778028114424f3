"""Real Redis servers for several instances to share: one alone, a pair under Sentinel, or a cluster."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import redis

from benchmarks.timing import free_port, wait_for
from frontier.embedded_redis import find_server

PASSWORD = "benchmark"


class RedisServer:
    """It saves only when told to, so a kill takes it back to its last snapshot."""

    def __init__(
        self, folder: Path, address: str, *lines: str, password: str | None = PASSWORD, sentinel: bool = False
    ) -> None:
        """`lines` go in its configuration file."""
        self.address, self.port = address, free_port(address)
        self._folder = folder / f"redis-{self.port}"
        self._folder.mkdir()
        self._flags = ["--sentinel"] * sentinel
        own = [f"requirepass {password}"] if password else ["protected-mode no"]
        own += [] if sentinel else ['save ""', f"cluster-port {free_port(address)}"]
        settings = [f"bind {address}", f"port {self.port}", "logfile log", *own, *lines]
        (self._folder / "redis.conf").write_text("\n".join(settings) + "\n")
        self.snapshot = self._folder / "dump.rdb"
        self.url = f"redis://:{password}@{self}" if password else f"redis://{self}"
        self.client: Any = redis.Redis.from_url(self.url, protocol=2)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def __str__(self) -> str:
        return f"{self.address}:{self.port}"

    def start(self) -> None:
        self.process = subprocess.Popen([find_server(), "./redis.conf", *self._flags], cwd=self._folder)
        wait_for(self._answers, f"Redis at {self}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.client.connection_pool.disconnect()

    def _answers(self) -> bool:
        try:
            return bool(self.client.ping())
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False


@contextmanager
def cluster(folder: Path, address: str) -> Iterator[tuple[str, Sequence[RedisServer]]]:
    """The address and the three masters."""
    with ExitStack() as stack:
        nodes = [stack.enter_context(RedisServer(folder, address, "cluster-enabled yes")) for _ in range(3)]
        create = ["--cluster", "create", *map(str, nodes), "--cluster-yes"]
        subprocess.run(["redis-cli", "-a", PASSWORD, *create], check=True, capture_output=True)
        wait_for(
            lambda: all(node.client.cluster("info")["cluster_state"] == "ok" for node in nodes), "a cluster"
        )
        yield f"redis+cluster://:{PASSWORD}@{','.join(map(str, nodes))}", nodes


@contextmanager
def sentinels(folder: Path, address: str) -> Iterator[tuple[str, Sequence[RedisServer]]]:
    """The address of three sentinels, and the master and the replica that they watch."""
    login = f"masterauth {PASSWORD}"
    with ExitStack() as stack:
        master = stack.enter_context(RedisServer(folder, address, login, "repl-diskless-sync-delay 0"))
        replica = stack.enter_context(
            RedisServer(folder, address, login, f"replicaof {address} {master.port}")
        )
        wait_for(lambda: replica.client.info()["master_link_status"] == "up", "the replica")
        watch = (
            f"sentinel monitor crawl {address} {master.port} 2",
            f"sentinel auth-pass crawl {PASSWORD}",
            "sentinel down-after-milliseconds crawl 2000",
            "sentinel failover-timeout crawl 5000",
        )
        watchers = [
            stack.enter_context(RedisServer(folder, address, *watch, password=None, sentinel=True))
            for _ in range(3)
        ]
        wait_for(
            lambda: all(
                each.client.sentinel_master("crawl")["num-other-sentinels"] == 2 for each in watchers
            ),
            "the sentinels to meet",
        )
        yield f"redis+sentinel://:{PASSWORD}@{','.join(map(str, watchers))}/crawl", [master, replica]
