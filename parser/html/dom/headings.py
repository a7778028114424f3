"""Where sections start: headings and named definitions, and the anchors that lead to them."""

from itertools import islice
from typing import NamedTuple

from turbohtml import Document, Element

from parser.content import DEFINITION
from parser.html.dom.cleaning import HEADINGS
from parser.html.dom.rendering import DEFINED, KIND
from parser.html.layout import Label

_LEVELS = {tag: level for level, tag in enumerate(HEADINGS, 1)}
_ANCHOR_TAGS = ("a", "span")
_PERMALINK = '[id][href^="#"]:not([href="#"])'  # as GitHub puts it after a heading
_MAX_WRAPPERS = 5  # DocBook puts a heading four elements below the section that has its id
_MAX_EMPTY_SIBLINGS = 20  # Sphinx puts an empty span before a heading for each of its labels
# A term, or a paragraph that opens with a target for links.
_DEFINITIONS = "dt, p > a:is([id], [name]):not([href]):first-child"
_INSIDE_OTHERS = ", ".join([*HEADINGS, "nav", f"[{KIND}={Label.ROW}]", f"[{DEFINED}]"])
_MAX_DEFINITION_CHARS = 200  # a longer paragraph is prose, and no name or signature


class HeadingElement(NamedTuple):
    element: Element
    level: int
    anchor: str


def find_headings(document: Document) -> list[HeadingElement]:
    """In document order. It marks the definitions, for the renderer to label."""
    names = {}
    for candidate in document.select(_DEFINITIONS):
        if (found := _definition_at(candidate)) and not found[0].closest(_INSIDE_OTHERS):
            found[0].attrs[DEFINED] = "true"
            names[found[0]] = found[1]
    return [
        HeadingElement(element, level, _anchor_of(element))
        if (level := _LEVELS.get(element.tag))
        else HeadingElement(element, _depth_of(element), names[element])
        for element in document.iter_elements((*HEADINGS, "dt", "p") if names else HEADINGS)
        if element in names or element.tag in _LEVELS
    ]


def _definition_at(candidate: Element) -> tuple[Element, str] | None:
    if candidate.tag == "dt":
        name = _id_within(candidate)
        return (candidate, name) if name else None
    paragraph, before = candidate.parent, candidate.previous_sibling
    if type(paragraph) is not Element or (before is not None and before.text.strip()):
        return None
    words = " ".join(paragraph.text.split())
    is_name = len(words) <= _MAX_DEFINITION_CHARS and not words.endswith((".", ":"))
    return (paragraph, _id_of(candidate) or "") if is_name else None


def _depth_of(definition: Element) -> int:
    """A method's definition lies inside that of its class."""
    level, outer = DEFINITION, definition.closest("dd")
    while outer is not None and outer.parent is not None:
        level, outer = level + 1, outer.parent.closest("dd")
    return level


def _id_of(element: Element) -> str | None:
    return element.attr("id") or (element.attr("name") if element.tag == "a" else None)


def _id_within(heading: Element) -> str:
    if own := heading.attr("id"):
        return own
    return next(filter(None, map(_id_of, heading.iter_elements(_ANCHOR_TAGS))), "")


def _anchor_of(heading: Element) -> str:
    """The id of a heading, of an anchor in it, of what it opens, or of an empty anchor just before it."""
    if own := _id_within(heading):
        return own
    after = heading.next_sibling
    if type(after) is Element and after.tag == "a" and after.matches(_PERMALINK) and not after.text.strip():
        return (after.attr("href") or "")[1:]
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
