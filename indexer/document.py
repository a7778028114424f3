"""The document model, which every source produces."""

from contextvars import ContextVar
from datetime import date
from typing import NamedTuple

from parser import (
    UNRESTRICTED,
    BlockRange,
    ExtractOptions,
    Heading,
    Link,
    MediaKind,
    Restrictions,
    media_kind_of,
)
from parser.sniffing import OFFICE_TYPES, media_type, office_extension

# A term's count in one document must fit 26 bits. This is as long as twenty copies of War and Peace.
MAX_TEXT_CHARS = 64_000_000
# The index finds boilerplate by comparing a site's pages.
_FOR_INDEXING = ExtractOptions(main_content=False, word_breaks=True, for_search=True)
#: The owner's CSS selector of parts to leave out. A build sets it, since sources list items without it.
EXCLUDED = ContextVar("excluded", default="")
_UNTYPED = ("", "application/octet-stream")
_NEVER_INDEXED = (MediaKind.XML, MediaKind.GZIP)
#: Each name that `type:` takes, and the values of `Document.kind` that it stands for.
TYPES: dict[str, tuple[str, ...]] = {
    **{kind.value: (kind.value,) for kind in MediaKind if kind not in _NEVER_INDEXED},
    **{extension: (extension,) for extension in OFFICE_TYPES},
    "htm": ("html",),
    "txt": ("text",),
    "md": ("markdown",),
    "word": ("docx", "docm", "doc", "odt", "rtf"),
    "excel": ("xlsx", "xlsm", "xls", "ods"),
    "powerpoint": ("pptx", "pptm", "ppsx", "ppt", "odp"),
    "office": ("office", *OFFICE_TYPES),
}


class Document(NamedTuple):
    url: str
    title: str
    text: str
    description: str = ""
    headings: tuple[Heading, ...] = ()
    links: tuple[Link, ...] = ()
    canonical: str | None = None
    # The navigation landmarks of an HTML page, as ranges of `text`. Only such pages have boilerplate.
    landmarks: tuple[tuple[int, int], ...] | None = None
    time: float = 0.0  # when it was fetched or written; the newest copy of a URL wins between folders
    path: str = ""  # of a local file: "<folder name>/<path>"
    restrictions: Restrictions = UNRESTRICTED
    blocks: tuple[BlockRange, ...] = ()  # all but the paragraphs
    declared_main: tuple[int, int] | None = None  # where the markup has its `main`
    kind: str = ""  # of file: an office file's extension, or the value of a `MediaKind`
    language: str = ""  # a BCP 47 tag
    published: date | None = None
    marked_content: tuple[tuple[int, int], ...] = ()  # ranges of `text` that are never boilerplate
    has_exclusions: bool = False  # its owner keeps parts of it out of search


def parse_documents(
    body: bytes, content_type: str, url: str, time: float, restrictions: Restrictions = UNRESTRICTED
) -> list[Document]:
    """The document in a page's body, or none if it asks not to be indexed. Raises `ParseError`.

    `restrictions` are those that the body does not show.
    """
    from parser import extract  # a search parses no page

    options = _FOR_INDEXING._replace(excluded=selector) if (selector := EXCLUDED.get()) else _FOR_INDEXING
    content = extract(body, content_type, url, options)
    if content.noindex:
        return []
    kind = kind_of(content_type, url, body)
    document = Document(
        url,
        content.title,
        content.text,
        content.description,
        headings=content.headings,
        links=content.links,
        canonical=content.canonical,
        landmarks=content.landmarks if kind == MediaKind.HTML.value else None,
        time=time,
        restrictions=content.restrictions | restrictions,
        blocks=content.blocks,
        declared_main=content.declared_main,
        kind=kind,
        language=content.language,
        published=content.published,
        marked_content=content.marked_content if kind == MediaKind.HTML.value else (),
        has_exclusions=content.has_exclusions,
    )
    return [document]


def kind_of(content_type: str, url: str = "", body: bytes | None = None) -> str:
    """A page's `Document.kind`. Without its body, only a type that is declared counts."""
    if body is None and media_type(content_type)[0] in _UNTYPED:
        return ""
    kind = media_kind_of(content_type, url, body)
    extension = office_extension(content_type, url) if kind is MediaKind.OFFICE else None
    return extension or (kind.value if kind else "")
