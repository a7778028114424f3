"""Messages are written with flags. For a Python program, this rewrites them to name its keywords."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

_OTHER_NAMES = {"dir": "folder", "refresh": "refresh=True", "no_semantic": "semantic=False"}
_PIECE = (  # compiled on first use, as every command imports this
    r"""`[^`]*`|: seine .*|(?<!\S)'[^']*'|(?<!\S)"[^"]*\""""  # a command, or a value that the user gave
    r"|(?<![^\s(])(?:(?P<globs>--exclude (?:'[^']*'|[^\s']*[*/]\S*)(?: --exclude (?:'[^']*'|\S+))*)"
    r"|(?P<passed>(?:with|needs|another|new) )?--(?P<name>[a-z][a-z0-9-]*)"
    r"(?: (?P<value>\d+(?![\w.])|none\b|(?<=scope )(?:path|host|domain|web)\b))?)"
)


def with_keywords(message: str) -> str:
    message = message.replace("the same command", "the same call")
    return re.sub(_PIECE, _reworded, message) if "--" in message else message


@contextmanager
def keyword_errors() -> Iterator[None]:
    """Reword the errors that are meant for the user."""
    try:
        yield
    except Exception as error:
        if hasattr(error, "exit_code"):
            error.args = tuple(with_keywords(each) if isinstance(each, str) else each for each in error.args)
        raise


def _reworded(found: re.Match[str]) -> str:
    if found["globs"]:
        return f"exclude={shlex.split(found['globs'])[1::2]}"
    if not found["name"]:
        return found[0]
    name, value, before = found["name"].replace("-", "_"), found["value"], found["passed"] or ""
    name = _OTHER_NAMES.get(name, name)
    if value:
        return f"{before}{name}={value if value.isdigit() else repr(value)}"
    return f"{before}{name}{'=' * (bool(before) and '=' not in name)}"
