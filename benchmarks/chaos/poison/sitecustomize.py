"""On PYTHONPATH, this makes some pages crash the process that parses them, as a bug in C code would."""

import os
import signal
from typing import Any

from parser import LinkFinder, Outlinks

_POISONED = os.environ["PYTHON_POISONED_URLS"].split()
_find = LinkFinder.find


def _find_or_crash(self: LinkFinder, body: bytes, content_type: str, url: str, **options: Any) -> Outlinks:
    if url in _POISONED:
        os.kill(os.getpid(), signal.SIGSEGV)
    return _find(self, body, content_type, url, **options)


LinkFinder.find = _find_or_crash  # type: ignore[method-assign]
