"""`seine mcp`."""

import os
from typing import Annotated

import typer

from seine.cli.options import Chunks, Dirs, folders_of
from seine.errors import BadInput
from seine.folder import Folder

app = typer.Typer()


@app.command()
def mcp(
    dirs: Dirs = None,
    chunks: Chunks = None,
    private: Annotated[
        bool, typer.Option("--private", help="Show pages that came from behind a login too.")
    ] = False,
) -> None:
    """Let an assistant search and read pages. This is an MCP server on standard input and output."""
    from indexer.codec.manifest import stamp_of
    from seine.mcp_server import AssistantIndex, serve

    folders = folders_of(dirs) if dirs or not chunks else []
    named = [path.expanduser().absolute() for path in chunks or []]
    searched = [*(each.chunks for each in folders if not named or each.chunks.exists()), *named]
    if missing := [path for path in searched if not stamp_of(path)]:
        raise BadInput(f"no index in {missing[0]}: run `seine index` first, or name its folder with --dir")
    serve(AssistantIndex(searched, [*folders, *(Folder(path.parent) for path in named)], private))
    os._exit(0)  # a kernel may still be compiling, and nothing is left to write
