"""Whether search needs a token: by the pages that an index has, or because the operator once said so."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from seine.errors import Failure
from seine.folder import Folder
from seine.privacy import has_logins, may_hold_unmarked_logins, migrate_privacy
from seine.settings import load_settings, remember
from seine.terminal import log
from seine.web.config import ServerConfig

if TYPE_CHECKING:
    from querier import Searcher


def _homes(config: ServerConfig) -> dict[Path, Folder]:
    """For each searched index, the folder with its settings."""
    own, homes = {folder.chunks: folder for folder in config.folders}, {}
    for chunks in config.searched:
        parent = Folder(chunks.parent)
        is_in_crawl_folder = parent.chunks == chunks and parent.settings_file.exists()
        homes[chunks] = own.get(chunks) or (parent if is_in_crawl_folder else Folder(chunks))
    return homes


def public_only_if_all_agree(config: ServerConfig) -> ServerConfig:
    """The server's settings are the first folder's, whose `private_search = false` speaks for no other."""
    if config.settings.private_search is not False or (
        all(load_settings(home).private_search is False for home in _homes(config).values())
        and not any(map(_was_made_private, config.related_folders()))
    ):
        return config
    return replace(config, settings=config.settings.model_copy(update={"private_search": None}))


def remember_private_search(config: ServerConfig, is_private: bool) -> None:
    """Note it with each searched index. Public is never noted, or it would open a later login's pages too."""
    for chunks, home in _homes(config).items():
        try:
            if is_private:
                remember(home, private_search=True)
            else:
                for each in filter(_was_made_private, {home, Folder(chunks)}):
                    remember(each, private_search=None)
        except OSError as error:
            flag = "--private-search" if is_private else "--public-search"
            log.warning(f"{home.settings_file} cannot remember {flag}: {error.strerror}. Give it each time.")


def reason_for_privacy(config: ServerConfig, searcher: "Searcher | None") -> str:
    """Empty if search may be open to all."""
    folders = config.related_folders()
    for folder in folders:
        with suppress(Failure):  # it is read-only, and so its evidence stays
            migrate_privacy(folder)
    if closed := next(filter(_was_made_private, folders), None):
        return f"{closed.settings_file} has private_search"
    is_marked = searcher and searcher.index.is_private
    is_format_1 = searcher and searcher.index.lacks_restrictions
    if is_marked or any(
        has_logins(each) or (is_format_1 and may_hold_unmarked_logins(each)) for each in folders
    ):
        return "Pages came from behind a login"
    return ""


def _was_made_private(folder: Folder) -> bool:
    return folder.settings_file.exists() and bool(load_settings(folder).private_search)
