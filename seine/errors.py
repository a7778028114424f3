"""Errors meant for the user. The command line prints any exception that has an `exit_code` as one line."""

from parser.errors import BadInput

__all__ = ["BadInput", "Failure"]


class Failure(Exception):
    """The work could not be done."""

    exit_code = 1
