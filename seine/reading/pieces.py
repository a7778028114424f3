"""Cutting Markdown into pieces of bounded size that join to the whole."""

from seine.exports.markdown_blocks import blocks_of

DEFAULT_PIECE_CHARS = 12_000  # about 3,000 tokens
MIN_PIECE_CHARS, MAX_PIECE_CHARS = 200, 100_000


def piece_end(markdown: str, start: int, max_chars: int) -> int:
    """Where the piece that begins at `start` ends: before a block, so code and tables that fit stay whole.

    A block that is longer than a piece is cut after a line, or else after a word.
    """
    limit = start + max_chars
    if limit >= len(markdown):
        return len(markdown)
    best, position, follows_heading = start, 0, False
    # From the top, as only there is it known whether `start` lies inside a fence.
    for block in blocks_of(markdown[: limit + MIN_PIECE_CHARS]):
        if (position := markdown.index(block.text, position)) > limit:
            break
        if not follows_heading or best <= start:
            best = position
        position, follows_heading = position + len(block.text), block.text.startswith("#")
    cuts = (best, *(markdown.rfind(separator, start, limit) + 1 for separator in "\n "))
    return next((cut for cut in cuts if cut > start), limit)
