"""Manifests: the commit points that name the files of an index, and those of its vectors."""

import dataclasses
import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import xxhash

from indexer.codec.container import VERSION, SectionFile, check_version, checksum_of, write_whole
from indexer.errors import CorruptIndexError

NAME = "manifest.json"
VECTORS_NAME = "vectors.manifest"  # there if the index has vectors
Stamp = tuple[int, int] | None


@dataclass(frozen=True)
class CommitPoint(ABC):
    """Stored as JSON, with the format's version and a checksum, and replaced atomically."""

    NAME: ClassVar[str]  # of its own file
    FILE_NAME: ClassVar[re.Pattern[str]]  # of those that it may name

    @property
    @abstractmethod
    def files(self) -> list[str]:
        """All that it names. A name comes from a file's checksum, so it is never used for other contents."""

    def as_json(self) -> bytes:
        fields = dataclasses.asdict(self)
        contents = {"version": VERSION, "checksum": _checksum(fields), **fields}
        return json.dumps(contents, indent=1).encode() + b"\n"

    def write(self, folder: Path) -> None:
        write_whole(folder / self.NAME, self.as_json())

    @classmethod
    def parse(cls, data: bytes, origin: object) -> Self:
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            fields = json.loads(data)
            check_version(fields.pop("version"), origin)
            if fields.pop("checksum") == _checksum(fields):
                manifest = cls(**fields)
                if all(map(cls.FILE_NAME.fullmatch, manifest.files)):
                    return manifest
        raise CorruptIndexError(f"{origin} does not match its checksum")

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None if the folder has none."""
        try:
            return cls.parse((folder / cls.NAME).read_bytes(), folder / cls.NAME)
        except (FileNotFoundError, NotADirectoryError):
            return None


@dataclass(frozen=True)
class Manifest(CommitPoint):
    NAME = NAME
    FILE_NAME = re.compile(r"[0-9a-f]{16}\.(chunk|sidecar|deletions)")

    language: str
    chunks: list[str]  # file names, in the order that numbers the documents
    sidecar: str
    covers: str = ""  # a digest of the documents and redirects that the sidecar was made from
    pages: int = 0
    sources: list[str] = dataclasses.field(default_factory=list)
    roots: dict[str, str] = dataclasses.field(default_factory=dict)  # local folders, by the name they go by
    # Whether a chunk is private. Not in the repr, by which a folder knows a manifest that it has pulled.
    private: bool = dataclasses.field(default=False, repr=False)
    # In a store: whether vectors are there too, so that a server need not ask for what is not.
    with_vectors: bool = dataclasses.field(default=False, repr=False)
    # While the sidecar lags: the file that says what is live, and how many chunks at the end it has not seen.
    deletions: str = dataclasses.field(default="", repr=False)
    fresh: int = dataclasses.field(default=0, repr=False)
    # Whether the files still have the text of a removed page. Such an index must not leave its folder.
    unerased: bool = dataclasses.field(default=False, repr=False)

    @property
    def analysed(self) -> list[str]:
        """The chunks that the sidecar covers."""
        return self.chunks[: len(self.chunks) - self.fresh]

    @property
    def files(self) -> list[str]:
        return [*self.chunks, self.sidecar, *filter(None, [self.deletions])]


@dataclass(frozen=True)
class VectorManifest(CommitPoint):
    NAME = VECTORS_NAME
    FILE_NAME = re.compile(r"[0-9a-f]{16}\.(model|passages|vectors)")

    model: str  # its file, whose name is the model's identity
    source: str  # the model's name on the hub, or its folder
    baseline: float  # the cosine of texts that have nothing in common
    tables: dict[str, str] = dataclasses.field(default_factory=dict)  # the passages of each chunk
    vectors: list[str] = dataclasses.field(default_factory=list)
    private: bool = False

    @property
    def files(self) -> list[str]:
        return [self.model, *dict.fromkeys(self.tables.values()), *self.vectors]


def _checksum(fields: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(fields, sort_keys=True).encode())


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
