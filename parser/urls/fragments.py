"""Fragment routes, such as `/#/guide` and `/#!guide`, which name pages; any other fragment names a place."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_ROUTE_MARKS = ("/", "!")
_HOME_ROUTES = frozenset({"/", "!", "!/"})
# How routers name a section: docsify by a parameter, and Vue, React and Angular by a second fragment.
_ANCHOR_PREFIXES = ("?id=", "#")
_SECTION_OF_ROUTE = re.compile(r"#[/!][^#?]*(?:(\?id=)|(?:\?[^#]*)?(#))(.+)")


def without_anchor(url: str) -> str:
    """A URL without its fragment, unless that is a route other than the application's first page."""
    document, _, fragment = url.partition("#")
    route = fragment.partition("#")[0]
    return f"{document}#{route}" if route.startswith(_ROUTE_MARKS) and route not in _HOME_ROUTES else document


def document_of(url: str) -> str:
    """What is requested for a URL. Only the page's scripts see its route."""
    return url.partition("#")[0]


def address_of(href: str) -> str:
    """The part of an href that decides which page it leads to."""
    address, _, fragment = href.partition("#")
    return href if len(fragment) > 1 and fragment[0] in _ROUTE_MARKS else address


def anchor_prefix(hrefs: Iterable[str], anchors: Iterable[str]) -> str:
    """What a page's own links put between a route and one of its anchors; "" if none does."""
    known, matches = set(map(unquote, anchors)), filter(None, map(_SECTION_OF_ROUTE.search, hrefs))
    return next((found[1] or found[2] for found in matches if unquote(found[3]) in known), "")


def section_link(url: str, anchor: str) -> str:
    """A router may take an anchor for part of its route, so a route gets only one with an `anchor_prefix`."""
    if "#" in url:
        return url + anchor if anchor.startswith(_ANCHOR_PREFIXES) else url
    if anchor.startswith(_ANCHOR_PREFIXES):  # the application's first page
        return f"{url}#/{anchor}"
    return f"{url}#{anchor}" if anchor else url
