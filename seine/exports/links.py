"""The link graph, and its dead links, as CSV."""

from checkpoint import Catalog, Visit, fingerprint
from checkpoint.parsed.page import ParsedPage
from seine.exports.broken_links import BrokenLinks
from seine.exports.output import csv_bytes, text_cell, text_output
from seine.exports.selection import Selection, any_private


def export(selection: Selection, out: str | None) -> int:
    parts = selection.locate()
    written = 0
    with text_output(out, any_private(parts)) as file:
        file.write(csv_bytes([("source", "target", "text", "nofollow")]))
        for rows, links in selection.map_parsed(_rows, parts):
            file.write(rows)
            written += links
    return written


def _rows(page: ParsedPage) -> tuple[bytes, int]:
    rows = [(page.url, link.url, text_cell(link.text), int(link.nofollow)) for link in page.links]
    return csv_bytes(rows), len(rows)


def export_broken(selection: Selection, out: str | None) -> int:
    """Links whose target failed when it was last visited. The crawl never tried those outside its scope."""
    parts = selection.locate()
    written = 0
    with Catalog(selection.logs) as catalog, text_output(out, any_private(parts)) as file:
        failure_of = BrokenLinks(catalog).failure_of
        file.write(csv_bytes([("source", "target", "text", "outcome", "status", "detail")]))
        for source, links in selection.map_parsed(_distinct_links, parts):
            failures = ((url, text, failure_of(url)) for url, text in links)
            rows = [(source, url, text_cell(text), *_cause(end, url)) for url, text, end in failures if end]
            file.write(csv_bytes(rows))
            written += len(rows)
    return written


def _distinct_links(page: ParsedPage) -> tuple[str, list[tuple[str, str]]]:
    return page.url, list(dict.fromkeys((link.url, link.text) for link in page.links))


def _cause(end: Visit, target: str) -> tuple[str, int | str, str]:
    detail = end.detail or end.outcome.meaning
    if end.fingerprint != fingerprint(target):
        detail = f"redirects to {end.url}: {detail}"
    return end.outcome.value, end.status or "", text_cell(detail)
