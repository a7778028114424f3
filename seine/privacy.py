"""Evidence of logins outside the log, and the migration of format 1, whose visits carry no mark."""

import stat
from contextlib import suppress

from checkpoint import ControlLog, EventKind, segments_in
from checkpoint.log.frames import HEADERS
from seine.errors import Failure
from seine.folder import Folder
from seine.terminal import log


def has_logins(folder: Folder) -> bool:
    """Whether the folder's settings, as they are now, send a site credentials."""
    from seine.settings import load_settings  # slow to load, and reading pages seldom needs it

    sites = load_settings(folder).sites if folder.settings_file.exists() else {}
    return any(site.has_login for site in sites.values())


def may_hold_unmarked_logins(folder: Folder) -> bool:
    """Whether its pages from Seine 0.1 count as private. That release closed a folder that had a login."""
    return ControlLog(folder.pages).has(EventKind.PRIVATE) or _has_evidence(folder)


def migrate_privacy(folder: Folder) -> None:
    """Log the evidence before it is lost. Call it before a folder's pages are read, rewritten or sent."""
    if not _has_evidence(folder) or (control := ControlLog(folder.pages)).has(EventKind.PRIVATE):
        return
    try:
        control.record(EventKind.PRIVATE)
    except OSError as error:
        raise Failure(
            f"{folder.root} is from Seine 0.1 and may hold pages from behind a login, which must be noted "
            f"in {control.path}: {error.strerror}. Use a copy that you can write to."
        ) from None
    log.info(
        f"The pages that Seine 0.1 stored in {folder.root} now count as private, "
        "because the folder has a login or is closed to other accounts."
    )


def _has_evidence(folder: Folder) -> bool:
    if not _has_format_1(folder):
        return False
    return not folder.root.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) or has_logins(folder)


def _has_format_1(folder: Folder) -> bool:
    for segment in segments_in([folder.pages]):
        with suppress(FileNotFoundError), segment.log_path.open("rb") as file:  # a repair may replace it
            if file.read(len(HEADERS[0])) == HEADERS[0]:
                return True
    return False
