"""Query syntax tree, before text analysis."""

from dataclasses import dataclass
from enum import StrEnum


class Field(StrEnum):
    TITLE = "title"
    URL = "url"
    SITE = "site"
    TYPE = "type"
    LANG = "lang"
    AFTER = "after"
    BEFORE = "before"

    @property
    def is_filter(self) -> bool:
        """Whether it chooses pages by what they are, and not by their words."""
        return self not in (Field.TITLE, Field.URL)


@dataclass(slots=True)
class TextQuery:
    """A word as it was typed, or the inside of a pair of quotes. `start` is its offset in the query."""

    text: str
    start: int
    quoted: bool = False
    prefix: bool = False
    is_synonym: bool = False  # it is read as if quoted, but has other spellings


@dataclass(slots=True)
class Adjacent:
    """Parts that stand side by side. The match mode decides whether a page needs all of them."""

    parts: list["Node"]


@dataclass(slots=True)
class And:
    parts: list["Node"]


@dataclass(slots=True)
class Or:
    parts: list["Node"]


@dataclass(slots=True)
class Not:
    part: "Node"


@dataclass(slots=True)
class Boost:
    part: "Node"


@dataclass(slots=True)
class FieldQuery:
    field: Field
    part: "Node"


Node = TextQuery | Adjacent | And | Or | Not | Boost | FieldQuery
