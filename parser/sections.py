"""The section view of a document: its blocks under their headings."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from parser.content import BlockKind, Content, Heading


class Block(NamedTuple):
    kind: BlockKind
    text: str
    is_main: bool  # part of the main content, and no menu, advertisement or footer


@dataclass(frozen=True, slots=True)
class Section:
    """It runs from a heading of the main content to the next one, of whatever level."""

    heading: str  # "" before the first heading, and for a page of a PDF
    path: tuple[str, ...]  # the headings above it, and its own
    anchor: str  # the fragment that leads to it, or to the nearest section above that has one
    blocks: tuple[Block, ...]  # the heading is the first
    markdown: str  # if the content was extracted with it

    @property
    def text(self) -> str:
        return "\n".join([block.text for block in self.blocks if block.is_main])


def sections_of(content: Content) -> list[Section]:
    """The sections that have main content, in order."""
    edges = [edge for start, end in content.boilerplate for edge in (start, end + 1)]
    parts = content.markdown_parts or ("",) * (len(content.headings) + 1)
    openings, markdowns = [Heading("", "", 0, 0)], [parts[0]]
    for heading, part in zip(content.headings, parts[1:], strict=True):
        if bisect_right(edges, heading.offset) % 2:
            markdowns[-1] += part
        else:
            openings.append(heading)
            markdowns.append(part)
    starts = [heading.offset for heading in openings]
    blocks: list[list[Block]] = [[] for _ in openings]
    for kind, start, end in _block_ranges(content, sorted({*edges, *starts})):
        is_main = bisect_right(edges, start) % 2 == 0
        blocks[bisect_right(starts, start) - 1].append(Block(kind, content.text[start:end], is_main))
    sections, above = [], list[Heading]()
    for heading, held, markdown in zip(openings, blocks, markdowns, strict=True):
        above = [*(each for each in above if each.level < heading.level), heading]
        if markdown.strip() or any(block.is_main for block in held):
            path = tuple(each.text for each in above if each.text)
            anchor = next((each.anchor for each in reversed(above) if each.anchor), "")
            sections.append(Section(heading.text, path, anchor, tuple(held), markdown.strip("\n")))
    return sections


def _block_ranges(content: Content, cuts: list[int]) -> Iterator[tuple[BlockKind, int, int]]:
    """Every block, with paragraphs too. One that spans a cut, which lies at the start of a line, is split."""
    text, position = content.text, 0
    for kind, start, end in (*content.blocks, (BlockKind.PARAGRAPH, len(text) + 1, 0)):
        for line in text[position : max(start - 1, position)].split("\n"):
            if line:
                yield BlockKind.PARAGRAPH, position, position + len(line)
            position += len(line) + 1
        for cut in cuts[bisect_right(cuts, start) : bisect_right(cuts, end)]:
            yield kind, start, cut - 1
            start = cut
        if start < end:
            yield kind, start, end
        position = end + 1
