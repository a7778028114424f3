"""The faults. Each one breaks something, leaves it so for a while, and mends what an operator would."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil

from benchmarks.chaos.sandbox import Machine, kill
from benchmarks.redis_servers import RedisServer
from benchmarks.timing import wait_for
from checkpoint import Catalog, Outcome, segments_in, visits_in
from checkpoint.catalog.database import path_for
from checkpoint.log.frames import HEADER, frame

_PAST_THE_LEASE_S = 13  # a lease lasts 10 s


def _one(machine: Machine, mark: str, random: Random) -> list[psutil.Process]:
    """A process with that mark, once the last fault has left one. None after the crawl's end."""
    found: list[psutil.Process] = []

    def look() -> bool:
        found[:] = machine.processes(mark)
        return bool(found) or machine.is_done

    wait_for(look, f"{mark} on {machine.name}")
    return random.sample(found, min(1, len(found)))


def _outage_s(random: Random) -> float:
    """Most are short. One in four outlasts a lease."""
    return _PAST_THE_LEASE_S if random.random() < 0.25 else random.uniform(0.5, 4)


def kill_worker(machine: Machine, random: Random) -> None:
    kill(_one(machine, "seine.worker", random))


def kill_driver(machine: Machine, random: Random) -> None:
    kill(_one(machine, "seine.keepalive crawl", random))


def kill_browser(machine: Machine, random: Random) -> None:
    """On whichever machine has one. The sandbox shows only this benchmark's processes."""
    found: list[psutil.Process] = []

    def look() -> bool:
        listed = psutil.process_iter(["cmdline"])
        found[:] = [each for each in listed if "--remote-debugging-pipe" in (each.info["cmdline"] or ())]
        return bool(found) or machine.is_done

    wait_for(look, "a browser")
    kill(found)


def kill_supervisor(machine: Machine, random: Random) -> None:
    kill(victims := _one(machine, "supervisor.supervisord", random))
    psutil.wait_procs(victims)
    machine.revive()


def crash_machine(machine: Machine, random: Random) -> None:
    machine.crash()
    time.sleep(_outage_s(random))
    machine.revive()


def pause_worker(machine: Machine, random: Random) -> None:
    # The driver may take it for hung, and replace it before it wakes.
    with suppress(psutil.NoSuchProcess):
        for worker in _one(machine, "seine.worker", random):
            worker.suspend()
            time.sleep(_PAST_THE_LEASE_S)
            worker.resume()


def partition(machine: Machine, random: Random) -> None:
    with machine.cut_off_from_redis():
        time.sleep(_outage_s(random))


def go_offline(machine: Machine, random: Random) -> None:
    with machine.offline():
        time.sleep(_outage_s(random))


def fill_disk(machine: Machine, random: Random) -> None:
    with machine.disk_full():
        time.sleep(_outage_s(random))
    machine.revive()


def tear_segment(machine: Machine, random: Random) -> None:
    """A crash in the middle of a write."""
    machine.crash()
    for segment in segments_in([machine.folder.pages]):
        if not segment.seal():
            with segment.log_path.open("ab") as log, segment.bodies_path.open("ab") as bodies:
                bodies.write(random.randbytes(random.randrange(2000)))
                log.write(frame(random.randbytes(300))[: random.randrange(1, 300)])
    machine.revive()


def damage_segment(machine: Machine, random: Random) -> None:
    """One byte of a record or a body changes while the machine is down."""
    machine.crash()
    segments = segments_in([machine.folder.pages])
    files = [(each, path) for each in segments for path in (each.log_path, each.bodies_path)]
    if large := [(each, path) for each, path in files if path.exists() and path.stat().st_size > 2000]:
        segment, path = random.choice(large)
        content = bytearray(path.read_bytes())
        content[random.randrange(len(HEADER), len(content))] ^= 0x55
        path.write_bytes(content)
        machine.damaged_records += len(segment.damage()) or 1  # an unsealed log's last passes for a torn tail
    machine.revive()


def _spoil(path: Path, random: Random) -> None:
    """Delete a file, cut it short, or change some of its bytes."""
    with suppress(FileNotFoundError), path.open("r+b") as file:
        place = random.randrange(max(1, os.fstat(file.fileno()).st_size))
        match random.randrange(3):
            case 0:
                path.unlink()
            case 1:
                file.truncate(place)
            case _:
                os.pwrite(file.fileno(), random.randbytes(16), place)


def spoil_queue_files(machine: Machine, random: Random) -> None:
    """The newest, while the crawl runs."""
    files: dict[Path, float] = {}

    def look() -> bool:
        with suppress(FileNotFoundError):
            files.update({path: path.stat().st_mtime for path in machine.folder.queues.glob("*/*.queue")})
        return bool(files) or machine.is_done

    wait_for(look, f"a queue file on {machine.name}")
    for path in sorted(files, key=files.__getitem__)[-20:]:
        _spoil(path, random)


def spoil_catalog(machine: Machine, random: Random) -> None:
    """It must answer for a stored page before and after."""
    if stored := next(
        (each for each in visits_in([machine.folder.pages]) if each.outcome is Outcome.PAGE), None
    ):
        for _ in range(2):
            with Catalog([machine.folder.pages]) as catalog:
                if not catalog.page_of(stored.fingerprint):
                    raise SystemExit(f"the catalogue of {machine.name} lacks {stored.url}")
            _spoil(path_for([machine.folder.pages]), random)


def restart_redis(server: RedisServer, random: Random) -> None:
    """It loses the moment between the snapshot and the kill, as with an append-only file."""
    server.client.save()
    rewind_redis(server, random)


def rewind_redis(server: RedisServer, random: Random) -> None:
    """It comes back with the last restart's snapshot, as a replica that lagged would."""
    server.kill()
    time.sleep(_outage_s(random))
    server.start()


def wipe_redis(server: RedisServer, random: Random) -> None:
    server.client.flushall()


def fill_redis(server: RedisServer, random: Random) -> None:
    server.client.config_set("maxmemory", 1)
    time.sleep(_outage_s(random))
    server.client.config_set("maxmemory", 0)


MACHINE_FAULTS: list[Callable[[Machine, Random], None]] = [
    kill_worker,
    kill_driver,
    kill_browser,
    kill_supervisor,
    crash_machine,
    pause_worker,
    partition,
    go_offline,
    fill_disk,
    tear_segment,
    damage_segment,
    spoil_queue_files,
    spoil_catalog,
]
REDIS_FAULTS: list[Callable[[RedisServer, Random], None]] = [
    restart_redis,
    rewind_redis,
    wipe_redis,
    fill_redis,
]
