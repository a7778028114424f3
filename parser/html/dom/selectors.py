"""CSS selection on a page as it was served."""

from turbohtml import Element, PlainText

from parser.errors import ParseError
from parser.html.dom.decoding import parse

_STYLE = PlainText(layout="strict", bullet="", table_cell_separator="\t")
_MAX_SELECTOR_CHARS = 2000


class SelectedElement:
    def __init__(self, element: Element) -> None:
        self._element = element

    @property
    def text(self) -> str:
        """With a line break between blocks, and without the scripts and styles inside it."""
        return self._element.to_text(_STYLE)

    @property
    def attrs(self) -> dict[str, str]:
        return {name: self._element.attr(name) or "" for name in self._element.attrs}

    def __repr__(self) -> str:
        return f"<element {self._element.tag} {self.attrs}>"


class SelectorTree:
    def __init__(self, body: bytes, content_type: str) -> None:
        self._document = parse(body, content_type).remove("template:not([shadowrootmode])")

    def select(self, selector: str) -> list[SelectedElement]:
        """In document order. Raises ParseError for a selector that is not valid."""
        if len(selector) > _MAX_SELECTOR_CHARS:
            raise ParseError(f"a CSS selector may have at most {_MAX_SELECTOR_CHARS:,} characters")
        try:
            return list(map(SelectedElement, self._document.select(selector)))
        except ValueError as error:
            raise ParseError(str(error)) from None
