"""What a caller may choose about a search, the limits on it, and the error for a query that breaks them."""

from enum import StrEnum

MAX_QUERY_CHARS = 10_000  # a pasted page of text
MAX_QUERY_TERMS = 1024  # different words; that much English has about 700
MAX_NESTING = 64
MAX_PREFIX_WORDS = 200_000  # seven times what one letter stands for in 22,000 pages of documentation
MAX_PREFIXES = 64  # each costs a pass over all pages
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
