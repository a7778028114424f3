"""The columns of `jsonl`, `parquet` and `csv`: attributes of a page, and what CSS selectors match."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from checkpoint import SegmentSelection
from checkpoint.parsed.page import DEFAULT_COLUMNS, ParsedPage
from checkpoint.parsed.views import NO_VIEW, View
from parser import Restrictions, SelectorTree
from seine.errors import BadInput
from seine.exports.output import json_bytes
from seine.exports.removals import REMOVAL_COLUMNS

_VIEW_OF = dict.fromkeys(DEFAULT_COLUMNS, NO_VIEW) | {
    "title": View.HEAD,
    "description": View.HEAD,
    "text": View.TEXT,
    "main_text": View.MAIN_TEXT,
    "markdown": View.MARKDOWN,
    "language": View.LANGUAGE,
    "published": View.PUBLISHED,
    "data": View.DATA,
}
COLUMN_NAMES = tuple(_VIEW_OF)
_LABELS = ("private", "content_signals")
_SELECT = re.compile(r"\s*(\w[\w.-]*)\s*=(.*?)(?:::attr\(([^\s()]+)\))?\s*", re.DOTALL)
# Matches can lie inside each other, and so add up to far more than their page.
_MAX_SELECTED_CHARS = 16_000_000


class _Selector(NamedTuple):
    css: str
    attribute: str | None  # in place of the text

    def values(self, page: ParsedPage) -> Iterator[str]:
        room = _MAX_SELECTED_CHARS
        for element in page.css(self.css):
            value = element.attrs.get(self.attribute) if self.attribute else element.text
            if value is not None:
                yield value[:room]
                if (room := room - len(value)) <= 0:
                    return


@dataclass(frozen=True)
class Columns:
    names: Sequence[str] = DEFAULT_COLUMNS
    selectors: Mapping[str, _Selector] = field(default_factory=dict)  # by the name of their column

    @classmethod
    def named(cls, lists: Sequence[str], selects: Sequence[str]) -> "Columns":
        """From the values of `--columns` and `--select`. Raises BadInput."""
        names = [name.strip() for each in lists for name in each.split(",")] or list(DEFAULT_COLUMNS)
        selectors: dict[str, _Selector] = {}
        for name, selector in map(_read_select, selects):
            if name in {*_VIEW_OF, *_LABELS, *REMOVAL_COLUMNS, *Restrictions._fields, *selectors}:
                raise BadInput(f"--select: there is a column {name!r} already; choose another name")
            selectors[name] = selector
        for name in names:
            if name not in _VIEW_OF and name not in selectors:
                raise BadInput(f"--columns: {name!r} is not a column: choose from {', '.join(COLUMN_NAMES)}")
        return cls(list(dict.fromkeys([*names, *selectors])), selectors)

    def with_labels_of(self, parts: Sequence[SegmentSelection]) -> "Columns":
        """For a format whose rows all have the same columns: with the labels, if any page has one."""
        if any(each.private or each.content_signals for part in parts for each in part.labels.values()):
            return replace(self, names=[*self.names, *_LABELS])
        return self

    def with_url(self) -> "Columns":
        return self if "url" in self.names else replace(self, names=["url", *self.names])

    def with_removals(self) -> "Columns":
        """For a format whose rows all have the same columns."""
        return replace(self, names=[*self.names, *REMOVAL_COLUMNS])

    @property
    def views(self) -> View:
        """What a selector matches is of the page, so it goes with the owner's wishes in the head."""
        views = (_VIEW_OF.get(name, NO_VIEW) for name in self.names)
        return reduce(or_, views, View.HEAD if self.selectors else NO_VIEW)

    def row(self, page: ParsedPage) -> dict[str, Any]:
        return {name: self._value(name, page) for name in self.names}

    def flat_row(self, page: ParsedPage) -> dict[str, Any]:
        """With `data` as the text of its JSON."""
        row = self.row(page)
        return row | {"data": json_bytes(row["data"]).decode()} if "data" in row else row

    def _value(self, name: str, page: ParsedPage) -> Any:
        if name in self.selectors:
            return list(self.selectors[name].values(page))
        if name in REMOVAL_COLUMNS:
            return False if name == "removed" else None
        return page.page.labels.private if name == "private" else getattr(page, name)


USUAL = Columns()


def _read_select(text: str) -> tuple[str, _Selector]:
    if not (found := _SELECT.fullmatch(text)):
        raise BadInput(f"--select should be NAME=CSS, such as price=.price, not {text!r}")
    name, css, attribute = found.groups()
    css = css.removesuffix("::text")  # as Scrapy's users write it
    try:
        SelectorTree().css(css)
    except BadInput as error:
        raise BadInput(f"--select {name}: {error}") from None
    return name, _Selector(css, attribute and attribute.lower())
