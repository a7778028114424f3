"""Messages and progress: the `seine` logger, and stderr as its default destination.

Library code writes to `log`. Only a command's own dialogue with its user goes to `say`.
"""

import errno
import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Self

from seine.flag_names import keyword_errors, with_keywords

# C0 and C1 controls, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_EVERY_S = 5.0
_CLEAR_LINE = "\r\x1b[K"

# Whether the Python call that is under way wants progress; None for a command.
_python_progress: ContextVar[bool | None] = ContextVar("python_progress", default=None)


def printable(text: str) -> str:
    """Text from a page or a server as one line that cannot steer a terminal."""
    return _UNPRINTABLE.sub(" ", text)


def _is_live() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def say(message: str) -> None:
    """One line for the user, above any progress line."""
    try:
        print(_CLEAR_LINE * _is_live() + printable(message), file=sys.stderr, flush=True)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # a full log must not end the work
            raise


def _is_routed() -> bool:
    """Whether the program has a logging handler of its own that gets our messages."""
    return len(log.handlers) > 1 or (log.propagate and logging.root.hasHandlers())


class _DefaultHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not _is_routed():
            with suppress(OSError):  # the failing disk may be the very thing to be logged
                say(self.format(record))


def _prepare(record: logging.LogRecord) -> bool:
    message, progress = record.getMessage(), _python_progress.get()
    record.msg, record.args = printable(message if progress is None else with_keywords(message)), ()
    return progress is not False or record.levelno >= logging.WARNING


@contextmanager
def python_messages(progress: bool = True) -> Iterator[None]:
    """For a call from Python: messages and errors name keywords. Without `progress`, only warnings show."""
    token = _python_progress.set(progress)
    try:
        with keyword_errors():
            yield
    finally:
        _python_progress.reset(token)


log = logging.getLogger("seine")
log.setLevel(log.level or logging.INFO)
log.addFilter(_prepare)
log.addHandler(_DefaultHandler())


def log_to_stderr(pattern: str) -> None:
    """For a forked process, in which the files of the parent's handlers are closed."""
    logging.root.handlers, log.handlers = [], [handler := _DefaultHandler()]
    handler.setFormatter(logging.Formatter(pattern, "%F %T"))
    log.setLevel(logging.INFO)
    _python_progress.set(None)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    for limit, unit, size in ((100, "s", 1), (6000, "min", 60), (172_800, "h", 3600)):
        if seconds < limit:
            return f"{seconds / size:.{1 if seconds / size < 10 else 0}f} {unit}"
    return f"{seconds / 86_400:,.0f} days"


class Progress:
    """A line that is redrawn on a terminal, and logged every few seconds anywhere else."""

    def __init__(self) -> None:
        self._logged_at = time.monotonic()
        is_wanted = _python_progress.get() is not False
        self._redraws = is_wanted and _is_live() and log.isEnabledFor(logging.INFO) and not _is_routed()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._redraws:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def show(self, line: str) -> None:
        if self._redraws:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(_CLEAR_LINE + printable(line)[: width - 1], end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._logged_at >= _LOG_EVERY_S:
            self._logged_at = time.monotonic()
            log.info(f"{time.strftime('%H:%M:%S')} {line}")
