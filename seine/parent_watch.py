"""Parent watch: a process ends when its parent's pipe closes, or when an interrupt was lost."""

import os
import signal
import sys
import threading


def stop_with_parent() -> None:
    """Send this process SIGTERM once the pipe that is its standard input closes."""
    threading.Thread(target=_watch, daemon=True).start()


def end_at_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """For `sys.unraisablehook`: Ctrl-C while a kernel compiles lands in a callback that cannot raise it."""
    if lost.exc_type is KeyboardInterrupt:
        os._exit(128 + signal.SIGINT)  # a crawl and an index survive a death at any moment
    sys.__unraisablehook__(lost)


def _watch() -> None:
    while os.read(sys.stdin.fileno(), 512):
        pass
    # Nobody reads our output any more, and a broken pipe must not spoil the graceful stop.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())
    os.kill(os.getpid(), signal.SIGTERM)
