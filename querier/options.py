"""What a caller may choose about a search, the limits on it, and the error for a query that breaks them."""

from enum import StrEnum

# Eight times the longest query of the public collections that ranking is measured on: room for a pasted paragraph.
MAX_QUERY_CHARS = 4096
MAX_QUERY_TERMS = 1024
MAX_NESTING = 64
# A prefix costs one pass over the postings of its words; one letter of a large English index stays below this.
MAX_PREFIX_WORDS = 100_000
# Each prefix holds a count for every page while the query runs.
MAX_PREFIXES = 64
MAX_RESULTS = 1_000_000_000  # memory follows the size of the index, not the number asked for


class Match(StrEnum):
    """What words that stand side by side mean."""

    AUTO = "auto"
    ALL = "all"
    ANY = "any"


class Syntax(StrEnum):
    INFIX = "infix"
    PREFIX = "prefix"
    WORDS = "words"


class Rank(StrEnum):
    DEFAULT = "default"
    BM25 = "bm25"
    TFIDF = "tfidf"
    TF = "tf"
    COUNT = "count"
    WEIGHTED = "weighted"


class QueryError(ValueError):
    """The query is past a limit, or is malformed and was to be read strictly.

    `position` is the offset of the character at fault, when one is.
    """

    exit_code = 2

    def __init__(self, problem: str, position: int | None = None) -> None:
        super().__init__(problem if position is None else f"{problem} (at character {position + 1})")
        self.position = position
