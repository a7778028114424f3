"""File locks. The kernel frees one when its holder dies, so none outlives a crash or a reboot."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seine.errors import BadInput
from seine.folder import Folder

_PROBE_S = 0.3  # a look at a lock holds it for a moment


@contextmanager
def exclusive(path: Path) -> Iterator[int]:
    """Wait for the lock, and give its descriptor. A child that inherits it holds the lock past the block."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def sign(descriptor: int, pid: int) -> None:
    """Name a lock's holder. Written in place and at one length, it needs no new room on a full disk."""
    os.pwrite(descriptor, b"%-10d\n" % pid, 0)


def holder_of(path: Path) -> int | None:
    """The process that holds a lock which it has signed."""
    with suppress(FileNotFoundError):
        if is_held(path):
            return int(path.read_text().strip() or 0) or None
    return None


def driver_lock_file(folder: Folder) -> Path:
    return folder.run / "driver.lock"


def driver_pid(folder: Folder) -> int | None:
    """The process that is crawling in this folder now."""
    return holder_of(driver_lock_file(folder))


def refuse_if_busy(folder: Folder) -> None:
    if pid := driver_pid(folder):
        raise BadInput(
            f"a crawl is already running in {folder.root} (process {pid}): "
            "steer it with `seine add`, end it, or use another --dir"
        )


@contextmanager
def driver_lock(folder: Folder) -> Iterator[None]:
    """Keeps a crawl folder to one driver."""
    folder.create()
    descriptor = os.open(driver_lock_file(folder), os.O_RDWR | os.O_CREAT, 0o666)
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
        sign(descriptor, os.getpid())
        yield
    finally:
        os.close(descriptor)
