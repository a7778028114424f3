"""The period that a list of changes covers."""

import time

from checkpoint import Catalog, EventKind


def local_text(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def start_of(catalog: Catalog, since: float | None) -> tuple[float, str]:
    """The time from which changes are listed, and its wording."""
    if since is not None:
        return since, f"since {local_text(since)}"
    starts = [each for each in catalog.view.events if each.kind is EventKind.GENERATION]
    if not starts:
        return 0.0, "since the crawl began"
    # Each instance may have logged it.
    began = min(starts, key=lambda each: (-each.data["number"], each.time)).time
    return began, f"since the last refresh began, {local_text(began)}"
