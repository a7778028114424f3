"""HTML to Markdown: the tree is pruned to the main content, and given to the native renderer."""

import re
import secrets
from bisect import bisect_right
from collections.abc import Sequence

from turbohtml import Document, Element, Markdown, Node, Text

from parser.content import without_controls
from parser.html.dom.cleaning import ALT, HEADINGS
from parser.html.dom.formulas import FORMULA
from parser.html.layout import ink
from parser.urls.normalize import resolve

_SECTION_MARK = f"section{secrets.token_hex(8)}x"  # which no page can know
_MARKED_SECTION = re.compile(rf"{_SECTION_MARK}(\d+)x ?")
_BLOCKS = (*HEADINGS, "p", "div", "ul", "ol", "pre", "table", "figure", "section", "article")
_SAFE_LINK = re.compile(r"(?:https?|ftp|mailto|tel):", re.IGNORECASE)
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original")


def _formula(element: Element, drawn: str) -> str:
    if not (tex := element.attr("tex")):
        return drawn
    tex = tex.replace("<", r"\lt ")  # which a reader without formulas would take for a tag
    return f"$${tex}$$" if element.attr("display") else f"${tex}$"


_STYLE = Markdown(
    tables=Markdown.Tables(cell_blocks="text"),
    document=Markdown.Document(line_break="backslash"),
    converters={FORMULA: _formula},
)


def render_markdown(
    document: Document, main: Sequence[int], headings: Sequence[Element], base: str
) -> tuple[str, ...]:
    """The Markdown before the first of `headings`, and from each to the next.

    `main` has the start and the end of each stretch of main content, in `ink`.
    """
    _prune(document, main)
    document.remove(ALT)
    document.resolve_links(base)
    _simplify(document, base)
    for number, heading in enumerate(headings, 1):
        if heading.text.strip():
            heading.insert(0, Text(f"{_SECTION_MARK}{number}x "))
    marked = without_controls(document.to_markdown(_STYLE))
    return _cut(f"{marked}\n" if marked else "", len(headings) + 1)


def _prune(document: Document, edges: Sequence[int]) -> None:
    """Remove all text outside the ranges. Only the elements that hold an edge of one are looked into."""
    pending: list[tuple[Node, int]] = [(document, 0)]
    while pending:
        parent, position = pending.pop()
        for node in list(parent):
            size = ink(node.text) if type(node) in (Element, Text) else 0
            passed = bisect_right(edges, position)
            if size and passed < len(edges) and edges[passed] < position + size:
                if type(node) is Element:
                    pending.append((node, position))
            elif passed % 2 == 0 and not (size == 0 and passed and edges[passed - 1] == position):
                node.extract()  # but not what trails a range without any text, such as an empty cell
            position += size


def _simplify(document: Document, base: str) -> None:
    """Rewrite what Markdown has no form for, or a poor one."""
    for element in list(document.iter_elements(("a", "img", "tt", "samp", "table", *HEADINGS))):
        tag = element.tag
        if tag == "a":
            _simplify_link(element)
        elif tag == "img":
            _simplify_image(element, base)
        elif tag == "table":
            _keep_one_header_row(element)
        elif tag in ("tt", "samp"):
            element.tag = "span" if element.closest("code") else "code"
        else:
            _simplify_heading(element)
    for span in document.select("span:empty"):  # between blocks, each would leave blank lines
        span.extract()


def _simplify_heading(heading: Element) -> None:
    text = heading.text
    if not text.strip() or next(heading.iter_elements("pre"), None):
        heading.tag = "div"
        return
    if "\xa0" in text:  # which would be written as an entity
        for node in heading.descendants:
            if type(node) is Text:
                node.data = node.data.replace("\xa0", " ")
    # A list of sections is layout: their headings belong at the start of a line.
    while (item := heading.closest("ul > li, ol > li")) and type(holder := item.parent) is Element:
        for each in (holder, *holder):
            if type(each) is Element and each.tag in ("ul", "ol", "li"):
                each.tag = "div"


def _simplify_link(link: Element) -> None:
    href, parent = link.attr("href") or "", link.parent
    link.attrs.pop("title", None)
    is_permalink = "#" in href and type(parent) is Element and parent.tag in HEADINGS
    is_empty = not link.text.strip() and next(link.iter_elements("img"), None) is None
    if is_permalink or is_empty or not _SAFE_LINK.match(href):
        link.tag = "span"
    elif next(link.iter_elements(_BLOCKS), None):
        # A card. As one link it would lose its heading and its paragraphs.
        link.tag = "div"
        leaves = (each for each in link.iter_elements(_BLOCKS) if not next(each.iter_elements(_BLOCKS), None))
        if named := [each for each in leaves if each.tag != "pre" and each.text.strip()]:
            min(named, key=lambda each: each.tag not in HEADINGS).wrap_children(Element("a", {"href": href}))


def _simplify_image(image: Element, base: str) -> None:
    sources = (image.attr(name) or "" for name in ("src", *_LAZY_SOURCES))
    addresses = (resolve(base, source, clean=False) for source in sources if source)
    if source := next(filter(None, addresses), None):
        image.attrs["src"] = source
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


def _cut(marked: str, count: int) -> tuple[str, ...]:
    """Cut at the start of each line that has a mark."""
    first, *rest = _MARKED_SECTION.split(marked)
    parts, current = [first] + [""] * (count - 1), 0
    for number, following in zip(map(int, rest[::2]), rest[1::2], strict=True):
        before, newline, opening = parts[current].rpartition("\n")
        parts[current], parts[number], current = before + newline, opening + following, number
    return tuple(parts)
