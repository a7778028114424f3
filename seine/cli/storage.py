"""`seine push` and `seine pull`."""

from typing import Annotated

import typer

from seine.cli.options import Dir, folder_of
from seine.errors import Failure
from seine.terminal import count, say

app = typer.Typer()

StoreUrl = Annotated[
    str | None, typer.Argument(metavar="[STORE]", help="s3://BUCKET/PREFIX (the `store` setting).")
]


@app.command()
def push(store: StoreUrl = None, directory: Dir = None) -> None:
    """Move the crawl's stored pages to object storage."""
    from seine.settings import load_settings, remember
    from seine.storage.publishing import Offloader

    folder = folder_of(directory)
    folder.require_crawl()
    settings = load_settings(folder, store=store)
    offloader = Offloader(folder, settings)
    offloader.check()
    if store:
        remember(folder, store=settings.store)
    say(f"Moved {count(offloader.push(), 'segment')} to {settings.store}.")
    if left := len(offloader.on_disk()):
        say(f"Still here: {count(left, 'segment')} that `seine crawl` has yet to finish or check.")


@app.command()
def pull(store: StoreUrl = None, directory: Dir = None) -> None:
    """Fetch a crawl and its published index from object storage."""
    from checkpoint.maintenance import offload
    from seine.settings import load_settings, remember
    from seine.storage import chunk_store
    from seine.storage.publishing import object_store

    folder = folder_of(directory)
    settings = load_settings(folder, store=store)
    source = object_store(folder, settings)
    if not source.names("pages") and not source.names("chunks"):
        raise Failure(f"the store {source} holds no crawl and no index")
    segments = offload.pull(source, folder.pages)
    index = " and a new index" if chunk_store.pull(source, folder.chunks, check=True) else ""
    if store:
        remember(folder, store=settings.store)
    say(f"Fetched {count(segments, 'segment log')}{index} from {source.url}.")
