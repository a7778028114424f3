"""A unified diff of one page's Markdown, between two of its stored bodies."""

import json
from collections.abc import Iterator
from difflib import unified_diff

from checkpoint import Catalog, Change, fingerprint
from checkpoint.catalog.pages import selections_in
from checkpoint.catalog.place import Place
from checkpoint.catalog.rows import ChangeKind
from checkpoint.parsed.page import ParsedPage
from parser import host_of
from seine.changes.listing import fields_of, line_of
from seine.changes.period import local_text
from seine.errors import BadInput, Failure
from seine.exports.selection import Selection
from seine.exports.site_templates import SiteTemplates
from seine.extras import with_install_line
from seine.settings.seeds import parse_seed
from seine.terminal import printable, say

_MAX_LINES = 5000  # that differ; difflib's time can grow with their square, so more are shown as one block
_OTHER_VIEWS = {
    "title": "title",
    "description": "description",
    "text": "text",
    "links": "links",
    "data": "structured data",
    "restrictions": "robots directives",
}


def show_diff(selection: Selection, typed: str, as_json: bool) -> None:
    """Of the URL's last change, or of all those since the selection's time."""
    with Catalog(selection.logs, selection.on_damage) as catalog:
        url, history = _history_of(catalog, typed)
        since = selection.since
        changes = history[-1:] if since is None else [each for each in history if each.time >= since]
        lines, note = [], "" if changes else f"{url} has not changed since {local_text(since or 0)}."
        if changes and changes[0].kind is not ChangeKind.ADDED and not changes[0].earlier:
            note = "There is no diff: `seine compact` has dropped the earlier body."
        elif changes:
            templates = SiteTemplates(selections_in(catalog, host_of(url).__eq__))
            current = catalog.page_of(fingerprint(url))
            earlier, later = (
                _parsed(each, templates) for each in (changes[0].earlier, current and current[1])
            )
            lines = list(_diff(earlier, later))
            note = _what_else(earlier, later, has_diff=bool(lines))
        fields = list(map(fields_of, changes))
    if as_json:
        print(
            json.dumps(
                {"url": url, "changes": fields, "diff": "".join(f"{x}\n" for x in lines), "note": note}
            )
        )
        return
    for line in (*map(line_of, changes, fields), *lines):
        print(printable(line.expandtabs()), flush=bool(note))
    if note:
        say(note)


def _history_of(catalog: Catalog, typed: str) -> tuple[str, list[Change]]:
    seed = parse_seed(typed)
    for url in seed.spellings:
        if history := catalog.history_of(fingerprint(url)):
            return url, history
    raise BadInput(f"the log has no page at {seed.url}; `seine why` says what happened to a URL")


def _parsed(place: Place | None, templates: SiteTemplates) -> ParsedPage | None:
    if place is None:
        return None
    if (page := place.page()) is None:
        raise Failure(f"a body of {place.visit().url} is damaged: see `seine verify`")
    parsed = ParsedPage(page, None, templates.lines_of)
    if parsed.error:
        raise Failure(with_install_line(parsed.problem))
    return parsed


def _diff(earlier: ParsedPage | None, later: ParsedPage | None) -> Iterator[str]:
    old, new = (each.markdown.splitlines() if each else [] for each in (earlier, later))
    names = [f"fetched {local_text(each.page.time)}" if each else "no page" for each in (earlier, later)]
    if len(set(old) ^ set(new)) <= _MAX_LINES:
        yield from unified_diff(old, new, names[0], names[1], lineterm="")
        return
    yield from (
        f"--- {names[0]}",
        f"+++ {names[1]}",
        f"@@ -{min(1, len(old))},{len(old)} +{min(1, len(new))},{len(new)} @@",
    )
    yield from (f"{sign}{line}" for sign, lines in (("-", old), ("+", new)) for line in lines)


def _what_else(earlier: ParsedPage | None, later: ParsedPage | None, has_diff: bool) -> str:
    if not (earlier and later):
        return "" if has_diff else "There is no text to compare."
    views = [name for view, name in _OTHER_VIEWS.items() if getattr(earlier, view) != getattr(later, view)]
    if has_diff:
        views = [name for name in views if name not in ("text", "links")]
        return f"Also changed: {', '.join(views)}." if views else ""
    elsewhere = ", ".join(views) or "only headers or markup"
    return f"Its Markdown is the same. Changed outside it: {elsewhere}."
