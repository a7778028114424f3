"""Indexing errors, with their exit codes."""


class IndexFailure(Exception):
    """An index cannot be built or read."""

    exit_code = 1


class CorruptIndexError(IndexFailure):
    """A file of the index is missing or does not match its checksum."""


class IndexInputError(IndexFailure):
    """A source, a language or a folder that cannot be used as it was given."""

    exit_code = 2

    @classmethod
    def missing(cls, source: object) -> "IndexInputError":
        return cls(
            f"The source {source} is missing, so the index was left as it is. "
            "Put it back, or drop its pages with `seine index --forget PATH`."
        )
