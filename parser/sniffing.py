"""Media type sniffing, after the WHATWG MIME Sniffing standard."""

import re
from enum import Enum
from functools import lru_cache

GZIP_MAGIC = b"\x1f\x8b"
UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
XHTML = "application/xhtml+xml"
SNIFFED_BYTES = 1445  # the standard's "resource header"


class MediaKind(Enum):
    HTML = "html"
    TEXT = "text"
    PDF = "pdf"
    XML = "xml"  # perhaps a sitemap or feed: ask `read_sitemap`
    GZIP = "gzip"  # perhaps a compressed sitemap: likewise


def _types(kind: MediaKind, names: str) -> dict[str, MediaKind]:
    return dict.fromkeys(names.split(), kind)


_BY_TYPE = {
    **_types(MediaKind.HTML, f"text/html {XHTML}"),
    **_types(MediaKind.TEXT, "text/plain text/markdown text/x-markdown text/x-rst text/prs.fallenstein.rst"),
    **_types(MediaKind.TEXT, "text/asciidoc text/x-asciidoc text/org text/x-org"),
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
_BY_EXTENSION = {
    **_types(MediaKind.HTML, "html htm xhtml shtml"),
    **_types(MediaKind.TEXT, "txt text md markdown rst adoc"),
    **_types(MediaKind.PDF, "pdf"),
    **_types(MediaKind.XML, "xml rss atom rdf"),
    **_types(MediaKind.GZIP, "gz"),
}
_USELESS_FILE = re.compile(
    r"\.(?:7z|apk|avi|avif|bin|bmp|bz2|class|css|deb|dll|dmg|docx?|eot|epub|exe|flac|gif|ico|img|iso|jar"
    r"|jpe?g|js|json|m4[av]|map|mjs|mkv|mov|mp[34]|msi|od[pst]|og[gv]|otf|png|pptx?|rar|rpm|so|svgz?|tar"
    r"|(?:tar|ps|svg|diff|patch|sql|csv|json)\.gz|tgz|tiff?|ttf|wasm|wav|web[mp]|whl|woff2?|xlsx?|xz|zip|zst)$"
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
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


@lru_cache(maxsize=256)
def media_type(content_type: str) -> tuple[str, str | None]:
    """A Content-Type's lower-case type ("" if it has none) and its charset label."""
    essence, charset = _ESSENCE.match(content_type), _CHARSET.search(content_type)
    return essence[1].lower() if essence else "", charset[1] if charset else None


def media_kind_of(content_type: str, url: str, head: bytes | None = None) -> MediaKind | None:
    """The format of a response, or None if we cannot use it.

    Without `head`, the body or its first bytes, None means surely useless and the rest is a guess.
    """
    essence, charset = media_type(content_type)
    declared = _BY_TYPE.get(essence)
    if declared is MediaKind.HTML:
        return declared if head is None else _unless_mistyped(head)
    if declared is None and essence not in _GENERIC_TYPES:
        return None
    name = url.partition("?")[0].rpartition("/")[2].lower()
    if declared in (None, MediaKind.GZIP) and _USELESS_FILE.search(name):
        return None
    named = _BY_EXTENSION.get(name.rpartition(".")[2]) if "." in name else None
    if head is None or (charset and charset.lower().startswith("utf-16")):
        return declared or named or MediaKind.HTML
    return _sniff(head[:SNIFFED_BYTES], declared, named, untyped=not essence)


def _first_tag(head: bytes) -> bytes:
    first = _FIRST_TAG.match(head, 0, SNIFFED_BYTES)
    return first[1].lower() if first else b""


def _unless_mistyped(head: bytes) -> MediaKind:
    """Scripts that send a PDF, sitemap or feed often leave their default type, HTML, in place."""
    if head.startswith(b"%PDF-"):
        return MediaKind.PDF
    if head.startswith(GZIP_MAGIC):
        return MediaKind.GZIP
    return MediaKind.XML if _first_tag(head) in _SITEMAP_TAGS else MediaKind.HTML


def _sniff(
    head: bytes, declared: MediaKind | None, named: MediaKind | None, *, untyped: bool
) -> MediaKind | None:
    if head.startswith(b"%PDF-") or declared is MediaKind.PDF:
        return MediaKind.PDF
    if head.startswith(GZIP_MAGIC):
        return MediaKind.GZIP
    if not head.startswith(UTF16_BOMS) and _BINARY_BYTE.search(head):
        return None
    tag = _first_tag(head)
    if tag in _SITEMAP_TAGS:
        return MediaKind.XML
    if declared is MediaKind.XML:
        return MediaKind.HTML if tag == b"html" else declared
    if declared:
        return declared
    if tag in _HTML_TAGS and named is not MediaKind.TEXT:
        return MediaKind.HTML
    return named or (MediaKind.TEXT if untyped else None)
