"""The entry point of a worker process, forked from the driver or spawned.

The program reads its arguments, which may hold secrets, from standard input, and ends when that pipe closes.
"""

import os
import pickle
import sys
from threading import Thread
from typing import NoReturn

from setproctitle import setproctitle

from crawler.settings import CrawlSettings
from crawler.worker import run_worker
from frontier import Registration
from parser.allocator import keep_freed_memory
from seine.terminal import log, log_to_stderr


def work(settings: CrawlSettings, registration: Registration, number: int) -> NoReturn:
    log_to_stderr("%(asctime)s %(message)s")
    setproctitle(f"seine.worker {number}")
    keep_freed_memory()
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
