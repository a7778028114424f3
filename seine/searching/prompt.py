"""The `Query?` prompt."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from seine.terminal import say

_HISTORY_LINES = 1000


def typed_queries(history: Path | None) -> Iterator[str]:
    """Lines from a terminal, with editing and history, until Ctrl-D or Ctrl-C."""
    import readline  # importing it is what gives `input` its editing

    readline.set_history_length(_HISTORY_LINES)
    if history:
        with contextlib.suppress(OSError):
            readline.read_history_file(history)
    say("Type a query, or Ctrl-D to leave.")
    while True:
        try:
            line = _ask()
        except (EOFError, KeyboardInterrupt):
            say("")
            return
        if history:
            # A folder that cannot be written is still worth searching.
            with contextlib.suppress(OSError):
                history.touch(0o600)
                readline.write_history_file(history)
        yield line


def _ask() -> str:
    if sys.stdout.isatty():
        return input("Query? ")
    print("Query? ", end="", file=sys.stderr, flush=True)  # stdout is for results
    return input()
