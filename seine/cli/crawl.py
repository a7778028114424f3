"""`seine crawl` and `seine compact`: the commands that need a crawl folder to themselves."""

import gc
from typing import Annotated

import typer

from parser.garbage_collection import START_UP_OBJECTS
from seine.cli.options import CrawlFlags, Dir, Due, Seeds, folder_of, with_crawl_flags
from seine.errors import BadInput
from seine.locks import driver_lock, refuse_if_busy
from seine.terminal import count, say

app = typer.Typer()


@app.command()
@with_crawl_flags
def crawl(
    flags: CrawlFlags,
    urls: Seeds = None,
    directory: Dir = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Visit a finished crawl's pages again.")] = False,
    due: Due = False,
    site: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="With --refresh, only this site. Repeat it for more."),
    ] = None,
) -> None:
    """Crawl in the foreground to the end. The same command resumes."""
    gc.set_threshold(START_UP_OBJECTS)
    from seine.crawling.refreshing import selection_of
    from seine.crawling.starting import prepare, run_crawl

    if site and not refresh:
        raise BadInput("--site chooses what --refresh visits; to crawl a new site, give its URL")
    if due and not refresh:
        raise BadInput("--due chooses what --refresh visits: give both")
    folder = folder_of(directory)
    refuse_if_busy(folder)
    settings = prepare(folder, urls or [], flags)
    raise typer.Exit(
        run_crawl(folder, selection_of(folder, site or (), due) if refresh else None, settings=settings)
    )


@app.command()
def compact(
    directory: Dir = None,
    auto: Annotated[
        bool, typer.Option("--auto", help="Only where it pays, and keep blocked sites and the history.")
    ] = False,
) -> None:
    """Free disk space: drop earlier versions and blocked sites."""
    from checkpoint import ControlLog
    from checkpoint.maintenance import compaction, thinning
    from crawler.policy.crawl_state import CrawlState
    from seine.privacy import migrate_privacy

    folder = folder_of(directory)
    folder.require_crawl()

    def size() -> int:
        return sum(path.stat().st_size for path in folder.pages.iterdir())

    with driver_lock(folder):
        if auto and not CrawlState.of(ControlLog(folder.pages).events).finished:
            print("Dropped nothing: the crawl or its refresh has not finished.")
            return
        migrate_privacy(folder)
        before = size()
        dropped = (thinning.thin if auto else compaction.compact)(
            folder.pages, lambda damage: say(f"{damage}; `seine crawl` fetches it again")
        )
        sizes = f"from {before / 1e6:,.1f} to {size() / 1e6:,.1f} MB"
    print(f"Dropped {count(dropped, 'record')}: the log went {sizes}.")
