"""The vector manifest: the commit point that names an index's model, passage tables and vector files."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from indexer.codec.container import write_whole
from indexer.codec.manifest import VECTORS_NAME, checked_fields, checked_json
from indexer.errors import CorruptIndexError

FILE_NAME = re.compile(r"[0-9a-f]{16}\.(model|passages|vectors)")


@dataclass(frozen=True)
class VectorManifest:
    model: str  # its file, whose name is the model's identity
    source: str  # the model's name on the hub, or its folder
    baseline: float  # the cosine of texts that have nothing in common
    tables: dict[str, str] = field(default_factory=dict)  # the passages of each chunk
    vectors: list[str] = field(default_factory=list)
    private: bool = False

    @property
    def files(self) -> list[str]:
        return [self.model, *dict.fromkeys(self.tables.values()), *self.vectors]

    def write(self, folder: Path) -> None:
        write_whole(folder / VECTORS_NAME, checked_json(self))


def parse_vector_manifest(data: bytes, origin: object) -> VectorManifest:
    with suppress(TypeError, AttributeError):
        manifest = VectorManifest(**checked_fields(data, origin))
        if all(map(FILE_NAME.fullmatch, manifest.files)):
            return manifest
    raise CorruptIndexError(f"{origin} does not match its checksum")


def read_vector_manifest(folder: Path) -> VectorManifest | None:
    """None if the index there has no vectors."""
    try:
        return parse_vector_manifest((folder / VECTORS_NAME).read_bytes(), folder / VECTORS_NAME)
    except (FileNotFoundError, NotADirectoryError):
        return None
