"""The commands that steer a crawl, running or not."""

from pathlib import Path
from typing import Annotated

import typer

from seine.cli.options import Dir, Seeds, folder_of
from seine.errors import BadInput
from seine.folder import Folder
from seine.locks import driver_pid
from seine.terminal import count

app = typer.Typer()

Sites = Annotated[
    list[str], typer.Argument(metavar="SITE...", help="Host names; each covers its subdomains.")
]


@app.command()
def add(
    urls: Seeds = None,
    seed_list: Annotated[
        Path | None, typer.Option("--seeds", metavar="FILE", help="A list of seeds.")
    ] = None,
    directory: Dir = None,
) -> None:
    """Add seeds. One that is known already gets another try, as with `seine retry`."""
    from seine.crawling.control import add_seeds
    from seine.settings.seed_list import read_seed_list
    from seine.settings.seeds import parse_seed

    folder = folder_of(directory)
    seeds = [*map(parse_seed, urls or []), *(read_seed_list(seed_list) if seed_list else [])]
    if not seeds:
        lacking = f"{seed_list} lists none" if seed_list else "give a URL, or a list with --seeds"
        raise BadInput(f"no seeds: {lacking}")
    added = add_seeds(folder, seeds)
    known = len(set(seeds)) - added
    again = f" The sites of {count(known, 'known seed')} get another try." if known else ""
    print(f"Added {count(added, 'new seed')}.{again}{_unless_running(folder)}")


def _unless_running(folder: Folder) -> str:
    return "" if driver_pid(folder) else " `seine crawl` or `seine start` fetches them."


@app.command()
def remove(urls: Annotated[list[str], typer.Argument(metavar="URL...")], directory: Dir = None) -> None:
    """Remove seeds. What only they kept in scope is no longer fetched."""
    from seine.crawling.control import remove_seeds

    remove_seeds(folder_of(directory), urls)
    print(
        f"Removed {count(len(urls), 'seed')}. Pages now out of scope leave the index with the next --refresh."
    )


@app.command()
def block(sites: Sites, directory: Dir = None) -> None:
    """Stop fetching from sites, and take them out of the index."""
    from seine.crawling.control import set_blocked

    blocked = set_blocked(folder_of(directory), sites, True)
    print(f"Blocked {', '.join(blocked)}. The index drops their pages at its next update.")


@app.command()
def unblock(sites: Sites, directory: Dir = None) -> None:
    """Lift a block."""
    from seine.crawling.control import set_blocked

    print(f"Unblocked {', '.join(set_blocked(folder_of(directory), sites, False))}.")


@app.command()
def accept(
    sites: Annotated[
        list[str], typer.Argument(metavar="SITE...", help="Sites that `seine status` shows as held.")
    ],
    directory: Dir = None,
) -> None:
    """Apply a refresh that was held back."""
    from seine.crawling.control import accept_holds, acceptance_of

    for hold in accept_holds(folder_of(directory), sites):
        print(acceptance_of(hold))


@app.command()
def retry(
    sites: Annotated[list[str], typer.Argument(metavar="SITE...", help="Host names.")], directory: Dir = None
) -> None:
    """Give sites another try.

    Reads their robots.txt again, and asks for their URLs that failed, were forbidden or were not found.
    """
    from seine.crawling.control import retry_sites

    folder = folder_of(directory)
    print(f"Another try for {', '.join(retry_sites(folder, sites))}.{_unless_running(folder)}")


@app.command()
def pause(directory: Dir = None) -> None:
    """Stop fetching on every instance, until `seine resume`."""
    from seine.crawling.control import set_paused

    set_paused(folder_of(directory), True)
    print("Paused.")


@app.command()
def resume(directory: Dir = None) -> None:
    """Go on after `seine pause`."""
    from seine.crawling.control import set_paused

    folder = folder_of(directory)
    set_paused(folder, False)
    print(
        "Resumed." if driver_pid(folder) else "Resumed. `seine crawl` or `seine start` runs the crawl here."
    )


@app.command()
def retire(
    instance: Annotated[int, typer.Argument(metavar="ID")],
    adopt: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Its crawl folder, to copy its pages from.")
    ] = None,
    directory: Dir = None,
) -> None:
    """Give up another instance for good. The rest take over its sites."""
    from seine.crawling import control

    control.retire(folder_of(directory), instance, adopt)
    print(
        f"Retired instance {instance}. "
        + ("Its log is now here." if adopt else "Its pages will be fetched again.")
    )
