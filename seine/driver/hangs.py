"""Hang detection: the time since a worker's last heartbeat, less its waits for a CPU or a disk."""

import sys
from contextlib import suppress

_QUIET_S = 1.0  # a sound worker is seldom silent for longer, so it is seldom looked at


class Silence:
    """How much of a process's silence is its own doing.

    A loop is charged the CPU time that it gets, and so is a process that waits for a disk: a new one would
    wait as long. A deadlock or a stopped process wants neither, and is charged the time on the clock.
    Threads and descendants count too, as the process may be waiting for one of them.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._since = self._looked_at = self._charged_s = 0.0
        self._cpu_s: dict[int, float] = {}

    def charged_s(self, since: float, now: float) -> float:
        """Call it often. `since` is the monotonic time of the last sign of life."""
        if since != self._since:
            self._since, self._looked_at, self._charged_s, self._cpu_s = since, now, 0.0, {}
        if now - since > _QUIET_S:
            cpu_s, is_busy = _usage(self._pid)
            used_s = sum(total - self._cpu_s.get(pid, total) for pid, total in cpu_s.items())
            passed_s = now - self._looked_at
            self._charged_s += min(used_s, passed_s) if is_busy else passed_s
            self._cpu_s, self._looked_at = cpu_s, now
        return self._charged_s


def _usage(pid: int) -> tuple[dict[int, float], bool]:
    """The CPU time of a process and of each descendant, and whether any thread wants a CPU or a disk."""
    import psutil

    cpu_s, is_busy, busy = {}, False, (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                cpu_s[process.pid] = sum(process.cpu_times()[:2])
                # On Linux, a process's status is that of its first thread.
                ids = [each.id for each in process.threads()] if sys.platform == "linux" else [process.pid]
                is_busy = is_busy or any(psutil.Process(each).status() in busy for each in ids)
    return cpu_s, is_busy
