"""Links to a part of a page that has no such part."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from checkpoint import fingerprint
from seine.exports.link_sources import LinkSource
from seine.exports.link_targets import LinkTarget
from seine.exports.scratch import scratch_database

_SCHEMA = """
CREATE TABLE pages (page INTEGER PRIMARY KEY);
CREATE TABLE anchors (page INTEGER, name TEXT, PRIMARY KEY (page, name)) WITHOUT ROWID;
CREATE TABLE links (source TEXT, target TEXT, text TEXT, page INTEGER, written TEXT, name TEXT);
"""
# GitHub and its kin prefix the ids of what users write, and a script finds them.
_MISSING = """
SELECT source, target, text, name FROM links JOIN pages USING (page) WHERE NOT EXISTS (
    SELECT 1 FROM anchors WHERE anchors.page = links.page
    AND anchors.name IN (links.written, links.name, 'user-content-' || links.name)
) ORDER BY links.rowid
"""
# The top of the page, a route, or a script's state such as "q=word".
_NAMES_NO_PART = re.compile(r"(?:top)?$|[/!?]|.*=", re.IGNORECASE | re.DOTALL).match


class MissingAnchors:
    """Anchors and links wait in a temporary file until every page has been read."""

    def __init__(self) -> None:
        self._db = scratch_database(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add_page(self, page: LinkSource) -> None:
        if page.anchors is not None:
            self._db.execute("INSERT OR IGNORE INTO pages VALUES (?)", (key := fingerprint(page.url),))
            self._db.executemany(
                "INSERT OR IGNORE INTO anchors VALUES (?, ?)", ((key, name) for name in page.anchors)
            )

    def add_link(self, source: str, url: str, fragment: str, text: str, target: LinkTarget) -> None:
        """A fragment passes through an HTTP redirect that has none of its own, and through no other."""
        written = fragment.partition(":~:")[0]  # the rest is text to highlight
        keeps_fragment = all(hop.status >= 300 and "#" not in hop.header("Location") for hop in target.hops)
        is_of_route = source.startswith(f"{url}#")  # the router may read it
        if keeps_fragment and not (_NAMES_NO_PART(written) or is_of_route):
            row = source, f"{url}#{fragment}", text, fingerprint(target.url), written, unquote(written)
            self._db.execute("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?)", row)

    def __iter__(self) -> Iterator[tuple[str, str, str, str]]:
        """The source, target and text of each, and the name that is missing."""
        return self._db.execute(_MISSING)
