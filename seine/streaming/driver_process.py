"""The driver as a child process, so that the caller's loop can neither hold it up nor outlive it unnoticed.

The child writes its messages to a file, from which the parent passes them on to its own logger.
"""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import NoReturn

from setproctitle import setproctitle

from checkpoint.log.refresh_selection import RefreshSelection
from parser.garbage_collection import START_UP_OBJECTS
from seine.crawling.starting import run_crawl
from seine.driver.processes import Fork, Process, can_fork, last_words, spawn
from seine.errors import BadInput, Failure
from seine.extras import explaining_extras
from seine.folder import Folder
from seine.parent_watch import stop_with_parent
from seine.settings import Settings
from seine.terminal import log, log_to_stderr

_NOT_OK = 3  # the crawl came to its end, and `seine crawl` would exit 1
_STOPPED = 128 + signal.SIGINT
_LEVELS = logging.getLevelNamesMapping()
_POLL_S = 0.005


class DriverProcess:
    """It dies with this process."""

    def __init__(self, folder: Folder, refresh: RefreshSelection | None, settings: Settings) -> None:
        self._path, self._relayed = folder.logs / "driver-stream.log", 0
        self._path.write_bytes(b"")
        self._error = ""
        self.is_interrupted = False
        self._process: Process
        if can_fork():
            self._process = Fork(lambda: _drive(folder, refresh, settings), self._path)
        else:
            started = Future[Process]()
            arguments = pickle.dumps((folder, refresh, settings))
            Thread(target=self._spawn, args=(arguments, started), daemon=True).start()
            self._process = started.result()

    def _spawn(self, arguments: bytes, started: "Future[Process]") -> None:
        """Linux ends a child with the thread that started it, so this one lasts as long as the child."""
        try:
            command = [sys.executable, "-P", "-m", __name__]
            process = spawn(command, self._path, signal.SIGKILL, stdin=subprocess.PIPE)
        except OSError as error:
            return started.set_exception(error)
        started.set_result(process)
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(arguments)
            process.stdin.flush()
            process.wait()
        process.wait()
        return None

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def interrupt(self) -> None:
        """Have it stop in good order. This returns at once, and any thread or signal handler may call it."""
        if not self.is_interrupted:
            self.is_interrupted = True
            if self._process.returncode is None:
                with suppress(ProcessLookupError):
                    os.kill(self._process.pid, signal.SIGTERM)

    def stop(self) -> None:
        """Returns when the folder is free."""
        self.interrupt()
        while self.is_running:
            time.sleep(_POLL_S)
        self.relay_messages()

    def relay_messages(self) -> None:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._relayed)
            for line in (line for line in file if line.endswith(b"\n")):
                self._relayed += len(line)
                level, _, message = line[:-1].decode(errors="replace").partition(" ")
                if level == "CRITICAL":
                    self._error = message
                elif level in _LEVELS:
                    log.log(_LEVELS[level], message)

    def verdict(self) -> bool:
        """Once it has ended: whether the crawl was a success. Raises what kept it from its end."""
        self.relay_messages()
        if (code := self._process.poll() or 0) in (0, _NOT_OK):
            return code == 0
        if self._error:
            raise (BadInput if code == BadInput.exit_code else Failure)(self._error)
        if code < 0 or code == _STOPPED:
            raise Failure("another process stopped the crawl. Nothing is lost: the same call goes on")
        raise Failure(f"the crawl failed: {last_words(self._path)}")


def _drive(folder: Folder, refresh: RefreshSelection | None, settings: Settings) -> NoReturn:
    log_to_stderr("%(levelname)s %(message)s")
    setproctitle("seine.driver")
    gc.set_threshold(START_UP_OBJECTS)
    try:
        with explaining_extras():
            os._exit(_NOT_OK if run_crawl(folder, refresh, settings=settings) else 0)
    except KeyboardInterrupt:
        os._exit(_STOPPED)
    except Exception as error:
        if not (hasattr(error, "exit_code") or isinstance(error, OSError)):
            raise
        log.critical(error)
        os._exit(getattr(error, "exit_code", 1))


if __name__ == "__main__":
    given = pickle.load(sys.stdin.buffer)  # and not on the command line, as they may hold secrets
    if sys.platform != "linux":
        stop_with_parent()
    _drive(*given)
