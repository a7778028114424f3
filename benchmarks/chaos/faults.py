"""The faults. Each one breaks something, leaves it so for a while, and mends what an operator would."""

import time
from collections.abc import Callable
from contextlib import suppress
from random import Random

import psutil

from benchmarks.chaos.sandbox import Machine, kill
from benchmarks.redis_servers import RedisServer
from benchmarks.timing import wait_for
from checkpoint import segments_in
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
    paths = [path for segment in segments for path in (segment.log_path, segment.bodies_path)]
    if large := [path for path in paths if path.exists() and path.stat().st_size > 2000]:
        path = random.choice(large)
        content = bytearray(path.read_bytes())
        content[random.randrange(len(HEADER), len(content))] ^= 0x55
        path.write_bytes(content)
    machine.revive()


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
]
REDIS_FAULTS: list[Callable[[RedisServer, Random], None]] = [
    restart_redis,
    rewind_redis,
    wipe_redis,
    fill_redis,
]
