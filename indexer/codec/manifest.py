"""The manifest: an index's commit point, which names its chunks and sidecar."""

import dataclasses
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from indexer.codec.container import VERSION, SectionFile, check_version, checksum_of, write_whole
from indexer.errors import CorruptIndexError

NAME = "manifest.json"
VECTORS_NAME = "vectors.manifest"  # there if the index has vectors
FILE_NAME = re.compile(r"[0-9a-f]{16}\.(chunk|sidecar)")
Stamp = tuple[int, int] | None


@dataclass(frozen=True)
class Manifest:
    language: str
    chunks: list[str]  # file names, in the order that numbers the documents
    sidecar: str
    covers: str = ""  # a digest of the items and redirects that were indexed
    pages: int = 0
    sources: list[str] = dataclasses.field(default_factory=list)
    roots: dict[str, str] = dataclasses.field(default_factory=dict)  # local folders, by the name they go by
    # Whether a chunk is private. Not in the repr, by which a folder knows a manifest that it has pulled.
    private: bool = dataclasses.field(default=False, repr=False)
    # In a store: whether vectors are there too, so that a server need not ask for what is not.
    with_vectors: bool = dataclasses.field(default=False, repr=False)

    @property
    def files(self) -> list[str]:
        """All that it names. A name comes from a file's checksum, so it is never used for other contents."""
        return [*self.chunks, self.sidecar]

    def write(self, folder: Path) -> None:
        write_whole(folder / NAME, checked_json(self))


def checked_json(record: Any) -> bytes:
    """A dataclass as JSON, with the format's version and a checksum."""
    fields = dataclasses.asdict(record)
    contents = {"version": VERSION, "checksum": _checksum(fields), **fields}
    return json.dumps(contents, indent=1).encode() + b"\n"


def _checksum(fields: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(fields, sort_keys=True).encode())


def checked_fields(data: bytes, origin: object) -> dict[str, Any]:
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        fields: dict[str, Any] = json.loads(data)
        check_version(fields.pop("version"), origin)
        if fields.pop("checksum") == _checksum(fields):
            return fields
    raise CorruptIndexError(f"{origin} does not match its checksum")


def parse_manifest(data: bytes, origin: object) -> Manifest:
    with suppress(TypeError):
        manifest = Manifest(**checked_fields(data, origin))
        if all(map(FILE_NAME.fullmatch, manifest.files)):
            return manifest
    raise CorruptIndexError(f"{origin} does not match its checksum")


def read_manifest(folder: Path) -> Manifest | None:
    """None if no index has been built there."""
    try:
        return parse_manifest((folder / NAME).read_bytes(), folder / NAME)
    except (FileNotFoundError, NotADirectoryError):
        return None


def stamp_of(folder: Path, name: str = NAME) -> Stamp:
    """A value that changes whenever the manifest is replaced."""
    try:
        status = (folder / name).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def store(folder: Path, data: bytes, suffix: str) -> Path:
    """Write a chunk or a sidecar under the name that its contents give it."""
    path = folder / (checksum_of(data) + suffix)
    write_whole(path, data, SectionFile(data).is_private)
    return path
