"""The parser's one exception."""


class ParseError(Exception):
    """A body is damaged, locked, of a format we do not read, or past a limit. The message says which."""

    exit_code = 2
