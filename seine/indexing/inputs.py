"""The inputs of an index: its settings and sources, from the flags and from what its folder remembers."""

from contextlib import suppress
from pathlib import Path

from indexer import CorruptIndexError
from indexer.analysis.analyzer import language_named
from indexer.codec.manifest import Manifest
from indexer.sources import OnProblem, Source, open_sources
from indexer.sources.crawl import CrawlSource
from seine.errors import BadInput
from seine.extras import explaining_extras
from seine.folder import Folder
from seine.indexing.request import IndexRequest
from seine.indexing.source_list import SourceList
from seine.privacy import migrate_privacy
from seine.settings import Settings, load_settings, remember
from seine.status.store import absent_instances


class IndexInputs:
    """`home` keeps the settings: the first crawl folder, or else a chunk folder of the user's choice."""

    def __init__(self, request: IndexRequest, report: OnProblem) -> None:
        first = request.folders[0]
        self.chunks = request.chunks.expanduser().absolute() if request.chunks else first.chunks
        if self.chunks.exists() and not self.chunks.is_dir():
            raise BadInput(f"{self.chunks} is a file, not a chunk folder")
        self._is_own = self.chunks.resolve() == first.chunks.resolve()
        owner = Folder(self.chunks.parent)
        if not self._is_own and owner.chunks == self.chunks and owner.settings_file.exists():
            raise BadInput(f"{self.chunks} is the index of another crawl folder: use --dir {owner.root}")
        self.home = first if self._is_own else Folder(self.chunks)
        self._request, self._report, self._remembered = request, report, False
        self._opened: tuple[object, list[Source]] = (None, [])

    def has_own_crawl(self) -> bool:
        return self._is_own and self.home.pages.is_dir()

    def read(self) -> tuple[Settings, SourceList]:
        """Read for each update, since another indexer may have added a source meanwhile."""
        request = self._request
        settings = load_settings(
            self.home, language=request.language, index_workers=request.workers, publish=request.publish
        )
        listed = SourceList(self.home, settings.sources, settings.sql_source)
        if self._remembered:
            return settings, listed
        first, *others = request.folders
        if not self._is_own and (request.with_crawl or not (request.sources or listed)):
            others = [first, *others] if first.pages.is_dir() else others
        for folder in others:
            folder.require_crawl()
            listed.add(str(folder.root))
        for given in request.forget:
            listed.forget(given)
        for given in request.sources:
            listed.add(given, request.url_prefix)
        return settings, listed

    def crawls(self, listed: SourceList) -> list[Path]:
        return [self.home.pages] * self.has_own_crawl() + listed.crawls()

    def sources(self, listed: SourceList) -> list[Source]:
        """The same objects for as long as the list stays the same, since they keep what they have read."""
        crawls = self.crawls(listed)
        if not crawls and not self._request.forget:
            self._refuse_to_drop_the_crawl()
        if self._opened[0] != (wanted := (crawls, listed.fields, listed.database)):
            folders = [Folder(pages.parent) for pages in crawls]
            for folder in folders:
                migrate_privacy(folder)
            if notice := absent_instances(folders):
                self._report(notice)
            with explaining_extras(listed.database):
                self._opened = wanted, open_sources(crawls, listed.locations(), listed.database, self.chunks)
        return self._opened[1]

    def _refuse_to_drop_the_crawl(self) -> None:
        with suppress(CorruptIndexError):
            manifest = Manifest.read(self.chunks)
            if manifest and manifest.pages and CrawlSource.name in manifest.sources:
                raise BadInput(
                    f"the index in {self.chunks} holds pages of a crawl that is missing. "
                    "Name its folder with --dir, or delete the index to build one without it."
                )

    def remember(self, settings: Settings, listed: SourceList) -> None:
        if self._request.language and not self._remembered:
            remember(self.home, language=language_named(settings.language))
        if listed.fields != settings.sources:
            tables = [each.model_dump(exclude_defaults=True) for each in listed.fields]
            remember(self.home, sources=tables or None)
        if listed.database != settings.sql_source:
            remember(self.home, sql_source=listed.database)
        self._remembered = True
