"""Ending a child process when its parent is gone, however the parent died."""

import os
import signal
import sys
import threading


def stop_with_parent() -> None:
    """Send this process SIGTERM once the pipe that is its standard input closes."""
    threading.Thread(target=_watch, daemon=True).start()


def _watch() -> None:
    while os.read(sys.stdin.fileno(), 512):
        pass
    # Nobody reads our output any more, and a broken pipe must not spoil the graceful stop.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())
    os.kill(os.getpid(), signal.SIGTERM)
