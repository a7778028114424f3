"""Robots directives and meta refresh."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from parser.restrictions import UNRESTRICTED, Restrictions

ROBOTS_TOKEN = "seinebot"

# A word before a colon names the agent that what follows is for, unless it is one of these.
_TAKE_A_VALUE = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})
_WORD = re.compile(r"([\w*/.-]+)(\s*:(?!\d))?")
_CHARACTERS = re.compile(r"[\s:=]*(\d{1,9})\b")  # -1 is no limit
_ISO_DATE = re.compile(r"[\s:]*(\d{4}-\d\d-\d\d(?:[t ]\d\d:[\d:.]+\s?(?:z|[+-][\d:]+)?)?)")
# Up to the comma before the next directive. Others may follow the weekday, or come before the year.
_SPELLED_DATE = re.compile(r"[\s:]*(?:[a-z]+,)?([^,]*(?:,\s*\d{4}[^,]*)?)")
_MAX_VALUE_CHARS = 80
# The HTML standard's "shared declarative refresh steps", up to the URL.
_REFRESH = re.compile(
    r"\s*(?=[\d.])(\d*)[\d.]*(?:$|(?=[;,\s])\s*[;,]?\s*(?:url\s*=\s*)?(.*))",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Directives:
    noindex: bool = False
    nofollow: bool = False
    restrictions: Restrictions = UNRESTRICTED


@dataclass(frozen=True, slots=True)
class Refresh:
    immediate: bool
    href: str  # "" reloads the page


_UNRESTRICTED = Directives()


def robots_directives(values: Iterable[str]) -> Directives:
    """What X-Robots-Tag values or robots meta contents ask of us. The strictest wins."""
    words, restrictions = set(), UNRESTRICTED
    for value in values:
        for word, following in _words_for_us(value):
            words.add(word)
            restrictions |= _restriction(word, following)
    if not words:
        return _UNRESTRICTED
    noindex, nofollow = (not words.isdisjoint((word, "none")) for word in ("noindex", "nofollow"))
    return Directives(noindex, nofollow, restrictions)


def _words_for_us(value: str) -> Iterable[tuple[str, str]]:
    """Each with the text that follows it."""
    ours, is_value, value = True, False, value.lower()
    for found in _WORD.finditer(value):
        word, colon = found.groups()
        if colon and word not in _TAKE_A_VALUE:
            ours = word in (ROBOTS_TOKEN, "robots", "*")
        elif ours and not is_value:
            yield word, value[found.end() : found.end() + _MAX_VALUE_CHARS]
        is_value = bool(colon) and word in _TAKE_A_VALUE  # "max-image-preview: none" is not "none"


def _restriction(word: str, following: str) -> Restrictions:
    match word:
        case "noarchive":
            return Restrictions(noarchive=True)
        case "nosnippet":
            return Restrictions(max_snippet=0)
        case "max-snippet" if found := _CHARACTERS.match(following):
            return Restrictions(max_snippet=int(found[1]))
        case "unavailable_after":
            return Restrictions(unavailable_after=_time_in(following))
    return UNRESTRICTED


def _time_in(text: str) -> float | None:
    """The date of ISO 8601, RFC 822 or RFC 850 that a text starts with; in UTC unless it names a zone."""
    from email.utils import parsedate_to_datetime  # slow to load, and seldom needed

    with suppress(ValueError, OverflowError):
        if found := _ISO_DATE.match(text):
            moment = datetime.fromisoformat(found[1].strip().upper())
        else:
            spelled = _SPELLED_DATE.findall(text)[0]
            moment = parsedate_to_datetime(spelled if ":" in spelled else f"{spelled} 00:00")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def read_refresh(content: str) -> Refresh | None:
    """The meaning of a meta refresh's content, or None where a browser would ignore it."""
    found = _REFRESH.match(content)
    if found is None:
        return None
    href = found[2] or ""
    if href.startswith(("'", '"')):
        href = href[1:].partition(href[0])[0]
    return Refresh(immediate=not found[1].strip("0"), href=href)
