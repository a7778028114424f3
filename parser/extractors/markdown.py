"""The Markdown extractor. `markdown_html.py` does its work, in the limited process."""

from parser.content import Content, ExtractOptions
from parser.extractors.text import read_text

# Past this a file is read as plain text. A table takes 2 s a megabyte to render, and open brackets 90 s.
MAX_MARKDOWN_BYTES = 4 << 20


def read_markdown(body: bytes, content_type: str, url: str, options: ExtractOptions) -> Content:
    from parser.extractors.limited_process import read_limited

    if len(body) > MAX_MARKDOWN_BYTES:
        return read_text(body, content_type, url, options)
    return read_limited("Markdown file", "parser.extractors.markdown_html", body, content_type, url, options)
