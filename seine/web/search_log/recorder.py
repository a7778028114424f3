"""Write-behind for the record of searches: a search appends to a list, and a thread stores the list."""

import asyncio
import math
import re
import time

from seine.errors import Failure
from seine.folder import Folder
from seine.terminal import log, printable
from seine.web.search_log.store import PAUSE_S, NotedSearch, add_searches

MAX_RECORDED_CHARS = 100  # a longer query was pasted, and may hold anything
_WRITE_EVERY_S = 1.0
_MAX_WAITING = 5000  # more than one process answers between two writes
_TRIM_EVERY_S = 60.0
_EMAIL = re.compile(r"\w@[\w-]+(?:\.[\w-]+)*\.[^\W\d]")


def _normal_form(query: str) -> str:
    return " ".join(printable(query.encode(errors="replace").decode()).lower().split())


class SearchRecorder:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._waiting: list[NotedSearch] = []
        self._has_recent = False  # whether the file has searches that are not yet counted
        self._trimmed_at = -math.inf
        self._problem = ""

    def note(self, query: str, *, is_empty: bool, is_typing: bool, origin: str = "") -> None:
        if len(query) <= MAX_RECORDED_CHARS and len(self._waiting) < _MAX_WAITING:
            self._waiting.append(NotedSearch(origin, query, time.time(), is_typing, is_empty))

    async def run(self) -> None:
        """Until it is cancelled. Then all that waits is counted."""
        try:
            while True:
                await asyncio.sleep(_WRITE_EVERY_S)
                if self._waiting or self._has_recent:
                    searches, self._waiting = self._waiting, []
                    # By then every process has written the keystrokes that followed.
                    await asyncio.to_thread(self._write, searches, time.time() - PAUSE_S - _WRITE_EVERY_S)
        finally:
            if self._waiting or self._has_recent:
                self._write(self._waiting, math.inf)

    def _write(self, searches: list[NotedSearch], due: float) -> None:
        """A failure costs these searches' counts, and nothing else."""
        kept = [
            search._replace(query=query)
            for search in searches
            if (query := _normal_form(search.query)) and not _EMAIL.search(query)
        ]
        if trim := time.monotonic() > self._trimmed_at + _TRIM_EVERY_S:
            self._trimmed_at = time.monotonic()
        try:
            self._has_recent, self._problem = add_searches(self._folder, kept, due, trim), ""
        except Failure as error:
            if self._problem != str(error):
                self._problem = str(error)
                log.warning(f"Searches go unrecorded: {error}")
