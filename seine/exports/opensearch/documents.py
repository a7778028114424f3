"""A page as a document of the index. Pure code, which runs in the export's workers."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from checkpoint import Page
from indexer.document import kind_of
from parser import Content, ExtractOptions, Restrictions, Section, extract, host_of, section_link, sections_of
from parser.content import TextRange, merged
from parser.urls.hosts import port_of
from querier.ranking.names import SectionWords
from seine.exports.output import json_bytes
from seine.exports.passages import SAFE_IN_FRAGMENT

MAX_TEXT_CHARS = (
    4_000_000  # a long book. With its sections' fields, a document stays under a request's 100 MB.
)
MAX_SECTIONS = 5000  # `index.mapping.nested_objects.limit` is 10,000. The text of the rest is in a last one.
_MAX_LABEL_CHARS = 300  # of a title, a heading or an anchor, which sections repeat
_MAX_DESCRIPTION_CHARS = 2000
_LAST_DATE_S = 253_402_300_799  # the end of the year 9999
_MASK = "\0"  # which no extracted text holds
_MASKED_RUN = re.compile("\0[\0\n]*")
_FOR_SEARCH = ExtractOptions(links=False, navigation=False, for_search=True)


class Rendered(NamedTuple):
    fields: bytes | None  # a JSON object, or None for a page that asks not to be indexed
    problem: str = ""  # why it has no text
    is_cut: bool = False


def site_names(host: str) -> list[str]:
    """Each name under which a block or a filter covers a host: its parents, with and without its port."""
    labels, port = host.split("."), f":{port_of(host)}"
    parents = [".".join(labels[start:]) for start in range(len(labels))]
    return list(dict.fromkeys([*parents, *(each.removesuffix(port) for each in parents)]))


def render(page: Page, excluded: str) -> Rendered:
    """`excluded` is a CSS selector of what the crawl's owner keeps out of search."""
    try:
        content = extract(page.body, page.content_type, page.url, _FOR_SEARCH._replace(excluded=excluded))
    except Exception as error:  # whatever one page does to a parser, the others are still exported
        return unparsed(page, str(error) or type(error).__name__)
    if content.noindex:
        return Rendered(None)
    return Rendered(json_bytes(_fields(page, content)), is_cut=len(content.text) > MAX_TEXT_CHARS)


def unparsed(page: Page, reason: str) -> Rendered:
    return Rendered(json_bytes(_fields(page, Content())), f"could not parse {page.url}: {reason}")


def _fields(page: Page, content: Content) -> dict[str, Any]:
    wishes = content.restrictions | page.labels.restrictions
    fields = {
        "url": page.url,
        "site": site_names(host_of(page.url)),
        "title": content.title[:_MAX_LABEL_CHARS],
        "description": content.description[:_MAX_DESCRIPTION_CHARS][: wishes.max_snippet],
        "type": kind_of(page.content_type, page.url, page.body),
        "language": list(dict.fromkeys(filter(None, [content.language, content.language.partition("-")[0]]))),
        "published": content.published and content.published.isoformat(),
        "time": datetime.fromtimestamp(page.time, UTC).isoformat(timespec="seconds"),
        "content_signals": page.labels.content_signals,
        "sections": _sections(page.url, content, wishes),
    }
    marks = wishes._replace(nosnippet_ranges=()).as_json()
    if wishes.unavailable_after is not None:
        marks["unavailable_after"] = int(min(max(wishes.unavailable_after, 0), _LAST_DATE_S))
    return {name: value for name, value in fields.items() if value} | marks


def _sections(url: str, content: Content, wishes: Restrictions) -> list[dict[str, Any]]:
    """Those of the main content, and a last one with all other text, which is searched but never shown."""
    whole = sections_of(content)
    hidden = [(0, len(content.text))] if wishes.max_snippet is not None else wishes.nosnippet_ranges
    public = sections_of(replace(content, text=_masked(content.text, hidden))) if hidden else whole
    title, room = content.title[:_MAX_LABEL_CHARS], MAX_TEXT_CHARS
    sections: list[dict[str, Any]] = []
    for section, shown in zip(whole[:MAX_SECTIONS], public, strict=False):
        text, open_text = section.text[:room], shown.text[:room]
        fields = _names(url, title, section, is_first=not sections)
        if open_text == text:
            fields["text"] = text
        else:
            fields["text"], fields["withheld"] = _apart(text, open_text)
        if section.heading and section.heading in " ".join(fields["text"][: 2 * _MAX_LABEL_CHARS].split()):
            fields["heading"] = section.heading[:_MAX_LABEL_CHARS]
        sections.append(fields)
        if (room := room - len(text)) <= 0:
            return sections
    rest = [content.description[:_MAX_DESCRIPTION_CHARS], *(each.text for each in whole[MAX_SECTIONS:])]
    rest += [content.text[start:end] for start, end in content.boilerplate]
    if (text := "\n".join(filter(None, rest))[:room]) or not sections:
        sections.append({"link": url, "context": [title] if sections else [title, url], "withheld": text})
    return sections


def _names(url: str, title: str, section: Section, is_first: bool) -> dict[str, Any]:
    """The fields by which the template tells that a query names this section."""
    heading = section.heading[:_MAX_LABEL_CHARS] or title * is_first
    words = SectionWords(title, heading, section.anchor)
    above = [each[:_MAX_LABEL_CHARS] for each in section.path[: -1 if section.heading else None]]
    anchor = section.anchor if len(section.anchor) <= 4 * _MAX_LABEL_CHARS else ""
    name = " ".join(sorted(words.name))
    return {
        "link": section_link(url, quote(anchor, SAFE_IN_FRAGMENT, errors="replace")),
        "name": name,
        "name_words": max(words.size, 1),
        "last_word": words.last,
        "anchor": " ".join(words.anchor),
        "context": list(dict.fromkeys([title, *above, heading])),
        "page_name": " ".join(sorted(words.page)),
        "host": host_of(url),
        "aliases": list(filter(None, {name: 0, " ".join(words.anchor[-2:]): 0})),
    }


def _masked(text: str, ranges: Iterable[TextRange]) -> str:
    """The text with its lines as they were, and `_MASK` for all else within the ranges."""
    pieces, done = [], 0
    for start, end in merged(sorted(ranges), 0):
        pieces += [text[done:start], "\n".join([_MASK * len(line) for line in text[start:end].split("\n")])]
        done = end
    return "".join([*pieces, text[done:]])


def _apart(text: str, masked: str) -> tuple[str, str]:
    """What may be shown of a text, and what may not."""
    withheld = [text[found.start() : found.end()] for found in _MASKED_RUN.finditer(masked)]
    return _MASKED_RUN.sub(" ", masked).strip(), "\n".join(withheld)
