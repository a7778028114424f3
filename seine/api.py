"""Seine from Python. docs/python-api.md has examples.

Each function imports what it needs, so a script that only reads pages never loads numba or Redis.
"""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import seine.terminal  # noqa: F401  (sets up the logger)
from seine.errors import BadInput, Failure
from seine.extras import explaining_extras
from seine.folder import Folder

if TYPE_CHECKING:
    from checkpoint.parsed.page import ParsedPage
    from indexer import Update
    from querier import Searcher

__all__ = ["BadInput", "Crawl", "Failure", "build_index", "crawl", "open_index", "pages"]

PathName = str | os.PathLike[str]
#: A crawl folder, or several instances' folders. None is `SEINE_DIR` or `./seine-data`.
Folders = PathName | Iterable[PathName] | None


@dataclass(frozen=True)
class Crawl:
    """How a crawl ended. It is a path too, so it can stand wherever its folder can."""

    folder: Path
    ok: bool  # false where `seine crawl` exits 1: no page at all, or a site that could not be refreshed
    pages: int
    outcomes: Mapping[str, int]  # how many URLs had each

    def __fspath__(self) -> str:
        return str(self.folder)


def crawl(
    urls: str | Iterable[str] = (), folder: PathName | None = None, *, refresh: bool = False, **settings: Any
) -> Crawl:
    """Crawl to the end, as `seine crawl` does. The same call resumes.

    `settings` are its flags, such as `max_pages=100`, and are remembered in the folder.
    """
    from seine.crawling.starting import prepare, run_crawl
    from seine.locks import refuse_if_busy
    from seine.status.store import read_status

    home = Folder.find(folder)
    refuse_if_busy(home)
    with explaining_extras():
        exit_code = run_crawl(home, refresh, settings=prepare(home, _listed(urls), settings))
    status = read_status(home)
    return Crawl(home.root, exit_code == 0, status.pages, status.outcomes)


def pages(
    folder: Folders = None, *, site: str | Iterable[str] | None = None, since: str | date | None = None
) -> Iterator["ParsedPage"]:
    """The current page of each URL, once, read as the iterator advances. Damage gives a warning.

    With `since`, a date, a datetime or a text that `--since` takes, only those added or changed from then on.
    """
    from checkpoint import Catalog, Damage, read_pages
    from checkpoint.catalog.pages import selections_in
    from checkpoint.parsed.page import ParsedPage
    from seine.exports.selection import Selection, site_named
    from seine.exports.site_templates import SiteTemplates
    from seine.moments import read_moment
    from seine.status.store import absent_instances

    def warn(damage: Damage) -> None:
        warnings.warn(str(damage), stacklevel=1)

    def read() -> Iterator[ParsedPage]:
        site_lines = explaining_extras()(SiteTemplates(everything).lines_of)
        with explaining_extras():
            for each in wanted:
                yield from (ParsedPage(page, None, site_lines) for page in read_pages(each, warn))

    selection = Selection(_folders(folder), list(map(site_named, _listed(site or ()))))
    if notice := absent_instances(selection.folders):
        warnings.warn(notice, stacklevel=2)
    start = None if since is None else read_moment(str(since))
    with Catalog(selection.logs, warn) as catalog:
        everything = selections_in(catalog, selection.covers)
        wanted = everything if start is None else selections_in(catalog, selection.covers, start)
    return read()


def build_index(
    folder: Folders = None,
    *,
    sources: PathName | Iterable[PathName] = (),
    url_prefix: str | None = None,
    chunks: PathName | None = None,
    language: str | None = None,
    workers: int | None = None,
    rebuild: bool = False,
    semantic: bool | None = None,
    model: PathName | None = None,
) -> "Update":
    """Build or update the index, as `seine index` does. An item that is left out gives a warning."""
    from indexer import Observer
    from seine.indexing import building

    request = building.IndexRequest(
        _folders(folder),
        _listed(sources),
        url_prefix,
        chunks=None if chunks is None else Path(chunks),
        with_crawl=folder is not None,
        language=language,
        workers=workers,
        semantic=semantic,
        model=None if model is None else os.fspath(model),
    )
    with explaining_extras():
        return building.build_index(request, Observer(problem=warnings.warn), rebuild=rebuild)


def open_index(folder: Folders = None, *, chunks: PathName | Iterable[PathName] = ()) -> "Searcher":
    """A snapshot of the folders' indexes, or of chunk folders, for any number of threads to search."""
    from seine.searching.opening import open_searcher

    named = [Path(each).expanduser() for each in _listed(chunks)]
    return open_searcher(named or [each.chunks for each in _folders(folder)])


def _listed(given: PathName | Iterable[PathName]) -> list[str]:
    return [os.fspath(given)] if isinstance(given, str | os.PathLike) else [os.fspath(each) for each in given]


def _folders(given: Folders) -> list[Folder]:
    if given is None:
        return [Folder.find()]
    if not (names := _listed(given)):
        raise BadInput("the list of crawl folders is empty")
    return list(map(Folder.find, names))
