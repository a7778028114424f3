"""HTML to text, with headings and landmarks."""

from itertools import chain, islice, repeat
from typing import NamedTuple

from turbohtml import Document, Element, Text

from parser.content import Heading, Link
from parser.html.dom.anchors import Anchors
from parser.html.dom.layout import TextRange, lay_out, tidied_ranges
from parser.html.dom.shaping import reshape
from parser.urls.href_cache import HrefResolver

_LABELS = {"h1": ["heading"], "nav": ["landmark"], "#data-nosnippet": ["nosnippet"]}
# Not the icon of a permalink, nor a picture of a formula that the page also gives as text.
_DESCRIBED_IMAGES = 'img[alt]:not([alt=""], [aria-hidden=true i], a[href^="#"] > *)'
_ANCHOR_TAGS = ("a", "span")
_MAX_WRAPPERS = 5  # DocBook puts a heading four elements below the section that has its id
_MAX_EMPTY_SIBLINGS = 20  # Sphinx puts an empty span before a heading for each of its labels


class Rendering(NamedTuple):
    """Fields of a `Content`."""

    text: str
    headings: tuple[Heading, ...]
    landmarks: tuple[TextRange, ...]
    links: tuple[Link, ...]
    nosnippet_ranges: tuple[TextRange, ...]


def render(document: Document, page_bytes: int, known: HrefResolver) -> Rendering:
    anchors, images = Anchors(document, page_bytes), document.select(_DESCRIBED_IMAGES)
    hidden = reshape(document)
    links = anchors.take_links(known)  # a menu that opens on a click is hidden, but its links count
    anchors.set_apart()
    for image in images:
        if image.parent and image not in hidden:
            image.insert_after(Text(f" {image.attr('alt')} "))
    for element in hidden:
        element.extract()
    text, spans = document.to_annotated_text(_LABELS)
    spans.sort()
    headings = [(start, end) for start, end, label in spans if label == "heading"]
    landmarks = [(start, end) for start, end, label in spans if label == "landmark"]
    elements = list(document.iter_elements("h1"))
    if len(elements) != len(headings):  # one without text has no span
        elements = [element for element in elements if element.to_text()]
    anchored = list(zip(headings, chain(map(_anchor_of, elements), repeat("")), strict=False))
    laid_out = lay_out(text, anchored, landmarks)
    withheld = [(start, end) for start, end, label in spans if label == "nosnippet"]
    return Rendering(*laid_out, links, tidied_ranges(text, laid_out[0], withheld) if withheld else ())


def text_without(document: Document, selector: str) -> str:
    for element in reshape(document):
        element.extract()
    return document.remove(selector).to_text()


def _id_of(element: Element) -> str | None:
    return element.attr("id") or (element.attr("name") if element.tag == "a" else None)


def _anchor_of(heading: Element) -> str:
    """The id of a heading, of what it opens, of an anchor in it, or of an empty anchor just before it."""
    if own := heading.attr("id"):
        return own
    for inner in heading.iter_elements(_ANCHOR_TAGS):
        if named := _id_of(inner):
            return named
    node, before = heading, ""
    for _ in range(_MAX_WRAPPERS):
        for sibling in islice(node.previous_siblings, _MAX_EMPTY_SIBLINGS):
            if sibling.text.strip():
                return before
            if not before and isinstance(sibling, Element) and sibling.tag in _ANCHOR_TAGS:
                before = _id_of(sibling) or ""
        parent = node.parent
        if not isinstance(parent, Element) or parent.tag == "body":
            break
        if opened := _id_of(parent):
            return opened
        node = parent
    return before
