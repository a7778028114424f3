"""DOM rewriting of what Markdown has no form for, or a poor one."""

import re
from itertools import islice
from typing import cast

from turbohtml import Document, Element, Node, Text

from parser.content import one_line
from parser.html.dom.cleaning import HEADINGS
from parser.urls.normalize import resolve

_BLOCKS = (*HEADINGS, "p", "div", "ul", "ol", "pre", "table", "figure", "section", "article")
_SAFE_LINK = re.compile(r"(?:https?|ftp|mailto|tel):", re.IGNORECASE)
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original")
_PLAIN_INLINE = "span, font, label, small, u, sub, sup, picture, source, svg, i:empty, b:empty"
_EMPHASIS = frozenset({"b", "strong", "i", "em", "var"})
_WITH_NO_BREAK_SPACE = "//text()[contains(., '\xa0')]/parent::*[not(self::pre)]"
_MAX_BLANKS = 8  # siblings that are looked past


def simplify(document: Document, base: str) -> None:
    for element in document.select("[style*=white-space i]"):  # which the renderer would take for code
        del element.attrs["style"]
    document.resolve_links(base)
    _simplify_links(document)
    for element in list(document.iter_elements(("img", "tt", "samp", "kbd", "table", *HEADINGS))):
        tag = element.tag
        if tag == "img":
            _simplify_image(element, base)
        elif tag == "table":
            _keep_one_header_row(element)
        elif tag in ("tt", "samp", "kbd"):
            element.tag = "span" if element.closest("code") else "code"
        else:
            _simplify_heading(element, base)
    document.strip_tags(_PLAIN_INLINE)  # around or between blocks, each would leave blank lines
    if "\xa0" in document.text:  # which would be written as an entity
        for holder in cast("list[Element]", document.xpath(_WITH_NO_BREAK_SPACE)):
            _use_plain_spaces(holder)
    for code in list(document.iter_elements("code")):
        if type(code.previous_sibling) is not Text:
            _join_to_code_before(code)
    for line_break in list(document.iter_elements("br")):
        _simplify_break(line_break)
    for item in reversed(list(document.iter_elements("li"))):
        if _is_blank(item):
            item.extract()


def _join_to_code_before(code: Element) -> None:
    """Markdown cannot write two spans of code that touch."""
    outer = code
    while (before := outer.previous_sibling) is None:
        if type(parent := outer.parent) is not Element or parent.tag not in _EMPHASIS:
            return
        outer = parent
    while type(before) is Element and before.tag in _EMPHASIS and len(before):
        before = before[-1]
    if type(before) is Element and before.tag == "code":
        before.extend(list(code))
        code.extract()


def _use_plain_spaces(element: Element) -> None:
    for node in element:
        if type(node) is Text:
            node.data = node.data.replace("\xa0", " ")


def _is_blank(node: Node) -> bool:
    return not node.text.strip() and next(node.iter_elements("img", include_self=True), None) is None


def _simplify_break(line_break: Element) -> None:
    """Two end a paragraph, and one at the edge of a block does nothing."""
    before, after = (
        next(
            (
                node
                for node in islice(side, _MAX_BLANKS)
                if _is_break(node) or _is_block(node) or not _is_blank(node)
            ),
            None,
        )
        for side in (line_break.previous_siblings, line_break.next_siblings)
    )
    if before is None or after is None or _is_block(before) or line_break.closest("td, th, code"):
        line_break.replace_with(Text(" "))
    elif _is_break(after) or _is_block(after):
        line_break.tag = "div"


def _is_block(node: Node) -> bool:
    return type(node) is Element and node.tag in _BLOCKS


def _is_break(node: Node) -> bool:
    return type(node) is Element and node.tag == "br"


def _simplify_heading(heading: Element, base: str) -> None:
    for link in list(heading.iter_elements("a")):
        href = link.attr("href") or ""
        if href.startswith(f"{base}#") or href.endswith(f"?id={heading.attr('id')}"):  # a permalink
            link.tag = "span"
    if not heading.text.strip() or next(heading.iter_elements("pre"), None):
        heading.tag = "div"
        return
    # A list of sections is layout: their headings belong at the start of a line.
    while (item := heading.closest("ul > li, ol > li")) and type(holder := item.parent) is Element:
        for each in (holder, *holder):
            if type(each) is Element and each.tag in ("ul", "ol", "li"):
                each.tag = "div"


def _simplify_links(document: Document) -> None:
    for link in document.select("a[title]"):
        del link.attrs["title"]
    for link in list(document.iter_elements("a")):
        if not _SAFE_LINK.match(link.attr("href") or "") or (not link.text.strip() and _is_blank(link)):
            link.tag = "span"
        elif (len(link) > 1 or type(link[0]) is not Text) and next(link.iter_elements(_BLOCKS), None):
            _open_card(link)


def _open_card(link: Element) -> None:
    """As one link it would lose its heading and its paragraphs."""
    link.tag, target = "div", Element("a", {"href": link.attr("href") or ""})
    leaves = (each for each in link.iter_elements(_BLOCKS) if not next(each.iter_elements(_BLOCKS), None))
    if named := [each for each in leaves if each.tag != "pre" and each.text.strip()]:
        min(named, key=lambda each: each.tag not in HEADINGS).wrap_children(target)


def _simplify_image(image: Element, base: str) -> None:
    sources = (image.attr(name) or "" for name in ("src", *_LAZY_SOURCES))
    addresses = (resolve(base, source, clean=False) for source in sources if source)
    if source := next(filter(None, addresses), None):
        image.attrs["src"], image.attrs["alt"] = source, one_line(image.attr("alt") or "")
        image.attrs.pop("title", None)
    else:
        image.replace_with(Text(image.attr("alt") or ""))


def _keep_one_header_row(table: Element) -> None:
    """The renderer falls back to HTML for a table that has more, or that has lost cells."""
    rows = [row for row in table.iter_elements("tr") if len(row)]
    for group in list(table.iter_elements(("thead", "tbody", "tfoot"))):
        group.tag = "tbody"
    for row in rows[1:]:
        for cell in list(row.iter_elements("th")):
            cell.tag = "td"
