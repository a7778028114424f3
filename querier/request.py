"""Search request: options, limits, and `QueryError`."""

from dataclasses import KW_ONLY, dataclass
from datetime import date
from enum import StrEnum
from typing import TypeVar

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


_Choice = TypeVar("_Choice", Match, Syntax, Rank)


def _chosen(kind: type[_Choice], name: str) -> _Choice:
    try:
        return name if type(name) is kind else kind(name)
    except ValueError:
        raise QueryError(f"{kind.__name__.lower()} must be one of {', '.join(kind)}, not {name!r}") from None


@dataclass(slots=True)
class SearchRequest:
    """A search as the caller put it. The options are the flags of `seine search`; choices may be strings."""

    text: str
    _: KW_ONLY
    limit: int = 10
    offset: int = 0
    match: Match = Match.AUTO
    syntax: Syntax = Syntax.INFIX
    partial: bool = False
    strict: bool = False
    rank: Rank = Rank.DEFAULT
    site: str | None = None
    type: str | None = None
    lang: str | None = None
    after: date | str | None = None
    before: date | str | None = None

    def __post_init__(self) -> None:
        if self.limit < 0 or self.offset < 0 or self.offset + self.limit > MAX_RESULTS:
            raise QueryError(f"limit and offset must be 0 or more, and add up to {MAX_RESULTS:,} at most")
        self.match, self.syntax = _chosen(Match, self.match), _chosen(Syntax, self.syntax)
        self.rank = _chosen(Rank, self.rank)

    @property
    def page(self) -> slice:
        return slice(self.offset, self.offset + self.limit)
