"""The hook process, from its owner's side: calls under a time limit, and a new process after a death."""

import asyncio
import json
import os
import pickle
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from crawler.hooks.loading import place_in
from crawler.hooks.program import REPORT_AND_DIE
from crawler.settings import HookFile

#: Set in the hook process, where no crawl with hooks may start.
IN_HOOKS = "_SEINE_IN_HOOKS"

_LOAD_S = 120.0  # for the file's top level, which may load a model
_LAST_WORDS_S = 2.0
_MAX_STACK_BYTES = 100_000


class HookFailure(NamedTuple):
    """In place of an answer."""

    text: str  # with the hook, the file and the line


class HookLoadError(OSError):
    """It ends a worker's crawl, as does any system error that waiting cannot mend."""


class HookProcess:
    """For one caller at a time. It starts when it is first needed."""

    def __init__(self, file: HookFile, timeout_s: float) -> None:
        self._file, self._timeout_s = file, timeout_s
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> frozenset[str]:
        """Returns the hooks that the file defines. Raises `HookLoadError`."""
        self._stack = TemporaryFile()  # noqa: SIM115
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "crawler.hooks.program", str(self._stack.fileno())),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            pass_fds=[self._stack.fileno()],
            env={**os.environ, IN_HOOKS: "1"},
            start_new_session=True,  # Ctrl-C is the driver's to handle
        )
        self._send((self._file.path, self._file.source, self._file.imports_beside))
        if isinstance(names := await self._receive(_LOAD_S), str):
            await self.stop()
            raise HookLoadError(names)
        return frozenset(names)

    async def call(self, name: str, arguments: Sequence[Any]) -> list[bool | float | HookFailure]:
        """A hook's answer for each argument. A call that ends the process costs only its own answer."""
        answers: list[bool | float | HookFailure] = []
        while len(answers) < len(arguments):
            if not self._process:
                await self.start()
            self._send((name, arguments[len(answers) :]))
            while self._process and len(answers) < len(arguments):
                answer = await self._receive(self._timeout_s)
                answers.append(HookFailure(f"{name}() in {answer}") if isinstance(answer, str) else answer)
        return answers

    async def stop(self) -> None:
        """End the process, and any that the hooks started."""
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            self._stack.close()
            assert process.stdin
            process.stdin.close()
            with suppress(TimeoutError):  # one that left the group may hold its pipes
                await asyncio.wait_for(process.wait(), _LAST_WORDS_S)

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        if not self._process.stdin.is_closing():  # a death shows in the answer
            self._process.stdin.write(pickle.dumps(message))

    async def _receive(self, within_s: float) -> Any:
        process, what = self._process, "its process ended"
        assert process and process.stdout
        try:
            async with asyncio.timeout(within_s):
                if (line := await process.stdout.readline()).endswith(b"\n"):
                    return json.loads(line)
        except TimeoutError:
            what = f"no answer within {within_s:g} s"
            with suppress(ProcessLookupError, TimeoutError):
                process.send_signal(REPORT_AND_DIE)
                await asyncio.wait_for(process.wait(), _LAST_WORDS_S)
        place = place_in(self._file.path, self._last_line())
        await self.stop()
        return f"{place}: {what}"

    def _last_line(self) -> int | None:
        """The innermost line of the file in the stack that the process left."""
        stack = os.pread(self._stack.fileno(), _MAX_STACK_BYTES, 0)
        name = re.escape(str(self._file.path).encode("ascii", "backslashreplace"))  # as faulthandler has it
        return int(found[1]) if (found := re.search(rb'File "%b", line (\d+)' % name, stack)) else None
