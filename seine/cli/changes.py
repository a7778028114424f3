"""`seine changes`."""

from typing import Annotated

import typer

from seine.cli.options import Dirs, Json, folders_of
from seine.errors import BadInput
from seine.terminal import say

app = typer.Typer()

_SINCE_HELP = "A date, an ISO time, 24h, 7d or yesterday (the start of the last refresh)."


@app.command()
def changes(
    url: Annotated[
        str | None, typer.Argument(metavar="[URL]", help="Show a diff of this page's Markdown.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=_SINCE_HELP)] = None,
    site: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Only this site, with its subdomains.")
    ] = None,
    dirs: Dirs = None,
    as_json: Json = False,
) -> None:
    """List the pages that were added, changed, moved and removed."""
    from seine.changes.listing import list_changes
    from seine.changes.page_diff import show_diff
    from seine.exports.selection import Selection, site_named
    from seine.moments import read_moment
    from seine.status.store import absent_instances

    if url is not None and site:
        raise BadInput("give a URL or --site, not both")
    start = None if since is None else read_moment(since)
    selection = Selection(folders_of(dirs), [site_named(each) for each in site or ()], since=start)
    if url is None:
        list_changes(selection, as_json)
    else:
        show_diff(selection, url, as_json)
    if notice := absent_instances(selection.folders):
        say(notice)
    raise typer.Exit(1 if selection.damaged else 0)
