"""A silent worker is charged for loops and waits, but not for the time that others have its CPU."""

import os
import subprocess
import sys
import time

import pytest

from seine.driver import hangs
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
