"""Removal of the parts that an owner keeps out of search, by attribute or by CSS selector."""

from turbohtml import Document, Element, Text

from parser.html.dom.cleaning import HEADINGS

_MKDOCS = "data-search-exclude"
#: The selectors of the parts that a page itself keeps out of search.
MARKS = ("[data-pagefind-ignore]", f"[{_MKDOCS}]")
_MARKED = ", ".join(MARKS)
_ONLY_EMPTIED = ("html", "body", "td", "th")  # a table keeps its columns


def remove_excluded(document: Document, selector: str) -> bool:
    """Returns whether there was any. As in Material for MkDocs, its attribute takes a heading's text too."""
    found = document.select(f"{_MARKED}, {selector}" if selector else _MARKED)
    for heading in found:
        if heading.tag in HEADINGS and heading.attr(_MKDOCS) is not None:
            while (node := heading.next_sibling) is not None and not _has_heading(node):
                node.extract()
    for element in found:
        if element.tag in _ONLY_EMPTIED:
            element.text = ""
        elif element.parent is not None:
            element.insert_before(Text(" "))  # its neighbours stay two words
            element.extract()
    return bool(found)


def _has_heading(node: object) -> bool:
    return isinstance(node, Element) and (
        node.tag in HEADINGS or next(node.iter_elements(HEADINGS), None) is not None
    )
