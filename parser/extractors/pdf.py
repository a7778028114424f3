"""PDF extraction in a subprocess, with limits on memory and time.

PDFium builds a whole page before it tells its size, so a file of a few kilobytes can take gigabytes, and it
ends its process when it gets no more.
"""

import atexit
import os
import resource
import signal
import sys
from functools import cache
from threading import Lock
from typing import cast

from parser.content import Content
from parser.errors import ParseError
from parser.process_pool import WorkerDied, WorkerProcess

# Processor manuals, the longest PDFs in common use, have up to 17,000 pages and 25 million characters.
MAX_PDF_PAGES = 25_000
MAX_PDF_CHARS = 50_000_000
MAX_PDF_MEMORY_MB = 1000
MAX_PDF_CPU_S = 300.0  # 12 ms for each of the most pages
_COPIES = 4  # of the file, which the process may hold besides
_TRIES = 2  # when it is killed from outside


@cache
def _reader_of(process_id: int) -> tuple[WorkerProcess, Lock]:
    """A forked process must not share its parent's."""
    reader = WorkerProcess()
    atexit.register(reader.stop)
    return reader, Lock()


def read_pdf(body: bytes) -> Content:
    reader, turn = _reader_of(os.getpid())
    limits = MAX_PDF_MEMORY_MB * 10**6 + _COPIES * len(body), MAX_PDF_CPU_S, MAX_PDF_PAGES, MAX_PDF_CHARS
    for _ in range(_TRIES):
        try:
            with turn:
                return cast(Content, reader.run((_read_within, (body, *limits), {})))
        except (WorkerDied, MemoryError) as death:
            if isinstance(death, MemoryError) or -death.status not in (signal.SIGKILL, signal.SIGTERM):
                break
    most = f"{MAX_PDF_MEMORY_MB:,} MB of memory or {MAX_PDF_CPU_S:g} s"
    raise ParseError(f"the PDF needs more than {most}, or crashes its reader")


def _read_within(body: bytes, memory: int, cpu_s: float, max_pages: int, max_chars: int) -> Content:
    from parser.extractors.pdfium import content_of

    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux":  # elsewhere this limit leaves out mapped memory
        lower = memory if soft == resource.RLIM_INFINITY else min(memory, soft)
        resource.setrlimit(resource.RLIMIT_DATA, (lower, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.setitimer(signal.ITIMER_PROF, cpu_s)  # whose signal ends the process
    try:
        return content_of(body, max_pages, max_chars)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, before)  # the next file may be larger
