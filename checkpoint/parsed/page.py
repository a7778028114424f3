"""A stored page with its views, each extracted on first use."""

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from functools import cached_property
from operator import itemgetter
from typing import Any

from checkpoint.log.records import Page
from checkpoint.parsed.views import MAIN_VIEWS, WHOLE_PAGE, View, extraction_for, options_for
from parser import (
    Content,
    Elements,
    Link,
    MediaKind,
    Restrictions,
    Section,
    SelectorTree,
    extract,
    media_kind_of,
    sections_of,
)
from parser.content import TextRange

DEFAULT_COLUMNS = ("url", "time", "status", "content_type", "title", "description", "text", "digest", "depth")


def _no_site_lines(_url: str) -> frozenset[str]:
    return frozenset()


def _lies_within(inner: TextRange, ranges: Sequence[TextRange]) -> bool:
    before = bisect_right(ranges, inner[0], key=itemgetter(0))
    return before > 0 and inner[1] <= ranges[before - 1][1]


class ParsedPage:
    """A current page of a crawl. If it could not be parsed, `error` says why, and its views are empty.

    `planned` names the views that will be used, so that as few extractions as can be give just those.
    """

    def __init__(
        self,
        page: Page,
        planned: View | None = None,
        site_lines: Callable[[str], frozenset[str]] = _no_site_lines,
    ) -> None:
        self.page, self._planned, self._lines_of, self._error = page, planned, site_lines, ""
        self._extracted: dict[View, Content] = {}
        self._tree: SelectorTree | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the lines of the page's site, in place of the means to find them."""
        is_needed = self._planned is None or self._planned & MAIN_VIEWS
        lines = self._site_lines if is_needed else frozenset()
        return vars(self) | {"_site_lines": lines, "_lines_of": _no_site_lines, "_tree": None}

    @cached_property
    def _site_lines(self) -> frozenset[str]:
        return self._lines_of(self.url)

    def _read(self, view: View) -> Content:
        views = extraction_for(view, self._planned)
        if views is View.HEAD and WHOLE_PAGE in self._extracted:
            views = WHOLE_PAGE
        if views not in self._extracted:
            options, content = options_for(views), Content()
            if options.main_content:
                options = options._replace(site_lines=self._site_lines)
            try:
                if not self._error:
                    content = extract(self.body, self.content_type, self.url, options)
            except Exception as error:  # whatever one page does to a parser, the others are still exported
                self._error = str(error) or type(error).__name__
            self._extracted[views] = content
        return self._extracted[views]

    def give_up(self, reason: str) -> None:
        """Keep the page from any parser."""
        self._error = reason

    @property
    def is_given_up(self) -> bool:
        return bool(self._error)

    @property
    def url(self) -> str:
        return self.page.url

    @property
    def time(self) -> datetime:
        """When this body was fetched."""
        return datetime.fromtimestamp(self.page.time, UTC)

    @property
    def status(self) -> int:
        return self.page.status

    @property
    def content_type(self) -> str:
        return self.page.content_type

    @property
    def digest(self) -> str:
        return self.page.digest.hex()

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
    def content(self) -> Content:
        """The whole page, with its menus."""
        return self._read(View.TEXT)

    @property
    def title(self) -> str:
        return self._read(View.HEAD).title

    @property
    def description(self) -> str:
        return self._read(View.HEAD).description

    @property
    def text(self) -> str:
        """The visible text, with a line break between blocks."""
        return self.content.text

    @property
    def links(self) -> tuple[Link, ...]:
        """Each distinct link, in the order of the page."""
        return self._read(View.LINKS).links

    @cached_property
    def main_text(self) -> str:
        return self._read(View.MAIN_TEXT).main_text

    @cached_property
    def markdown(self) -> str:
        return self._read(View.MARKDOWN).markdown

    @cached_property
    def sections(self) -> list[Section]:
        return sections_of(self._read(View.MARKDOWN))

    @property
    def language(self) -> str:
        return self._read(View.LANGUAGE).language

    @property
    def published(self) -> date | None:
        return self._read(View.PUBLISHED).published

    @cached_property
    def data(self) -> dict[str, Any]:
        """As strict JSON has it, in which a number too large for a float is null."""
        return dict(json.loads(json.dumps(self._read(View.DATA).data), parse_constant=lambda _: None))

    def json(self) -> Any:
        """The value of a JSON response. Raises ValueError for any other body."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{self.url} is not JSON: {error}") from None

    def css(self, selector: str) -> Elements:
        """The elements that match, in the order of the page. Only HTML has any."""
        tree = self._html_tree()
        return tree.css(selector) if tree else Elements()

    def xpath(self, expression: str, **variables: str | float | bool) -> Any:
        """The elements and strings that match, or the value of a function such as `count()`."""
        tree = self._html_tree()
        found = (tree or SelectorTree()).xpath(expression, **variables)
        return found if tree or not isinstance(found, list) else Elements()

    def _html_tree(self) -> SelectorTree | None:
        if not (self._tree or self._error):
            url, content_type, body = self.page.url, self.page.content_type, self.page.body
            if media_kind_of(content_type, url, body) is MediaKind.HTML:
                self._tree = SelectorTree(body, content_type)
        return self._tree

    @property
    def restrictions(self) -> Restrictions:
        """Whether it is private, and its owner's wishes from meta tags and headers."""
        return self._read(View.HEAD).restrictions | self.page.labels.restrictions

    @property
    def content_signals(self) -> str:
        """What robots.txt said of its use, such as "ai-train=no, search=yes"."""
        return self.page.labels.content_signals

    def label_fields(self) -> dict[str, Any]:
        """Further columns, of which a page has only those that apply to it and to the planned views."""
        planned = View.TEXT if self._planned is None else self._planned
        wishes = self.restrictions if planned else self.page.labels.restrictions
        if wishes.nosnippet_ranges and View.TEXT not in planned:
            # The ranges are places in `text`. Without it, one in the main content withholds the whole.
            omitted = self._read(View.HEAD).boilerplate
            if not all(_lies_within(each, omitted) for each in wishes.nosnippet_ranges):
                wishes = wishes._replace(max_snippet=0)
            wishes = wishes._replace(nosnippet_ranges=())
        signals = {"content_signals": self.content_signals} if self.content_signals else {}
        return wishes.as_json() | signals

    @property
    def error(self) -> str:
        self._read(View.HEAD if self._planned else View.TEXT)
        return self._error

    @property
    def problem(self) -> str:
        """A message if a view that was used could not be extracted."""
        return self._error and f"could not parse {self.url}: {self._error}"

    def __repr__(self) -> str:
        return f"<page {self.url} {self.title!r}>"

    def row(self) -> dict[str, Any]:
        """The default columns of the `jsonl`, `parquet` and `csv` exports."""
        self._read(View.TEXT)  # first, as it gives the title too
        return {name: getattr(self, name) for name in DEFAULT_COLUMNS}
