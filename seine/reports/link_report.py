"""Broken links with their pages: the output of `seine export links --broken`, in a file that can be paged.

The log has only each link's first mention, so the report takes a parse of every stored page.
"""

import csv
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from parser import host_of, without_www
from seine.folder import Folder
from seine.reports.url_lists import ListRequest, UrlList, numbers_in

TITLE = "Broken links"
COLUMNS = ("url", "outcome", "detail", "page", "text")
#: Up to so many pages are parsed without being asked: a few seconds' work.
QUICK_PAGES = 2000


class LinkCounts(NamedTuple):
    links: int
    targets: int


def write_report(folder: Folder, path: Path) -> LinkCounts:
    """Replace the report at `path`, which must lie in a folder that only its owner can open."""
    from seine.exports.link_reports import export_broken
    from seine.exports.selection import Selection

    exported, draft = path.with_suffix(".csv"), path.with_suffix(".draft")
    export_broken(Selection([folder], shows_progress=False), str(exported))
    draft.unlink(missing_ok=True)
    csv.field_size_limit(sys.maxsize)
    with exported.open(encoding="utf-8", newline="") as file, closing(sqlite3.connect(draft)) as db:
        db.execute(f"CREATE TEMP TABLE found ({', '.join(COLUMNS)}, site)")
        db.executemany("INSERT INTO found VALUES (?, ?, ?, ?, ?, ?)", map(_row, csv.DictReader(file)))
        db.executescript(
            "PRAGMA synchronous = OFF; CREATE TABLE links AS SELECT * FROM found ORDER BY url, page, text;"
            "CREATE INDEX by_url ON links (url); CREATE INDEX by_site ON links (site)"
        )
        counts = LinkCounts(*db.execute("SELECT count(*), count(DISTINCT url) FROM links").fetchone())
    exported.unlink()
    draft.replace(path)
    return counts


def _row(link: dict[str, str]) -> tuple[str, ...]:
    site = without_www(host_of(link["source"]))
    return link["target"], link["outcome"], link["detail"], link["source"], link["text"], site


def read_report(path: Path, request: ListRequest) -> UrlList:
    """A row for each link, in the order of their targets. `request.site` is that of the page."""
    wanted = {name: value for name, value in (("site", request.site), ("url", request.url)) if value}
    source = " AND ".join(["links WHERE rowid > ?", *(f"{name} = ?" for name in wanted)])
    parameters = [*(numbers_in(request.after, 1) if request.after else [0]), *wanted.values()]
    with closing(sqlite3.connect(path)) as db:
        total = (
            None if request.after else db.execute(f"SELECT count(*) FROM {source}", parameters).fetchone()[0]
        )
        select = f"SELECT rowid, {', '.join(COLUMNS)} FROM {source} ORDER BY rowid LIMIT ?"
        found = db.execute(select, [*parameters, request.limit + 1]).fetchall()
    rows = [dict(zip(COLUMNS, row[1:], strict=True)) for row in found[: request.limit]]
    return UrlList(TITLE, COLUMNS, rows, total, str(found[-2][0]) if len(found) > request.limit else None)
