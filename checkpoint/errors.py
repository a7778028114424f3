"""The base class of the log's exceptions."""


class CheckpointError(Exception):
    """The log cannot be used, through no fault of Seine's."""

    exit_code = 1
