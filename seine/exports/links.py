"""The link graph, and its dead links, as CSV."""

from collections.abc import Callable, Sequence
from pathlib import Path

from checkpoint import Outcome, Visit, fingerprint, visits_in
from seine.exports.output import csv_bytes, text_cell, text_output
from seine.exports.parsed import ParsedPage
from seine.exports.selection import Selection

_REDIRECTS = frozenset({Outcome.MOVED, Outcome.REDIRECT})
_DEAD = frozenset(
    {
        Outcome.GONE,
        Outcome.CLIENT_ERROR,
        Outcome.SERVER_ERROR,
        Outcome.NETWORK_ERROR,
        Outcome.TIMEOUT,
        Outcome.REDIRECT_LOOP,
    }
)


def export(selection: Selection, out: str | None) -> int:
    shelves = selection.shelves()
    written = 0
    with text_output(out) as file:
        file.write(csv_bytes([("source", "target", "text", "nofollow")]))
        for rows, links in selection.map_parsed(_rows, shelves):
            file.write(rows)
            written += links
    return written


def _rows(page: ParsedPage) -> tuple[bytes, int]:
    rows = [(page.url, link.url, text_cell(link.text), int(link.nofollow)) for link in page.links]
    return csv_bytes(rows), len(rows)


def export_broken(selection: Selection, out: str | None) -> int:
    """Links whose target failed when it was last visited. The crawl never tried those outside its scope."""
    shelves = selection.shelves()
    dead = _dead_ends(selection.logs)
    written = 0
    with text_output(out) as file:
        file.write(csv_bytes([("source", "target", "text", "outcome", "status", "detail")]))
        for source, links in selection.map_parsed(_keyed_links, shelves) if dead else ():
            rows = [
                (source, url, text_cell(text), *_cause(dead[key], key))
                for key, url, text in links
                if key in dead
            ]
            file.write(csv_bytes(rows))
            written += len(rows)
    return written


def _keyed_links(page: ParsedPage) -> tuple[str, list[tuple[int, str, str]]]:
    return page.url, list(dict.fromkeys((fingerprint(link.url), link.url, link.text) for link in page.links))


def _cause(end: Visit, target: int) -> tuple[str, int | str, str]:
    notes = [f"redirects to {end.url}"] * (end.fingerprint != target) + [end.detail or end.outcome.meaning]
    return end.outcome.value, end.status or "", text_cell(": ".join(notes))


def _dead_ends(logs: Sequence[Path]) -> dict[int, Visit]:
    """By fingerprint, the failed visit that a URL leads to, at once or through redirects."""
    suspects = {visit.fingerprint for visit in visits_in(logs) if visit.outcome in _DEAD | _REDIRECTS}
    latest: dict[int, Visit] = {}
    for visit in visits_in(logs):
        if visit.fingerprint in suspects and visit.outcome is not Outcome.SUPERSEDED:
            rival = latest.get(visit.fingerprint)
            if rival is None or rival.time <= visit.time:
                latest[visit.fingerprint] = visit._replace(headers="", links=(), cuts=())
    ends = {key: _end_of(visit, latest.get) for key, visit in latest.items()}
    return {key: end for key, end in ends.items() if end and end.outcome in _DEAD}


def _end_of(visit: Visit | None, latest: Callable[[int], Visit | None]) -> Visit | None:
    passed = set()
    while visit and visit.outcome in _REDIRECTS:
        if visit.fingerprint in passed:
            return visit._replace(outcome=Outcome.REDIRECT_LOOP, detail="")
        passed.add(visit.fingerprint)
        visit = latest(fingerprint(visit.location))
    return visit
