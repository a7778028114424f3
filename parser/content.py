"""The document model: a page's text, with its structure as offsets into it. Also text normalisation."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import IntEnum
from typing import Any, NamedTuple

from parser.restrictions import UNRESTRICTED, Restrictions

#: [start, end) in characters.
TextRange = tuple[int, int]

#: The level of a named definition, below `h6`. One inside another is a level deeper.
DEFINITION = 7

#: Unseen, where a word was hyphenated at the end of a line. The index takes the halves for its parts.
WORD_BREAK = "\u2063"

# Soft hyphen, zero-width space, word joiner and stray BOM: unseen by a reader, so they must not split a word.
_UNSEEN = re.compile("[\xad\u200b\u2060\ufeff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_CONTROL_IN_CODE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


# These are tuples because a page has a hundred of them, and a frozen dataclass is slow to make.
class Heading(NamedTuple):
    """The start of a section: a heading, a named definition, or a page of a PDF, which has no text."""

    text: str
    anchor: str  # the fragment to link to, or ""
    offset: int  # where it starts in `Content.text`
    level: int = 1


class Link(NamedTuple):
    url: str
    text: str
    nofollow: bool = False


class BlockKind(IntEnum):
    PARAGRAPH = 0
    CODE = 1  # with its own line breaks and indentation
    LIST = 2  # a line for each item
    TABLE = 3  # a line for each row, with a tab between cells
    IMAGE = 4  # the description of an image that stands alone


class BlockRange(NamedTuple):
    kind: BlockKind
    start: int
    end: int


class ExtractOptions(NamedTuple):
    """Which of the parts that cost extra are wanted, and what is known of the page's site."""

    links: bool = True
    text: bool = True  # without this, the text and all that lies in it may be missing
    facts: bool = True  # language and date
    navigation: bool = True  # without this, each menu and footer is one line of the text
    main_content: bool = True  # without this, all the text counts as main content
    markdown: bool = False
    data: bool = False
    site_lines: frozenset[str] = frozenset()  # those that nearly all of its pages have
    word_breaks: bool = False  # whether the text of a PDF has `WORD_BREAK`
    for_search: bool = False  # leave out what the page keeps from search, and find `marked_content`
    excluded: str = ""  # with it, a CSS selector of more to leave out


PLAIN = ExtractOptions()
TEXT_ONLY = ExtractOptions(links=False, facts=False, main_content=False)


def no_data() -> dict[str, Any]:
    return {"jsonld": [], "microdata": [], "opengraph": {}}


@dataclass(frozen=True, slots=True)
class Content:
    """Ranges of `text` are ascending and disjoint, and hold whole lines."""

    title: str = ""
    description: str = ""
    text: str = ""  # a line for each paragraph; see `BlockKind` for the rest
    headings: tuple[Heading, ...] = ()
    links: tuple[Link, ...] = ()  # distinct, in document order, without jumps within the page
    canonical: str | None = None
    noindex: bool = False  # it says so, or it is only a stub that forwards to another page
    landmarks: tuple[TextRange, ...] = ()  # navigation, headers and footers that the markup names
    restrictions: Restrictions = UNRESTRICTED
    blocks: tuple[BlockRange, ...] = ()  # all but the paragraphs
    boilerplate: tuple[TextRange, ...] = ()  # all that is not main content
    declared_main: TextRange | None = None  # where the markup has its `main`
    marked_content: tuple[TextRange, ...] = ()  # what is main content beyond doubt; only for search
    has_exclusions: bool = False  # parts were left out for search, at the wish of the owner
    language: str = ""  # a BCP 47 tag
    published: date | None = None
    # On request: the main content as Markdown, cut before each of `headings`; and the structured data.
    markdown_parts: tuple[str, ...] = ()
    data: Mapping[str, Any] = field(default_factory=no_data)

    @property
    def main_text(self) -> str:
        images = [(start, end) for kind, start, end in self.blocks if kind is BlockKind.IMAGE]
        return _without(self.text, [*self.boilerplate, *images]) or _without(self.text, self.boilerplate)

    @property
    def markdown(self) -> str:
        return "".join(self.markdown_parts)


def _without(text: str, ranges: Iterable[TextRange]) -> str:
    kept = gaps(merged(sorted(ranges), 1), len(text), 1)
    return "\n".join([text[start:end] for start, end in kept])


def merged(ranges: Iterable[TextRange], separator: int) -> list[TextRange]:
    """The union of ranges in the order of their starts. Two that only a separator parts become one."""
    union: list[TextRange] = []
    for start, end in ranges:
        if union and start <= union[-1][1] + separator:
            if end > union[-1][1]:
                union[-1] = (union[-1][0], end)
        elif start < end:
            union.append((start, end))
    return union


def gaps(ranges: Iterable[TextRange], size: int, separator: int) -> list[TextRange]:
    """What disjoint ranges leave of [0, size), less the separators beside them."""
    found, position = [], 0
    for start, end in (*ranges, (size + separator, 0)):
        if position < start - separator:
            found.append((position, start - separator))
        position = end + separator
    return found


def navigation_ranges(landmarks: Iterable[TextRange], main: TextRange | None, size: int) -> list[TextRange]:
    """The landmarks, and what lies outside `main`, unless the page has most of its text there."""
    outside = gaps([main], size, 1) if main and 2 * (main[1] - main[0]) >= size else []
    return merged(sorted([*landmarks, *outside]), 1)


def one_line(text: str) -> str:
    """The text with single spaces for white space, and without control or invisible characters."""
    line = " ".join(text.replace("\u200b", "").split())  # Javadoc has one in every signature
    if line.isprintable():
        return line
    return " ".join(_CONTROL.sub(" ", _UNSEEN.sub("", line)).split())


def tidy_lines(text: str) -> str:
    """Each line as `one_line` gives it, without the empty ones."""
    return "\n".join(filter(None, map(one_line, text.splitlines())))


def without_controls(text: str) -> str:
    """The text with its white space, but without other control characters or invisible ones."""
    if text.replace("\n", " ").replace("\t", " ").isprintable():
        return text
    return _CONTROL_IN_CODE.sub(" ", _UNSEEN.sub("", text))
