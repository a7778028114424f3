"""Search results. All text is plain: whoever shows it escapes it."""

from typing import Any, NamedTuple

#: Start and end of each match, in characters.
Marks = tuple[tuple[int, int], ...]


class PageCopy(NamedTuple):
    """Another version or a copy of a result's page."""

    url: str
    version: str  # as its address has it, or ""
    path: str = ""  # as in `SearchHit`


class SearchHit(NamedTuple):
    url: str
    title: str
    description: str
    snippet: str
    marks: Marks
    heading: str  # the one above the snippet, or ""
    link: str  # the URL with that heading's anchor
    score: float
    explanation: dict[str, float] | None = None  # parts that add up to the score
    path: str = ""  # of a local file: its folder's name and its path there
    noarchive: bool = False  # its owner wants no stored copy shown
    copies: tuple[PageCopy, ...] = ()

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

    def as_json(self) -> dict[str, Any]:
        return {
            "query": self.query,
            "total": self.total,
            "hits": [hit.as_json() for hit in self.hits],
            "estimated": self.estimated,
            "offset": self.offset,
            "relaxed": self.relaxed,
            "suggestion": self.suggestion,
            "took_ms": self.took_ms,
        }
