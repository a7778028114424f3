"""Server configuration: what it searches, indexes and crawls."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import frontier
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import Settings, load_settings
from seine.settings.seed_list import read_seed_list
from seine.settings.seeds import parse_seed
from seine.shared_state import state_of
from seine.status.store import read_status


@dataclass(frozen=True)
class ServerConfig:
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

    def related_folders(self) -> list[Folder]:
        """The folders whose crawls the searched indexes may hold."""
        # An index's sources are remembered beside its chunks, or among them if it has a folder of its own.
        homes = [Folder(home) for path in self.searched for home in (path.parent, path)]
        homes += self.folders if self.has_crawl else []
        sources = [
            Folder(source.path_from(home.root))
            for home in homes
            if home.settings_file.exists()
            for source in load_settings(home).sources
            if source.crawl
        ]
        return list(dict.fromkeys(homes + sources))


def config_for_serve(
    folders: Sequence[Folder],
    chunks: Sequence[Path],
    flags: Mapping[str, Any],
    settings: Settings,
    *,
    named: bool,
    follow: bool,
) -> ServerConfig:
    """`named` says that the folders were given with --dir. Nothing is written."""
    chunks = [path.expanduser().absolute() for path in chunks]
    if files := [path for path in chunks if path.is_file()]:
        raise BadInput(f"{files[0]} is a file, not a chunk folder")
    if settings.redis and settings.cache:
        _refuse_malformed(settings.redis)
    given = {name: value for name, value in flags.items() if value is not None}
    # A server that only searches has a use for these two as well.
    means_to_crawl = bool(given.keys() - {"redis", "store"})
    if means_to_crawl:
        from seine.driver.config import crawl_config, with_named_hooks

        given = with_named_hooks(folders[0], given)
        checked = load_settings(folders[0], **given)
        crawl_config(folders[0], checked, state_of(folders[0]).seeds)  # refuse bad flags now
    has_crawl = named or follow or means_to_crawl or not chunks
    if follow:
        searched = chunks or [folders[0].chunks]
    else:
        searched = [*(folder.chunks for folder in folders if has_crawl), *chunks]
    crawl_now = bool("seeds" in given and settings.seeds and read_seed_list(settings.seeds))
    follow_into = chunks[0] if follow and chunks else None
    if follow:
        _refuse_unwritable(searched[0])
    return ServerConfig(folders, searched, settings, given, has_crawl, crawl_now, follow, follow_into, named)


def config_for_go(
    folder: Folder, targets: Sequence[str], flags: Mapping[str, Any], settings: Settings
) -> ServerConfig:
    """Checks the targets, and remembers the seeds and flags in the folder."""
    sources = [text for text in targets if _is_local(text)]
    urls = [text for text in targets if text not in sources]
    _refuse_unreadable(sources)
    known, before = state_of(folder).seeds, load_settings(folder)
    if not (targets or known or settings.seeds or settings.sources or settings.instance_file):
        raise BadInput("nothing to search yet: give a URL or a folder, as in `seine go https://example.org/`")
    _refuse_unwritable(folder.chunks)
    crawl_now = False
    if urls or known or settings.seeds or settings.instance_file:
        from seine.crawling.starting import prepare

        now, state = prepare(folder, urls, flags), state_of(folder)
        is_changed = now != before or state.seeds != known
        if now.hooks:
            from seine.settings.hook_file import read_hooks

            is_changed |= read_hooks(folder, now.hooks).digest != state.rules.hooks
        crawl_now = is_changed or not read_status(folder).finished
    return ServerConfig(
        [folder], [folder.chunks], settings, flags, crawl_now=crawl_now, follow=True, sources=sources
    )


def _refuse_unreadable(sources: Sequence[str]) -> None:
    """A source that cannot be indexed is an error now, and not one that the indexer meets again and again."""
    paths = [Path(text).expanduser().resolve() for text in sources]
    if closed := [path for path in paths if not os.access(path, os.R_OK)]:
        raise BadInput(f"cannot read {closed[0]}: Permission denied")
    if files := [path for path in paths if not path.is_dir()]:
        from indexer.sources import SourceLocation, open_sources

        open_sources([], [SourceLocation(path) for path in files])


def _refuse_malformed(redis_url: str) -> None:
    """Making the client reads the address. A server that is only away is no reason not to serve."""
    with suppress(*frontier.REDIS_ERRORS), frontier.RedisConnection(redis_url, "results") as store:
        _ = store.client


def _refuse_unwritable(chunks: Path) -> None:
    nearest = next(path for path in (chunks, *chunks.parents) if path.exists())
    if not os.access(nearest, os.W_OK):
        raise BadInput(f"cannot keep an index in {chunks}: {nearest} is read-only")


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
