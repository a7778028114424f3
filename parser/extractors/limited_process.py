"""A subprocess with limits on memory and time, for the libraries that read PDF, Markdown and office files.

A file of a few kilobytes can make one take minutes or gigabytes, and end its process when it gets no more.
"""

import atexit
import os
import resource
import signal
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from threading import Lock
from typing import cast

from parser.content import Content
from parser.errors import ParseError
from parser.process_pool import WorkerDied, WorkerProcess

MAX_MEMORY_MB = 1000
MAX_CPU_S = 300.0  # 12 ms for each page of the longest PDF
_COPIES = 4  # of the file, which the process may hold besides
_TRIES = 2  # when it is killed from outside


@cache
def _reader_of(process_id: int) -> tuple[WorkerProcess, Lock]:
    """A forked process must not share its parent's."""
    reader = WorkerProcess()
    atexit.register(reader.stop)
    return reader, Lock()


def read_limited(noun: str, module: str, body: bytes, *arguments: object) -> Content:
    """Call `content_of(body, *arguments)` of a module that only the subprocess imports."""
    reader, turn = _reader_of(os.getpid())
    limits = MAX_MEMORY_MB * 10**6 + _COPIES * len(body), MAX_CPU_S
    for _ in range(_TRIES):
        try:
            with turn:
                return cast(Content, reader.run((_read_within, (*limits, module, body, *arguments), {})))
        except (MemoryError, SystemError):  # the second is how a C library may pass on the first
            break
        except WorkerDied as death:
            if -death.status not in (signal.SIGKILL, signal.SIGTERM):
                break
    most = f"{MAX_MEMORY_MB:,} MB of memory or {MAX_CPU_S:g} s"
    raise ParseError(f"the {noun} needs more than {most}, or crashes its reader")


def _read_within(memory: int, cpu_s: float, module: str, *arguments: object) -> Content:
    content_of: Callable[..., Content] = import_module(module).content_of
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux":  # elsewhere this limit leaves out mapped memory
        lower = memory if soft == resource.RLIM_INFINITY else min(memory, soft)
        resource.setrlimit(resource.RLIMIT_DATA, (lower, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.setitimer(signal.ITIMER_PROF, cpu_s)  # whose signal ends the process
    try:
        return content_of(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, before)  # the next file may be larger
