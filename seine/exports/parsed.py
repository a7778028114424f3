"""A page together with its text."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from checkpoint import Page
from parser import Content, Link, Restrictions, extract
from seine.extras import with_install_line


@dataclass(frozen=True)
class ParsedPage:
    """A current page of a crawl. If it could not be parsed, `error` says why, and its text is empty."""

    page: Page
    content: Content
    error: str = ""

    @classmethod
    def of(cls, page: Page) -> "ParsedPage":
        try:
            return cls(page, extract(page.body, page.content_type, page.url))
        except Exception as error:  # whatever one page does to a parser, the others are still exported
            return cls(page, Content(), str(error) or type(error).__name__)

    @property
    def url(self) -> str:
        return self.page.url

    @property
    def time(self) -> datetime:
        """When this body was fetched."""
        return datetime.fromtimestamp(self.page.time, UTC)

    @property
    def title(self) -> str:
        return self.content.title

    @property
    def description(self) -> str:
        return self.content.description

    @property
    def text(self) -> str:
        """The visible text, with a line break between blocks."""
        return self.content.text

    @property
    def links(self) -> tuple[Link, ...]:
        """Each distinct link, in the order of the page."""
        return self.content.links

    @property
    def status(self) -> int:
        return self.page.status

    @property
    def depth(self) -> int:
        return self.page.depth

    @property
    def headers(self) -> list[tuple[str, str]]:
        return self.page.headers

    @property
    def body(self) -> bytes:
        """As served, after content decoding."""
        return self.page.body

    @property
    def restrictions(self) -> Restrictions:
        """Whether it is private, and its owner's wishes from meta tags and headers."""
        return self.content.restrictions | self.page.labels.restrictions

    @property
    def content_signals(self) -> str:
        """What robots.txt said of its use, such as "ai-train=no, search=yes"."""
        return self.page.labels.content_signals

    def label_fields(self) -> dict[str, Any]:
        """Further columns, of which a page has only those that apply to it."""
        signals = {"content_signals": self.content_signals} if self.content_signals else {}
        return self.restrictions.as_json() | signals

    @property
    def problem(self) -> str:
        """A message if the page could not be parsed."""
        return self.error and with_install_line(f"could not parse {self.url}: {self.error}")

    def __repr__(self) -> str:
        return f"<page {self.url} {self.title!r}>"

    def row(self) -> dict[str, Any]:
        """The columns of the `jsonl` and `parquet` exports."""
        return {
            "url": self.url,
            "time": self.time,
            "status": self.status,
            "content_type": self.page.content_type,
            "title": self.title,
            "description": self.description,
            "text": self.text,
            "digest": self.page.digest.hex(),
            "depth": self.depth,
        }
