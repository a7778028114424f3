"""Main content by markup alone: `main`, else an `article`, else the box around the page's title.

It is much quicker than `main_content.py`, so the index can ask it of every page. It names only what
it is sure of; the index judges the other lines by how many pages have them.
"""

import re
from bisect import bisect_left
from collections.abc import Mapping
from operator import itemgetter

from parser.content import Heading
from parser.html.furniture import title_blocks
from parser.html.layout import BlockMask, Label, Layout, Run, runs_of

_AROUND_CONTENT = (Label.LANDMARK, Label.FRAME, Label.FURNITURE, Label.SIDEBAR)
_MENU_LINKS = 3  # in a row; one or two are a page's category or maker
_ONES = re.compile(rb"\x01+")


def marked_content(layout: Layout, headings: Mapping[int, Heading], title: str) -> list[Run]:
    """Without the landmarks, controls, footers and menus inside it."""
    around = [run for label in _AROUND_CONTENT for run in layout.runs(label)]
    if not (part := layout.declared_main() or _undeclared_main(layout, headings, title, around)):
        return []
    first, end = part
    content = layout.mask([part])
    for start, stop in (*around, *_menus(layout, first, end)):
        if first < start or stop < end:  # else it is a wrapper with a misleading name
            content[start:stop] = bytes(stop - start)
    return runs_of(content)


def _undeclared_main(
    layout: Layout, headings: Mapping[int, Heading], title: str, around: list[Run]
) -> Run | None:
    in_landmark = layout.mask(layout.runs(Label.LANDMARK))
    titles = title_blocks(
        {at: each for at, each in headings.items() if not in_landmark[at]}, title.casefold()
    )
    articles = [run for run in layout.runs(Label.ARTICLE) if not in_landmark[run[0]]]
    if titled := [(first, end) for first, end in articles if any(first <= at < end for at in titles)]:
        return max(titled, key=lambda run: run[1] - run[0])
    if len(articles) == 1 or (articles and not titles):
        return max(articles, key=lambda run: layout.offsets[run[1]] - layout.offsets[run[0]])
    if not titles:
        return None
    return _box_of(layout, titles[0], layout.mask(run for run in around if run[0] > titles[0]))


def _box_of(layout: Layout, title: int, furniture: BlockMask) -> Run | None:
    """From the title to the end of the smallest box that has half of the text after it."""
    count, offsets = len(layout.blocks), layout.offsets
    rest = [(max(first, title), end) for first, end in runs_of(furniture, 0) if end > title]

    def chars(stop: int) -> int:
        return sum([offsets[min(end, stop)] - offsets[first] for first, end in rest if first < stop])

    half = chars(count) / 2
    ends = (end for first, end in layout.boxes_around(title) if title < end - 1 and chars(end) >= half)
    if (end := next(ends, count)) < count:
        return title, end
    # The page ends with its content, or with a footer: a marked one, or else its last box.
    if furniture[-1]:
        return title, furniture.rfind(0) + 1
    closing = [first for first, _ in layout.boxes_around(count - 1)]
    if last := [first for first in closing if first > title + 1]:
        return title, min(last)
    return (title, count) if any(closing) else None


def _menus(layout: Layout, first: int, end: int) -> list[Run]:
    """Lines in a row that each start and end with a link."""
    links, found = layout.spans[Label.LINK], []
    low = bisect_left(links, layout.starts[first], key=itemgetter(0))
    links = links[low : bisect_left(links, layout.ends[end - 1], low, key=itemgetter(0))]
    if len(links) < _MENU_LINKS:
        return []
    starts, ends = list(map(itemgetter(0), links)), set(map(itemgetter(1), links))
    opens = int.from_bytes(map(set(starts).__contains__, layout.starts[first:end]))
    closes = int.from_bytes(map(ends.__contains__, layout.ends[first:end]))
    for run in _ONES.finditer((opens & closes).to_bytes(end - first)):
        start, stop = first + run.start(), first + run.end()
        if (
            bisect_left(starts, layout.ends[stop - 1]) - bisect_left(starts, layout.starts[start])
            >= _MENU_LINKS
        ):
            found.append((start, stop))
    return found
