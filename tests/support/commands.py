"""Running `seine` as a user does."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

SEINE = [sys.executable, "-P", "-m", "seine"]


def clean_environment(**extra):
    """This process's variables, less any settings of the person who runs the tests."""
    return {name: value for name, value in os.environ.items() if not name.startswith("SEINE_")} | extra


def seine(*arguments, expect=0, env=None, **options):
    """Run a command to its end. It must exit with `expect` (None: with anything), and without a traceback."""
    done = subprocess.run(
        [*SEINE, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=clean_environment(**env or {}),
        timeout=240,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def wait_until(condition, timeout_s=60):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def kill_all(processes):
    """kill -9 some `psutil` processes. A child may die with its parent first."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def are_gone(processes):
    """Whether all these `psutil` processes have ended. One that nobody has reaped yet counts."""

    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_alive, processes))
