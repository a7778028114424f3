"""From a command line to what a server searches, indexes and crawls."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from checkpoint import ControlLog
from crawler import Orders
from seine.crawling.seeds import parse_seed
from seine.crawling.starting import prepare
from seine.crawling.status import read_status
from seine.driver.plan import plan_crawl
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import Settings, load_settings
from seine.settings.seed_list import read_seed_list


@dataclass(frozen=True)
class Plan:
    folders: Sequence[Folder]  # the first has the settings, and takes the seeds that come over HTTP
    searched: Sequence[Path]  # chunk folders
    settings: Settings
    flags: Mapping[str, Any] = field(default_factory=dict)  # crawl flags, remembered once a crawl starts
    has_crawl: bool = True  # False: it serves chunk folders alone, and leaves the crawl folder untouched
    crawl_now: bool = False
    follow: bool = False  # whether to keep the index up to date from the start
    follow_into: Path | None = None  # in place of the first folder's own chunks
    follow_named: bool = False  # whether that index is to take the crawl even beside other sources
    sources: Sequence[str] = ()  # new ones for the index

    @property
    def folder(self) -> Folder:
        return self.folders[0]

    def has_logins(self) -> bool:
        """Whether the settings of any searched crawl, as they are now, send a site credentials."""
        beside_chunks = [Folder(path.parent) for path in self.searched]
        return any(
            site.username or site.headers or site.cookies
            for folder in [*(self.folders if self.has_crawl else []), *beside_chunks]
            if folder.settings_file.exists()
            for site in load_settings(folder).sites.values()
        )


def orders_of(folder: Folder) -> Orders:
    return Orders(ControlLog(folder.pages).events)


def plan_serve(
    folders: Sequence[Folder],
    chunks: Sequence[Path],
    flags: Mapping[str, Any],
    settings: Settings,
    *,
    named: bool,
    follow: bool,
) -> Plan:
    """`named` says that the folders were given with --dir. Nothing is written."""
    chunks = [path.expanduser().absolute() for path in chunks]
    if files := [path for path in chunks if path.is_file()]:
        raise BadInput(f"{files[0]} is a file, not a chunk folder")
    given = {name: value for name, value in flags.items() if value is not None}
    # A server that only searches has a use for these two as well.
    means_to_crawl = bool(given.keys() - {"redis", "store"})
    if means_to_crawl:
        plan_crawl(folders[0], settings, orders_of(folders[0]).seeds)  # refuse bad flags now
    has_crawl = named or follow or means_to_crawl or not chunks
    if follow:
        searched = chunks or [folders[0].chunks]
    else:
        searched = [*(folder.chunks for folder in folders if has_crawl), *chunks]
    crawl_now = bool("seeds" in given and settings.seeds and read_seed_list(settings.seeds))
    follow_into = chunks[0] if follow and chunks else None
    return Plan(folders, searched, settings, given, has_crawl, crawl_now, follow, follow_into, named)


def plan_go(folder: Folder, targets: Sequence[str], flags: Mapping[str, Any], settings: Settings) -> Plan:
    """Checks the targets, and remembers the seeds and flags in the folder."""
    sources = [text for text in targets if _is_local(text)]
    urls = [text for text in targets if text not in sources]
    _refuse_unreadable(sources)
    known, before = orders_of(folder).seeds, load_settings(folder)
    if not (targets or known or settings.seeds or settings.sources or settings.instance_file):
        raise BadInput("nothing to search yet: give a URL or a folder, as in `seine go https://example.org/`")
    crawl_now = False
    if urls or known or settings.seeds or settings.instance_file:
        is_changed = prepare(folder, urls, flags) != before or orders_of(folder).seeds != known
        crawl_now = is_changed or not read_status(folder)["finished"]
    return Plan([folder], [folder.chunks], settings, flags, crawl_now=crawl_now, follow=True, sources=sources)


def _refuse_unreadable(sources: Sequence[str]) -> None:
    """A file of the wrong kind is an error now, and not one that the indexer meets again and again."""
    paths = [Path(text).expanduser().resolve() for text in sources]
    if files := [path for path in paths if not path.is_dir()]:
        from indexer.sources import Location, open_sources

        open_sources([], [Location(path) for path in files])


def _is_local(text: str) -> bool:
    if os.path.exists(os.path.expanduser(text)):
        return True
    try:
        parse_seed(text)
    except BadInput:
        if "://" in text:
            raise
        raise BadInput(f"{text!r} is neither a URL nor a file or folder that exists") from None
    return False
