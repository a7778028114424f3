"""Markdown from the body that a crawl stored, which has the links and markup that the index lacks."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from checkpoint import Catalog, Page, fingerprint
from checkpoint.remote.object_store import StoreError
from indexer import Document
from parser import ExtractOptions, ParseError, Section, SelectorTree, extract, host_of, sections_of
from seine.exports.site_templates import host_lines

_KINDS = ("html", "markdown")  # other files can take minutes to read, and gain little by it
_MAX_BODY_BYTES = 16_000_000  # a second's work
_REMEMBERED_HOSTS = 64
_OUT_OF_REACH = OSError, ImportError, StoreError  # of a body in object storage
_OPTIONS = ExtractOptions(links=False, facts=False, navigation=False, markdown=True, for_search=True)
# The anchors that start before the first text at or after the one called `$name`.
_TARGET = "(//*[@id=$name] | //a[@name=$name])[1]"
_TEXT = f"({_TARGET}//text()[normalize-space()] | {_TARGET}/following::text()[normalize-space()][1])[1]"
_ANCHORS_BEFORE = " | ".join(
    f"{_TEXT}/{axis}::{names}" for axis in ("preceding", "ancestor") for names in ("*/@id", "a/@name")
)


def stored_sections(logs: Sequence[Path], document: Document, excluded: str, version: str) -> list[Section]:
    """Empty unless a log has the very body that was indexed. The selector and version are the index's."""
    if (page := _stored_page(logs, document)) is None:
        return []
    lines = _site_lines(tuple(logs), host_of(page.url), version) if document.kind == "html" else frozenset()
    options = _OPTIONS._replace(excluded=excluded, site_lines=lines)
    try:
        return sections_of(extract(page.body, page.content_type, page.url, options))
    except ParseError:
        return []


@lru_cache(_REMEMBERED_HOSTS)
def _site_lines(logs: tuple[Path, ...], host: str, _version: str) -> frozenset[str]:
    """They are learnt again for each version of the index."""
    with suppress(*_OUT_OF_REACH), Catalog(logs) as catalog:
        return host_lines(catalog, host)
    return frozenset()


def anchors_up_to(logs: Sequence[Path], document: Document, name: str) -> set[str]:
    """The anchors of the stored page as far as where `name` leads. Empty if it has no such anchor."""
    if document.kind != "html" or (page := _stored_page(logs, document)) is None:
        return set()
    return set(SelectorTree(page.body, page.content_type).xpath(_ANCHORS_BEFORE, name=name))


def _stored_page(logs: Sequence[Path], document: Document) -> Page | None:
    if document.kind not in _KINDS or document.path or document.restrictions.nosnippet_ranges or not logs:
        return None
    try:
        with Catalog(logs) as catalog:
            found = catalog.page_of(fingerprint(document.url))
            page = found[1].page() if found else None
    except _OUT_OF_REACH:
        return None
    return page if page and page.time == document.time and len(page.body) <= _MAX_BODY_BYTES else None
