"""The lock that keeps a crawl folder to one driver. The kernel frees it however its holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from seine.errors import BadInput
from seine.folder import Folder

_PROBE_S = 0.3  # a look at the lock holds it for a moment


def driver_pid(folder: Folder) -> int | None:
    """The process that is crawling in this folder now."""
    try:
        with (folder.run / "driver.lock").open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read().strip() or 0) or None
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


def refuse_if_busy(folder: Folder) -> None:
    if pid := driver_pid(folder):
        raise BadInput(
            f"a crawl is already running in {folder.root} (process {pid}): "
            "steer it with `seine add`, end it, or use another --dir"
        )


@contextmanager
def driver_lock(folder: Folder) -> Iterator[None]:
    folder.create()
    descriptor = os.open(folder.run / "driver.lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        deadline = time.monotonic() + _PROBE_S
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    refuse_if_busy(folder)
                time.sleep(0.01)
        os.pwrite(descriptor, b"%-10d\n" % os.getpid(), 0)
        yield
    finally:
        os.close(descriptor)
