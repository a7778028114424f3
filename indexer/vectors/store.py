"""Content-addressed vector store: immutable files of 8-bit vectors, and a journal of the newest ones."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import xxhash

from checkpoint.atomic import file_mode
from indexer.codec.container import pack_sections
from indexer.codec.manifest import store
from indexer.codec.verified import open_verified
from indexer.kernels.arrays import Array, Int64s, joined

SUFFIX = ".vectors"
JOURNAL = "vectors.journal"
_FILE_ROWS = 32_768  # 12 MB at 384 dimensions, which is what erasing one vector rewrites
_MAX_SMALL_FILES = 8
_HEAD_BYTES = 20  # of a journal's record: its checksum, its vector's size and its key


def quantised(vector: Array) -> Array:
    """Scaled to fill a byte. Only its direction counts."""
    return np.rint(vector * (127 / (float(np.abs(vector).max()) or 1.0))).astype(np.int8)


class VectorFile(NamedTuple):
    name: str
    keys: Int64s
    rows: Array  # int8, mapped
    scales: Array  # what makes each row a unit vector
    model: str
    is_private: bool

    @classmethod
    def open(cls, path: Path) -> Self:
        file = open_verified(path)
        keys = file["keys"]
        rows = file["rows"].reshape(len(keys), -1)
        return cls(path.name, keys, rows, file["scales"], file.notes["model"], file.is_private)


def write_vectors(folder: Path, model: str, private: bool, keys: Int64s, rows: Array) -> list[VectorFile]:
    files = []
    for start in range(0, len(keys), _FILE_ROWS):
        some = rows[start : start + _FILE_ROWS]
        scales = 1 / np.maximum(np.linalg.norm(some.astype(np.float32), axis=1), 1)
        sections = {"keys": keys[start : start + _FILE_ROWS], "rows": some, "scales": scales}
        data = pack_sections(sections, tuple(sections), model=model, private=private)
        files.append(VectorFile.open(store(folder, data, SUFFIX)))
    return files


def compacted(folder: Path, files: Sequence[VectorFile], needed: Int64s, private: bool) -> list[VectorFile]:
    """Files that hold each needed key of these at most once, and no other."""
    files = sorted(files, key=lambda file: (-len(file.keys), file.name))
    keys = joined((file.keys for file in files), np.int64)
    wanted = np.zeros(len(keys), np.bool_)
    wanted[np.unique(keys, return_index=True)[1]] = True
    wanted &= np.isin(keys, needed)
    masks = np.split(wanted, np.cumsum([len(file.keys) for file in files]))
    merging = sum(len(file.keys) < _FILE_ROWS // 2 for file in files) > _MAX_SMALL_FILES
    kept, batch = list[VectorFile](), list[tuple[Int64s, Array]]()
    for number, (file, mask) in enumerate(zip(files, masks, strict=False), 1):
        if mask.all() and file.is_private == private and not (merging and len(mask) < _FILE_ROWS // 2):
            kept.append(file)
        else:
            batch.append((file.keys[mask], file.rows[mask]))
        if batch and (number == len(files) or sum(len(some) for some, _ in batch) >= _FILE_ROWS):
            kept += write_vectors(folder, file.model, private, *map(np.concatenate, zip(*batch, strict=True)))
            batch = []
    return kept


def append_to_journal(folder: Path, model: str, private: bool, vectors: Iterable[tuple[int, Array]]) -> None:
    """Each vector is with the system as soon as it comes, so a kill loses none."""
    mode = file_mode(private)
    with open(folder / JOURNAL, "ab", 0, opener=lambda name, flags: os.open(name, flags, mode)) as file:
        for key, vector in vectors:
            record = (
                len(vector).to_bytes(4, "little") + key.to_bytes(8, "little") + quantised(vector).tobytes()
            )
            file.write(_checksum(model, record) + record)


def seal_journal(folder: Path, model: str, private: bool) -> list[VectorFile]:
    """Turn the journal into a file, up to the first record that is torn or of another model."""
    path = folder / JOURNAL
    data = path.read_bytes() if path.exists() else b""
    size, keys, rows = _HEAD_BYTES + int.from_bytes(data[8:12], "little"), [], []
    for start in range(0, len(data), size):
        if data[start : start + 8] != _checksum(model, data[start + 8 : start + size]):
            break
        keys.append(int.from_bytes(data[start + 12 : start + _HEAD_BYTES], "little"))
        rows.append(np.frombuffer(data, np.int8, size - _HEAD_BYTES, start + _HEAD_BYTES))
    files = write_vectors(folder, model, private, np.array(keys, np.int64), np.array(rows))
    path.unlink(missing_ok=True)
    return files


def _checksum(model: str, record: bytes) -> bytes:
    return xxhash.xxh3_64_digest(model.encode() + record)
