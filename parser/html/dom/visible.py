"""A cleaned page as a reader sees it: its blocks, its headings and its Markdown."""

from turbohtml import Document, Element

from parser.content import Heading, one_line
from parser.html.dom.headings import find_headings
from parser.html.dom.markdown import render_markdown
from parser.html.dom.rendering import FlatTree
from parser.html.layout import BlockMask, Label, Layout

_MAX_HEADING_CHARS = 500  # an unclosed heading can hold the rest of the page


class VisiblePage:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._flat = FlatTree(document)
        found = find_headings(document)
        rendered, labelled = self._flat.render()
        self.layout = layout = Layout(rendered, labelled)
        spans = sorted(layout.spans[Label.HEADING], key=lambda span: (span[0], -span[1]))
        if len(found) != len(spans):  # one without text has no span
            found = [each for each in found if each.element.to_text()]
        self.headings: list[Heading] = []
        self.heading_blocks: dict[int, Heading] = {}  # by the block that it starts
        self._heading_elements: list[Element] = []
        for (element, level, anchor), (start, end, _) in zip(found, spans, strict=False):
            if text := one_line(rendered[start : min(end, start + _MAX_HEADING_CHARS)]):
                block = layout.block_at(start)
                self.headings.append(heading := Heading(text, anchor, layout.offsets[block], level))
                self.heading_blocks.setdefault(block, heading)
                self._heading_elements.append(element)

    def markdown_parts(self, main: BlockMask, base: str) -> tuple[str, ...]:
        """It removes all else from the tree."""
        self._flat.restore()
        return render_markdown(self._document, self.layout.ink_edges(main), self._heading_elements, base)
