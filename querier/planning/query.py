"""The compiled query: its terms, its postfix program, and the spellings that went into it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import NamedTuple, Protocol

from indexer import Token
from querier.kernels import layout

# The kinds of term.
STEM, PREFIX, FILTER = range(3)


@dataclass(slots=True)
class QueryTerm:
    """A leaf of the query. `weight` is how often it is asked for; a stop word among other words has none."""

    kind: int
    text: str  # of a filter: its field, a colon and its value
    field: int
    role: int = layout.SOUGHT
    weight: float = 0.0


class Mention(NamedTuple):
    """A word or phrase that the query asks for: its terms, and its position among the query's words."""

    terms: list[int]
    position: int


class SiteName(NamedTuple):
    word: str
    sites: list[int]


class Query(NamedTuple):
    terms: list[QueryTerm]
    program: list[int]
    is_flat: bool  # the terms' roles say all that the program does
    is_open: bool  # a page without any of the terms can match
    mentions: list[Mention]
    respellings: Sequence[Mention] = ()  # other spellings of words that some page has as they were typed
    site_names: Mapping[int, SiteName] = MappingProxyType({})  # by term
    takes_most: bool = False  # a page needs only most of the words

    def with_roles(self, roles: Mapping[int, int]) -> "Query":
        """The same query with other roles for some terms."""
        terms = [replace(term, role=roles.get(number, term.role)) for number, term in enumerate(self.terms)]
        return self._replace(terms=terms)


class Spelling(NamedTuple):
    """Another way to write a word of the query: a word or a phrase, or else a pattern for longer words."""

    tokens: list[Token]  # with a pattern, the parts that such a word brings to its page
    share: float  # of the typed word's weight
    stands_in: bool  # no page has the word as it was typed
    pattern: str = ""


class Speller(Protocol):
    def suffices(self, tokens: list[Token]) -> bool: ...

    def of(
        self, text: str, tokens: list[Token], before: Token | None, after: Token | None
    ) -> list[Spelling]: ...
