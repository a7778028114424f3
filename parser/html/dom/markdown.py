"""HTML to Markdown: the tree is pruned to the main content, and given to the native renderer."""

import re
import secrets
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from turbohtml import Document, Element, Markdown, Node, Text

from parser.content import without_controls
from parser.html.dom.cleaning import ALT
from parser.html.dom.formulas import FORMULA
from parser.html.dom.simplifying import simplify
from parser.html.layout import ink

_STRUCK = "~~"
_SECTION_MARK = f"section{secrets.token_hex(8)}x"  # which no page can know
_FENCE_OR_BLANK_LINES = re.compile(
    r"(?P<fence>^[-*+>.\d ]*+(?P<ticks>```++)[^`\n]*+\n(?:.*+\n)*?[> ]*+(?P=ticks)$)|\\?\n{3,}", re.MULTILINE
)
# Between letters or digits an underscore is no emphasis (CommonMark, 6.2), so it needs no backslash.
_ESCAPED_IN_WORD = re.compile(r"\\_(?<=([^\W_])\\_)(?:\\_)*+(?=([^\W_]))")


def _formula(element: Element, drawn: str) -> str:
    if not (tex := element.attr("tex")):
        return drawn
    tex = tex.replace("<", r"\lt ")  # which a reader without formulas would take for a tag
    return f"$${tex}$$" if element.attr("display") else f"${tex}$"


def _emphasis(mark: str, element: Element, inner: str) -> str:
    """The renderer's own writes HTML wherever a mark could be misread. This leaves the mark out instead."""
    text, before, after = element.text, element.previous_sibling, element.next_sibling
    opening, ending = text[:1].isspace(), text[-1:].isspace()
    words = inner.strip()
    is_glued = (not opening and before is not None and _runs_into(before, before.text[-1:])) or (
        not ending and after is not None and _runs_into(after, after.text[:1])
    )
    if not words or "\n" in words or mark[0] in (words[0], words[-1]):
        return words
    if is_glued:  # but without its mark, a struck price would be read as the price
        return f" {mark}{words}{mark} " if mark == _STRUCK else words
    return f"{mark}{words}{mark}"


def _runs_into(neighbour: Node, character: str) -> bool:
    return character.isalnum() or (type(neighbour) is Element and not character.isspace())


_STYLE = Markdown(
    tables=Markdown.Tables(cell_blocks="text"),
    document=Markdown.Document(line_break="backslash"),
    converters={
        FORMULA: _formula,
        **dict.fromkeys(("b", "strong"), partial(_emphasis, "**")),
        **dict.fromkeys(("i", "em"), partial(_emphasis, "*")),
        **dict.fromkeys(("s", "del", "strike"), partial(_emphasis, _STRUCK)),
    },
)


def render_markdown(
    document: Document, main: Sequence[int], headings: Sequence[Element], base: str
) -> tuple[str, ...]:
    """The Markdown before the first of `headings`, and from each to the next.

    `main` has the start and the end of each stretch of main content, in `ink`.
    """
    _prune(document.select_one("body") or document, main)
    document.remove(ALT)
    simplify(document, base)
    for number, heading in enumerate(headings, 1):
        if heading.text.strip():
            heading.insert(0, Text(f"{_SECTION_MARK}{number}x "))
    marked = without_controls(document.to_markdown(_STYLE))
    if "\\_" in marked:
        marked = _with_whole_names(marked, document)
    if "\n\n\n" in marked:
        marked = _FENCE_OR_BLANK_LINES.sub(lambda found: found["fence"] or "\n\n", marked)
    return _cut(f"{marked}\n" if marked else "", len(headings) + 1)


def _with_whole_names(markdown: str, document: Document) -> str:
    """So that a search for `site_name` finds it. The backslashes of the page's own code and formulas stay."""
    sources = [document.text, *(each.attr("tex") or "" for each in document.iter_elements(FORMULA))]
    own = set(_ESCAPED_IN_WORD.findall(" ".join(sources)))
    return _ESCAPED_IN_WORD.sub(lambda found: found[0] if found.groups() in own else found[0][1::2], markdown)


def _prune(root: Node, edges: Sequence[int]) -> None:
    """Remove all text outside the ranges. Only the elements that hold an edge of one are looked into."""
    pending: list[tuple[Node, int, int | None]] = [(root, 0, None)]
    while pending:
        parent, position, total = pending.pop()
        nodes = list(parent)
        for node, size in zip(nodes, _sizes(nodes, total), strict=True):
            passed = bisect_right(edges, position)
            if size and passed < len(edges) and edges[passed] < position + size:
                if type(node) is Element:
                    pending.append((node, position, size))
            elif passed % 2 == 0 and not (size == 0 and passed and edges[passed - 1] == position):
                node.extract()  # but not what trails a range without any text, such as an empty cell
            position += size


def _sizes(nodes: list[Node], total: int | None) -> list[int]:
    """One is what the others leave of the total, so a page's bulk is not measured again in each wrapper."""
    elements = [node for node in nodes if type(node) is Element]
    derived = None if total is None else max(elements, key=len, default=None)
    sizes = [ink(node.text) if type(node) in (Element, Text) and node is not derived else 0 for node in nodes]
    if total and derived is not None:
        sizes[nodes.index(derived)] = total - sum(sizes)
    return sizes


def _cut(marked: str, count: int) -> tuple[str, ...]:
    """Cut at the start of each line that has a mark."""
    first, *rest = marked.split(_SECTION_MARK)
    parts, current = [first] + [""] * (count - 1), 0
    for piece in rest:
        digits, _, following = piece.partition("x")
        number, following = int(digits), following.removeprefix(" ")
        before, newline, opening = parts[current].rpartition("\n")
        parts[current], parts[number], current = before + newline, opening + following, number
    return tuple(parts)
