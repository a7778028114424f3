"""Robots directives and meta refresh."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

ROBOTS_TOKEN = "seinebot"

# A word before a colon names the agent that what follows is for, unless it is one of these.
_TAKE_A_VALUE = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})
_WORD = re.compile(r"([\w*/.-]+)(\s*:(?!\d))?")
# The HTML standard's "shared declarative refresh steps", up to the URL.
_REFRESH = re.compile(
    r"\s*(?=[\d.])(\d*)[\d.]*(?:$|(?=[;,\s])\s*[;,]?\s*(?:url\s*=\s*)?(.*))",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Directives:
    noindex: bool = False
    nofollow: bool = False


@dataclass(frozen=True, slots=True)
class Refresh:
    immediate: bool
    href: str  # "" reloads the page


_UNRESTRICTED = Directives()


def robots_directives(values: Iterable[str]) -> Directives:
    """What X-Robots-Tag values or robots meta contents ask of us. The strictest wins."""
    words = {word for value in values for word in _words_for_us(value)}
    if not words:
        return _UNRESTRICTED
    return Directives(not words.isdisjoint(("noindex", "none")), not words.isdisjoint(("nofollow", "none")))


def _words_for_us(value: str) -> Iterable[str]:
    ours, is_value = True, False
    for word, colon in _WORD.findall(value.lower()):
        if colon and word not in _TAKE_A_VALUE:
            ours = word in (ROBOTS_TOKEN, "robots", "*")
        elif ours and not is_value:
            yield word
        is_value = bool(colon) and word in _TAKE_A_VALUE  # "max-image-preview: none" is not "none"


def read_refresh(content: str) -> Refresh | None:
    """The meaning of a meta refresh's content, or None where a browser would ignore it."""
    found = _REFRESH.match(content)
    if found is None:
        return None
    href = found[2] or ""
    if href.startswith(("'", '"')):
        href = href[1:].partition(href[0])[0]
    return Refresh(immediate=not found[1].strip("0"), href=href)
