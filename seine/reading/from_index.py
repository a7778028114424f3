"""Markdown from the text and structure that the index holds. It has no links, emphasis or inline code."""

import re
from dataclasses import replace

from indexer import Document
from parser import BlockKind, Content, Section, sections_of
from parser.content import WORD_BREAK, navigation_ranges
from parser.extractors.text import as_markdown
from parser.sections import Block

_WITHHELD = "\0"  # stands in for each character of `data-nosnippet`, so that offsets stay true
_BACKTICKS = re.compile("`+")
_MAX_LEVEL = 6


def indexed_sections(document: Document) -> list[Section]:
    """Without the page's menus, and without what it marks `data-nosnippet`."""
    text = _masked(document)
    headings = tuple(
        each._replace(text="") if _WITHHELD in text[each.offset : each.offset + len(each.text)] else each
        for each in document.headings
    )
    menus = navigation_ranges(document.landmarks or (), document.declared_main, len(text))
    content = Content(text=text, headings=headings, blocks=document.blocks, boilerplate=tuple(menus))
    sections = sections_of(content) or sections_of(replace(content, boilerplate=()))
    return [replace(each, markdown=markdown) for each in sections if (markdown := _markdown_of(each))]


def _masked(document: Document) -> str:
    pieces, done = list[str](), 0
    for start, end in sorted(document.restrictions.nosnippet_ranges):
        start, end = max(start, done), max(end, done)
        pieces += document.text[done:start], re.sub("[^\n\t]", _WITHHELD, document.text[start:end])
        done = end
    return "".join([*pieces, document.text[done:]])


def _markdown_of(section: Section) -> str:
    blocks = [_block(each) for each in section.blocks if each.is_main]
    if section.heading and blocks and section.blocks[0].kind is not BlockKind.CODE:
        line, _, rest = blocks[0].partition("\n")
        if section.blocks[0].kind is BlockKind.PARAGRAPH:
            blocks[:1] = f"{'#' * min(len(section.path), _MAX_LEVEL)} {line}", rest
    return "\n\n".join(filter(None, blocks))


def _block(block: Block) -> str:
    text = block.text.replace(_WITHHELD, "").replace(WORD_BREAK, "")
    if not text.strip():
        return ""
    if block.kind is BlockKind.CODE:
        fence = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
        return f"{fence}\n{text}\n{fence}"
    if block.kind is BlockKind.TABLE:
        rows = [list(map(_escaped, line.split("\t"))) for line in text.split("\n")]
        width = max(map(len, rows))
        rows[:1] = rows[0] + [""] * (width - len(rows[0])), ["---"] * width
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if block.kind is BlockKind.LIST:
        return "\n".join(f"- {item}" for item in map(_escaped, text.split("\n")) if item)
    return _escaped(text)


def _escaped(text: str) -> str:
    return as_markdown(text).rstrip("\n")
