"""The blocks of Markdown, and how each is cut into pieces that are Markdown by themselves."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from parser import BlockKind

# Before a block in a list or a quotation: indentation, `>` and the markers of the items that it opens.
_CONTAINERS = r"(?:[ >]|[-*+] |\d{1,9}[.)] )*+"
_FENCE = re.compile(rf"({_CONTAINERS})(`{{3,}}(?=[^`]*$)|~{{3,}})")
_TABLE_HEAD = re.compile(rf"({_CONTAINERS})\|.*\n[ >]*(?:\| ?:?-+:? ?)+\|$")
_ROW = re.compile(r"[ >]*\|")
_SENTENCE_END = re.compile(r".*(?:[.!?](?= )|[\u3002\uff01\uff1f])", re.DOTALL)
_SPAN = re.compile(r"\\.|`+[^`]*`+|!?\[(?:\\.|[^]\[\\])*+\]\([^ )]*\)")  # an escape, inline code or a link
_JOINER = "\u200d"
_MIN_ROOM = 20


class MarkdownBlock(NamedTuple):
    """A fenced code block, a table, or any other line."""

    kind: BlockKind
    text: str
    gap: str = "\n\n"  # what parts it from the block before; in a quotation, with its `>`
    margin: int = 0  # the width of the containers before each line of code or of a table

    def pieces(self, first_room: int, room: int) -> Iterator[str]:
        """None is longer than `room`. The first fits `first_room`, unless that would cut a line or a row."""
        lines = [line[self.margin :] for line in self.text.split("\n")]
        if self.kind is BlockKind.CODE and len(whole := "\n".join(lines)) <= room:
            return iter([whole])
        if self.kind is BlockKind.TABLE and len(lines) > 2:
            return _framed(lines[2:], "\n".join(lines[:2]) + "\n", "", first_room, room)
        if self.kind is BlockKind.CODE and (frame := len(lines[0] + lines[-1]) + 2) + _MIN_ROOM <= room:
            fitting = [piece for line in lines[1:-1] for piece in _cut_code(line, room - frame)]
            return _framed(fitting, f"{lines[0]}\n", f"\n{lines[-1]}", first_room, room)
        return _cut_prose(self.text, first_room if first_room >= _MIN_ROOM else room, room)


def blocks_of(markdown: str) -> Iterator[MarkdownBlock]:
    lines, start, gap = markdown.split("\n"), 0, "\n\n"
    while start < len(lines):
        kind, end, margin = BlockKind.PARAGRAPH, start + 1, 0
        if fence := _FENCE.match(lines[start]):
            kind, margin = BlockKind.CODE, fence.end(1)
            while end < len(lines) and not lines[end][margin:].startswith(fence[2]):
                end += 1
            end += 1
        elif "|" in lines[start] and (head := _TABLE_HEAD.match("\n".join(lines[start : start + 2]))):
            kind, margin = BlockKind.TABLE, head.end(1)
            while end < len(lines) and _ROW.match(lines[end]):
                end += 1
        if lines[start].replace(">", "").strip():
            yield MarkdownBlock(kind, "\n".join(lines[start:end]), gap, margin)
            gap = "\n"
        else:
            gap = f"\n{lines[start].rstrip()}\n"
        start = end


def _framed(lines: list[str], opening: str, closing: str, first_room: int, room: int) -> Iterator[str]:
    """Runs of whole lines, each in the frame. A line that is too long for that goes without it."""
    frame, run, size = len(opening + closing) - 1, list[str](), 0
    limit = first_room if lines and frame + len(lines[0]) < first_room else room
    if lines and all(frame + len(line) >= room for line in lines):
        yield from _cut_prose(opening.rstrip(), room, room)
    for line in lines:
        if run and frame + size + len(line) >= limit:
            yield opening + "\n".join(run) + closing
            run, size, limit = [], 0, room
        if frame + len(line) >= room:
            yield from _cut_prose(line, room, room)
        else:
            run.append(line)
            size += len(line) + 1
    if run:
        yield opening + "\n".join(run) + closing


def _cut_code(line: str, room: int) -> list[str]:
    return [line[start : start + room] for start in range(0, len(line) or 1, room)]


def _cut_prose(text: str, first_room: int, room: int) -> Iterator[str]:
    text, start, limit = text.strip(), 0, first_room
    while len(text) - start > limit:
        end = start + _best_cut(text[start : start + limit + room], limit)
        yield text[start:end].rstrip()
        start, limit = end, room
        while text[start].isspace():
            start += 1
    yield text[start:]


def _best_cut(text: str, limit: int) -> int:
    """After a sentence, or else a word, late within the limit; but not inside a link or inline code."""
    sentence = _SENTENCE_END.match(text, limit // 3, limit)
    cut = sentence.end() if sentence else text.rfind(" ", limit // 2, limit + 1)
    if cut < 0:
        cut = limit
        while cut > limit // 2 and _joins(text[cut - 1], text[cut]):
            cut -= 1
    for span in _SPAN.finditer(text):
        if span.end() > cut:
            if span.start() >= cut:
                break
            return span.end() if span.end() <= limit else span.start() or cut
    return cut


def _joins(before: str, after: str) -> bool:
    """Whether two characters are drawn as one."""
    return unicodedata.category(after).startswith("M") or _JOINER in (before, after)
