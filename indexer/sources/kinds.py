"""Which kind of source a location is."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from indexer.errors import Refused
from indexer.sources import files, lines
from indexer.sources.crawl import CrawlSource
from indexer.sources.source import Source

# Files that hold many documents, by how their names end. A reader's module is imported when it is needed.
_READERS: dict[tuple[str, ...], str] = {
    lines.SUFFIXES: "lines:LinesSource",
    (".warc", ".warc.gz", ".wet", ".wet.gz"): "warc:WarcSource",
    (".db", ".sqlite", ".sqlite3"): "sql:SqlSource",
}


class Location(NamedTuple):
    path: Path  # absolute, without symbolic links
    url_prefix: str | None = None  # of local files


def _name_of(folder: Path, names: dict[Path, str]) -> str:
    """The folder's own name, with a number if another folder goes by it."""
    if folder not in names:
        own, taken = folder.name or "root", set(names.values())
        names[folder] = next(name for n in count(1) if (name := own if n == 1 else f"{own}-{n}") not in taken)
    return names[folder]


def _read_with(reader: str, location: Path | str) -> Source:
    source: Source = resolve_name(f"indexer.sources.{reader}")(location)
    return source


def _open(location: Location, folder_names: dict[Path, str]) -> Source:
    path, url_prefix = location
    if not path.exists():
        raise Refused.missing(path)
    if path.is_dir() or path.suffix.lower() in files.CONTENT_TYPES:
        folder = path if path.is_dir() else path.parent
        return files.FileSource(path, url_prefix, _name_of(folder, folder_names))
    for suffixes, reader in _READERS.items():
        if path.is_file() and path.name.lower().endswith(suffixes):
            return _read_with(reader, path)
    known = ", ".join([*files.CONTENT_TYPES, *(suffix for suffixes in _READERS for suffix in suffixes)])
    raise Refused(f"Cannot index {path}: it is not a folder, and its name ends in none of {known}.")


def open_sources(
    pages_folders: Sequence[Path], locations: Sequence[Location], database_url: str | None = None
) -> list[Source]:
    """The crawls, then the other sources in order. Where two hold one URL, the later is indexed."""
    folder_names: dict[Path, str] = {}
    crawls: list[Source] = [CrawlSource(pages_folders)] if pages_folders else []
    databases = [_read_with("sql:SqlSource", database_url)] if database_url else []
    return [*crawls, *databases, *(_open(location, folder_names) for location in locations)]
