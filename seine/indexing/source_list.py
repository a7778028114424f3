"""The index sources that a folder remembers."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from checkpoint import segments_in
from indexer.sources import SourceLocation
from parser import normalize
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings.index import SourceFields
from seine.settings.load import without_password

_SQLITE = "sqlite:///"


def _checked_prefix(text: str) -> str:
    """A fragment is kept if it is the route of a single-page application, as in /#/ or /#!/docs."""
    prefix, fragment = normalize(text.partition("#")[0]), text.strip().partition("#")[2]
    if prefix and (fragment.startswith(("/", "!")) or fragment.endswith("/")):
        prefix += "#" + quote(os.fsencode(fragment), "/!$&'()*+,;=:@%?")
    if not prefix or "?" in prefix:
        raise BadInput(f"the URL prefix must be an address like https://example.org/docs/, not {text!r}")
    return prefix


def _is_crawl(folder: Folder) -> bool:
    """A site's own files may well include a folder called pages."""
    return folder.pages.is_dir() and (folder.settings_file.exists() or bool(segments_in([folder.pages])))


def _is_server_url(given: str) -> bool:
    return "://" in given and not given.startswith(_SQLITE)


def _path_of(given: str) -> Path:
    return Path(given.removeprefix(_SQLITE)).expanduser().resolve()


class SourceList:
    def __init__(self, home: Folder, remembered: Sequence[SourceFields], database: str | None = None) -> None:
        self.database = database  # a server's URL; it may hold a password, so it is remembered apart
        self._root = home.root.resolve()
        self._sources = {each.path_from(self._root): each for each in remembered}

    @property
    def fields(self) -> tuple[SourceFields, ...]:
        return tuple(self._sources.values())

    def __bool__(self) -> bool:
        return bool(self._sources or self.database)

    def crawls(self) -> list[Path]:
        return [Folder(path).pages for path, each in self._sources.items() if each.crawl]

    def locations(self) -> list[SourceLocation]:
        return [
            SourceLocation(path, each.url_prefix and _checked_prefix(each.url_prefix))
            for path, each in self._sources.items()
            if not each.crawl
        ]

    def add(self, given: str, url_prefix: str | None = None) -> None:
        if given.lower().startswith(("http://", "https://")):
            raise BadInput(f"{given} is a web address: fetch it with `seine crawl`, then run `seine index`")
        if given.startswith("s3://"):
            raise BadInput("that is a store: fetch its logs with `seine pull`, then run `seine index`")
        if _is_server_url(given):
            self.database = given
            return
        path = _path_of(given)
        if not given or not path.exists():
            raise BadInput(f"cannot index {given!r}: there is no such file or folder")
        if any("\udc80" <= char <= "\udcff" for char in str(path)):  # Python's stand-ins for other bytes
            raise BadInput(f"cannot index {str(path)!r}: its path is not UTF-8, so seine.toml cannot hold it")
        crawl = _is_crawl(Folder(path))
        if crawl and path == self._root:
            return
        if url_prefix is None and path in self._sources:
            url_prefix = self._sources[path].url_prefix
        self._sources[path] = SourceFields(
            # What lies inside the folder moves with it.
            path=str(path.relative_to(self._root) if path.is_relative_to(self._root) else path),
            url_prefix=None if url_prefix is None else _checked_prefix(url_prefix),
            crawl=crawl,
        )

    def forget(self, given: str) -> None:
        if self.database and _is_server_url(given):
            self.database = None
        elif not self._sources.pop(_path_of(given), None):
            known = ", ".join(map(str, self._sources)) or "it has none"
            raise BadInput(
                f"cannot forget {without_password(given)}: it is not one of this index's sources ({known})"
            )
