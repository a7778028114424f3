"""Media type sniffing, after the WHATWG MIME Sniffing standard."""

import re
from enum import Enum
from functools import lru_cache

from parser.suffixes import FILE_SUFFIXES, UNSURE_SUFFIXES

GZIP_MAGIC = b"\x1f\x8b"
UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
XHTML = "application/xhtml+xml"
SNIFFED_BYTES = 1445  # the standard's "resource header"


class MediaKind(Enum):
    HTML = "html"
    TEXT = "text"
    MARKDOWN = "markdown"
    PDF = "pdf"
    OFFICE = "office"  # Word, Excel, PowerPoint, OpenDocument, RTF or EPUB
    XML = "xml"  # perhaps a sitemap or feed: ask `read_sitemap`
    GZIP = "gzip"  # perhaps a compressed sitemap: likewise
    JSON = "json"  # only for those who ask `is_json`
    OTHER = "other"  # any file that is wanted as it is, such as an asset; never sniffed


_OOXML, _ODF = "application/vnd.openxmlformats-officedocument", "application/vnd.oasis.opendocument"
#: By file extension.
OFFICE_TYPES = {
    "docx": f"{_OOXML}.wordprocessingml.document",
    "xlsx": f"{_OOXML}.spreadsheetml.sheet",
    "pptx": f"{_OOXML}.presentationml.presentation",
    "ppsx": f"{_OOXML}.presentationml.slideshow",
    "docm": "application/vnd.ms-word.document.macroenabled.12",
    "xlsm": "application/vnd.ms-excel.sheet.macroenabled.12",
    "pptm": "application/vnd.ms-powerpoint.presentation.macroenabled.12",
    "doc": "application/msword",
    "xls": "application/vnd.ms-excel",
    "ppt": "application/vnd.ms-powerpoint",
    "odt": f"{_ODF}.text",
    "ods": f"{_ODF}.spreadsheet",
    "odp": f"{_ODF}.presentation",
    "rtf": "application/rtf",
    "epub": "application/epub+zip",
}


#: The kinds in which a site writes its notices, and whose text is quick to read.
TEXT_KINDS = (MediaKind.HTML, MediaKind.TEXT, MediaKind.MARKDOWN)


def _types(kind: MediaKind, names: str) -> dict[str, MediaKind]:
    return dict.fromkeys(names.split(), kind)


_BY_TYPE = {
    **_types(MediaKind.HTML, f"text/html {XHTML}"),
    **_types(MediaKind.TEXT, "text/plain text/x-rst text/prs.fallenstein.rst"),
    **_types(MediaKind.TEXT, "text/asciidoc text/x-asciidoc text/org text/x-org"),
    **_types(MediaKind.MARKDOWN, "text/markdown text/x-markdown text/x-web-markdown text/mdx"),
    **_types(MediaKind.OFFICE, " ".join([*OFFICE_TYPES.values(), "text/rtf"])),
    **_types(MediaKind.PDF, "application/pdf application/x-pdf application/acrobat text/pdf"),
    **_types(MediaKind.XML, "text/xml application/xml application/rss+xml application/atom+xml"),
    **_types(MediaKind.XML, "application/rdf+xml application/x-rss+xml"),
    **_types(MediaKind.GZIP, "application/gzip application/x-gzip"),
}
# What a server says when it does not know, or wants the browser to save the file.
_GENERIC_TYPES = frozenset(
    {"", "*/*", "unknown/unknown", "application/unknown", "application/octet-stream", "binary/octet-stream"}
    | {"application/download", "application/x-download", "application/force-download"}
)
# What a server says of an office file when it goes by the container.
_CONTAINER_TYPES = frozenset(
    {
        "application/zip",
        "application/x-zip-compressed",
        "application/x-ole-storage",
        "application/vnd.ms-office",
    }
)
_BY_EXTENSION = {
    **_types(MediaKind.HTML, "html htm xhtml shtml"),
    **_types(MediaKind.TEXT, "txt text rst adoc"),
    **_types(MediaKind.MARKDOWN, "md markdown mdx"),
    **_types(MediaKind.OFFICE, " ".join(OFFICE_TYPES)),
    **_types(MediaKind.PDF, "pdf"),
    **_types(MediaKind.XML, "xml rss atom rdf"),
    **_types(MediaKind.GZIP, "gz"),
}
_USELESS_ENDINGS = (
    *(f".{suffix}" for suffix in FILE_SUFFIXES - UNSURE_SUFFIXES),
    *(f".{suffix}.gz" for suffix in ("tar", "ps", "svg", "diff", "patch", "sql", "csv", "json")),
)

_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_ESSENCE = re.compile(r"\s*([^\s;,/]+/[^\s;,]+)")
# The first element's name, past any BOM, XML declaration and comments; for a doctype, the name it gives.
_FIRST_TAG = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<\?[^>]*>|<!--.*?-->)*+<(?:!doctype\s+)?(?:\w+:)?([\w-]+)",
    re.IGNORECASE | re.DOTALL,
)
# The standard's list, and other tags that hand-written pages start with.
_HTML_TAGS = frozenset(
    b"html head script iframe h1 div font table a style title b body br p".split()
    + b"meta link base h2 h3 ul ol center span main nav header section article frameset".split()
)
_SITEMAP_TAGS = frozenset(b"urlset sitemapindex rss feed rdf".split())
_CONTAINERS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")  # ZIP, OLE and RTF
# A ZIP file whose first entry is one that office files start with.
_OFFICE_PACKAGE = re.compile(
    rb"PK\x03\x04.{26}(?:\[Content_Types]\.xml|(?:_rels|docProps|word|xl|ppt)/"
    rb"|mimetype.{0,64}application/(?:epub|vnd\.oasis\.opendocument\.(?:text|spreadsheet|presentation)))",
    re.DOTALL,
)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


@lru_cache(maxsize=256)
def media_type(content_type: str) -> tuple[str, str | None]:
    """A Content-Type's lower-case type ("" if it has none) and its charset label."""
    essence, charset = _ESSENCE.match(content_type), _CHARSET.search(content_type)
    return essence[1].lower() if essence else "", charset[1] if charset else None


def is_xml(essence: str) -> bool:
    return essence == XHTML or essence.endswith("/xml")


def media_kind_of(content_type: str, url: str, head: bytes | None = None) -> MediaKind | None:
    """The format of a response, or None if we cannot use it.

    Without `head`, the body or its first bytes, None means surely useless and the rest is a guess.
    """
    essence, charset = media_type(content_type)
    declared = _BY_TYPE.get(essence)
    if declared is MediaKind.HTML:
        return declared if head is None else _unless_mistyped(head)
    name = _file_name(url)
    named = _BY_EXTENSION.get(name.rpartition(".")[2]) if "." in name else None
    if declared is None and essence not in _GENERIC_TYPES:
        return named if named is MediaKind.OFFICE and essence in _CONTAINER_TYPES else None
    if declared in (None, MediaKind.GZIP) and name.endswith(_USELESS_ENDINGS):
        return None
    if essence == "text/plain" and named is MediaKind.MARKDOWN:
        declared = named
    if head is not None and _is_office(head, MediaKind.OFFICE in (declared, named)):
        return MediaKind.OFFICE
    if head is None or (charset and charset.lower().startswith("utf-16")):
        return declared or named or MediaKind.HTML
    if essence == OFFICE_TYPES["xls"] and named is not MediaKind.OFFICE and not _first_tag(head):
        return None  # Windows gives CSV files this type
    return _sniff(head[:SNIFFED_BYTES], declared, named, untyped=not essence)


def is_json(content_type: str, url: str) -> bool:
    essence = media_type(content_type)[0]
    if essence in _GENERIC_TYPES:
        return _file_name(url).endswith(".json")
    return essence in ("application/json", "text/json") or essence.endswith("+json")


def office_extension(content_type: str, url: str) -> str | None:
    """That of an office file's type, or else of its name."""
    essence, own = media_type(content_type)[0], _file_name(url).rpartition(".")[2]
    typed = (extension for extension, each in OFFICE_TYPES.items() if each == essence)
    return next(typed, own if own in OFFICE_TYPES else None)


def _file_name(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[2].lower()


def _is_office(head: bytes, is_said_to_be: bool) -> bool:
    return head.startswith(_CONTAINERS) and (is_said_to_be or _OFFICE_PACKAGE.match(head) is not None)


def _first_tag(head: bytes) -> bytes:
    first = _FIRST_TAG.match(head, 0, SNIFFED_BYTES)
    return first[1].lower() if first else b""


def _unless_mistyped(head: bytes) -> MediaKind:
    """Scripts that send a document, sitemap or feed often leave their default type, HTML, in place."""
    if head.startswith(b"%PDF-"):
        return MediaKind.PDF
    if head.startswith(GZIP_MAGIC):
        return MediaKind.GZIP
    if _is_office(head, False):
        return MediaKind.OFFICE
    return MediaKind.XML if _first_tag(head) in _SITEMAP_TAGS else MediaKind.HTML


def _sniff(
    head: bytes, declared: MediaKind | None, named: MediaKind | None, *, untyped: bool
) -> MediaKind | None:
    if head.startswith(b"%PDF-") or declared is MediaKind.PDF:
        return MediaKind.PDF
    if head.startswith(GZIP_MAGIC):
        return MediaKind.GZIP
    tag = _first_tag(head)
    if declared is MediaKind.OFFICE:  # many an "export to Word" is HTML; anything else is damaged
        return MediaKind.HTML if tag in _HTML_TAGS else declared
    if not head.startswith(UTF16_BOMS) and _BINARY_BYTE.search(head):
        return None
    if tag in _SITEMAP_TAGS:
        return MediaKind.XML
    if declared is MediaKind.XML:
        return MediaKind.HTML if tag == b"html" else declared
    if declared:
        return declared
    if tag in _HTML_TAGS and named not in (MediaKind.TEXT, MediaKind.MARKDOWN):
        return MediaKind.HTML
    return named or (MediaKind.TEXT if untyped else None)
