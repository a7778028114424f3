"""`seine export`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from seine.cli.options import Chunks, Dirs, folders_of
from seine.cores import usable_cores
from seine.errors import BadInput, Failure
from seine.exports.formats import BROKEN_LINKS, FORMATS, PASSAGE_CHARS, REDIRECTS
from seine.terminal import count, say

app = typer.Typer()

# One process reads the log and writes the file; it cannot keep more than these busy.
_MAX_USEFUL_WORKERS = 8
_FORMAT_HELP = "\b\nFormats:\n" + "\n".join(f"  {name:12}{each.summary}" for name, each in FORMATS.items())


@app.command(epilog=_FORMAT_HELP)
def export(
    format_name: Annotated[str, typer.Argument(metavar="FORMAT", help=", ".join(FORMATS) + ".")],
    out: Annotated[
        str | None,
        typer.Argument(
            metavar="[OUT]", help="A file (stdout) or a folder; .gz compresses. Or the URL of a server."
        ),
    ] = None,
    dirs: Dirs = None,
    chunks: Chunks = None,
    site: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Only this site, with its subdomains.")
    ] = None,
    broken: Annotated[bool, typer.Option("--broken", help=f"With links: {BROKEN_LINKS.summary}.")] = False,
    fail: Annotated[bool, typer.Option("--fail", help="With --broken: exit 1 if there is one.")] = False,
    redirects: Annotated[bool, typer.Option("--redirects", help=f"With links: {REDIRECTS.summary}.")] = False,
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="With jsonl, parquet and csv: the columns to write."),
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=CSS", help="With jsonl, parquet and csv: a column from a CSS selector."),
    ] = None,
    max_chars: Annotated[
        int | None,
        typer.Option(min=50, metavar="N", help=f"With passages: the size of the longest ({PASSAGE_CHARS})."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="With jsonl, parquet, csv and passages: only changes since then."),
    ] = None,
    private: Annotated[
        bool, typer.Option("--private", help="With opensearch: pages from behind a login too.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, max=64, metavar="N", help="Processes (one for each core).")
    ] = None,
) -> None:
    """Write the crawl's current pages in another format."""
    from seine.exports.columns import Columns
    from seine.exports.output import earlier_output, refuse_crawl_files
    from seine.exports.selection import Selection, site_named
    from seine.extras import explaining_extras
    from seine.moments import moment_text, read_moment
    from seine.settings import load_settings
    from seine.status.store import absent_instances

    chosen = FORMATS.get(format_name.lower())
    if chosen is None:
        raise BadInput(f"{format_name!r} is not a format: choose one of {', '.join(FORMATS)}")
    given = {"--broken": broken, "--columns": columns, "--select": select, "--max-chars": max_chars}
    given |= {"--since": since is not None, "--redirects": redirects, "--private": private}
    for flag, value in given.items():
        if value and flag not in chosen.flags:
            takers = " or ".join(name for name, each in FORMATS.items() if flag in each.flags)
            raise BadInput(f"{flag} goes only with the format {takers}")
    if broken and redirects:
        raise BadInput("--broken and --redirects are two reports: ask for one at a time")
    if fail and not broken:
        raise BadInput("--fail goes only with links --broken")
    options: dict[str, object] = {"max_chars": max_chars} if max_chars else {}
    if private:
        options["private"] = True
    if columns or select:
        named = Columns.named(columns or (), select or ())
        options["columns"] = named if since is None else named.with_url()
    if chunks and chosen not in (FORMATS["index"], FORMATS["counts"]):
        raise BadInput(f"{format_name} is written from the crawl's pages: give --dir, not --chunks")
    chosen = BROKEN_LINKS if broken else REDIRECTS if redirects else chosen
    folders = folders_of(dirs)
    if not chosen.to_url:
        refuse_crawl_files(out, folders)
    selection = Selection(
        folders,
        sites=[site_named(each) for each in site or ()],
        chunks=chunks or [folder.chunks for folder in folders],
        workers=workers or min(usable_cores(), _MAX_USEFUL_WORKERS),
        # What goes to a pipe may well reach the same terminal, where a progress line would wipe it.
        shows_progress=out not in (None, "-") or chosen.to_url or Path("/dev/stdout").is_file(),
        replaces=None if chosen.to_url else earlier_output(out),
        since=None if since is None else read_moment(since),
    )
    # Unwind, so that the unfinished file is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with explaining_extras((out or load_settings(selection.folders[0]).sql) if chosen.to_url else None):
        written = chosen.load()(selection, out, **options)
    unparsed = f"; {count(selection.unparsed, 'page')} could not be parsed" if selection.unparsed else ""
    removals = "" if since is None else f" and {count(selection.removals.count, 'removal')}"
    say(f"Exported {count(written, chosen.item)}{removals}{selection.account}{unparsed}.")
    if since is not None and not selection.damaged:
        say(f"Next time: --since {moment_text(selection.next_since)}")
    if not chunks and (notice := absent_instances(folders)):
        say(notice)
    selection.require_whole()
    if selection.erased:
        raise Failure(
            f"the export lacks the removals of {', '.join(selection.erased)}, whose URLs `seine compact` "
            "erased after the block: drop those pages downstream yourself, or start again from an empty index"
        )
    if fail and written:
        raise typer.Exit(1)
