"""The reports of broken links and of redirect chains, as CSV."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing

from checkpoint import Catalog, Visit, fingerprint
from checkpoint.catalog.resources import ResourceCatalog
from parser.assets.imports import is_css
from parser.html.dom.references import Reference
from seine.exports.link_sources import LinkSource, LinkSources
from seine.exports.link_targets import LinkTargets
from seine.exports.missing_anchors import MissingAnchors
from seine.exports.output import csv_bytes, text_cell, text_output, write_all
from seine.exports.scratch import scratch_database
from seine.exports.selection import Selection
from seine.terminal import count

_Row = tuple[object, ...]


def export_broken(selection: Selection, out: str | None) -> int:
    """Links whose target failed when it was last visited, and with link checks missing anchors."""
    doubts: Counter[str] = Counter()
    with Catalog(selection.logs) as catalog:
        sources = LinkSources(selection, catalog)
        header = "source", "target", "text", "outcome", "status", "detail"
        written = _write(out, sources, header, _broken(sources, catalog, doubts))
    if not sources.rules.check_links:
        selection.account = "; `seine crawl --check-links` adds other sites, assets and anchors"
    elif doubts:
        reasons = ", ".join(f"{links:,} {reason}" for reason, links in doubts.most_common())
        selection.account = f"; {count(doubts.total(), 'link')} could not be judged: {reasons}"
    return written


def export_redirects(selection: Selection, out: str | None) -> int:
    with Catalog(selection.logs) as catalog:
        sources = LinkSources(selection, catalog)
        header = "source", "target", "text", "hops", "final", "outcome", "chain"
        return _write(out, sources, header, _redirects(sources, catalog))


def _write(out: str | None, sources: LinkSources, header: _Row, rows: Iterator[_Row]) -> int:
    with text_output(out, sources.is_private) as file:
        file.write(csv_bytes([header]))
        return write_all(file, (csv_bytes([row]) for row in rows))


def _broken(sources: LinkSources, catalog: Catalog, doubts: Counter[str]) -> Iterator[_Row]:
    targets = LinkTargets(catalog)
    with closing(MissingAnchors()) as anchors:
        for source in _with_style_sheets(sources, catalog, targets):
            for url, text, is_asset in _distinct(source):
                if failure := (target := targets.target_of(url)).failure(is_asset):
                    yield source.url, url, text_cell(text), *_cause(failure, url)
                elif target.doubt:
                    doubts[target.doubt] += 1
            if sources.rules.check_links:
                anchors.add_page(source)
                for link in source.references:
                    if link.fragment and not link.is_asset:
                        anchors.add_link(source.url, *link[:3], targets.target_of(link.url))
        for page, url, text, name in anchors:
            yield (
                page,
                text_cell(url),
                text_cell(text),
                "missing-anchor",
                "",
                text_cell(f"no id or name is {name}"),
            )


def _redirects(sources: LinkSources, catalog: Catalog) -> Iterator[_Row]:
    targets = LinkTargets(catalog)
    for source in _with_style_sheets(sources, catalog, targets):
        for url, text, _ in _distinct(source):
            hops, final, end = targets.target_of(url)
            if hops:
                chain = " ".join(
                    f"{hop.status if hop.status >= 300 else 'refresh'} {hop.location}" for hop in hops
                )
                yield source.url, url, text_cell(text), len(hops), final, end.outcome if end else "", chain


def _distinct(source: LinkSource) -> dict[tuple[str, str, bool], None]:
    """A guess may be wrong, so it is never reported."""
    return dict.fromkeys(
        (each.url, each.text, each.is_asset) for each in source.references if not each.is_guess
    )


def _with_style_sheets(sources: LinkSources, catalog: Catalog, targets: LinkTargets) -> Iterator[LinkSource]:
    """The sources, and then each of the sites' own style sheets that they use, with the files it names."""
    resources, number = ResourceCatalog(catalog), 0
    with closing(scratch_database("CREATE TABLE sheets (url TEXT UNIQUE)")) as db:

        def noted(source: LinkSource) -> LinkSource:
            used = (targets.target_of(each.url).end for each in source.references if each.is_asset)
            sheets = ((end.url,) for end in used if end and is_css(end.header("Content-Type")))
            db.executemany("INSERT OR IGNORE INTO sheets VALUES (?)", sheets)
            return source

        yield from map(noted, sources)
        while row := db.execute("SELECT url FROM sheets WHERE rowid = ?", (number := number + 1,)).fetchone():
            if sources.scope.covers(row[0], any_path=True) and (place := resources.last_request(row[0])):
                sheet = place.visit()
                files = [Reference(url, "", "", True) for url in (*sheet.assets, *sheet.checks)]
                yield noted(LinkSource(sheet.url, files))


def _cause(end: Visit, target: str) -> tuple[str, int | str, str]:
    detail = end.detail or end.outcome.meaning
    if end.fingerprint != fingerprint(target):
        detail = f"redirects to {end.url}: {detail}"
    return end.outcome.value, end.status or "", text_cell(detail)
