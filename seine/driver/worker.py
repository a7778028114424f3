"""The entry point of a worker process, forked from the driver or spawned.

The program reads its arguments, which may hold secrets, from standard input, and ends when that pipe closes.
"""

import ctypes
import os
import pickle
import sys
from contextlib import suppress
from threading import Thread
from typing import NoReturn

from setproctitle import setproctitle

from crawler.settings import CrawlSettings
from crawler.worker import run_worker
from frontier import Registration
from seine.terminal import log, log_to_stderr

# glibc would hand the memory of each large page back to the kernel, and fault it in again for the next.
# The keys are M_TRIM_THRESHOLD and M_MMAP_THRESHOLD of <malloc.h>.
_MALLOC_OPTIONS = {-1: 128 << 20, -3: 32 << 20}


def work(settings: CrawlSettings, registration: Registration, number: int) -> NoReturn:
    log_to_stderr("%(asctime)s %(message)s")
    setproctitle(f"seine.worker {number}")
    with suppress(AttributeError):  # another C library
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    try:
        run_worker(settings, registration, number)
    except OSError as error:
        log.error(error)
        os._exit(os.EX_IOERR)
    os._exit(0)  # everything is synced, and tearing down the heap takes a tenth of a second


def _end_with_the_driver() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


if __name__ == "__main__":
    arguments = pickle.load(sys.stdin.buffer)
    Thread(target=_end_with_the_driver, daemon=True).start()
    work(*arguments)
