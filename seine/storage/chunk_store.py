"""An index in object storage: one machine publishes it, and servers pull the chunks that they lack.

A file is named by its contents and the manifest goes last, so the store always holds a whole index.
"""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from checkpoint.atomic import atomic_write, file_mode
from checkpoint.remote.object_store import MissingObject, ObjectStore, StoreError
from indexer import CorruptIndexError
from indexer.codec.container import PARTIAL, SectionFile
from indexer.codec.manifest import FILE_NAME, NAME, Manifest, parse_manifest, read_manifest
from indexer.write.directory import IndexDirectory
from seine.folder import replace_file

_CHUNKS = "chunks"
_PULLED = "pulled"  # in a chunk folder: the hashes of manifests that came from a store


def _published(store: ObjectStore) -> Manifest | None:
    try:
        return parse_manifest(store.read(f"{_CHUNKS}/{NAME}"), f"{store.url}/{_CHUNKS}/{NAME}")
    except MissingObject:
        return None


def publish(chunks: Path, store: ObjectStore) -> bool:
    """Make the store's index the same as a folder's, which the caller has locked. False if it was."""
    manifest, before = read_manifest(chunks), None
    if manifest is None:
        return False
    with suppress(CorruptIndexError):
        before = _published(store)
    there = store.names(_CHUNKS)
    missing = [name for name in manifest.files if name not in there]
    if manifest == before and not missing:
        return False
    for name in [*missing, NAME]:
        with (chunks / name).open("rb") as file:
            store.put(f"{_CHUNKS}/{name}", file)
    # The index before this one stays, for a server that is pulling it just now.
    for name in there.difference(manifest.files, before.files if before else ()):
        if FILE_NAME.fullmatch(name):
            store.delete(f"{_CHUNKS}/{name}")
    return True


def _hash(manifest: Manifest | None) -> str:
    return xxh3_64_hexdigest(repr(manifest).encode())


def _held(chunks: Path) -> Manifest | None:
    with suppress(CorruptIndexError):
        return read_manifest(chunks)
    return None


def is_built_here(chunks: Path) -> bool:
    """Whether a folder has an index that did not come from a store, and so must not be replaced by one."""
    held, pulled = _held(chunks), chunks / _PULLED
    return held is not None and not (pulled.exists() and _hash(held) in pulled.read_text().split())


def pull(store: ObjectStore, chunks: Path, *, check: bool = False) -> bool:
    """Bring a folder up to the store's index. Returns whether it changed.

    With `check`, files that are already here are verified even if the store has nothing new.
    """
    if is_built_here(chunks) or (manifest := _published(store)) is None:
        return False
    # Those name the publisher's own folders. Here they could name anything.
    manifest = replace(manifest, roots={})
    if manifest == _held(chunks) and not check:
        return False
    folder = IndexDirectory(chunks)
    with folder.locked(lambda: None):
        if is_built_here(chunks):
            return False
        lacking = [name for name in manifest.files if not _is_sound(chunks / name)]
        for name in lacking:
            _fetch(store, chunks / name, manifest.private)
        if manifest == (held := _held(chunks)) and not lacking:
            return False
        replace_file(chunks / _PULLED, f"{_hash(held)}\n{_hash(manifest)}\n")
        manifest.write(chunks)
        folder.sweep(manifest)
    return True


def _is_sound(path: Path) -> bool:
    try:
        SectionFile.open(path)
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
