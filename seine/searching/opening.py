"""Opening an index with the synonyms and boosts of its folders' `seine.toml`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from indexer.read.opening import Hides
from querier import Searcher
from querier.tuning import Tuning
from seine.errors import BadInput
from seine.folder import Folder, read_text
from seine.searching.vector_notice import with_vector_notice

_TUNED = re.compile("synon|boost", re.IGNORECASE)  # a mistyped name too, so that it is reported


def open_searcher(
    chunk_folders: Sequence[Path], missing_ok: bool = False, hides: Hides | None = None, origin: str = ""
) -> Searcher:
    """Its `changed` also tells of an edit to those settings. Raises `BadInput` for one that is not valid."""
    homes = list(dict.fromkeys(map(_home_of, chunk_folders)))
    stamps = _stamps(homes)
    tuning = _read_tuning(homes)

    def is_stale() -> bool:
        nonlocal stamps
        if (now := _stamps(homes)) != stamps:
            try:
                if _read_tuning(homes)[:2] != tuning[:2]:
                    return True
            except (BadInput, OSError):
                return True  # opening it again says what is wrong
            stamps = now
        return False

    watched = tuning._replace(is_stale=is_stale)
    return with_vector_notice(Searcher(chunk_folders, missing_ok, watched, hides, origin))


def _home_of(chunks: Path) -> Folder:
    """A chunk folder's settings are those of its crawl folder, unless it stands alone."""
    own, crawl = Folder(chunks.absolute()), Folder(chunks.absolute().parent)
    return crawl if crawl.chunks == own.root and not os.path.exists(own.settings_file) else own


def _stamps(homes: Sequence[Folder]) -> list[tuple[int, int, int] | None]:
    def stamp(path: Path) -> tuple[int, int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    return [stamp(home.settings_file) for home in homes]


def _read_tuning(homes: Sequence[Folder]) -> Tuning:
    """Of several folders, all rules count; and of two boosts for one place, the first folder's."""
    synonyms, boosts = list[tuple[list[str], list[str]]](), dict[str, float]()
    for home in homes:
        # Loading the settings would add a tenth of a second to every search from the terminal.
        if os.access(home.settings_file, os.R_OK) and _TUNED.search(read_text(home.settings_file)):
            from seine.settings import load_settings
            from seine.settings.tuning import read_rule

            settings = load_settings(home)
            synonyms += map(read_rule, settings.synonyms)
            boosts = settings.boosts | boosts
    return Tuning(synonyms, sorted(boosts.items(), key=lambda boost: _narrowness(boost[0])))


def _narrowness(place: str) -> tuple[int, int]:
    host, _, path = place.rpartition("://")[2].rstrip("*").partition("/")
    return len(path), len(host)
