"""A process pool behind the `Executor` interface.

The standard pool fails every task when one process dies, leaves its processes running when its owner is
killed, and runs the caller's main script again in each. Here a death costs one task, and a worker ends when
its pipe closes, even in the middle of a task.
"""

import os
import pickle
import queue
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from parser.allocator import keep_freed_memory

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


class WorkerDied(BrokenExecutor):
    def __init__(self, status: int) -> None:
        super().__init__(f"a worker ended with status {status}")
        self.status = status


class WorkerProcess:
    """One process, for one thread at a time. A call is a function, its arguments and its keywords."""

    def __init__(self, pipe_bytes: int = -1) -> None:
        self._pipe_bytes = pipe_bytes
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process is None:
            # This copy of the package, even if the caller found it through the working folder.
            code = "import sys; sys.path.append(sys.argv[1]); from parser.process_pool import serve; serve()"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", code, Path(__file__).parent.parent],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},  # it does no linear algebra
                pipesize=self._pipe_bytes,
                process_group=0,  # Ctrl-C is the owner's to handle
            )
        return self._process

    def run(self, call: object) -> Any:
        self.send(call)
        return self.receive()

    def send(self, call: object) -> None:
        """Calls are answered in order."""
        request = pickle.dumps(call)
        with self._exchange(self.start()) as process:
            assert process.stdin
            process.stdin.write(request)
            process.stdin.flush()

    def has_answer(self) -> bool:
        """True only if one has begun to arrive. One that was read along with the last is not seen."""
        assert self._process and self._process.stdout
        arrival = select.poll()
        arrival.register(self._process.stdout, select.POLLIN)
        return bool(arrival.poll(0))

    def receive(self) -> Any:
        assert self._process
        with self._exchange(self._process) as process:
            assert process.stdout
            result, error = pickle.load(process.stdout)
        if error:
            raise error
        return result

    @contextmanager
    def _exchange(self, process: "subprocess.Popen[bytes]") -> Iterator["subprocess.Popen[bytes]"]:
        try:
            yield process
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.stop()
            raise WorkerDied(process.returncode) from None
        except BaseException:  # an interrupt; the answer must not be taken for that of the next call
            self.stop()
            raise

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


class ProcessPool(Executor):
    """Processes start when they are first needed. A task whose process dies raises `BrokenExecutor`."""

    def __init__(self, size: int) -> None:
        self._workers = [WorkerProcess() for _ in range(size)]
        self._idle: queue.LifoQueue[WorkerProcess] = queue.LifoQueue()
        for worker in reversed(self._workers):
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(size)

    def start(self, count: int) -> None:
        """Let some processes get through their imports while the caller prepares their tasks."""
        for worker in self._workers[:count]:
            worker.start()

    def submit(
        self, fn: Callable[Arguments, T], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[T]:
        return self._threads.submit(self._run, (fn, args, kwargs))

    def _run(self, call: object) -> Any:
        worker = self._idle.get()
        try:
            return worker.run(call)
        finally:
            self._idle.put(worker)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the processes now. Tasks write nothing, so none needs to finish."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.stop()


def _end_with_owner() -> None:
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def serve() -> None:
    """A worker's loop."""
    keep_freed_memory()
    threading.Thread(target=_end_with_owner, daemon=True).start()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get into an answer
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            function, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                pickle.dump((function(*args, **kwargs), None), answers)
            except BrokenPipeError:
                raise
            except Exception as error:  # the owner raises it
                pickle.dump((None, error), answers)
            answers.flush()
    os._exit(0)
