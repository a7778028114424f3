"""Extracted content of any media type, and text normalisation."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from parser.restrictions import UNRESTRICTED, Restrictions

# Soft hyphen, zero-width space, word joiner and stray BOM: unseen by a reader, so they must not split a word.
_UNSEEN = re.compile("[\xad\u200b\u2060\ufeff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


# These two are tuples because a page has a hundred of them, and a frozen dataclass is slow to make.
class Heading(NamedTuple):
    text: str
    anchor: str  # the id to link to, or ""
    offset: int  # where the heading starts in `Content.text`, in characters


class Link(NamedTuple):
    url: str
    text: str
    nofollow: bool = False


@dataclass(frozen=True, slots=True)
class Content:
    title: str = ""
    description: str = ""
    text: str = ""  # a line per block, other white space collapsed
    headings: tuple[Heading, ...] = ()
    links: tuple[Link, ...] = ()  # distinct, in document order, without jumps within the page
    canonical: str | None = None
    noindex: bool = False  # it says so, or it is only a stub that forwards to another page
    landmarks: tuple[tuple[int, int], ...] = ()  # ascending, disjoint [start, end) of landmarks in `text`
    restrictions: Restrictions = UNRESTRICTED


def one_line(text: str) -> str:
    """The text with single spaces for white space, and without control or invisible characters."""
    line = " ".join(text.replace("\u200b", "").split())  # Javadoc has one in every signature
    if line.isprintable():
        return line
    return " ".join(_CONTROL.sub(" ", _UNSEEN.sub("", line)).split())


def tidy_lines(text: str) -> str:
    """Each line as `one_line` gives it, without the empty ones."""
    return "\n".join(filter(None, map(one_line, text.splitlines())))
