"""The registry of content extractors, by media kind."""

from typing import Protocol

from parser.content import PLAIN, Content, ExtractOptions
from parser.errors import ParseError
from parser.extractors.html import read_html
from parser.extractors.text import read_text, titled_by_first_line
from parser.sniffing import MediaKind, media_kind_of, media_type


class Extractor(Protocol):
    def __call__(self, body: bytes, content_type: str, url: str, options: ExtractOptions, /) -> Content:
        """Raises ParseError for a body that it cannot read."""


def _read_pdf(body: bytes, _content_type: str, _url: str, _options: ExtractOptions) -> Content:
    from parser.extractors.pdf import read_pdf

    return titled_by_first_line(read_pdf(body))


EXTRACTORS: dict[MediaKind, Extractor] = {
    MediaKind.HTML: read_html,
    MediaKind.TEXT: read_text,
    MediaKind.PDF: _read_pdf,
}


def extract(body: bytes, content_type: str, url: str, options: ExtractOptions = PLAIN) -> Content:
    """Read a page with the extractor of its kind. Raises ParseError if there is none."""
    kind = media_kind_of(content_type, url, body)
    if kind in EXTRACTORS:
        return EXTRACTORS[kind](body, content_type, url, options)
    if kind is None and media_kind_of(content_type, url) is MediaKind.TEXT:
        raise ParseError("not plain text: it has control characters, as binary data or unmarked UTF-16 has")
    raise ParseError(f"not HTML, plain text or PDF (type {media_type(content_type)[0]!r})")
