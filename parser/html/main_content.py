"""Main content extraction: the box whose blocks score highest, less the furniture inside it.

A page is scored twice: as prose, where links count against a box, and as a listing, where they are the
content. The figures were chosen on the tuning pages of benchmarks/extraction.py.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, compress

from parser.content import Heading
from parser.html.furniture import MIN_ITEM_CHARS, BlockFeatures, totals, without_furniture
from parser.html.layout import BlockMask, Label, Run

_WORD = re.compile(r"[^\W_]{3,}")

# Scores are in characters of prose.
_SHORT_TEXT = 0.1  # for a character of a block that is no prose
_LINK = -0.5
_FURNITURE = -0.5
_BLOCK = -2.0
_ANCHORED_HEADING = 40.0  # an author gave it an address, so it is something to read
_OUTSIDE_MAIN = 0.5
_MENU_ENTRY = -6.0
_LISTING_LEAD = 2.5  # a listing must score this many times the prose, and twice that against a whole article
_ARTICLE_CHARS = 500
_MIN_PARAGRAPHS, _MAX_BYLINE_BLOCKS = 2, 30
_SHORT_PAGE_CHARS = 500
_MAX_TEASER_CHARS = 200  # of prose under each linked heading
_MAX_LINKED_SHARE = 0.5  # of a box in an article
_MIN_ANCHORED, _ANCHORED_SHARE = 2, 0.5  # of the headings of a manual


def find_main_content(page: BlockFeatures) -> BlockMask:
    """It is never empty for a page that has a block."""
    content = without_furniture(page)
    boxes = [(0, page.count), *reversed(page.layout.runs(Label.BOX))]  # of equals, the outer one wins
    prose = totals(page.prose, content)
    teasers = _teasers(page, content, boxes, prose)
    as_prose, as_listing = _scores(page, content, teasers)
    (prose_score, box), (listing_score, listing) = _best(boxes, as_prose), _best(boxes, as_listing)
    lead = _LISTING_LEAD * (2 if prose_score > _ARTICLE_CHARS else 1)
    is_listing = listing_score > lead * prose_score and not _is_story(page, content, *box)
    first, end = listing if is_listing else box
    if _is_index(page, content, first, end):
        return content
    part = _own_part(page, boxes, first, end)
    if _is_all_content(page, content, *part):
        first, end = part
    elif not is_listing:
        for start, stop in teasers + _link_boxes(page, content, boxes, first, end):
            content[start:stop] = bytes(stop - start)
    content[:first], content[end:] = bytes(first), bytes(page.count - end)
    if titles := [block for block in page.titles if block < end]:
        content[titles[0] if titles[0] >= first else titles[-1]] = 1
    return content if any(compress(page.sizes, content)) else page.layout.mask([(0, page.count)])


def _teasers(page: BlockFeatures, content: BlockMask, boxes: Sequence[Run], prose: list[int]) -> list[Run]:
    """Boxes of linked headings with a few words each, which lead to other pages."""
    linked = [
        block
        for block, heading in page.headings.items()
        if content[block] and not heading.anchor and page.linked[block] >= page.sizes[block] > 0
    ]
    if len(linked) < 2:
        return []
    passed = list(accumulate(page.layout.marking(linked), initial=0))
    return [
        (first, end)
        for first, end in boxes
        if (count := passed[end] - passed[first]) > 1
        and prose[end] - prose[first] < _MAX_TEASER_CHARS * count
        and not page.holds_title(first, end)
        and 1 not in page.data[first:end]
    ]


def _scores(page: BlockFeatures, content: BlockMask, teasers: list[Run]) -> tuple[list[float], list[float]]:
    """Of each block, as prose and as part of a listing."""
    as_prose = [_FURNITURE * size for size in page.sizes]
    as_listing = [score / 2 for score in as_prose]
    main_first, main_end = page.declared_main or (0, page.count)
    for block in compress(range(page.count), content):
        size, linked, heading = page.sizes[block], page.linked[block], page.headings.get(block)
        weight = 1.0 if main_first <= block < main_end else _OUTSIDE_MAIN
        score = (page.prose[block] or _SHORT_TEXT * (size - linked)) * weight + _LINK * linked + _BLOCK
        as_prose[block] = (
            max(score, 0) + _ANCHORED_HEADING if heading and heading.anchor else score * (size > 0)
        )
        item = size if size >= MIN_ITEM_CHARS or heading else (size - linked) / 2 + _MENU_ENTRY * (linked > 0)
        as_listing[block] = item * weight * weight
    for first, end in teasers:
        as_prose[first:end] = [min(score, 0) for score in as_prose[first:end]]
    return as_prose, as_listing


def _best(boxes: Sequence[Run], scores: list[float]) -> tuple[float, Run]:
    sums = list(accumulate(scores, initial=0.0))
    found = [sums[end] - sums[first] for first, end in boxes]
    return (best := max(found)), boxes[found.index(best)]


def _is_index(page: BlockFeatures, content: BlockMask, first: int, end: int) -> bool:
    """Whether the best box is only headings, on a page that has nothing to read but short links."""
    below = (block for block in compress(range(first, end), content[first:end]) if block not in page.headings)
    return (
        not any(page.sizes[block] for block in below)
        and not any(compress(page.prose, content))
        and any(compress(page.sizes, content))
    )


def _is_story(page: BlockFeatures, content: BlockMask, first: int, end: int) -> bool:
    """A page that calls itself an article, and has paragraphs at its title, is one however short."""
    paragraphs = sum(map(bool, compress(page.prose[first:end], content[first:end])))
    is_at_title = bool(page.titles) and page.titles[0] < end and first - page.titles[0] < _MAX_BYLINE_BLOCKS
    return page.kind == "article" and is_at_title and paragraphs >= _MIN_PARAGRAPHS


def _own_part(page: BlockFeatures, boxes: Sequence[Run], first: int, end: int) -> Run:
    """Around the best box: the `main`, or else the smallest box that also holds the title."""
    if page.declared_main and page.declared_main[0] <= first and end <= page.declared_main[1]:
        return page.declared_main
    if not page.titles:
        return first, end
    low, high = min(first, page.titles[0]), max(end, page.titles[0] + 1)
    return next(box for box in reversed(boxes) if box[0] <= low and high <= box[1])


def _is_all_content(page: BlockFeatures, content: BlockMask, first: int, end: int) -> bool:
    """Whether its short lines and links are content too: it is brief, free of furniture, or a manual's."""
    part = content[first:end]
    if (0 not in part and not page.kind) or sum(compress(page.sizes[first:end], part)) < _SHORT_PAGE_CHARS:
        return True
    headings = [
        heading for block, heading in page.headings.items() if first <= block < end and content[block]
    ]
    anchored = sum(map(_is_addressable, headings))
    return 1 in page.code[first:end] or anchored >= max(_MIN_ANCHORED, _ANCHORED_SHARE * len(headings))


def _is_addressable(heading: Heading) -> bool:
    """Whether its anchor was made for it, and is not the id of whatever box holds it."""
    anchor = heading.anchor.casefold()
    return bool(anchor) and any(word in anchor for word in _WORD.findall(heading.text.casefold()))


def _link_boxes(
    page: BlockFeatures, content: BlockMask, boxes: Sequence[Run], first: int, end: int
) -> list[Run]:
    """The parts of an article that are mostly links, but no table."""
    sizes, linked = totals(page.sizes, content), totals(page.linked, content)
    lines = [
        (block, block + 1) for block in range(first, end) if page.linked[block] and block not in page.headings
    ]
    return [
        (start, stop)
        for start, stop in (*boxes, *lines)
        if first <= start
        and stop <= end
        and linked[stop] - linked[start] > _MAX_LINKED_SHARE * (size := sizes[stop] - sizes[start])
        and 2 * size < sizes[end] - sizes[first]
        and 1 not in page.data[start:stop]
    ]
