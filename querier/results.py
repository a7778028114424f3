"""Search results. All text is plain: whoever shows it escapes it."""

import sys
from typing import Any, NamedTuple

#: Start and end of each match, in characters.
Marks = tuple[tuple[int, int], ...]


class PageCopy(NamedTuple):
    """Another version or a copy of a result's page."""

    url: str
    version: str  # as its address has it, or ""
    path: str = ""  # as in `SearchHit`


class Opening(NamedTuple):
    """Where a result opens. By default, at the top of its page."""

    heading: str = ""
    anchor: str = ""
    positions: tuple[int, int] = (0, sys.maxsize)  # from which the snippet is taken
    others: tuple[tuple[str, str], ...] = ()  # headings and anchors
    in_content: bool = True  # some word of the query is outside the page's menus


class SectionLink(NamedTuple):
    heading: str
    link: str


class SearchHit(NamedTuple):
    url: str
    title: str
    description: str
    snippet: str
    marks: Marks
    heading: str  # of the best section, which has the snippet; "" for the top of the page
    link: str  # the URL with that heading's anchor
    score: float
    explanation: dict[str, float] | None = None  # parts that add up to the score
    path: str = ""  # of a local file: its folder's name and its path there
    noarchive: bool = False  # its owner wants no stored copy shown
    copies: tuple[PageCopy, ...] = ()
    sections: tuple[SectionLink, ...] = ()  # up to two more of the page's that match well

    def as_json(self) -> dict[str, Any]:
        fields = {
            "url": self.url,
            "title": self.title,
            "snippet": self.snippet,
            "score": self.score,
            "description": self.description,
            "marks": self.marks,
            "heading": self.heading,
            "link": self.link,
            "sections": [{"heading": heading, "link": link} for heading, link in self.sections],
            "copies": [{"url": each.url, "version": each.version} for each in self.copies],
        }
        return fields if self.explanation is None else {**fields, "explanation": self.explanation}


class SearchResults(NamedTuple):
    query: str
    total: int  # a group of duplicates counts once
    hits: list[SearchHit]
    offset: int = 0
    relaxed: bool = False  # no page has all the words, so these have some of them
    suggestion: str | None = None  # the query, spelled as the index would
    took_ms: float = 0.0
    estimated: bool = False  # the total comes from a sample
    with_all: int | None = None  # where pages with most of the words are results, how many have all

    def as_json(self) -> dict[str, Any]:
        return {
            "query": self.query,
            "total": self.total,
            "hits": [hit.as_json() for hit in self.hits],
            "estimated": self.estimated,
            "offset": self.offset,
            "relaxed": self.relaxed,
            "with_all": self.with_all,
            "suggestion": self.suggestion,
            "took_ms": self.took_ms,
        }
