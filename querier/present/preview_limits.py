"""Snippet controls: `nosnippet`, `max-snippet` and `data-nosnippet`, applied to a finished hit."""

from collections.abc import Callable, Sequence

from indexer import Restrictions
from querier.results import Marks, SearchHit

ELLIPSIS = "…"
_CHARS = 200  # about as long as an ordinary snippet
_MAX_SCANNED_CHARS = 100_000  # for a match outside `data-nosnippet`, which takes a new analysis


def limited(
    hit: SearchHit, restrictions: Restrictions, read_text: Callable[[], str], mark: Callable[[str], Marks]
) -> SearchHit:
    """The hit with no more of its page than the owner allows. The title and the address always show."""
    if restrictions.nosnippet_ranges:
        allowed = _without(read_text(), restrictions.nosnippet_ranges)
        hit = hit._replace(sections=tuple(each for each in hit.sections if each.heading in allowed))
        if hit.heading not in allowed:
            hit = hit._replace(heading="")
        if hit.snippet != hit.description and hit.snippet.strip(ELLIPSIS) not in allowed:
            marks = mark(allowed[:_MAX_SCANNED_CHARS])
            snippet, marks = _window(allowed if marks else hit.description or allowed, marks, _CHARS)
            hit = hit._replace(snippet=snippet, marks=marks, heading="", link=hit.url)
    if (most := restrictions.max_snippet) is not None:
        snippet, marks = _window(hit.snippet, hit.marks, most)
        description, _ = _window(hit.description, (), most)
        hit = hit._replace(snippet=snippet, marks=marks, description=description, heading="", sections=())
    return hit._replace(noarchive=restrictions.noarchive)


def _without(text: str, ranges: Sequence[tuple[int, int]]) -> str:
    """The rest of the text, on one line."""
    pieces, done = [], 0
    for start, end in sorted(ranges):
        pieces.append(text[done : max(start, done)])
        done = max(done, end)
    return f" {ELLIPSIS} ".join(filter(None, [" ".join(piece.split()) for piece in (*pieces, text[done:])]))


def _window(text: str, marks: Marks, most: int) -> tuple[str, Marks]:
    """At most so many characters around the first mark, ellipses included, in whole words if it can be."""
    if len(text) <= most:
        return text, marks
    if (room := most - 2 * len(ELLIPSIS)) <= 0:
        return "", ()
    first, last = marks[0] if marks else (0, 0)
    begin = max(0, first - max(0, room - (last - first)) // 3)
    if begin:
        begin = text.find(" ", begin - 1, first) + 1 or first
    end = min(begin + room, len(text))
    if end < len(text) and (space := text.rfind(" ", max(last, begin + 1), end + 1)) >= 0:
        end = space
    shift = bool(begin) - begin
    marks = tuple((start + shift, min(stop, end) + shift) for start, stop in marks if start < end)
    return ELLIPSIS * bool(begin) + text[begin:end] + ELLIPSIS * (end < len(text)), marks
