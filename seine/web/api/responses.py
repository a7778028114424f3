"""Response schemas for /openapi.json. The tests check real responses against them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Error(BaseModel):
    error: str


class HitCopy(BaseModel):
    url: str
    version: str = Field(description="As its address has it; empty for a plain copy.")


class HitSection(BaseModel):
    heading: str
    link: str


class Hit(BaseModel):
    url: str = Field(description="For a local file, its path under /documents.")
    title: str
    snippet: str = Field(description="Plain text: escape it before you show it.")
    score: float
    description: str
    marks: list[tuple[int, int]] = Field(description="Start and end of each match, in code points.")
    heading: str = Field(description="That of the best section, which has the snippet.")
    link: str = Field(description="The URL with that heading's anchor.")
    sections: list[HitSection] = Field(description="Up to two more of the page's sections that match well.")
    copies: list[HitCopy] = Field(description="Up to 20 other versions and copies of the page.")
    explanation: dict[str, float] | None = None


class _Warned(BaseModel):
    warnings: list[str] = Field([], description="Parameters that were passed over. Absent if none was.")


class Results(_Warned):
    query: str
    total: int
    estimated: bool = Field(description="The total comes from a sample.")
    hits: list[Hit]
    offset: int
    relaxed: bool = Field(description="No page has all the words, so these have some.")
    with_all: int | None = Field(description="For a long query, how many results have all of its words.")
    suggestion: str | None = Field(description="The query as the index would spell it.")
    took_ms: float
    counts: dict[Literal["site", "type", "lang"], dict[str, int | None]] = Field(
        {}, description="On request: the total that each value would give; null where that takes too long."
    )


class Suggestions(_Warned):
    query: str
    suggestions: list[str] = Field(description="The text with its last word completed.")
    correction: str | None


class InstantSection(BaseModel):
    heading: list[tuple[str, bool]] = Field(description="Pieces of plain text, and whether each is a match.")
    link: str = Field(description="An http or https URL, or one that is relative to this server's root.")
    snippet: list[tuple[str, bool]]


class InstantPage(BaseModel):
    title: str
    sections: list[InstantSection] = Field(description="The best first, which alone has a snippet.")


class InstantResults(BaseModel):
    query: str = Field(description="What the text was taken for: itself, a completion or a correction.")
    total: int
    estimated: bool
    relaxed: bool
    pages: list[InstantPage]


class ListedSection(BaseModel):
    heading: str
    anchor: str


class PagePiece(BaseModel):
    url: str
    title: str
    section: str = Field(description="The heading of the section that was asked for.")
    markdown: str
    offset: int
    next_offset: int | None = Field(description="Where the next piece starts; null after the last.")
    total_chars: int
    digest: str = Field(description="Of the whole text, so it shows a change between pieces.")
    sections: list[ListedSection] = Field(description="In the first of several pieces.")


class WordHit(BaseModel):
    title: str
    desc: str
    url: str


class TermHit(BaseModel):
    URL: str
    TITLE: str
    DESCRIPTION: str
    TFIDF: float


class TermResults(BaseModel):
    HITS: list[TermHit]
    TERM: str


class CrawlAccepted(BaseModel):
    success: Literal["true"]
    host: str


class Paused(BaseModel):
    paused: bool


class Health(BaseModel):
    status: Literal["ok", "starting", "failing"]


class Status(BaseModel):
    """All that `seine status --json` prints, and the state of this server's index."""

    model_config = ConfigDict(extra="allow")

    state: Literal["running", "paused", "stopped", "finished", "empty"]
    incomplete: bool = Field(description="It is finished, but URLs are left on hosts that fail.")
    pages: int
    queued: int
    errors: int
    rate: float = Field(description="Pages a second.")
    waiting: str = Field(description="Why nothing is being fetched.")
    outcomes: dict[str, int]
    index: dict[str, Any]
    problems: list[str] = Field(description="Why the crawl or the indexer is waiting to be tried again.")


class Explanation(BaseModel):
    """What `seine why --json` prints."""

    model_config = ConfigDict(extra="allow")

    url: str
    outcome: str
    meaning: str
    rule: str
    search: str = Field(description="For a stored page, whether search has it, or why not.")
    linked_from: list[str] | None = Field(description="The pages that hold a dead URL; null if not yet read.")
    path: list[str] = Field(description="The links that led here from a seed.")
