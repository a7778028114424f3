"""`seine status`, `why` and `verify`: the commands that only look."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from seine.cli.options import Chunks, Dirs, Json, folders_of
from seine.errors import BadInput
from seine.terminal import count, printable, say

app = typer.Typer()


def _print(as_json: bool, result: dict[str, Any], lines: Iterable[str]) -> None:
    print(json.dumps(result) if as_json else "\n".join(map(printable, lines)))


@app.command()
def status(directories: Dirs = None, as_json: Json = False) -> None:
    """Show how far the crawl is, and what each worker is doing."""
    from dataclasses import asdict

    from seine.status.store import read_status
    from seine.status.summary import describe

    for folder in folders_of(directories):
        folder.require_crawl()
        found = read_status(folder)
        _print(as_json, asdict(found), describe(found))


@app.command()
def why(
    url: Annotated[str, typer.Argument(metavar="URL")], directories: Dirs = None, as_json: Json = False
) -> None:
    """Say what happened to a URL, and by which rule."""
    from seine.crawling.why import describe, explain
    from seine.crawling.why_missing import completed

    folders = folders_of(directories)
    answer = completed(explain(folders, url), folders)
    _print(as_json, answer, describe(answer))


@app.command()
def verify(directories: Dirs = None, chunks: Chunks = None, as_json: Json = False) -> None:
    """Check the stored pages and the index. Exits with 1 on damage."""
    from checkpoint.maintenance.verify import verify as verify_log
    from seine.status.store import absent_instances

    folders = folders_of(directories) if directories or not chunks else []
    for folder in folders:
        if not folder.chunks.is_dir():
            folder.require_crawl()
    log = verify_log([folder.pages for folder in folders])
    problems = [f"{damage}; `seine crawl` fetches it again" for damage in log.damage]
    result = {name: getattr(log, name) for name in ("pages", "duplicates", "segments", "visits")}
    result |= {"chunks": 0, "indexed": 0}
    for path in chunks or [folder.chunks for folder in folders if folder.chunks.is_dir()]:
        import indexer

        if not path.is_dir():
            raise BadInput(f"there is no chunk folder {path}")
        index = indexer.verify(path)
        result |= {"chunks": result["chunks"] + index.chunks, "indexed": result["indexed"] + index.pages}
        problems += [f"{damage}; `seine index` rebuilds it" for damage in index.damaged]
    result |= {"damaged": len(problems), "problems": problems[:100]}
    totals = (
        f"{count(log.pages, 'page')} in {count(log.segments, 'segment')}, {result['indexed']:,} indexed in "
        f"{count(result['chunks'], 'chunk')}, {count(log.duplicates, 'duplicate')}, {len(problems):,} damaged"
    )
    _print(as_json, result, [*problems[:100], totals])
    if notice := absent_instances(folders):
        say(notice)
    raise typer.Exit(1 if problems else 0)
