"""On PYTHONPATH, this makes some pages crash the process that parses them, as a bug in C code would."""

import os
import signal

from parser.html import links
from parser.html.link_scan import PageOpening

_POISONED = os.environ["PYTHON_POISONED_URLS"].split()
_read_hrefs = links.read_hrefs


def _read_or_crash(page: links.Markup, opening: PageOpening | None = None) -> links.PageHrefs:
    if page.url in _POISONED:
        os.kill(os.getpid(), signal.SIGSEGV)
    return _read_hrefs(page, opening)


links.read_hrefs = _read_or_crash
