"""Markdown from the body that a crawl stored, which has the links and markup that the index lacks."""

from collections.abc import Sequence
from pathlib import Path

from checkpoint import Catalog, fingerprint
from checkpoint.remote.object_store import StoreError
from indexer import Document
from parser import ExtractOptions, ParseError, Section, extract, sections_of

_KINDS = ("html", "markdown")  # other files can take minutes to read, and gain little by it
_MAX_BODY_BYTES = 16_000_000  # a second's work
_OPTIONS = ExtractOptions(links=False, facts=False, navigation=False, markdown=True, for_search=True)


def stored_sections(logs: Sequence[Path], document: Document, excluded: str) -> list[Section]:
    """Empty unless a log has the very body that was indexed. `excluded` is the index's selector."""
    if document.kind not in _KINDS or document.path or document.restrictions.nosnippet_ranges or not logs:
        return []
    try:
        with Catalog(logs) as catalog:
            found = catalog.page_of(fingerprint(document.url))
            page = found[1].page() if found else None
        if page is None or page.time != document.time or len(page.body) > _MAX_BODY_BYTES:
            return []
        options = _OPTIONS._replace(excluded=excluded)
        return sections_of(extract(page.body, page.content_type, page.url, options))
    except (OSError, ImportError, ParseError, StoreError):  # the body is in a store that is out of reach
        return []
