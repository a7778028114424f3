"""The text of a tree, with the places of its headings and landmarks."""

from typing import NamedTuple

from turbohtml import Document, Element, Node

from parser.dom.anchors import read_anchors
from parser.dom.shaping import reshape

HEADING, LANDMARK = "heading", "landmark"

_SPANS = {"h1": [HEADING], "nav": [LANDMARK]}
_ANCHOR_TAGS = ("a", "span")
_MAX_WRAPPERS = 5  # DocBook puts a heading four elements below the section that has its id


class Rendering(NamedTuple):
    text: str  # ASCII white space is collapsed, but lines may be empty
    spans: list[tuple[int, int, str]]  # HEADING and LANDMARK; they end between blocks and may nest
    heading_ids: list[str]  # one for each HEADING span, in document order
    anchors: list[tuple[str, str, bool]]  # href without fragment, text, nofollow; no jumps within the page


def render(document: Document) -> Rendering:
    hidden = reshape(document)
    anchors = read_anchors(document)  # a menu that opens on a click is hidden, but its links count
    for element in hidden:
        element.extract()
    text, spans = document.to_annotated_text(_SPANS)
    ids = [_anchor_of(heading) for heading in document.iter_elements("h1") if heading.to_text()]
    return Rendering(text, spans, ids, anchors)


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
    inner = next(filter(None, map(_id_of, heading.iter_elements(_ANCHOR_TAGS))), None)
    if inner:
        return inner
    node, before = heading, ""
    for _ in range(_MAX_WRAPPERS):
        sibling: Node | None = node.previous_sibling
        while sibling is not None:
            if sibling.text.strip():
                return before
            if not before and isinstance(sibling, Element) and sibling.tag in _ANCHOR_TAGS:
                before = _id_of(sibling) or ""
            sibling = sibling.previous_sibling
        parent = node.parent
        if not isinstance(parent, Element) or parent.tag == "body":
            break
        if opened := _id_of(parent):
            return opened
        node = parent
    return before
