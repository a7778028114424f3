"""Timing whole processes: wall time, CPU time and memory of a command with all its children."""

import errno
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import psutil

Command = Sequence[str | int | float | Path]

ROOT = Path(__file__).parent.parent
SEINE = [sys.executable, "-P", "-m", "seine"]

_SAMPLE_EVERY_S = 0.25  # a look at the process table costs a few milliseconds


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float  # user and system, children included
    peak_mb: float = 0.0  # resident memory of the largest single process
    redis_cpu_s: float = 0.0  # the part of cpu_s that Redis servers used
    stdout: str = ""

    def less(self, start: "Run") -> "Run":
        """This run with the times of a run that only starts up set aside."""
        return replace(self, wall_s=self.wall_s - start.wall_s, cpu_s=self.cpu_s - start.cpu_s)

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s, {self.cpu_s:.2f} s of CPU, {self.peak_mb:.0f} MB"


def cores() -> tuple[set[int], set[int]]:
    """One core for what is measured, and the others for the servers that it talks to."""
    *others, last = sorted(os.sched_getaffinity(0))
    return {last}, set(others or [last])


def cache_folder() -> Path:
    """Where inputs are kept between runs: `SEINE_BENCH_CACHE`, or the user's cache folder."""
    folder = Path(os.environ.get("SEINE_BENCH_CACHE") or Path.home() / ".cache" / "seine-benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder on a real disk, where syncing has its true cost."""
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=cache_folder()) as name:
        yield Path(name)


def pinned(command: Command, to: Collection[int] | None) -> list[str]:
    prefix = ["taskset", "-c", ",".join(map(str, to))] if to else []
    return [*prefix, *map(str, command)]


def plain_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's variables without the caller's own Seine settings or proxies."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SEINE_") and not name.lower().endswith("_proxy")
    } | dict(extra or {})


@contextmanager
def background(command: Command, *, on: Collection[int] | None = None) -> Iterator["subprocess.Popen[str]"]:
    """A server that runs while the block does. Its stdout is a pipe."""
    with subprocess.Popen(pinned(command, on), cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port(address: str = "127.0.0.1") -> int:
    """One below those that the kernel hands out, which any process may be given before ours binds it."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        try:
            socket.create_server((address, port)).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return port


def wait_for(condition: Callable[[], object], what: str, timeout_s: float = 60) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:.0f} s for {what}")
        time.sleep(0.02)


class _Sampler(threading.Thread):
    """Watches a process tree. The kernel's own peak would count the memory of the process that forked it."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self._root = psutil.Process(pid)
        self.done = threading.Event()
        self.peak_kb = 0
        self.redis_cpu_s: dict[int, float] = {}

    def run(self) -> None:
        pause_s = 0.02
        while not self.done.wait(pause_s):
            pause_s = min(pause_s * 1.5, _SAMPLE_EVERY_S)
            with suppress(psutil.Error, OSError):
                for process in [self._root, *self._root.children(recursive=True)]:
                    self._sample(process)

    def _sample(self, process: psutil.Process) -> None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                self.peak_kb = max(self.peak_kb, int(line.split()[1]))
        if process.name() in ("redis-server", "valkey-server"):
            self.redis_cpu_s[process.pid] = sum(process.cpu_times()[:2])


def run(
    command: Command,
    *,
    on: Collection[int] | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Path = ROOT,
    expect: Collection[int] = (0,),
) -> Run:
    """Run a command to its end, on the given cores. An exit code outside `expect` raises."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+", errors="replace") as stderr:
        began = time.perf_counter()
        process = subprocess.Popen(
            pinned(command, on), stdout=stdout, stderr=stderr, env=plain_environment(env), cwd=cwd
        )
        sampler = _Sampler(process.pid)
        sampler.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except BaseException:
            process.terminate()
            raise
        finally:
            wall_s = time.perf_counter() - began
            sampler.done.set()
        sampler.join()
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode not in expect:
            raise RuntimeError(f"exit {process.returncode} from {command}\n{stderr.read()[-4000:]}")
        cpu_s = usage.ru_utime + usage.ru_stime
        return Run(wall_s, cpu_s, sampler.peak_kb / 1024, sum(sampler.redis_cpu_s.values()), stdout.read())


def medians(runs: Sequence[Run]) -> Run:
    """The median of each measure, with the last run's output."""
    return Run(
        median(each.wall_s for each in runs),
        median(each.cpu_s for each in runs),
        median(each.peak_mb for each in runs),
        median(each.redis_cpu_s for each in runs),
        runs[-1].stdout,
    )


def alternate(contestants: Mapping[str, Callable[[], Run]], rounds: int) -> dict[str, Run]:
    """Run the contestants in turn, so that a noisy minute hits them all, and give each one's medians."""
    runs: dict[str, list[Run]] = {name: [] for name in contestants}
    for number in range(1, rounds + 1):
        for name, contestant in contestants.items():
            runs[name].append(last := contestant())
            print(f"  {name}, round {number}: {last}", file=sys.stderr)
    return {name: medians(each) for name, each in runs.items()}
