"""An index in object storage: one machine publishes it, and servers pull the chunks that they lack.

A file is named by its contents and the manifest goes last, so the store always holds a whole index.
"""

import shutil
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import TypeVar

from xxhash import xxh3_64_hexdigest

from checkpoint.atomic import atomic_write, file_mode
from checkpoint.remote.object_store import MissingObject, ObjectStore, StoreError
from indexer import CorruptIndexError
from indexer.codec.container import PARTIAL
from indexer.codec.manifest import CommitPoint, Manifest, VectorManifest
from indexer.codec.verified import open_verified
from indexer.vectors.writer import sweep_vectors
from indexer.write.directory import IndexDirectory
from seine.folder import replace_file
from seine.storage.erasure import erase_first

_CHUNKS = "chunks"
_PULLED = "pulled"  # in a chunk folder: the hashes of manifests that came from a store

_Kind = TypeVar("_Kind", bound=CommitPoint)


def _published(store: ObjectStore, kind: type[_Kind]) -> _Kind | None:
    try:
        return kind.parse(store.read(f"{_CHUNKS}/{kind.NAME}"), f"{store.url}/{_CHUNKS}/{kind.NAME}")
    except MissingObject:
        return None


def publish(chunks: Path, store: ObjectStore) -> bool:
    """Make the store's index the same as a folder's, which the caller has locked. False if it was."""
    erase_first(chunks)
    if (manifest := Manifest.read(chunks)) is None:
        return False
    there = store.names(_CHUNKS)

    def send(kind: type[_Kind], ours: _Kind | None) -> bool:
        head, before = kind.NAME, None
        with suppress(CorruptIndexError):
            before = _published(store, kind) if head in there else None
        missing = [name for name in (ours.files if ours else ()) if name not in there]
        if ours == before and not missing:
            return False
        for name in missing:
            with (chunks / name).open("rb") as file:
                store.put(f"{_CHUNKS}/{name}", file)
        if ours:
            store.put(f"{_CHUNKS}/{head}", BytesIO(ours.as_json()))
        # The index before this one stays, for a server that is pulling it just now.
        kept = [head, *ours.files, *(before.files if before else ())] if ours else []
        for name in sorted(there.difference(kept), key=lambda name: name != head):
            if name == head or kind.FILE_NAME.fullmatch(name):
                store.delete(f"{_CHUNKS}/{name}")
        return True

    of_vectors = VectorManifest.read(chunks)
    changed = send(Manifest, replace(manifest, with_vectors=bool(of_vectors)))
    return send(VectorManifest, of_vectors) or changed


def _hash(manifest: Manifest | None) -> str:
    return xxh3_64_hexdigest(repr(manifest).encode())


def _held(chunks: Path, kind: type[_Kind]) -> _Kind | None:
    with suppress(CorruptIndexError):
        return kind.read(chunks)
    return None


def is_built_here(chunks: Path) -> bool:
    """Whether a folder has an index that did not come from a store, and so must not be replaced by one."""
    held, pulled = _held(chunks, Manifest), chunks / _PULLED
    return held is not None and not (pulled.exists() and _hash(held) in pulled.read_text().split())


def pull(store: ObjectStore, chunks: Path, *, check: bool = False) -> bool:
    """Bring a folder up to the store's index. Returns whether it changed.

    With `check`, files that are already here are verified even if the store has nothing new.
    """
    if is_built_here(chunks) or (manifest := _published(store, Manifest)) is None:
        return False
    changed = _pull_words(store, chunks, manifest, check)
    of_vectors = _published(store, VectorManifest) if manifest.with_vectors else None
    return _pull_vectors(store, chunks, of_vectors, check) or changed


def _pull_vectors(store: ObjectStore, chunks: Path, manifest: VectorManifest | None, check: bool) -> bool:
    held = _held(chunks, VectorManifest)
    if manifest == held and not (check and manifest):
        return False
    with IndexDirectory(chunks).locked(lambda: None):
        if is_built_here(chunks):
            return False
        lacking = [
            name for name in (manifest.files if manifest else ()) if not _is_sound(chunks / name, check)
        ]
        if manifest:
            for name in lacking:
                _fetch(store, chunks / name, manifest.private)
            if manifest != held or lacking:
                manifest.write(chunks)
        sweep_vectors(chunks, manifest)
    return manifest != held or bool(lacking)


def _pull_words(store: ObjectStore, chunks: Path, manifest: Manifest, check: bool) -> bool:
    # Those name the publisher's own folders. Here they could name anything.
    manifest = replace(manifest, roots={})
    if manifest == _held(chunks, Manifest) and not check:
        return False
    folder = IndexDirectory(chunks)
    with folder.locked(lambda: None):
        if is_built_here(chunks):
            return False
        lacking = [name for name in manifest.files if not _is_sound(chunks / name, check)]
        for name in lacking:
            _fetch(store, chunks / name, manifest.private)
        if manifest == (held := _held(chunks, Manifest)) and not lacking:
            return False
        replace_file(chunks / _PULLED, f"{_hash(held)}\n{_hash(manifest)}\n")
        manifest.write(chunks)
        folder.sweep(manifest)
    return True


def _is_sound(path: Path, recheck: bool = False) -> bool:
    try:
        open_verified(path, recheck=recheck)
    except CorruptIndexError:
        return False
    return True


def _fetch(store: ObjectStore, path: Path, private: bool) -> None:
    draft = path.with_name(path.name + PARTIAL)  # which the next sweep removes after a kill
    with (
        store.open(f"{_CHUNKS}/{path.name}") as source,
        atomic_write(path, draft, mode=file_mode(private)) as target,
    ):
        shutil.copyfileobj(source, target)
    if not _is_sound(path):
        path.unlink()
        raise StoreError(f"{path.name} in the store {store} is damaged: delete it there, and publish again")
