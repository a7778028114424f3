"""A worker process. The driver sends its settings through standard input, and then holds that pipe open."""

import os
import pickle
import sys
import time
from threading import Thread

from crawler.worker import run_worker
from seine.terminal import say


def _end_with_the_driver() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


def _log(message: str) -> None:
    try:
        say(f"{time.strftime('%F %T')} {message}")
    except OSError:
        return  # the disk is full, which may be the very thing to be logged


if __name__ == "__main__":
    settings, registration, number = pickle.load(sys.stdin.buffer)
    Thread(target=_end_with_the_driver, daemon=True).start()
    run_worker(settings, registration, number, _log)
    os._exit(0)  # everything is synced, and tearing down the heap takes a tenth of a second
