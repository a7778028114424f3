"""Errors meant for the user. The command line prints any exception that has an `exit_code` as one line."""


class BadInput(Exception):
    """A flag, setting, file or address that the user can correct."""

    exit_code = 2


class Failure(Exception):
    """The work could not be done."""

    exit_code = 1
