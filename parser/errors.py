"""The parser's exceptions: a bad body is the site's fault, and a bad selector the user's."""


class ParseError(Exception):
    """A body is damaged, locked, of a format we do not read, or past a limit. The message says which."""

    exit_code = 2


class BadInput(Exception):
    """A flag, setting, file, address or selector that the user can correct."""

    __module__ = "seine"  # its public name; it is defined here because hooks use selectors inside the crawler
    exit_code = 2
