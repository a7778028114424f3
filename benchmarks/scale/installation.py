"""Two instances and their Redis."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.crawlers import FLAT_OUT
from benchmarks.redis_servers import RedisServer
from benchmarks.timing import ROOT, SEINE, Command, Run, plain_environment, run
from benchmarks.web import ServedWeb

_INSTANCES = 2
_QUIET_S = 0.5


class Installation:
    def __init__(self, root: Path, served: ServedWeb, redis: RedisServer) -> None:
        self.root, self.served, self.redis = root, served, redis
        self.folders = [root / f"instance{number}" for number in range(_INSTANCES)]
        self._drivers: dict[int, psutil.Popen] = {}

    def seine(self, *command: str | int | Path) -> Run:
        """A command on the first instance."""
        return run([*SEINE, *command, "--dir", self.folders[0]], env=self._variables)

    def index(self) -> Run:
        both = (part for folder in self.folders for part in ("--dir", folder))
        return run([*SEINE, "index", *both, "--chunks", self.folders[0] / "chunks"])

    def status(self) -> dict[str, Any]:
        return dict(json.loads(self.seine("status", "--json").stdout))

    def start(self, number: int, flags: Command) -> None:
        instance_file = self.root / f"instanceInfo{number}.txt"
        instance_file.write_text(f"numInstances={_INSTANCES}\ninstanceId={number}\n")
        own: Command = ["--dir", self.folders[number], "--instance-file", instance_file]
        command = map(str, [*SEINE, "crawl", *own, "--seeds", self.served.seeds_file, *FLAT_OUT, *flags])
        with (self.root / f"instance{number}.log").open("a") as log:
            self._drivers[number] = psutil.Popen(
                list(command), cwd=ROOT, env=plain_environment(self._variables), stdout=log, stderr=log
            )

    def kill(self, number: int) -> None:
        driver = self._drivers.pop(number)
        with suppress(psutil.NoSuchProcess):
            for process in [driver, *driver.children(recursive=True)]:
                process.kill()
        driver.wait()

    @contextmanager
    def crawling(self, flags: Command) -> Iterator[Iterator[int]]:
        """Gives the running count of requests for inner pages, which ends with the crawl."""
        while self.served.log.stat().st_size:  # the server may still be answering a crawl that was killed
            self.served.clear_log()
            time.sleep(_QUIET_S)
        for number in range(_INSTANCES):
            self.start(number, flags)
        try:
            yield self._requests()
        finally:
            for number in list(self._drivers):
                self.kill(number)

    def crawl(self, flags: Command) -> int:
        """To its end. Gives the number of requests for inner pages."""
        with self.crawling(flags) as requests:
            return max(requests)

    def first_request_s(self, flags: Command) -> float:
        with self.crawling(flags) as requests:
            began = time.perf_counter()
            next(filter(None, requests))
            return time.perf_counter() - began

    @contextmanager
    def savepoint(self) -> Iterator[Callable[[], None]]:
        """Gives a function that puts the folders and the frontier back as they are now."""
        saved = self.root / "savepoint"
        saved.mkdir()
        self.redis.client.save()
        _mirror([*self.folders, self.redis.snapshot], saved)

        def roll_back() -> None:
            self.redis.kill()
            for path in [*self.folders, self.redis.snapshot]:
                _mirror([saved / path.name], path.parent)
            self.redis.start()

        try:
            yield roll_back
        finally:
            shutil.rmtree(saved)

    @property
    def _variables(self) -> dict[str, str]:
        return {"SEINE_REDIS": self.redis.url}

    def _requests(self) -> Iterator[int]:
        total = 0
        for fresh in self.served.new_pages():
            total += fresh
            yield total
            codes = [driver.poll() for driver in self._drivers.values()]
            if any(codes):
                logs = (log.read_text()[-2000:] for log in self.root.glob("instance*.log"))
                raise SystemExit(f"the instances ended with {codes}:\n" + "\n".join(logs))
            if None not in codes:
                return
            time.sleep(0.2 if total else 0.01)


def _mirror(sources: list[Path], folder: Path) -> None:
    """In place, as a catalogue that changes its inode is built again."""
    run(["rsync", "-a", "--inplace", "--delete", "--modify-window=-1", "--exclude=chunks", *sources, folder])
    os.sync()  # or the next crawl's first sync would wait for these writes


def shared_redis(root: Path) -> RedisServer:
    return RedisServer(root, "127.0.0.1", "maxmemory 1gb", "list-max-listpack-size -1")
