"""Rendered text cut into blocks, with its white space tidied, and the elements' places as runs of blocks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, compress, count, groupby, repeat
from operator import add
from typing import Final

from parser.content import BlockKind, BlockRange, TextRange, merged, one_line, without_controls

#: Stands before each cell of a row. It is white space to `str.split`, but not to the renderer.
CELL_MARK = "\x1f"

#: [first, end) in blocks.
Run = tuple[int, int]
#: A byte for each block: 1 or 0.
BlockMask = bytearray

_MAX_CAPTION_LINES = 2  # with its credit; a card whose text is called a caption has more
_WHOLE = 0.9  # an element with this share of a block holds it: the rest may be white space


class Label:
    """What an element is. These are plain strings, as a page has hundreds and an enum is slow to look up."""

    BOX: Final = "box"
    MAIN: Final = "main"
    ARTICLE: Final = "article"
    LANDMARK: Final = "landmark"
    HEADING: Final = "heading"
    LINK: Final = "link"
    IMAGE: Final = "image"
    CODE: Final = "code"
    LIST: Final = "list"
    TABLE: Final = "table"
    ROW: Final = "row"
    NOSNIPPET: Final = "nosnippet"
    # By its name: see hints.py.
    FRAME: Final = "frame"
    FURNITURE: Final = "furniture"
    SIDEBAR: Final = "sidebar"
    COMMENTS: Final = "comments"
    CAPTION: Final = "caption"


_LABELS = [label for name, label in vars(Label).items() if name.isupper()]


class Layout:
    """A block is a line of text, a row of a table, or a whole listing of code."""

    def __init__(self, rendered: str, labelled: Sequence[tuple[int, int, str]]) -> None:
        """`labelled` has the range of `rendered` that each labelled element covers, inner elements first."""
        self._rendered = rendered
        self.spans: dict[str, list[tuple[int, int, str]]] = {label: [] for label in _LABELS}
        for span in labelled:
            self.spans[span[2]].append(span)
        self._runs: dict[str, list[Run]] = {}
        self.blocks: list[str] = []
        self.starts: list[int] = []  # of each block in `rendered`
        self.ends: list[int] = []
        self.listings: list[int] = []  # the blocks that are code
        self.rows: list[int] = []
        position = 0
        for start, end, label in sorted(self.spans[Label.CODE] + self.spans[Label.ROW]):
            if start >= position:
                start = max(rendered.rfind("\n", position, start) + 1, position)  # with its indentation
                self._add_lines(position, start)
                self._add_whole(start, end, label == Label.CODE)
                position = end
        self._add_lines(position, len(rendered))
        self.text = "\n".join(self.blocks)
        self.sizes = list(map(len, self.blocks))
        #: Where each block starts in `text`, and one more.
        self.offsets = list(accumulate(map(add, self.sizes, repeat(1)), initial=0))
        #: For each block, the characters that describe images, each with a space. Empty if none does.
        self.image_chars = self.covered_chars(Label.IMAGE, 1) if self.spans[Label.IMAGE] else []

    def _add_whole(self, start: int, end: int, is_code: bool) -> None:
        text = self._rendered[start:end]
        block = without_controls(text) if is_code else "\t".join(map(one_line, text.split(CELL_MARK)[1:]))
        if block and not block.isspace():
            (self.listings if is_code else self.rows).append(len(self.blocks))
            self.blocks.append(block)
            self.starts.append(start)
            self.ends.append(end)

    def _add_lines(self, start: int, end: int) -> None:
        lines = self._rendered[start:end].split("\n")
        starts = map(add, accumulate(map(len, lines), initial=start), count())
        # The renderer has collapsed ASCII white space.
        blocks = [line if line.isprintable() else one_line(line) for line in filter(None, lines)]
        kept = list(compress(compress(starts, lines), blocks))
        self.blocks += filter(None, blocks)
        self.starts += kept
        self.ends += map(add, kept, compress(filter(None, map(len, lines)), blocks))

    def block_at(self, place: int) -> int:
        """The block that holds a place of the rendered text, or the next one."""
        return bisect_right(self.ends, place)

    def runs(self, label: str) -> list[Run]:
        """Of the elements of a label that hold whole blocks, inner ones first. Do not change the list."""
        if label not in self._runs:
            self._runs[label] = self._runs_of(spans) if (spans := self.spans[label]) else []
        return self._runs[label]

    def boxes_around(self, block: int) -> list[Run]:
        """The runs of the boxes that hold a block, inner ones first."""
        low, high = self.starts[block], self.ends[block]
        return self._runs_of([span for span in self.spans[Label.BOX] if span[0] < high and span[1] > low])

    def _runs_of(self, spans: Iterable[tuple[int, int, str]]) -> list[Run]:
        starts, ends, found = self.starts, self.ends, []
        for start, stop, _ in dict.fromkeys(spans):  # wrappers repeat a range
            first = bisect_right(ends, start)
            end = bisect_left(starts, stop, first)
            if first < end and stop - start >= _WHOLE * (ends[end - 1] - starts[first]):
                found.append((first, end))
        return found

    def mask(self, runs: Iterable[Run]) -> BlockMask:
        mask = bytearray(len(self.blocks))
        for first, end in runs:
            mask[first:end] = b"\1" * (end - first)
        return mask

    def marking(self, blocks: Iterable[int]) -> BlockMask:
        mask = bytearray(len(self.blocks))
        for block in blocks:
            mask[block] = 1
        return mask

    def declared_main(self) -> Run | None:
        return max(self.runs(Label.MAIN), key=lambda run: run[1] - run[0], default=None)

    def images(self) -> BlockMask:
        """The blocks that only describe an image, or are its caption."""
        mask = self.mask(run for run in self.runs(Label.CAPTION) if run[1] - run[0] <= _MAX_CAPTION_LINES)
        for block in compress(range(len(mask)), self.image_chars):
            mask[block] |= self.image_chars[block] >= self.sizes[block]
        for block in self.listings + self.rows:
            mask[block] = 0
        return mask

    def covered_chars(self, label: str, margin: int = 0) -> list[int]:
        """For each block, about how many of its characters lie in elements of a label."""
        counts, starts, ends = [0] * (len(self.blocks) + 1), [*self.starts, 1 << 62], [*self.ends, 1 << 62]
        for start, end, _ in self.spans[label]:
            block = bisect_right(ends, start)
            while end > ends[block]:
                counts[block] += ends[block] - start
                block += 1
                start = starts[block]
            if end > start:
                counts[block] += end - start + margin
        return counts[:-1]

    def ranges(self, runs: Iterable[Run]) -> tuple[TextRange, ...]:
        """Where runs, which may overlap, lie in `text`."""
        return tuple([(self.offsets[first], self.offsets[end] - 1) for first, end in merged(sorted(runs), 0)])

    def typed_blocks(self) -> tuple[BlockRange, ...]:
        """Code, tables and images interrupt the list that holds them."""
        typed = [(block, block + 1, BlockKind.CODE) for block in self.listings]
        openings = {self.block_at(start) for start, _, _ in self.spans[Label.TABLE]}
        for block in self.rows:
            joins = typed and typed[-1][1:] == (block, BlockKind.TABLE) and block not in openings
            typed.append((typed.pop()[0] if joins else block, block + 1, BlockKind.TABLE))
        images = self.images()
        typed += [(block, block + 1, BlockKind.IMAGE) for block in compress(range(len(images)), images)]
        items = self.mask(self.runs(Label.LIST))
        for first, end, _ in typed:
            items[first:end] = bytes(end - first)
        typed += [(first, end, BlockKind.LIST) for first, end in runs_of(items)]
        offsets = self.offsets
        return tuple(
            [BlockRange(kind, offsets[first], offsets[end] - 1) for first, end, kind in sorted(typed)]
        )

    def exact_ranges(self, label: str) -> tuple[TextRange, ...]:
        """Where in `text` the elements of a label lie, which may start and end inside a block."""
        spans = merged(sorted(span[:2] for span in self.spans[label]), 0) if self.blocks else []
        cuts = [edge for span in spans for edge in span]
        places = [
            place for block, some in groupby(cuts, self._block_of) for place in self._places(block, some)
        ]
        found = [(places[n][1], places[n + 1][0]) for n in range(0, len(places), 2)]
        return tuple(merged(found, 1))

    def _block_of(self, cut: int) -> int:
        return max(bisect_right(self.starts, cut) - 1, 0)

    def _places(self, block: int, cuts: Iterable[int]) -> Iterator[TextRange]:
        """For places in the rendered text, the white space in `text` that each falls into.

        The clean-up keeps every visible character, so a place is known by how many of those come before it.
        """
        offset, text = self.offsets[block], self.blocks[block]
        visible = [offset + place for place, character in enumerate(text) if not character.isspace()]
        ends, starts = [offset, *(place + 1 for place in visible)], [*visible, self.offsets[block + 1]]
        seen, previous = 0, self.starts[block]
        for cut in cuts:
            seen += sum(map(len, one_line(self._rendered[previous:cut]).split()))
            previous = max(previous, cut)
            yield ends[min(seen, len(visible))], starts[min(seen, len(visible))]

    def ink_edges(self, mask: BlockMask) -> list[int]:
        """Where each run of some blocks starts and ends, counted in `ink`, by which the tree is searched."""
        edges, seen, previous = [], 0, 0
        for first, end in runs_of(mask):
            for cut in (self.starts[first], self.ends[end - 1]):
                seen, previous = seen + ink(self._rendered[previous:cut]), cut
                edges.append(seen)
        return edges


def runs_of(mask: BlockMask, value: int = 1) -> list[Run]:
    runs, end = [], 0
    while (first := mask.find(value, end)) >= 0:
        end = mask.find(1 - value, first) % (len(mask) + 1)  # none, -1, is the end
        runs.append((first, end))
    return runs


def ink(text: str) -> int:
    """A text's size without the white space that rendering adds and removes."""
    return len(text.encode(errors="replace").translate(None, b" \t\n\r\f\x1f"))
