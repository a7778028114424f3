"""The list of changes, streamed as lines or as one JSON object."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from checkpoint import Catalog, Change
from checkpoint.catalog.delta import erased_since, watermark
from checkpoint.catalog.rows import ChangeKind
from parser import host_of
from seine.changes.period import local_text, start_of
from seine.exports.selection import Selection
from seine.moments import logged_until, moment_text
from seine.terminal import printable, say


def fields_of(change: Change) -> dict[str, Any]:
    visit = change.place.visit()
    moved_to = visit.location if change.kind is ChangeKind.MOVED else None
    return {"url": visit.url, "change": change.kind, "time": moment_text(change.time), "moved_to": moved_to}


def line_of(change: Change, fields: dict[str, Any]) -> str:
    target = f" -> {fields['moved_to']}" if fields["moved_to"] else ""
    return printable(f"{local_text(change.time)}  {change.kind:8} {fields['url']}{target}")


def list_changes(selection: Selection, as_json: bool) -> None:
    """Without a time, from the start of the last refresh."""
    logs, until, kinds = selection.logs, logged_until(selection.folders), Counter[str]()
    with Catalog(logs, selection.on_damage) as catalog:
        selection.require_match(selection.knows_site(catalog), "is known")
        since, span = start_of(catalog, selection.since)
        held = sorted(filter(selection.covers, catalog.view.holds.active))
        erased = list(filter(selection.overlaps, erased_since(catalog, since)))
        if as_json:
            times = {"since": moment_text(since), "next_since": moment_text(watermark(catalog, until))}
            head = json.dumps(times | {"held": held, "erased": erased, "changes": []})
            print(head.removesuffix("]}"), end="")
        for change, fields in _covered(catalog, selection, since):
            print(
                f"{',' * bool(kinds)}\n{json.dumps(fields)}" if as_json else line_of(change, fields),
                end="\n" * (not as_json),
            )
            kinds[change.kind] += 1
    print("]}\n" * as_json, end="", flush=True)
    counts = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ChangeKind)
    say(f"{counts if kinds else 'No changes'} {span}.")
    for site in held:
        say(f"{site} is held, and what it would lose is not listed: see `seine status`.")
    for site in erased:
        say(f"The removals of {site} are not listed: `seine compact` erased its URLs after the block.")


def _covered(catalog: Catalog, selection: Selection, since: float) -> Iterator[tuple[Change, dict[str, Any]]]:
    described = ((change, fields_of(change)) for change in catalog.changes(since))
    return (each for each in described if selection.covers(host_of(each[1]["url"])))
