"""`seine go` and `seine serve`."""

from typing import Annotated

import typer

from seine.cli.options import Chunks, CrawlFlags, Dir, Dirs, folder_of, folders_of, with_crawl_flags

app = typer.Typer()

ListenHost = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where to listen (127.0.0.1).")]
Port = Annotated[str | None, typer.Option(metavar="N", help="The port (8000).")]
Private = Annotated[
    bool | None,
    typer.Option(
        "--private-search/--public-search",
        help="Put search behind a token too, from now on (if a page had a login).",
    ),
]


@app.command()
@with_crawl_flags
def go(
    flags: CrawlFlags,
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL-or-FOLDER]...", help="Sites to crawl and local documents to index."),
    ] = None,
    directory: Dir = None,
    host: ListenHost = None,
    port: Port = None,
    private_search: Private = None,
) -> None:
    """Crawl, index as pages arrive, and serve the search page."""
    from seine.settings import load_settings
    from seine.web.config import config_for_go
    from seine.web.server import listen, run

    folder = folder_of(directory)
    settings = load_settings(folder, **flags, host=host, port=port, private_search=private_search)
    with listen(settings) as listener:
        run(config_for_go(folder, targets or [], flags, settings), listener, private_search)


@app.command()
@with_crawl_flags
def serve(
    flags: CrawlFlags,
    dirs: Dirs = None,
    chunks: Chunks = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep the index up to date meanwhile.")] = False,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=64, help="Processes that search, one a core (1).")
    ] = None,
    host: ListenHost = None,
    port: Port = None,
    private_search: Private = None,
) -> None:
    """Serve the search page, the API and the dashboard. Crawl flags apply to seeds that come over HTTP."""
    from seine.settings import load_settings
    from seine.web.config import config_for_serve
    from seine.web.server import listen, run

    folders = folders_of(dirs)
    settings = load_settings(
        folders[0], **flags, host=host, port=port, private_search=private_search, serve_workers=workers
    )
    with listen(settings) as listener:
        run(
            config_for_serve(folders, chunks or [], flags, settings, named=bool(dirs), follow=follow),
            listener,
            private_search,
        )
