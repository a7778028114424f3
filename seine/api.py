"""Seine from Python. docs/python-api.md has examples.

Each function imports what it needs, so a script that only reads pages never loads numba or Redis.
"""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from seine.errors import BadInput, Failure
from seine.exports.cells import safe_cell
from seine.extras import explaining_extras
from seine.flag_names import with_keywords
from seine.folder import Folder
from seine.keywords import CrawlKeywords, PathName
from seine.terminal import python_messages

if TYPE_CHECKING:
    from checkpoint.log.refresh_selection import RefreshSelection
    from checkpoint.parsed.page import ParsedPage
    from indexer import Update
    from querier import Searcher
    from seine.streaming.stream import Stream

__all__ = [
    "BadInput",
    "Crawl",
    "Failure",
    "build_index",
    "crawl",
    "export_opensearch",
    "open_index",
    "pages",
    "safe_cell",
    "stream",
]

#: A crawl folder, or several instances' folders. None is `SEINE_DIR` or `./seine-data`.
Folders = PathName | Iterable[PathName] | None


@dataclass(frozen=True)
class Crawl:
    """How a crawl ended. It is a path too, so it can stand wherever its folder can."""

    folder: Path
    ok: bool  # false where `seine crawl` exits 1: no page at all, or a site that could not be refreshed
    pages: int
    outcomes: Mapping[str, int]  # how many URLs had each

    @classmethod
    def of(cls, folder: Folder, ok: bool) -> Self:
        from seine.status.store import read_status

        status = read_status(folder)
        return cls(folder.root, ok, status.pages, status.outcomes)

    def __fspath__(self) -> str:
        return str(self.folder)


def crawl(
    urls: str | Iterable[str] = (),
    folder: PathName | None = None,
    *,
    refresh: bool | str | Iterable[str] = False,
    due: bool = False,
    progress: bool = True,
    **settings: Unpack[CrawlKeywords],
) -> Crawl:
    """Crawl to the end, as `seine crawl` does. The same call resumes.

    `settings` are its flags, such as `max_pages=100`, and are remembered in the folder. `refresh` is true for
    all sites, or names some. With `due` it asks only for the pages that have probably changed.
    """
    from seine.crawling.starting import prepare, run_crawl
    from seine.locks import refuse_if_busy
    from seine.streaming.closing import wait_for_closing

    with python_messages(progress), explaining_extras():
        home = Folder.find(folder)
        wait_for_closing()
        refuse_if_busy(home)
        prepared = prepare(home, _listed(urls), settings)
        return Crawl.of(home, run_crawl(home, _selection(home, refresh, due), settings=prepared) == 0)


def _selection(folder: Folder, refresh: bool | str | Iterable[str], due: bool) -> "RefreshSelection | None":
    """An empty list of sites is no refresh."""
    from seine.crawling.refreshing import selection_of

    if due and refresh is False:
        raise BadInput("due=True chooses what refresh=True visits: give both")
    if isinstance(refresh, int) or not refresh:
        return selection_of(folder, due=due) if refresh else None
    return selection_of(folder, sites, due) if (sites := _listed(refresh)) else None


def stream(
    urls: str | Iterable[str] = (),
    folder: PathName | None = None,
    *,
    reader: str | None = None,
    refresh: bool | str | Iterable[str] = False,
    due: bool = False,
    progress: bool = True,
    **settings: Unpack[CrawlKeywords],
) -> "Stream":
    """The pages that the folder holds, and then new ones as they are stored, for `for` or `async for`.

    The crawl runs while the loop does. With a name as `reader`, pages that an earlier loop of that name has
    finished are left out, unless they have changed. A page is finished when the loop asks for the next.
    """
    from seine.crawling.starting import prepare
    from seine.locks import driver_pid, refuse_if_busy
    from seine.streaming.closing import wait_for_closing
    from seine.streaming.reader_state import ReaderState, reader_file
    from seine.streaming.reading import Reading
    from seine.streaming.stream import Stream

    with python_messages(progress), explaining_extras():
        home, seeds, prepared = Folder.find(folder), _listed(urls), None
        state = ReaderState(None if reader is None else reader_file(home, reader))
        wait_for_closing()
        if seeds or settings or refresh or not driver_pid(home):  # or else it follows that process's crawl
            refuse_if_busy(home)
            prepared = prepare(home, seeds, settings)
        selection = _selection(home, refresh, due)
    return Stream(Reading(home, state, prepared, selection, progress))


@python_messages()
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
        warnings.warn(with_keywords(notice), stacklevel=2)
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
    catch_up: bool = False,
    semantic: bool | None = None,
    model: PathName | None = None,
    progress: bool = True,
) -> "Update":
    """Build or update the index, as `seine index` does. An item that is left out gives a warning."""
    from indexer import Observer
    from seine.indexing import building

    with python_messages(progress), explaining_extras():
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
        observer = Observer(problem=lambda problem: warnings.warn(with_keywords(problem), stacklevel=1))
        return building.build_index(request, observer, rebuild=rebuild, catch_up=catch_up)


def export_opensearch(
    url: str | None = None,
    folder: Folders = None,
    *,
    site: str | Iterable[str] | None = None,
    private: bool = False,
    workers: int = 1,
    progress: bool = True,
) -> int:
    """Bring an OpenSearch index up to date, as `seine export opensearch` does. Returns the pages written."""
    from seine.exports.selection import Selection, site_named

    with python_messages(progress), explaining_extras():
        from seine.exports.opensearch.mirror import export

        if workers < 1:
            raise BadInput("--workers should be at least 1")
        selection = Selection(_folders(folder), list(map(site_named, _listed(site or ()))), workers=workers)
        written = export(selection, url, private)
        selection.require_whole()
        return written


@python_messages()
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
