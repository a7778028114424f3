"""Links with their anchor text."""

from functools import partial
from typing import cast

from turbohtml import Document, Element

from parser.content import Link, one_line
from parser.urls.fragments import address_of
from parser.urls.href_cache import HrefResolver

_PERMALINK_SIGNS = frozenset({"¶", "#", "§", "🔗", "⚓", "∞", "\uf0c1"})
MAX_LINK_CHARS = 500  # an unclosed link can hold the rest of the page
# A browser reopens an unclosed link in every later block, so hrefs can add up to far more than their page.
MAX_REPEATED_HREF_CHARS = 100_000_000

_make_link = partial(tuple.__new__, Link)  # Link._make, without its Python frame


def links_of(document: Document, page_bytes: int, known: HrefResolver) -> tuple[Link, ...]:
    """The distinct links, without jumps within the page. Hidden ones count: a menu opens on a click."""
    anchors, nofollow = document.select("a[href]"), set(document.select("a[rel*=nofollow i]"))
    links: dict[tuple[str, str, bool], None] = {}
    near, far = known.near, known.far
    for anchor, href in zip(anchors, hrefs_of(anchors, page_bytes), strict=False):
        address = address_of(href) if "#" in href else href
        if href and not address:
            continue
        if url := near.get(address) or far.get(address) or known.learn(address, href):
            text = anchor.to_text()
            if len(text) < 2:
                if text in _PERMALINK_SIGNS and address != href:
                    continue
                text = text.strip() or label_of(anchor)
            if len(text) > MAX_LINK_CHARS or not text.isprintable():
                text = one_line(text[:MAX_LINK_CHARS])
            links[url, text, anchor in nofollow] = None
    return tuple(map(_make_link, links))


def remove_permalinks(document: Document) -> None:
    for anchor in document.select('a[href*="#"]'):
        if anchor.text.strip() in _PERMALINK_SIGNS:
            anchor.clear()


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


def label_of(anchor: Element) -> str:
    """What a link without text is called."""
    alts = " ".join([image.attr("alt") or "" for image in anchor.iter_elements("img")])
    label = alts.strip() or anchor.attr("aria-label") or anchor.attr("title") or ""
    return " ".join(label[:MAX_LINK_CHARS].split())
