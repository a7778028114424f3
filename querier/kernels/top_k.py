"""Top-k collector: a min-heap that holds one page of each duplicate group."""

from typing import NamedTuple

import numpy as np

from indexer.kernels.arrays import Int32s, Int64s
from indexer.kernels.jit import inlined
from querier.kernels.layout import DocColumns, Floats, Window


class TopK(NamedTuple):
    """Between equal scores the smaller tie wins. An empty place has the doc -1 and the lowest score."""

    docs: Int32s
    scores: Floats
    ties: Int64s

    @classmethod
    def new(cls, size: int) -> "TopK":
        return cls(np.empty(size, np.int32), np.empty(size), np.empty(size, np.int64))


@inlined
def empty(best: TopK) -> None:
    for at in range(len(best.docs)):
        best.docs[at], best.scores[at], best.ties[at] = -1, -np.inf, 0


@inlined
def _beats(score: float, tie: int, best: TopK, at: int) -> bool:
    return bool(score > best.scores[at] or (score == best.scores[at] and tie < best.ties[at]))


@inlined
def _sink(
    best: TopK, pages: DocColumns, window: Window, at: int, size: int, doc: int, score: float, tie: int
) -> None:
    """Put a page in place of the one at `at`, and let worse ones rise above it."""
    while at >= 0:
        child = 2 * at + 1
        if child + 1 < size and _beats(best.scores[child], best.ties[child], best, child + 1):
            child += 1
        if child < size and _beats(score, tie, best, child):
            best.docs[at], best.scores[at], best.ties[at] = (
                best.docs[child],
                best.scores[child],
                best.ties[child],
            )
        else:
            best.docs[at], best.scores[at], best.ties[at], child = doc, score, tie, -1
        if best.docs[at] >= 0 and pages.groups[best.docs[at]] >= 0:
            window.places[pages.groups[best.docs[at]]] = at
        at = child


@inlined
def offer(best: TopK, pages: DocColumns, window: Window, doc: int, score: float, tie: int) -> None:
    """Let a page replace the member of its group, if one is here, or else the worst page."""
    group, rival = pages.groups[doc], 0
    if group >= 0:
        # Places are never cleared, so one is believed only if the heap agrees.
        at = window.places[group]
        if at < len(best.docs) and best.docs[at] >= 0 and pages.groups[best.docs[at]] == group:
            rival = at
    if _beats(score, tie, best, rival):
        _sink(best, pages, window, rival, len(best.docs), doc, score, tie)


@inlined
def sort(best: TopK, pages: DocColumns, window: Window) -> int:
    """Turn the heap into a list, best first. Returns how many pages it has."""
    found = 0
    for last in range(len(best.docs) - 1, -1, -1):
        doc, score = best.docs[0], best.scores[0]
        _sink(best, pages, window, 0, last, best.docs[last], best.scores[last], best.ties[last])
        best.docs[last], best.scores[last] = doc, score
        found += doc >= 0
    return found
