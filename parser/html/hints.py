"""What class names and ids say of an element: web authors share a vocabulary for the parts of a page."""

import re
from functools import lru_cache

from parser.html.layout import Label

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Names that tell of something else: a post's categories, a layout's state, a utility class's condition.
_BESIDE_THE_POINT = re.compile(r"(?:tag|category|has|no|with|without|is)-|.*(?:[:\[]|embed)")
_SECTION = re.compile(r"\b(?:sect(?:ion|\d)|refentry|refsect\d|chapter|appendix)\b")
_WORDS_BY_HINT = {
    # The frame around every page, and what pops up over it.
    Label.FRAME: """nav navbar navigation menu submenu megamenu breadcrumb breadcrumbs footer navheader
        navfooter masthead topbar colophon cookie cookies consent gdpr onetrust modal popup popover dialog
        drawer flyout skip""",
    # These names also turn up on wrappers of the content.
    Label.FURNITURE: """rail newsletter subscribe subscription signup optin login share sharing social socials
        related recommended recommendations popular trending recent promo ad ads advert advertisement
        sponsored pagination pager prev byline bio author authors meta tags toolbar dropdown filter filters
        facets disclaimer disclosure copyright feedback postprofile avatar tooltip cart toc actions buttons
        nocontent noprint editsection search loading""",
    Label.SIDEBAR: "sidebar",  # in a book, a note beside the text
    Label.COMMENTS: "comment comments commentlist disqus respond",
    Label.CAPTION: "caption credit credits",
}
_HINT_BY_WORD = {word: hint for hint, words in _WORDS_BY_HINT.items() for word in words.split()}
_FOR_SCREEN_READERS = re.compile(r"sr-only|screen-reader|visually-?hidden", re.IGNORECASE)

HINTS = tuple(_WORDS_BY_HINT)
_REMEMBERED = 20_000


@lru_cache(_REMEMBERED)
def hint_of(names: str) -> str:
    """One of `HINTS` for an element's classes or its id, or ""."""
    return next(filter(None, map(_hint_of_name, names.split())), "")


@lru_cache(_REMEMBERED)
def _hint_of_name(name: str) -> str:
    if _FOR_SCREEN_READERS.match(name):
        return Label.FURNITURE
    words = _HINT_BY_WORD.keys() & " ".join(_WORDS.findall(name)).lower().split()
    if not words or _BESIDE_THE_POINT.match(name):
        return ""
    return min(map(_HINT_BY_WORD.__getitem__, words), key=HINTS.index)


def is_section(classes: str) -> bool:
    """The id of a section of a manual names its topic, which may well be cookies or comments."""
    return _SECTION.search(classes) is not None
