"""DOM rewriting, so that one pass of the native text renderer gives the visible text."""

import re
from typing import cast

from turbohtml import Document, Element, Text

_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_LANDMARKS = frozenset({"nav", "header", "footer", "aside"})
_KEEP_THEIR_TAG = _HEADINGS | {"html", "body", "a"}
_LANDMARK_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "search"})
# Fallbacks that no browser shows, and pronunciation notes, which would break up the word they annotate.
_UNRENDERED = frozenset({"iframe", "video", "audio", "datalist", "noembed", "noframes", "rt"})
# Boxes that the renderer would run into their neighbours, or lay out with bullets, indents and padding.
_BOXES = frozenset(
    {"table", "caption", "tr", "td", "th", "thead", "tbody", "tfoot", "ul", "ol", "menu", "dir", "center"}
    | {"blockquote", "pre", "listing", "xmp", "plaintext", "dialog", "hgroup", "search", "form"}
    | {"fieldset", "legend", "select", "optgroup", "option", "button", "textarea", "input"}
)
_RESHAPED = (*_HEADINGS, *_LANDMARKS, *_UNRENDERED, *_BOXES, "noscript", "svg", "math", "sup")
# The blocks that are left after reshaping.
_BLOCKS = (
    *("div", "p", "li", "dl", "dt", "dd", "h1", "nav", "hr", "section", "article", "main", "address"),
    *("figure", "figcaption", "details", "summary"),
)
_BLOCK_PARENTS = frozenset({*_BLOCKS, *_UNRENDERED, "noscript", "html", "body"})
_FOREIGN_LABELS = "text, tspan[x], foreignObject, mtext"  # a tspan with its own x starts a line
_MARKED = "[hidden], [role], [style*=none i], [data-nosnippet]"
_DISPLAY_NONE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.IGNORECASE)
_PANEL_ROLES = frozenset({"tabpanel", "region"})  # of a tab and an accordion (ARIA Authoring Practices)
_MIN_NOTED_LETTERS = 3  # after fewer, a superscript is part of the word: km2, 1st, Mme
_MAX_NOTICE_CHARS = 400  # "This site needs JavaScript", at its wordiest


def reshape(document: Document) -> set[Element]:
    """Make every box a div, heading an h1 and landmark a nav. Gives the elements that are hidden."""
    hidden = set()
    for element in document.select(_MARKED):
        if element.attr("data-nosnippet") is not None:
            element.attrs["data-nosnippet"] = "true"  # the renderer labels no attribute without a value
        if _is_hidden(element):
            hidden.add(element)
        elif element.attr("role") in _LANDMARK_ROLES and element.tag not in _KEEP_THEIR_TAG:
            element.tag = "nav"
    for element in document.iter_elements(_RESHAPED):
        tag = element.tag
        if tag in _BOXES:
            element.tag = "div"
        elif tag in _HEADINGS:
            element.tag = "h1"
        elif tag in _LANDMARKS:
            # Within the content, a header or aside belongs to it (HTML Accessibility API Mappings).
            is_content = tag != "nav" and element.closest("article, main, section, [role=main]")
            element.tag = "div" if is_content else "nav"
        elif tag in ("svg", "math"):
            _reshape_foreign(element)
        elif tag == "sup":
            _set_apart_from_words(element)
        elif tag == "noscript" and not _is_notice(element.text):
            element.tag = "div"
        else:
            hidden.add(element)
    _break_around_stray_blocks(document, hidden)
    return hidden


def _break_around_stray_blocks(document: Document, hidden: set[Element]) -> None:
    """The renderer runs a block into its neighbours when its parent is a link, span or custom element."""
    parents = cast("set[Element]", {block.parent for block in document.iter_elements(_BLOCKS)})
    for parent in [parent for parent in parents if parent.tag not in _BLOCK_PARENTS]:
        for child in list(parent):
            if type(child) is Element and child.tag in _BLOCKS and child not in hidden:
                child.insert_before(Element("br"))
                child.insert_after(Element("br"))


def _reshape_foreign(element: Element) -> None:
    """Of a drawing or formula, keep only what is drawn, with its labels apart."""
    if element.parent and element.parent.closest("svg, math"):
        return  # done with the outer one
    element.remove("title, desc, metadata, style, script, annotation, annotation-xml")
    for label in element.select(_FOREIGN_LABELS):
        label.insert_before(Text(" "))
        label.append(Text(" "))


def _set_apart_from_words(raised: Element) -> None:
    """Glued to a footnote's mark, a word could not be found."""
    before, mark, after = raised.previous_sibling, raised.text, raised.next_sibling
    if before is not None and mark[:1].isalnum() and _is_word(before.text[-_MIN_NOTED_LETTERS:]):
        raised.insert_before(Text(" "))
    if after is not None and mark[-1:].isalnum() and _is_word(after.text[:_MIN_NOTED_LETTERS]):
        raised.insert_after(Text(" "))


def _is_word(letters: str) -> bool:
    return len(letters) == _MIN_NOTED_LETTERS and letters.isalpha()


def _is_hidden(element: Element) -> bool:
    if element.tag in ("html", "body"):
        return False  # hidden only until a script has run, against flicker or framing
    if element.attr("role") in _PANEL_ROLES:
        return False  # content that is one click away
    hidden = element.attr("hidden")
    if hidden is not None:
        # React streams finished content in <div hidden id="S:n"> and then moves it into place.
        return hidden.lower() != "until-found" and not (element.attr("id") or "").startswith("S:")
    return _DISPLAY_NONE.search(element.attr("style") or "") is not None


def _is_notice(text: str) -> bool:
    return len(text.strip()) < _MAX_NOTICE_CHARS and "javascript" in text.lower()
