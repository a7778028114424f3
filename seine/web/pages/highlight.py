"""Highlighting: text split into plain and marked pieces."""

from collections.abc import Iterable

#: Text, and whether it is a match.
Pieces = list[tuple[str, bool]]


def pieces_of(text: str, marks: Iterable[tuple[int, int]]) -> Pieces:
    """`marks` are in ascending order. Neighbours that only a space parts become one."""
    pieces: Pieces = []
    done = 0
    for start, end in marks:
        if pieces and text[done:start] in ("", " "):
            pieces[-1] = (pieces[-1][0] + text[done:end], True)
        else:
            pieces += [(text[done:start], False), (text[start:end], True)]
        done = max(done, end)
    return [*pieces, (text[done:], False)]
