"""The most memory of its own that each kind of process has held."""

import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

_SAMPLE_EVERY_S = 0.5
_OWN_KB = re.compile(r"RssAnon:\s+(\d+)")
_KIND = re.compile(r"redis-server|benchmarks\.web|seine[ .](\w+)")


class MemoryWatch(threading.Thread):
    """Samples every descendant of this process. Mapped files do not count: the kernel can drop them."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peak_mb: dict[str, float] = {}
        self._done = threading.Event()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self.join()

    def run(self) -> None:
        while not self._done.wait(_SAMPLE_EVERY_S):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error, OSError):
                    self._sample(process)

    def _sample(self, process: psutil.Process) -> None:
        if own := _OWN_KB.search(Path(f"/proc/{process.pid}/status").read_text()):
            kind = _kind_of(process)
            self.peak_mb[kind] = max(self.peak_mb.get(kind, 0), int(own[1]) / 1024)


def _kind_of(process: psutil.Process) -> str:
    """Its command or role; for a helper process that has neither, its parent's."""
    if found := _KIND.search(" ".join(process.cmdline())):
        return found[1] or found[0]
    parent = process.parent()
    return _kind_of(parent) if parent else "other"
