"""The Markdown extractor. `markdown_html.py` does its work, in the limited process."""

from contextlib import suppress

from parser.content import Content, ExtractOptions
from parser.errors import ParseError
from parser.extractors.text import read_text

# Past this a file is read as plain text. A table takes 2 s a megabyte to render, and open brackets 90 s.
MAX_MARKDOWN_BYTES = 4 << 20
_READER = "parser.extractors.markdown_html"


def read_markdown(body: bytes, content_type: str, url: str, options: ExtractOptions) -> Content:
    """A file that is too much for its reader is still plain text."""
    from parser.extractors.limited_process import read_limited

    if len(body) <= MAX_MARKDOWN_BYTES:
        with suppress(ParseError):
            return read_limited("Markdown file", _READER, body, content_type, url, options)
    return read_text(body, content_type, url, options)
