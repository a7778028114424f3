"""Readable file paths for URLs, which are safe and distinct on any common file system."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

from checkpoint import fingerprint
from seine.exports.scratch import scratch_database

# With a host and a suffix, a path stays under Windows' 260 characters for all but the longest hosts.
_MAX_NAME_BYTES = 80
_MAX_FOLDERS_BYTES = 120
# What is left needs no quoting in a shell or in a Markdown link. `~` is kept for the suffix.
_UNSAFE = re.compile(r"[^\w.+=,@\x80-\U0010ffff-]+")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?![^.])", re.IGNORECASE)  # of Windows
_ROUTE_MARK = re.compile(r"#!?")  # a route is named like a path
_PAGE_SUFFIX = re.compile(r"(?<=.)\.(?:x?html?|md)$", re.IGNORECASE)


class FileNames:
    """Of the URLs that would share a path, the shortest has it, and the others add their fingerprint."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._database = scratch_database(
            "CREATE TABLE owners (key TEXT PRIMARY KEY, url TEXT) WITHOUT ROWID"
        )
        self._database.executemany(
            "INSERT INTO owners VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET url = excluded.url "
            "WHERE (length(excluded.url), excluded.url) < (length(url), url)",
            ((_caseless(_stem(url)), url) for url in urls),
        )

    def path_of(self, url: str) -> str:
        stem = _stem(url)
        owner = self._database.execute("SELECT url FROM owners WHERE key = ?", [_caseless(stem)]).fetchone()
        return f"{stem}.md" if owner == (url,) else f"{stem}~{fingerprint(url) % 2**64:016x}.md"

    def close(self) -> None:
        self._database.close()


def _caseless(path: str) -> str:
    """Windows compares in upper case, where the dotless i is an I; macOS folds and decomposes."""
    return unicodedata.normalize("NFD", path.upper().casefold())


def _stem(url: str) -> str:
    url = _ROUTE_MARK.sub("/", url)
    address, _, query = url.partition("://")[2].partition("?")
    host, _, path = address.partition("/")
    *folders, last = path.split("/")
    names, room = [_folder_name(host.replace(":", "_"))], _MAX_FOLDERS_BYTES
    for name in map(_folder_name, filter(None, folders)):
        if (room := room - len(name.encode()) - 1) < 0:
            break
        names.append(name)
    last = _PAGE_SUFFIX.sub("", last) or "index"
    return "/".join([*names, _safe_name(f"{last}_{query}" if query else last)])


@lru_cache(1000)
def _folder_name(segment: str) -> str:
    """In one case, so that every disk has the same folders, and never named like one of the files."""
    name = _safe_name(segment).upper().lower()
    return f"{name}_" if name.endswith((".md", ".txt")) else name


def _safe_name(segment: str) -> str:
    name = unicodedata.normalize("NFKC", unquote(segment))
    if not name.isprintable():
        name = "".join([each if each.isprintable() else "-" for each in name])
    name = _UNSAFE.sub("-", name).lstrip(".-").encode()[:_MAX_NAME_BYTES].decode(errors="ignore").rstrip(".-")
    return f"_{name}" if not name or _DEVICE.match(name) else name
