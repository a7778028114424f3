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
_SCHEMA = """
CREATE TABLE files (
    fingerprint INTEGER PRIMARY KEY, stem TEXT, suffix TEXT, path TEXT, length INTEGER, url TEXT
);
CREATE INDEX rivals ON files (path, length, url);
"""
_FILE = (
    "SELECT stem, suffix, (SELECT fingerprint FROM files WHERE path = own.path ORDER BY length, url LIMIT 1) "
    "FROM files AS own WHERE fingerprint = ?"
)


class FileNames:
    """Of the URLs that would share a path, the shortest has it, and the others add their fingerprint."""

    def __init__(self, files: Iterable[tuple[str, str]], suffixes: tuple[str, ...] = (".md", ".txt")) -> None:
        """Each file is a URL and one of the `suffixes`, with which no folder ends. A URL's first counts."""
        self._database = scratch_database(_SCHEMA)
        stems = ((url, _stem(url, suffix, suffixes), suffix) for url, suffix in files)
        self._database.executemany(
            "INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, ?, ?)",
            ((fingerprint(url), stem, end, _caseless(stem + end), len(url), url) for url, stem, end in stems),
        )

    def path_of(self, url: str) -> str:
        """Empty for a URL that has no file."""
        key = fingerprint(url)
        stem, suffix, owner = self._database.execute(_FILE, [key]).fetchone() or ("", "", key)
        return f"{stem}{suffix}" if owner == key else f"{stem}~{key % 2**64:016x}{suffix}"

    def close(self) -> None:
        self._database.close()


def _caseless(path: str) -> str:
    """Windows compares in upper case, where the dotless i is an I; macOS folds and decomposes."""
    return unicodedata.normalize("NFD", path.upper().casefold())


def _stem(url: str, suffix: str, suffixes: tuple[str, ...]) -> str:
    url = _ROUTE_MARK.sub("/", url)
    address, _, query = url.partition("://")[2].partition("?")
    host, _, path = address.partition("/")
    *folders, last = path.split("/")
    names, room = [_folder_name(host.replace(":", "_"), suffixes)], _MAX_FOLDERS_BYTES
    for name in (_folder_name(each, suffixes) for each in folders if each):
        if (room := room - len(name.encode()) - 1) < 0:
            break
        names.append(name)
    last = _PAGE_SUFFIX.sub("", last).removesuffix(suffix) or "index"
    return "/".join([*names, _safe_name(f"{last}_{query}" if query else last)])


@lru_cache(1000)
def _folder_name(segment: str, suffixes: tuple[str, ...]) -> str:
    """In one case, so that every disk has the same folders, and never named like one of the files."""
    name = _safe_name(segment).upper().lower()
    return f"{name}_" if name.endswith(suffixes) else name


def _safe_name(segment: str) -> str:
    name = unicodedata.normalize("NFKC", unquote(segment))
    if not name.isprintable():
        name = "".join([each if each.isprintable() else "-" for each in name])
    name = _UNSAFE.sub("-", name).lstrip(".-").encode()[:_MAX_NAME_BYTES].decode(errors="ignore").rstrip(".-")
    return f"_{name}" if not name or _DEVICE.match(name) else name
