"""The links of a tree, with their text."""

from typing import cast

from turbohtml import Document, Element, Text

_PERMALINK_SIGNS = frozenset({"¶", "#", "§", "🔗", "⚓", "∞", "\uf0c1"})
_MAX_LINK_CHARS = 500  # an unclosed link can hold the rest of the page


def hrefs_of(anchors: list[Element]) -> list[str]:
    return cast("list[str]", [anchor.attrs["href"] for anchor in anchors])  # a third faster than `attr`


def read_anchors(document: Document) -> list[tuple[str, str, bool]]:
    anchors = []
    for anchor in document.iter_elements("a"):
        href = anchor.attr("href")
        if href is None:
            continue
        text = anchor.to_text()[:_MAX_LINK_CHARS]
        if text in _PERMALINK_SIGNS and "#" in href:
            anchor.clear()
            continue
        before = anchor.previous_sibling
        if type(before) is Element and before.tag == "a" and text[:1].isalnum() and before.attr("href"):
            anchor.insert_before(Text(" "))  # a row of links that only a style sheet sets apart
        address, jumps, _ = href.partition("#")
        if address or not jumps:
            rel = anchor.attr("rel")
            nofollow = rel is not None and "nofollow" in rel.lower()
            anchors.append((address, text or _label(anchor), nofollow))
    return anchors


def _label(anchor: Element) -> str:
    """What a link without text is called."""
    alts = " ".join(image.attr("alt") or "" for image in anchor.iter_elements("img"))
    label = alts.strip() or anchor.attr("aria-label") or anchor.attr("title") or ""
    return " ".join(label[:_MAX_LINK_CHARS].split())
