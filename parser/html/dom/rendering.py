"""HTML to text in one pass of the native renderer, which also says where each element's text lies."""

from itertools import islice
from typing import cast

from turbohtml import Document, Element, Node, Text

from parser.html.dom.cleaning import ALT, HEADINGS, HINT
from parser.html.dom.tables import grid_of
from parser.html.hints import HINTS, hint_of, is_section
from parser.html.layout import CELL_MARK, Label

#: The attribute that tells what kind of block an element is while it is a div.
KIND = "data-seine-kind"
#: The attribute of a named definition.
DEFINED = "data-seine-definition"

_LISTS = ("ul", "ol", "menu", "dir")
_TABLE_PARTS = ("caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_WITH_A_CLASS = ":is(div, section, p, ul, dl, table)[class]:not(nav *)"
_PLAIN_BOXES = ("section", "p", "dl")
_TO_NEIGHBOURS = "p > a[accesskey]:is([rel=next], [rel=prev], [rel=up])"  # as in Texinfo
_WITH_AN_ID = ":is(div, ul)[id]:not(nav *)"
_AT_THE_EDGE = "div[class*=footer i], div[id*=footer i], div[class*=sidebar i], div[id*=sidebar i]"
_BLOCKS = (
    *("div", "p", "li", "dl", "dt", "dd", "pre", "nav", "hr", "section", "article", "main", "address"),
    *("figure", "figcaption", "details", "summary", *HEADINGS),
)
_BLOCK_PARENTS = frozenset({*_BLOCKS, "html", "body"})
_LABELS = {
    **{tag: [Label.BOX] for tag in ("div", "section", "dl")},
    **{tag: [Label.HEADING] for tag in (*HEADINGS, f"dt#{DEFINED}", f"p#{DEFINED}")},
    **{f"div#{KIND}={label}": [label] for label in (Label.LIST, Label.TABLE, Label.ROW)},
    **{f"div#{HINT}={label}": [label] for label in HINTS},
    "main": [Label.BOX, Label.MAIN],
    "article": [Label.BOX, Label.ARTICLE],
    "nav": [Label.LANDMARK],
    "figcaption": [Label.CAPTION],
    "pre": [Label.CODE],
    "a#href": [Label.LINK],
    ALT: [Label.IMAGE],
    "#data-nosnippet": [Label.NOSNIPPET],
}


def mark_hints(document: Document) -> None:
    """Note what the author's names for elements say of them."""
    found = [(element, hint_of(element.attr("class") or "")) for element in document.select(_WITH_A_CLASS)]
    for element in document.select(_WITH_AN_ID):
        if not is_section(element.attr("class") or ""):
            found.append((element, hint_of(element.attr("id") or "")))
    found += [(cast(Element, link.parent), Label.FURNITURE) for link in document.select(_TO_NEIGHBOURS)]
    known: dict[Node, bool] = {}
    for element, hint in reversed(found):
        if hint and (hint != Label.CAPTION or _is_near_picture(element, known)):
            element.attrs[HINT] = hint
            if element.tag in _PLAIN_BOXES:
                element.tag = "div"  # the renderer is quicker to label by tag


def _is_near_picture(element: Element, known: dict[Node, bool]) -> bool:
    for node in islice(element.ancestors, 4):
        if node not in known:
            known[node] = next(node.iter_elements(("img", "picture", "figure")), None) is not None
        if known[node]:
            return True
    return False


def mark_edges(document: Document) -> None:
    """The same for only footers and sidebars, which is quicker."""
    for element in document.select(_AT_THE_EDGE):
        if hint := hint_of(f"{element.attr('class') or ''} {element.attr('id') or ''}"):
            element.attrs[HINT] = hint


class FlatTree:
    """The tree with divs for the boxes that the renderer would lay out with bullets, indents and padding."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._tags: list[tuple[Element, str]] = []
        self._inserted: list[Node] = []
        for element in list(document.iter_elements((*_LISTS, "blockquote", "table"))):
            if element.tag == "table":
                self._flatten_table(element)
            elif element.tag != "blockquote":
                element.attrs[KIND] = Label.LIST
            self._make_div(element)
        for part in list(document.iter_elements(_TABLE_PARTS)):  # those of tables that lay out the page
            part.tag = "div"
        self._break_around_stray_blocks()

    def _break_around_stray_blocks(self) -> None:
        """The renderer runs a block into its neighbours when its parent is a link, span or custom element."""
        parents = cast("set[Element]", {block.parent for block in self._document.iter_elements(_BLOCKS)})
        for parent in [parent for parent in parents if parent.tag not in _BLOCK_PARENTS]:
            for child in list(parent):
                if type(child) is Element and child.tag in _BLOCKS:
                    self._inserted += (Element("br"), Element("br"))
                    child.insert_before(self._inserted[-2])
                    child.insert_after(self._inserted[-1])

    def _make_div(self, element: Element) -> None:
        if element.tag != "table" or element.attr(KIND):
            self._tags.append((element, element.tag))
        element.tag = "div"

    def _flatten_table(self, table: Element) -> None:
        if (rows := grid_of(table)) is None:
            return
        table.attrs[KIND] = Label.TABLE
        for row, cells in rows:
            row.attrs[KIND] = Label.ROW
            for cell in cells:
                cell.insert_before(mark := Text(CELL_MARK))
                self._inserted.append(mark)
        for part in list(table.iter_elements(_TABLE_PARTS)):
            self._make_div(part)

    def render(self) -> tuple[str, list[tuple[int, int, str]]]:
        """The text, and the range and `Label` of the elements that have any, each after those inside it."""
        return self._document.to_annotated_text(_LABELS)

    def restore(self) -> None:
        """Bring back the lists, quotations and tables of data."""
        for element, tag in self._tags:
            element.tag = tag
        for node in self._inserted:
            node.extract()
