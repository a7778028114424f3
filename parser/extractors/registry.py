"""The registry of content extractors, by media kind."""

from typing import Protocol

from parser.content import PLAIN, Content, ExtractOptions
from parser.errors import ParseError
from parser.extractors.html import read_html
from parser.extractors.json import read_json
from parser.extractors.markdown import read_markdown
from parser.extractors.office import read_office
from parser.extractors.pdf import read_pdf
from parser.extractors.text import read_text
from parser.sniffing import MediaKind, is_json, media_kind_of, media_type

#: Raise it in a release that reads any body differently, or more kinds. Indexes then read everything again.
EXTRACTOR_VERSION = 1


class Extractor(Protocol):
    def __call__(self, body: bytes, content_type: str, url: str, options: ExtractOptions, /) -> Content:
        """Raises ParseError for a body that it cannot read."""


EXTRACTORS: dict[MediaKind, Extractor] = {
    MediaKind.HTML: read_html,
    MediaKind.TEXT: read_text,
    MediaKind.MARKDOWN: read_markdown,
    MediaKind.PDF: read_pdf,
    MediaKind.OFFICE: read_office,
    MediaKind.JSON: read_json,
}


def extract(body: bytes, content_type: str, url: str, options: ExtractOptions = PLAIN) -> Content:
    """Read a page with the extractor of its kind. Raises ParseError if there is none."""
    kind = MediaKind.JSON if is_json(content_type, url) else media_kind_of(content_type, url, body)
    if kind in EXTRACTORS:
        return EXTRACTORS[kind](body, content_type, url, options)
    if kind is None and media_kind_of(content_type, url) in (MediaKind.TEXT, MediaKind.MARKDOWN):
        raise ParseError("not plain text: it has control characters, as binary data or unmarked UTF-16 has")
    raise ParseError(f"not a page or document (type {media_type(content_type)[0]!r})")
