"""Forks are made in a process of their own, since the test runner has threads."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

_PRELUDE = """
import fcntl, os, signal, sys, threading, time
from pathlib import Path
from seine.driver.processes import Fork, can_fork, end
log = Path("log")
def wait_until(condition):
    while not condition():
        time.sleep(0.01)
def idle():
    print("ready", file=sys.stderr)
    time.sleep(60)
"""


def printed(script, folder):
    command = [sys.executable, "-c", _PRELUDE + script]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_a_fork_keeps_neither_the_locks_nor_the_handlers_of_its_parent(tmp_path):
    script = """
signal.signal(signal.SIGTERM, signal.SIG_IGN)
with open("lock", "w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    child = Fork(idle, log)
wait_until(log.read_text)
fcntl.flock(open("lock"), fcntl.LOCK_EX | fcntl.LOCK_NB)
end([child], 30)
print(signal.Signals(-child.poll()).name)
"""
    assert printed(script, tmp_path) == "SIGTERM\n"


def test_a_bug_in_a_fork_goes_to_its_log_and_never_into_the_parents_code(tmp_path):
    script = """
try:
    child = Fork(lambda: 1 / 0, log)
finally:
    os.write(1, b"once ")
wait_until(child.poll)
print(child.poll())
"""
    assert printed(script, tmp_path) == "once 1\n"
    assert (tmp_path / "log").read_text().endswith("ZeroDivisionError: division by zero\n")


def test_a_process_with_threads_is_not_forked(tmp_path):
    script = """
print(can_fork())
threading.Thread(target=time.sleep, args=[60], daemon=True).start()
print(can_fork())
"""
    assert printed(script, tmp_path) == "True\nFalse\n"
