"""Links with their anchor text."""

from functools import partial
from typing import cast

from turbohtml import Document, Element, Text

from parser.content import Link, one_line
from parser.urls.href_cache import HrefResolver

_PERMALINK_SIGNS = frozenset({"¶", "#", "§", "🔗", "⚓", "∞", "\uf0c1"})
_MAX_LINK_CHARS = 500  # an unclosed link can hold the rest of the page
# A browser reopens an unclosed link in every later block, so hrefs can add up to far more than their page.
MAX_REPEATED_HREF_CHARS = 100_000_000

_make_link = partial(tuple.__new__, Link)  # Link._make, without its Python frame


class Anchors:
    """Found while the tree is still indexed, and read once it has been reshaped."""

    def __init__(self, document: Document, page_bytes: int) -> None:
        self._all = document.select("a[href]")
        self._page_bytes = page_bytes
        self._nofollow = set(document.select("a[rel*=nofollow i]"))
        self._after_a_link = document.select('a[href]:not([href=""]) + a[href]')

    def take_links(self, known: HrefResolver) -> tuple[Link, ...]:
        """The distinct links, without jumps within the page. Permalink signs leave the tree."""
        links: dict[tuple[str, str, bool], None] = {}
        near, far, nofollow = known.near, known.far, self._nofollow
        for anchor, href in zip(self._all, hrefs_of(self._all, self._page_bytes), strict=False):
            text = anchor.to_text()
            if len(text) < 2:
                if text in _PERMALINK_SIGNS and "#" in href:
                    anchor.clear()
                    continue
                text = text.strip() or _label(anchor)
            address = href.partition("#")[0] if "#" in href else href
            if href and not address:
                continue
            if url := near.get(address) or far.get(address) or known.learn(address, href):
                if len(text) > _MAX_LINK_CHARS or not text.isprintable():
                    text = one_line(text[:_MAX_LINK_CHARS])
                links[url, text, anchor in nofollow] = None
        return tuple(map(_make_link, links))

    def set_apart(self) -> None:
        """Put spaces into a row of links that only a style sheet sets apart."""
        for anchor in self._after_a_link:
            if type(anchor.previous_sibling) is Element and anchor.to_text()[:1].isalnum():
                anchor.insert_before(Text(" "))


def hrefs_of(anchors: list[Element], page_bytes: int) -> list[str]:
    """The href of each anchor, as far as MAX_REPEATED_HREF_CHARS allows."""
    hrefs: list[str] = []
    room = page_bytes + MAX_REPEATED_HREF_CHARS
    step = 1 + MAX_REPEATED_HREF_CHARS // (page_bytes + 1)  # most pages take one step, and need no sum
    for start in range(0, len(anchors), step):
        if start and (room := room - sum(map(len, hrefs[-step:]))) < 0:
            break
        # `attrs` is faster than `attr`.
        hrefs += cast("list[str]", [anchor.attrs["href"] for anchor in anchors[start : start + step]])
    return hrefs


def _label(anchor: Element) -> str:
    """What a link without text is called."""
    alts = " ".join([image.attr("alt") or "" for image in anchor.iter_elements("img")])
    label = alts.strip() or anchor.attr("aria-label") or anchor.attr("title") or ""
    return " ".join(label[:_MAX_LINK_CHARS].split())
