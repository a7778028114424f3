"""Source registry: picks the kind of source by file name."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from indexer.errors import IndexInputError
from indexer.sources import files, lines
from indexer.sources.crawl import CrawlSource
from indexer.sources.source import Source

_WARC_SUFFIXES = (".warc", ".warc.gz", ".wacz", ".wet", ".wet.gz")
_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


class SourceLocation(NamedTuple):
    path: Path  # absolute, without symbolic links
    url_prefix: str | None = None  # of local files


def _name_of(folder: Path, names: dict[Path, str]) -> str:
    """The folder's own name, with a number if another folder goes by it."""
    if folder not in names:
        own, taken = folder.name or "root", set(names.values())
        names[folder] = next(name for n in count(1) if (name := own if n == 1 else f"{own}-{n}") not in taken)
    return names[folder]


def _database(location: Path | str) -> Source:
    from indexer.sources.sql import SqlSource  # its libraries are slow to load, as are those for WARC

    return SqlSource(location)


def _open(location: SourceLocation, folder_names: dict[Path, str], cache_folder: Path | None) -> Source:
    path, url_prefix = location
    if not path.exists():
        raise IndexInputError.missing(path)
    if path.is_dir() or path.suffix.lower() in files.CONTENT_TYPES:
        folder = path if path.is_dir() else path.parent
        return files.FileSource(path, url_prefix, _name_of(folder, folder_names))
    name = path.name.lower() if path.is_file() else ""
    if name.endswith(lines.SUFFIXES):
        return lines.LinesSource(path)
    if name.endswith(_DATABASE_SUFFIXES):
        return _database(path)
    if name.endswith(_WARC_SUFFIXES):
        from indexer.sources.warc import WarcSource

        return WarcSource(path, cache_folder)
    known = ", ".join([*files.CONTENT_TYPES, *lines.SUFFIXES, *_WARC_SUFFIXES, *_DATABASE_SUFFIXES])
    raise IndexInputError(f"Cannot index {path}: it is not a folder, and its name ends in none of {known}.")


def open_sources(
    pages_folders: Sequence[Path],
    locations: Sequence[SourceLocation],
    database_url: str | None = None,
    cache_folder: Path | None = None,
) -> list[Source]:
    """The crawls, then the other sources in order. Where two hold one URL, the later is indexed.

    `cache_folder` is the chunk folder, where a source may keep what it took long to find.
    """
    folder_names: dict[Path, str] = {}
    crawls: list[Source] = [CrawlSource(pages_folders)] if pages_folders else []
    databases = [_database(database_url)] if database_url else []
    return [*crawls, *databases, *(_open(location, folder_names, cache_folder) for location in locations)]
