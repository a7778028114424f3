"""Passages: each section's Markdown, packed greedily by blocks into JSON Lines of a bounded size."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from urllib.parse import quote

from xxhash import xxh3_128_hexdigest

from checkpoint.parsed.page import ParsedPage
from checkpoint.parsed.views import View
from parser import BlockKind, Section, section_link
from seine.exports.formats import PASSAGE_CHARS
from seine.exports.markdown_blocks import MarkdownBlock, blocks_of
from seine.exports.output import json_bytes, text_output
from seine.exports.removals import tombstone
from seine.exports.selection import Selection

_INDENT = re.compile("[ >]*  ")  # of a block in a list, with the quotations around that list
_RULE = "---"
# A line that belongs to what follows: one that ends in a colon, or a term or a label, which is short and no
# sentence. Not an item of a list, a row or a quotation.
_LEAD_IN = re.compile(r"(?![-*+] |\d+[.)] |[ >|])(?:.{1,300}:|.{1,80}(?<![.!?\u3002]))")
SAFE_IN_FRAGMENT = "/?:@!$&'()*+,;=%"
_MAX_REPEATED_CHARS = 1000  # of a title or an anchor, which every passage repeats


def export(selection: Selection, out: str | None, max_chars: int = PASSAGE_CHARS) -> int:
    parts, written = selection.locate(), 0
    views = View.MARKDOWN | View.LANGUAGE
    with text_output(out, selection.is_private(parts)) as file:
        selection.removals.write_lines(file)
        for url, lines in selection.map_parsed(partial(_lines, max_chars), parts, views):
            written += lines.count(b"\n")
            if not lines and selection.since is not None:  # or its earlier passages would stay
                lines = json_bytes(tombstone(url)) + b"\n"
            file.write(lines)
    return written


def _lines(max_chars: int, page: ParsedPage) -> tuple[str, bytes]:
    lines, seen, labels = [], Counter[str](), page.label_fields()
    for section, text in cut_passages(page.sections, max_chars):
        seen[text] += 1
        anchor = quote(section.anchor[:_MAX_REPEATED_CHARS], SAFE_IN_FRAGMENT)
        fields = {
            "id": xxh3_128_hexdigest(f"{page.url} {seen[text]} {text}".encode(errors="replace")),
            "url": page.url,
            "link": section_link(page.url, anchor),
            "title": page.title[:_MAX_REPEATED_CHARS],
            "headings": section.path,
            "language": page.language,
            "text": text,
        }
        lines.append(json_bytes(fields | labels) + b"\n")
    return page.url, b"".join(lines)


def cut_passages(sections: Iterable[Section], max_chars: int) -> list[tuple[Section, str]]:
    """Each passage with the section in which it ends. Only bare headings come from an earlier one."""
    packer = _Packer(max_chars)
    for section in sections:
        blocks = [each for each in blocks_of(section.markdown) if each.text != _RULE]
        has_heading = bool(section.heading and blocks) and blocks[0].kind is BlockKind.PARAGRAPH
        if has_heading:
            packer.add(blocks[0], section, is_heading=True)
        for run in _runs(blocks[has_heading:]):
            packer.make_room(run)
            for block in run:
                packer.add(block, section, is_heading=False)
        if not packer.has_only_headings:
            packer.flush()
    packer.flush()
    return packer.passages


def _runs(blocks: Iterable[MarkdownBlock]) -> Iterator[list[MarkdownBlock]]:
    """Each block with the lines that lead in to it."""
    run: list[MarkdownBlock] = []
    for block in blocks:
        run.append(block)
        if not _LEAD_IN.fullmatch(block.text):
            yield run
            run = []
    if run:
        yield run


class _Packer:
    def __init__(self, max_chars: int) -> None:
        self.passages: list[tuple[Section, str]] = []
        self.has_only_headings = False
        self._max_chars = max_chars
        self._open: list[str] = []
        self._sections: list[Section] = []  # of each open piece
        self._size = self._indent = 0

    def make_room(self, run: Sequence[MarkdownBlock]) -> None:
        """Start a new passage if that keeps these blocks together."""
        size = sum(len(block.gap + block.text) for block in run)
        fits_alone = size - len(run[0].gap) <= self._max_chars
        if len(run) > 1 and fits_alone and self._size + size > self._max_chars and not self.has_only_headings:
            self.flush()

    def add(self, block: MarkdownBlock, section: Section, is_heading: bool) -> None:
        room = self._max_chars - self._size - len(block.gap.ljust(2)) * bool(self._open)
        alone = _dedented(block.text, _indent_of(block.text))
        # Prose and tables are cut so that they can follow their heading. Code that fits is never cut.
        yields = self.has_only_headings and not is_heading and block.kind is not BlockKind.CODE
        if len(alone) <= (room if yields else self._max_chars):
            self._append(block.text, block.gap, section, is_heading)
            return
        for number, piece in enumerate(block.pieces(room, self._max_chars)):
            if number:
                self.flush()
            self._append(piece, "\n\n", section, is_heading)
        if block.margin or alone != block.text:  # its pieces have left their list, and what follows has not
            self.flush()

    def _append(self, piece: str, gap: str, section: Section, is_heading: bool) -> None:
        """What was nested in a list is moved left, as it would be code where it starts a passage."""
        indent = min(_indent_of(piece), self._indent) if self._open else _indent_of(piece)
        text = _dedented(gap * bool(self._open) + piece, indent)
        if self._open and self._size + len(text) > self._max_chars:
            if self.has_only_headings and not is_heading and self._is_named_by(section):
                self._open = []
            self.flush()
            indent = _indent_of(piece)
            text = _dedented(piece, indent)
        self.has_only_headings = is_heading and (self.has_only_headings or not self._open)
        self._open.append(text)
        self._sections.append(section)
        self._size, self._indent = self._size + len(text), indent

    def _is_named_by(self, section: Section) -> bool:
        """Whether the section's path says all that the open headings do."""
        return all(
            text.lstrip().startswith("#") and each.heading in section.path
            for text, each in zip(self._open, self._sections, strict=True)
        )

    def flush(self) -> None:
        if self._open:
            text = "".join(self._open)
            self.passages.append((self._sections[-1], text[:-1] if _ends_in_line_break(text) else text))
        self._open, self._sections, self._size, self.has_only_headings = [], [], 0, False


def _ends_in_line_break(text: str) -> bool:
    """Where no line follows, it would be read as a backslash."""
    return len(kept := text.rstrip("\\")) > 0 and (len(text) - len(kept)) % 2 == 1


def _indent_of(text: str) -> int:
    return found.end() if (found := _INDENT.match(text)) else 0


def _dedented(text: str, indent: int) -> str:
    return "\n".join([line[indent:] for line in text.split("\n")]) if indent else text
