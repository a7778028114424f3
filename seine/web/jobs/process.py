"""A job's child process, as the server runs it. `main.py` is the other side."""

import asyncio
import json
import signal
import sys
from contextlib import suppress
from enum import Enum
from typing import Any

from seine.terminal import log
from seine.web.jobs.main import STOPPED

_FIRST_REST_S, _LONGEST_REST_S = 1.0, 30.0
_STOP_S = 25.0  # supervisor allows the server 30


class JobExit(Enum):
    DONE = "done"
    STOPPED = "stopped"  # by the operator
    FAILED = "failed"


class JobProcess:
    def __init__(self, job: str) -> None:
        self._job = job
        self._rest_s = _FIRST_REST_S
        self.problem = ""  # why it last failed, until it works again

    async def run(self, arguments: dict[str, Any]) -> JobExit:
        """Run the job to its end. Cancelling this stops the job in good order."""
        pipe = asyncio.subprocess.PIPE
        # In a session of its own, so that Ctrl-C reaches only the server and is not taken for `seine stop`.
        command = sys.executable, "-P", "-m", "seine.web.jobs.main", self._job
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, start_new_session=True
            )
        except OSError as error:  # out of memory, processes or open files; searches can go on
            return self._fail(error.strerror or str(error))
        assert process.stdin and process.stdout
        reason = ""
        try:
            # Not in the command, since it may hold a password.
            process.stdin.write(json.dumps(arguments).encode() + b"\n")
            async for line in process.stdout:
                if not (reason := line.decode(errors="replace").strip()):
                    self._recover()
            code = await process.wait()
        finally:
            await end_process(process)
        if code in (0, STOPPED, -signal.SIGTERM):
            self._recover()
            return JobExit.STOPPED if code else JobExit.DONE
        return self._fail(reason or (signal.strsignal(-code) if code < 0 else None) or f"exit {code}")

    def _fail(self, reason: str) -> JobExit:
        if self.problem != (problem := f"The {self._job} job failed, and is tried again: {reason}"):
            self.problem = problem
            log.error(problem)
        return JobExit.FAILED

    async def rest(self) -> None:
        """Wait before another try, longer each time."""
        await asyncio.sleep(self._rest_s)
        self._rest_s = min(2 * self._rest_s, _LONGEST_REST_S)

    def _recover(self) -> None:
        self.problem, self._rest_s = "", _FIRST_REST_S


async def end_process(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
        try:
            await asyncio.wait_for(process.wait(), _STOP_S)
        except TimeoutError:
            process.kill()
    if process.stdin:
        process.stdin.close()
