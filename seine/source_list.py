"""The index sources that a folder remembers."""

from collections.abc import Sequence
from pathlib import Path

from checkpoint import segments_in
from indexer.sources import Location
from parser import normalize
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings.index import SourceFields


def _checked_prefix(text: str) -> str:
    prefix = normalize(text)
    if not prefix or "?" in prefix:
        raise BadInput(f"the URL prefix must be an address like https://example.org/docs/, not {text!r}")
    return prefix


def _is_crawl(folder: Folder) -> bool:
    """A site's own files may well include a folder called pages."""
    return folder.pages.is_dir() and (folder.settings_file.exists() or bool(segments_in([folder.pages])))


class SourceList:
    def __init__(self, home: Folder, remembered: Sequence[SourceFields]) -> None:
        self._root = home.root.resolve()
        self._sources = {(self._root / Path(each.path).expanduser()).resolve(): each for each in remembered}

    @property
    def fields(self) -> tuple[SourceFields, ...]:
        return tuple(self._sources.values())

    def crawls(self) -> list[Path]:
        return [Folder(path).pages for path, each in self._sources.items() if each.crawl]

    def locations(self) -> list[Location]:
        return [
            Location(path, each.url_prefix and _checked_prefix(each.url_prefix))
            for path, each in self._sources.items()
            if not each.crawl
        ]

    def add(self, given: str, url_prefix: str | None = None) -> None:
        if given.lower().startswith(("http://", "https://")):
            raise BadInput(f"{given} is a web address: fetch it with `seine crawl`, then run `seine index`")
        path = Path(given).expanduser().resolve()
        if not given or not path.exists():
            raise BadInput(f"cannot index {given!r}: there is no such file or folder")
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
        if not self._sources.pop(Path(given).expanduser().resolve(), None):
            known = ", ".join(map(str, self._sources)) or "it has none"
            raise BadInput(f"cannot forget {given}: it is not one of this index's sources ({known})")
