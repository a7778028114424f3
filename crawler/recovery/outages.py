"""Outages: the errors that pass by themselves, and so are waited out. Any other ends the crawl."""

import errno

from redis.exceptions import OutOfMemoryError

from crawler.status import Wait, WaitReason

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_NO_RESOURCES = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EAGAIN}


def wait_for_outage(error: BaseException) -> Wait:
    """What to wait for after an error of Redis or of the system. One that waiting cannot mend is raised."""
    if isinstance(error, OutOfMemoryError):
        return Wait(WaitReason.REDIS, "Redis, which is full: raise its maxmemory")
    if not isinstance(error, OSError):
        return Wait(WaitReason.REDIS, f"Redis: {error}")
    if error.errno in _NO_ROOM:
        return Wait(WaitReason.DISK, f"room on the disk: {error.strerror}")
    if error.errno in _NO_RESOURCES:
        return Wait(WaitReason.RESOURCES, f"this machine: {error.strerror}")
    raise error
