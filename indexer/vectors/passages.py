"""Passage splitting: a page's sections, cut to what a model reads at once, each under its headings.

Only the page itself decides, so its passages stay the same however the rest of the index changes.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import xxhash

from indexer.codec.compressed_strings import encode
from indexer.document import Document
from parser.content import WORD_BREAK, TextRange, gaps, merged

#: Which passages are embedded first.
PAGE_OPENING, SECTION_OPENING, REST = range(3)
MAX_PASSAGES = 10_000  # of a page: about 4,000 printed pages
# In bytes, which follow tokens in any script: about 250 of them, the length that small models are made for.
_BYTES = 1200
_SHORTEST_TAIL_BYTES = 300  # less than this stays with the passage before
_MAX_HEADING_CHARS = 200
_MAX_HEADINGS = 3  # above a passage, apart from the title
# Where to cut, best first: after the last line, sentence or word.
_CUTS = [re.compile(pattern, re.DOTALL) for pattern in (r".*\n", r".*(?:[.!?]\s|[。！？])", r".*\s")]
_WORD = re.compile(r"\w")


class PassageText(NamedTuple):
    text: str  # what the model reads
    start: int  # in the page's text
    end: int
    priority: int
    heading: int  # the number of its section's in the page, or -1

    @property
    def key(self) -> int:
        return xxhash.xxh3_64_intdigest(encode(self.text)) >> 1


def passages_of(page: Document) -> list[PassageText]:
    """In the page's order. One that has no text is known by its title and description."""
    found = list[PassageText]()
    for above, start, end in _sections(page):
        headings = [page.headings[number].text for number in above[-_MAX_HEADINGS:]]
        names = dict.fromkeys(name[:_MAX_HEADING_CHARS] for name in (page.title, *headings) if name)
        for number, (first, last) in enumerate(_cut(page.text, start, end)):
            if len(found) == MAX_PASSAGES:
                return found
            priority = REST if number else SECTION_OPENING if found else PAGE_OPENING
            text = _tidy(*names, page.text[first:last])
            found.append(PassageText(text, first, last, priority, above[-1] if above else -1))
    if not found and (text := _tidy(page.title, page.description)[:_BYTES]):
        return [PassageText(text, 0, 0, PAGE_OPENING, -1)]
    return found


def _tidy(*parts: str) -> str:
    return " ".join(" ".join(parts).replace(WORD_BREAK, "").split())


def _content(page: Document) -> list[TextRange]:
    """What the markup calls main, less its menus. If that leaves nothing, the markup is wrong."""
    size = len(page.text)
    start, end = page.declared_main or (0, size)
    kept = gaps(merged(sorted([(0, start), *(page.landmarks or ()), (end, size)]), 1), size, 0)
    return [span for span in kept if _WORD.search(page.text, *span)] or [(0, size)]


def _sections(page: Document) -> Iterator[tuple[list[int], int, int]]:
    """Each stretch of content between two headings, with the numbers of those that it is under."""
    above, following = list[int](), sorted(enumerate(page.headings), key=lambda each: each[1].offset)[::-1]
    for start, end in _content(page):
        while following and following[-1][1].offset < end:
            number, heading = following.pop()
            if heading.offset >= start:
                yield above, start, heading.offset
                above = [*(each for each in above if page.headings[each].level < heading.level), number]
                is_whole = len(heading.text) <= _MAX_HEADING_CHARS
                start = heading.offset
                start += len(heading.text) * (is_whole and page.text.startswith(heading.text, start))
        yield above, start, end


def _cut(text: str, start: int, end: int) -> Iterator[TextRange]:
    while start < end and _WORD.search(text, start, end):
        ahead = text[start : min(end, start + _BYTES + _SHORTEST_TAIL_BYTES)].encode(errors="replace")
        stop = end
        if len(ahead) >= _BYTES + _SHORTEST_TAIL_BYTES:
            room = len(ahead[:_BYTES].decode(errors="ignore"))
            cuts = (cut.match(text, start + room // 2, start + room) for cut in _CUTS)
            stop = next((cut.end() for cut in cuts if cut), start + room)
        if _WORD.search(text, start, stop):
            yield start, stop
        start = stop
