"""A silent worker is charged for loops and deadlocks, but not for its waits for a CPU or a disk."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from seine.driver import hangs
from seine.driver.children import HANG_S
from tests.support.commands import wait_until

LOOP = "print(flush=True)\nwhile os.getppid() == parent: pass"
BUSY = {
    "itself": LOOP,
    "a thread": f"threading.Thread(target=exec, args=({LOOP!r}, globals())).start()",
    "a helper": f"parent = os.getpid()\nos.wait() if os.fork() else exec({LOOP!r})",
}
HUNG = {
    "a loop": LOOP,
    "a helper's loop": BUSY["a helper"],
    "a deadlock": "print(flush=True)\nthreading.Event().wait()",
    "a stop": "print(flush=True)\nos.kill(os.getpid(), signal.SIGSTOP)",
}


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setattr(hangs, "_QUIET_S", 0)
    started = []

    def start(program):
        command = [sys.executable, "-Sc", f"import os, signal, threading\nparent = os.getppid()\n{program}"]
        started.append(process := subprocess.Popen(command, stdout=subprocess.PIPE))
        process.stdout.readline()
        return process.pid

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize("cause", HUNG)
def test_a_hang_is_charged_until_the_next_sign_of_life(start, cause):
    silence, since = hangs.Silence(start(HUNG[cause])), time.monotonic()
    wait_until(lambda: silence.charged_s(since, time.monotonic()) > 0.15)
    now = time.monotonic()
    assert silence.charged_s(now, now) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
@pytest.mark.parametrize("who", BUSY)
def test_waiting_for_a_cpu_is_not_charged(start, who):
    pinned = f"os.sched_setaffinity(0, [{max(os.sched_getaffinity(0))}])\n"
    starved = start(f"{pinned}os.nice(10)\n{BUSY[who]}")
    start(pinned + LOOP)
    silence, since = hangs.Silence(starved), time.monotonic()
    while (now := time.monotonic()) < since + 0.5:
        silence.charged_s(since, now)
        time.sleep(0.02)
    assert silence.charged_s(since, now) < (now - since) / 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_waiting_for_a_disk_is_not_charged(start, tmp_path):
    """Until its child runs a program, the caller of `posix_spawn` is in the state of a wait for a disk."""
    os.mkfifo(gate := tmp_path / "gate")
    opening = os.POSIX_SPAWN_OPEN, 0, str(gate), os.O_RDONLY, 0
    pid = start(f"print(flush=True)\nos.posix_spawnp('true', ['true'], {{}}, file_actions=[{opening}])")
    try:
        wait_until(lambda: psutil.Process(pid).status() == psutil.STATUS_DISK_SLEEP)
        silence = hangs.Silence(pid)
        assert max(silence.charged_s(0.5, now) for now in (1, 60, 120)) < HANG_S
    finally:
        gate.write_text("")
