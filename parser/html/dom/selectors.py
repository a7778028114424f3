"""CSS and XPath selection on a page as it was served."""

import re
from typing import Any

from turbohtml import Document, Element, Node, PlainText, Text

from parser.errors import BadInput
from parser.html.dom.decoding import parse

_STYLE = PlainText(layout="strict", bullet="", table_cell_separator="\t")
_MAX_SELECTOR_CHARS = 2000
_PLAIN_TAGS = frozenset("a b dd div em h1 h2 h3 h4 li p span strong td time".split())  # noqa: SIM905


class _Selectable:
    """Both methods give matches in document order, and raise BadInput for a query that is not valid."""

    __slots__ = ("_node",)
    _node: Document | Element

    def css(self, selector: str) -> "Elements":
        _check_length(selector)
        try:
            return Elements(map(SelectedElement, self._node.select(selector)))
        except ValueError as error:
            is_scrapy_style = "::text" in selector or "::attr" in selector
            raise BadInput(f"{error}{'; use .text or .attrs of a match' * is_scrapy_style}") from None

    def xpath(self, expression: str, **variables: str | float | bool) -> Any:
        """A list of elements and strings; or the string, number or truth value that a function gives."""
        _check_length(expression)
        bound: dict[str, Any] = variables
        try:
            found = self._node.xpath(expression, **bound)
        except (ValueError, TypeError, re.error) as error:
            raise BadInput(f"invalid XPath {expression!r}: {str(error).removeprefix('xpath: ')}") from None
        return Elements(map(_match, found)) if isinstance(found, list) else found


class SelectedElement(_Selectable):
    __slots__ = ()
    _node: Element

    def __init__(self, element: Element) -> None:
        self._node = element

    @property
    def tag(self) -> str:
        return self._node.tag

    @property
    def text(self) -> str:
        """With a line break between blocks, and without the scripts and styles inside it."""
        node = self._node
        # Most fields are one run of plain words, and passing a style costs three times the rendering.
        if len(children := node.children) == 1 and type(children[0]) is Text and node.tag in _PLAIN_TAGS:
            text = children[0].data
            if text.isprintable() and "  " not in text and text == text.strip():
                return text
        return node.to_text(_STYLE)

    @property
    def attrs(self) -> dict[str, str]:
        return {name: self._node.attr(name) or "" for name in self._node.attrs}

    @property
    def html(self) -> str:
        return self._node.html

    def __repr__(self) -> str:
        return f"<element {self.tag} {self.attrs}>"


class Elements(list[SelectedElement]):
    """Matches. `text` and `attrs` are those of the first, and empty if there is none."""

    @property
    def text(self) -> str:
        first: SelectedElement | str = self[0] if self else ""  # XPath also matches strings
        return first if isinstance(first, str) else first.text

    @property
    def attrs(self) -> dict[str, str]:
        return self[0].attrs if self and isinstance(self[0], SelectedElement) else {}


class SelectorTree(_Selectable):
    __slots__ = ()

    def __init__(self, body: bytes = b"", content_type: str = "text/html") -> None:
        self._node = parse(body, content_type)
        if self._node.find("template"):
            self._node.remove("template:not([shadowrootmode])")


def _match(node: Node | str) -> Any:
    if isinstance(node, Document):
        return _match(node.root or "")
    if isinstance(node, Element):
        return SelectedElement(node)
    return node if isinstance(node, str) else getattr(node, "data", "")  # a comment is its text


def _check_length(query: str) -> None:
    if len(query) > _MAX_SELECTOR_CHARS:
        raise BadInput(f"a selector may have at most {_MAX_SELECTOR_CHARS:,} characters")
