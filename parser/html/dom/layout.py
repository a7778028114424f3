"""Whitespace clean-up of rendered text, with the offsets of its headings and landmarks."""

from parser.content import Heading, one_line

TextRange = tuple[int, int]

_MAX_HEADING_CHARS = 500  # an unclosed heading can hold the rest of the page


def lay_out(
    rendered: str, headings: list[tuple[TextRange, str]], landmarks: list[TextRange]
) -> tuple[str, tuple[Heading, ...], tuple[TextRange, ...]]:
    """The text, headings and landmarks of a `Content`.

    Spans are ascending, begin and end between lines, and may nest. A heading's comes with its anchor.
    """
    cuts = {len(rendered), *[span[0] for span, _ in headings], *[end for span in landmarks for end in span]}
    pieces, moved, length, previous = [], {}, 0, 0
    for cut in sorted(cuts):
        if piece := _tidy(rendered[previous:cut]):
            pieces.append(piece)
            length += len(piece) + 1
        moved[cut], previous = length, cut
    found = [
        Heading(text, anchor, moved[start])
        for (start, end), anchor in headings
        if (text := one_line(rendered[start : min(end, start + _MAX_HEADING_CHARS)]))
    ]
    return (
        "\n".join(pieces),
        tuple(found),
        _merged([(moved[start], moved[end] - 1) for start, end in landmarks]),
    )


def tidied_ranges(rendered: str, text: str, spans: list[TextRange]) -> tuple[TextRange, ...]:
    """Where ascending spans, which may start and end anywhere, lie in the `text` that `lay_out` gave.

    The clean-up keeps every visible character, so a place is known by how many of those come before it.
    """
    places = [place for place, character in enumerate(text) if not character.isspace()]
    before, seen, previous = {}, 0, 0
    for cut in sorted({edge for span in spans for edge in span}):
        seen += sum(map(len, one_line(rendered[previous:cut]).split()))
        before[cut], previous = seen, cut
    counts = [(before[start], before[end]) for start, end in spans]
    return _merged([(places[first], places[end - 1] + 1) for first, end in counts if first < end])


def _tidy(rendered: str) -> str:
    """`tidy_lines` for the renderer's output, in which ASCII white space is already collapsed."""
    lines = [line if line.isprintable() else one_line(line) for line in filter(None, rendered.split("\n"))]
    return "\n".join(filter(None, lines))


def _merged(spans: list[TextRange]) -> tuple[TextRange, ...]:
    merged: list[TextRange] = []
    for start, end in spans:
        if start >= end:
            continue
        if merged and start <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)
