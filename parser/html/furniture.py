"""Page furniture: the blocks that landmarks, class names or the rest of the site show to be no content."""

from collections.abc import Mapping
from itertools import accumulate, compress
from operator import mul, sub

from parser.content import Heading
from parser.html.layout import BlockMask, Label, Layout, Run

#: Of a listing's entry; those of a menu or a filter are shorter.
MIN_ITEM_CHARS = 25
_MIN_PROSE_CHARS = 50  # a sentence; labels, dates and buttons are shorter
_MAX_LINKED_SHARE = 0.6  # of a block of prose
# A name misleads where its element wraps the content, as "layout-sidebar" or an unclosed header may.
_MAX_SHARE_OF_TEXT = 0.8
_MAX_SHARE_OF_MAIN = 0.97
_MAX_SHARE_WITH_TITLE = 0.3
_MAX_SHARE_OF_PROSE = 0.3
_MIN_DATA_SHARE = 0.4
_PROSE_SHARE_OF_NOTE = 0.55
_MIN_CHARS_LEFT, _MIN_SHARE_LEFT = 800, 0.3
_MISLEADING = (Label.FRAME, Label.FURNITURE)  # such words also name topics: "cookie-table", "search-options"
_INVERT = bytes([1, 0]) + bytes(254)


class BlockFeatures:
    """What is known of each block of a page, in lists by block."""

    def __init__(
        self,
        layout: Layout,
        headings: Mapping[int, Heading],
        title: str,
        kind: str,
        site_lines: frozenset[str],
    ) -> None:
        """`kind` is the page's OpenGraph type, if it has one. Nearly all of its site has `site_lines`."""
        self.layout, self.headings, self.kind, self.site_lines = layout, headings, kind, site_lines
        self.count = len(layout.blocks)
        self.code, self.data = layout.marking(layout.listings), layout.marking(layout.listings + layout.rows)
        self.sizes, self.linked = layout.sizes[:], layout.covered_chars(Label.LINK)
        for block, chars in enumerate(layout.image_chars):
            if chars:
                self.sizes[block] = max(self.sizes[block] - chars, 0)
                self.linked[block] = max(self.linked[block] - chars, 0)
        #: The characters of running text, code and tables.
        self.prose = [
            size - linked if size - linked >= _MIN_PROSE_CHARS and linked < _MAX_LINKED_SHARE * size else 0
            for size, linked in zip(self.sizes, self.linked, strict=True)
        ]
        self.all_linked = self.linked[:]  # with the links in code and tables
        for block in layout.listings + layout.rows:
            self.prose[block], self.linked[block] = self.sizes[block], 0
        own = {block: each for block, each in headings.items() if layout.blocks[block] not in site_lines}
        #: The headings that may be the page's own title. One that the site repeats is its banner.
        self.titles = title_blocks(own, title.casefold())
        self.declared_main = layout.declared_main()

    def holds_title(self, first: int, end: int) -> bool:
        return bool(self.titles) and first <= self.titles[0] < end


def title_blocks(headings: Mapping[int, Heading], title: str) -> list[int]:
    named = [
        block
        for block, heading in headings.items()
        if heading.level <= 3 and 3 * len(heading.text) > len(title) and heading.text.casefold() in title
    ]
    top = [block for block, heading in headings.items() if heading.level == 1]
    return [block for block in named if headings[block].level == 1] or named or top


def totals(values: list[int], mask: BlockMask) -> list[int]:
    """Prefix sums, from 0, of the values that the mask has."""
    return list(accumulate(map(mul, values, mask), initial=0))


def without_furniture(page: BlockFeatures) -> BlockMask:
    """The blocks that may be content."""
    layout, offsets = page.layout, page.layout.offsets
    main_first, main_end = page.declared_main or (0, page.count)

    read = list(accumulate(map(sub, page.sizes, page.linked), initial=0))
    main_chars = offsets[main_end] - offsets[main_first]
    most_of_main = _MAX_SHARE_OF_MAIN * main_chars if page.declared_main else main_chars
    with_title = _MAX_SHARE_WITH_TITLE * offsets[-1]

    def named(*labels: str) -> list[Run]:
        return [
            (first, end)
            for label in labels
            for first, end in layout.runs(label)
            if offsets[min(end, main_end)] - offsets[max(first, main_first)] < most_of_main
            and not (page.holds_title(first, end) and offsets[end] - offsets[first] > with_title)
            and not (label in _MISLEADING and _holds_data_of_main(page, first, end))
            and (page.declared_main or read[end] - read[first] <= _MAX_SHARE_OF_TEXT * read[-1])
        ]

    content = layout.mask(named(Label.LANDMARK, Label.FRAME)).translate(_INVERT)
    prose = totals(page.prose, content)
    sidebars = [run for run in named(Label.SIDEBAR) if not _is_note(page, *run)]
    furniture = [
        (first, end)
        for first, end in named(Label.FURNITURE) + sidebars
        if prose[end] - prose[first] <= _MAX_SHARE_OF_PROSE * prose[-1] and 1 not in page.code[first:end]
    ]
    for runs in (furniture, named(Label.COMMENTS)):
        content = _less(page, content, runs) if runs else content
    if page.site_lines:
        _drop_template(page, content)
    return content


def _holds_data_of_main(page: BlockFeatures, first: int, end: int) -> bool:
    """Whether a box inside `main` has code, or is mostly a table that is not one of links."""
    main_first, main_end = page.declared_main or (0, 0)
    if first < main_first or end > main_end or 1 not in page.data[first:end]:
        return False
    sizes, data = page.sizes[first:end], page.data[first:end]
    unlinked = sum(compress(map(sub, sizes, page.all_linked[first:end]), data))
    return 1 in page.code[first:end] or unlinked > _MIN_DATA_SHARE * sum(sizes)


def _less(page: BlockFeatures, content: BlockMask, runs: list[Run]) -> BlockMask:
    """Where names would leave next to nothing to read, they name the content, as a forum's comments are."""
    start, stop = page.declared_main or (page.titles[0] if page.titles else 0, page.count)
    worth = [size * (size >= MIN_ITEM_CHARS) for size in page.sizes]
    rest = content[:]
    for first, end in runs:
        rest[first:end] = bytes(end - first)
    before, after = (sum(compress(worth[start:stop], each[start:stop])) for each in (content, rest))
    if after < min(_MIN_CHARS_LEFT, _MIN_SHARE_LEFT * before):
        rest = content[:]
        for first, end in runs:
            if not start <= first < stop or sum(worth[first:end]) < _MIN_PROSE_CHARS:
                rest[first:end] = bytes(end - first)
    return rest


def _is_note(page: BlockFeatures, first: int, end: int) -> bool:
    return sum(page.prose[first:end]) > _PROSE_SHARE_OF_NOTE * sum(page.sizes[first:end])


def _drop_template(page: BlockFeatures, content: BlockMask) -> None:
    """A site's lines are its template around a page's own text, but content amid it or inside `main`.

    There they may well be a heading that every entry of a manual has, or a warning on every product.
    """
    blocks, site_lines = page.layout.blocks, page.site_lines
    own = [
        block
        for block in compress(range(page.count), content)
        if blocks[block] not in site_lines and 2 * page.linked[block] < page.sizes[block]
    ]
    if not own:
        return
    first = own[0] - (own[0] - 1 in page.headings and own[0] not in page.headings)
    main_first, main_end = page.declared_main or (0, 0)
    for block in (*range(first), *range(own[-1] + 1, page.count)):
        is_link = page.linked[block] >= page.sizes[block]
        if blocks[block] in site_lines and (is_link or not main_first <= block < main_end):
            content[block] = 0
