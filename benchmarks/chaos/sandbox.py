"""Machines to break: each has a network namespace and a disk of its own, and runs Seine under supervisor.

The benchmark itself runs in private network, mount and process namespaces. So it can reach nothing outside,
its signals can hit only what it started, and everything ends when it does.
"""

import errno
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.timing import SEINE, Command, plain_environment, wait_for
from seine.folder import Folder
from seine.keepalive import kept_jobs, supervisor_pid

REDIS_ADDRESS = "10.77.255.1"
FIRST_WEB_ADDRESS = "10.78.0.1"

_INSIDE = "CHAOS_IN_SANDBOX"
_DISK = "2g"


def _do(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def _ip(words: str) -> None:
    _do("ip", *words.split())


def enter_sandbox() -> None:
    """Run this program again from its start inside the namespaces. There, set up the hub's addresses."""
    if not os.environ.get(_INSIDE):
        unshare = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
        as_user = ["--map-root-user"] * (os.getuid() != 0)
        init = ["bash", "-c", '"$@"; exit $?', "init"]  # as process 1, a shell reaps orphans
        variables = {_INSIDE: "1", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
        again = [sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", [*unshare, *as_user, *init, *again], os.environ | variables)
    _do("mount", "-t", "tmpfs", "none", "/run")
    _ip("link set lo up")
    _ip(f"address add {REDIS_ADDRESS}/32 dev lo")
    _ip("route add local 10.78.0.0/16 dev lo")


class Machine:
    def __init__(self, number: int, count: int, scratch: Path, variables: Mapping[str, str]) -> None:
        self.number, self.name = number, f"machine{number}"
        self._network = f"10.77.{number}"
        self.address = f"{self._network}.2"
        self._variables = plain_environment(variables)
        self._disk = scratch / self.name
        self.folder = Folder(self._disk / "crawl")
        self.damaged_records = 0  # by faults, so far
        self._instance_file = scratch / f"instanceInfo{number}.txt"
        self._instance_file.write_text(f"numInstances={count}\ninstanceId={number}\n")

    @contextmanager
    def built(self) -> Iterator["Machine"]:
        self._disk.mkdir()
        _do("mount", "-t", "tmpfs", "-o", f"size={_DISK}", "none", self._disk)
        _ip(f"netns add {self.name}")
        _ip(f"link add {self.name} type veth peer name wire netns {self.name}")
        _ip(f"address add {self._network}.1/24 dev {self.name}")
        _ip(f"link set {self.name} up")
        self._ip(f"address add {self.address}/24 dev wire")
        self._ip("link set lo up")
        self._plug_in()
        try:
            yield self
        finally:
            self.crash()
            _ip(f"link delete {self.name}")
            _ip(f"netns delete {self.name}")
            _do("umount", "--lazy", self._disk)

    def _ip(self, words: str) -> None:
        _ip(f"-n {self.name} {words}")

    def _plug_in(self) -> None:
        self._ip("link set wire up")
        self._ip(f"route add default via {self._network}.1")

    def _run(self, command: Command) -> str:
        inside = ["nsenter", f"--net=/run/netns/{self.name}", *map(str, command)]
        done = subprocess.run(inside, env=self._variables, cwd=self._disk, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{self.name}: exit {done.returncode} from {command}\n{done.stderr}")
        return done.stdout

    def seine(self, *arguments: str | int | float | Path) -> str:
        return self._run([*SEINE, *arguments, "--dir", self.folder.root])

    def start(self, flags: Command) -> None:
        self.seine("start", "--no-cron", "--instance-file", self._instance_file, *flags)

    def revive(self) -> None:
        """Do as cron would, without the wait for the next minute."""
        if kept_jobs(self.folder):
            self._run([sys.executable, "-P", "-m", "seine.keepalive", "revive", self.folder.root])

    @property
    def is_done(self) -> bool:
        return not kept_jobs(self.folder) and not supervisor_pid(self.folder)

    def processes(self, mark: str = "") -> list[psutil.Process]:
        """Those of this machine's processes that have `mark` in their command line."""
        namespace, found = os.stat(f"/run/netns/{self.name}").st_ino, []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                is_ours = os.stat(f"/proc/{process.pid}/ns/net").st_ino == namespace
                if is_ours and mark in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def crash(self) -> None:
        def all_dead() -> bool:
            kill(alive := self.processes())
            return not alive

        wait_for(all_dead, f"{self.name} to go down")

    @contextmanager
    def offline(self) -> Iterator[None]:
        self._ip("link set wire down")
        yield
        self._plug_in()

    @contextmanager
    def cut_off_from_redis(self) -> Iterator[None]:
        """Packets for Redis go to a router that does not exist, and so vanish without an error."""
        self._ip(f"neighbour replace {self._network}.9 lladdr 02:00:00:00:00:09 dev wire nud permanent")
        self._ip(f"route add {REDIS_ADDRESS} via {self._network}.9")
        yield
        self._ip(f"route delete {REDIS_ADDRESS}")

    @contextmanager
    def disk_full(self) -> Iterator[None]:
        used = psutil.disk_usage(str(self._disk)).used
        _do("mount", "-o", f"remount,size={used + 16_000_000}", self._disk)
        with (self._disk / "filler").open("wb", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        yield
        (self._disk / "filler").unlink()
        _do("mount", "-o", f"remount,size={_DISK}", self._disk)


def kill(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
