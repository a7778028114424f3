"""Atomic file replacement: write a draft, sync it, rename it, and sync the folder."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def file_mode(private: bool) -> int:
    """What to create a file with. Only its owner may read a private one."""
    return 0o600 if private else 0o666


@contextmanager
def atomic_write(
    path: Path, draft: Path | None = None, *, durable: bool = True, mode: int = 0o666
) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is whole. A kill leaves the old one or the new, and maybe a draft.

    A caller that holds a lock can give the draft a fixed name, so that such drafts do not pile up.
    """
    draft = draft or path.with_name(f".{path.name}.{os.urandom(4).hex()}.draft")
    draft.unlink(missing_ok=True)
    try:
        with open(draft, "xb", 1 << 20, opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make the names of new files durable, unless the folder is write-only or its file system cannot."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EINVAL):
            raise
