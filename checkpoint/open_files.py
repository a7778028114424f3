"""Raising the limit on open files, which most systems start far too low for many sockets or maps."""

import resource
from contextlib import suppress


def allow_open_files(wanted: int) -> None:
    """Raise the limit as near to `wanted` as the system allows. No limit is -1."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError):  # macOS may refuse less than its stated limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < wanted else wanted, hard))
