"""The document model, which every source produces."""

from typing import NamedTuple

from parser import (
    UNRESTRICTED,
    ExtractOptions,
    Heading,
    Link,
    MediaKind,
    Restrictions,
    extract,
    media_kind_of,
)

# A term's count in one document must fit 26 bits. This is as long as twenty copies of War and Peace.
MAX_TEXT_CHARS = 64_000_000
# The index finds boilerplate by comparing a site's pages.
_FOR_INDEXING = ExtractOptions(facts=False, main_content=False, word_breaks=True)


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


def parse_documents(
    body: bytes, content_type: str, url: str, time: float, restrictions: Restrictions = UNRESTRICTED
) -> list[Document]:
    """The document in a page's body, or none if it asks not to be indexed. Raises `ParseError`.

    `restrictions` are those that the body does not show.
    """
    content = extract(body, content_type, url, _FOR_INDEXING)
    if content.noindex:
        return []
    landmarks = content.landmarks if media_kind_of(content_type, url, body) is MediaKind.HTML else None
    fields = content.description, content.headings, content.links, content.canonical
    return [
        Document(
            url,
            content.title,
            content.text,
            *fields,
            landmarks,
            time,
            "",
            content.restrictions | restrictions,
        )
    ]
