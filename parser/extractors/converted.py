"""Extraction from the HTML that a file of another format was converted to."""

from parser.content import Content, ExtractOptions
from parser.extractors.html import read_html


def read_converted(html: str, url: str, options: ExtractOptions) -> Content:
    """All of it is main content, and its facts are for the caller to add."""
    whole = options._replace(main_content=False, navigation=True, facts=False)
    return read_html(
        f"<!doctype html><body>{html}".encode(errors="replace"), "text/html; charset=utf-8", url, whole
    )
