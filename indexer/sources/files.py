"""File source: pages and documents, singly or in a folder tree."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from checkpoint.log.labels import PRIVATE_MARKER
from indexer.document import Document, parse_documents
from indexer.errors import IndexInputError
from indexer.kernels.hash_table import key_of
from indexer.sidecar.url_resolver import redirect_keys
from indexer.sources.source import OnProblem, SourceItem, SourceScan
from parser import UNRESTRICTED, Restrictions, resolve
from parser.sniffing import OFFICE_TYPES

CONTENT_TYPES = {
    **dict.fromkeys([".html", ".htm", ".shtml"], "text/html"),
    **dict.fromkeys([".txt", ".text", ".md", ".markdown", ".mdx", ".rst", ".adoc"], "text/plain"),
    ".xhtml": "application/xhtml+xml",
    ".pdf": "application/pdf",
    **{f".{extension}": content_type for extension, content_type in OFFICE_TYPES.items()},
}
# What a user may expect to find, unlike images, styles and scripts, and so is told about.
_OTHER_DOCUMENTS = {".mht", ".mhtml", ".pages", ".numbers", ".mobi", ".csv", ".jsonl", ".ndjson", ".warc"}
MAX_DOCUMENT_BYTES = 512 << 20  # of a PDF or office file: scanned books reach a few hundred megabytes
MAX_FILE_BYTES = 128 << 20  # of HTML or text: twice what a crawl takes. Parsing needs eight times as much.
# Links resolve only against web addresses, so a file without one is parsed at this reserved name (RFC 2606).
_LOCAL = "http://local.invalid"
_OFFICE_LOCK = "~$"  # starts the name of a hidden file beside each document that is open in Office
_INDEX_PAGES = ("index.html", "index.htm")
_URL_SAFE = "/!$&'()*+,;=:@"  # what a browser leaves as it is in a path


class _File(NamedTuple):
    key: int
    path: str
    local_path: str
    url: str
    base: str  # what its links resolve against
    size: int
    time: float
    restrictions: Restrictions


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _content_type(name: str) -> str | None:
    return CONTENT_TYPES.get(_suffix(name))


def _parse(body: bytes, file: _File) -> list[Document]:
    restrictions = file.restrictions | Restrictions.from_front_matter(body)
    documents = parse_documents(body, _content_type(file.path) or "", file.base, file.time, restrictions)
    return [document._replace(url=file.url, path=file.local_path) for document in documents]


@dataclass(frozen=True)
class _Files:
    files: list[_File]

    def __iter__(self) -> Iterator[SourceItem | str]:
        for file in self.files:
            try:
                yield SourceItem(file.key, file.path, partial(_parse, Path(file.path).read_bytes(), file))
            except OSError as error:
                yield f"{file.path}: {error.strerror}"


class FileSource:
    """Hidden files and folders are passed over, and so are links that lead out of the folder."""

    def __init__(self, path: Path, url_prefix: str | None, folder_name: str) -> None:
        self.name = str(path)
        self._path, self._folder_name = path, folder_name
        self._prefix = url_prefix and url_prefix.removesuffix("/") + "/"
        self._last: tuple[list[_File], SourceScan] | None = None

    def _walk(self, report: OnProblem) -> Iterator[str]:
        def refuse(error: OSError) -> None:
            if error.filename == str(self._path):
                raise IndexInputError(f"Cannot read {self._path}: {error.strerror}.")
            report(f"{error.filename}: {error.strerror}")

        unread: Counter[str] = Counter()
        for folder, folders, names in os.walk(self._path, onerror=refuse):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            unread.update(suffix for suffix in map(_suffix, names) if suffix in _OTHER_DOCUMENTS)
            for name in sorted([*folders, *filter(_content_type, names)]):
                path = os.path.join(folder, name)
                if name.startswith((".", _OFFICE_LOCK)):
                    continue
                if os.path.islink(path) and not Path(os.path.realpath(path)).is_relative_to(self._path):
                    report(f"{path}: a link that leads out of the folder")
                elif _content_type(name):
                    yield path
        if unread:
            kinds = ", ".join(f"{count} {suffix}" for suffix, count in sorted(unread.items()))
            report(f"{self._path}: files of these kinds are not read from a folder: {kinds}")

    def _describe(self, path: str, root: Path, status: os.stat_result, private: bool) -> _File:
        relative = path[len(str(root)) :].lstrip("/")
        if self._prefix:
            # Under a prefix with a route, as in /#/, the file itself lies beside the application.
            quoted = quote(os.fsencode(relative), _URL_SAFE)
            base = resolve(self._prefix, f"./{quoted}") or ""
            url = self._prefix + quoted if "#" in self._prefix else base
        else:
            quoted = quote(os.fsencode(path), _URL_SAFE)
            url, base = "file://" + quoted, _LOCAL + quoted
        local_path = f"{self._folder_name}/{relative}"
        key = key_of(repr((url, local_path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
        restrictions = Restrictions(private=True) if private else UNRESTRICTED
        return _File(
            key ^ private, path, local_path, url, base, status.st_size, status.st_mtime, restrictions
        )

    def scan(self, report: OnProblem) -> SourceScan:
        if not self._path.exists():
            raise IndexInputError.missing(self._path)
        root = self._path if self._path.is_dir() else self._path.parent
        files, is_marked = [], cache(lambda folder: os.path.exists(os.path.join(folder, PRIVATE_MARKER)))
        for path in self._walk(report) if root == self._path else [str(self._path)]:
            try:
                status = os.stat(path)
            except OSError as error:
                report(f"{path}: {error.strerror}")
                continue
            is_document = _suffix(path)[1:] in ("pdf", *OFFICE_TYPES)
            if status.st_size > (most := MAX_DOCUMENT_BYTES if is_document else MAX_FILE_BYTES):
                report(f"{path}: larger than {most >> 20} MB")
            elif stat.S_ISREG(status.st_mode):
                files.append(self._describe(path, root, status, is_marked(os.path.dirname(path))))
        if not files:
            report(f"{self._path}: no page or document to index")
        if not self._last or self._last[0] != files:
            self._last = files, self._items(files, root)
        return self._last[1]

    def _items(self, files: list[_File], root: Path) -> SourceScan:
        redirects = {file.base: file.url for file in files if file.base != file.url}
        for file in files:
            folder, _, name = file.base.rpartition("/")
            if name in _INDEX_PAGES:
                redirects[folder] = redirects[folder + "/"] = file.url
        return SourceScan(
            np.array([file.key for file in files], np.int64),
            np.array([file.size // 2 for file in files], np.int64),
            lambda rows: _Files([files[row] for row in rows.tolist()]),
            redirect_keys(redirects),
            {self._folder_name: root},
        )
