"""The index as a tar file, which unpacks to chunk folders that `--chunks` takes."""

import asyncio
import os
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from aiohttp import web

from parser.process_pool import ProcessPool, WorkerDied
from seine.terminal import log
from seine.web.api.errors import HttpError
from seine.web.service import SERVICE

_NAME = "seine-index"
_PIECE_BYTES = 1 << 20


def _open_files(folder: Path, stack: ExitStack) -> dict[str, BinaryIO]:
    """One whole index. An indexer may delete files meanwhile, but not from under an open handle."""
    from indexer.codec.manifest import CommitPoint, Manifest, VectorManifest, stamp_of

    def opened(kind: type[CommitPoint]) -> dict[str, BinaryIO]:
        while stamp := stamp_of(folder, kind.NAME):
            try:
                manifest = stack.enter_context((folder / kind.NAME).open("rb"))
                names = kind.parse(manifest.read(), kind.NAME).files
                return {kind.NAME: manifest} | {
                    name: stack.enter_context((folder / name).open("rb")) for name in names
                }
            except FileNotFoundError:
                if stamp_of(folder, kind.NAME) == stamp:
                    raise
        return {}

    words = opened(Manifest)
    return words and words | opened(VectorManifest)


def _open_erased(folder: Path, stack: ExitStack) -> dict[str, BinaryIO]:
    """The same, without the text of any removed page."""
    from indexer import IndexFailure
    from indexer.codec.manifest import NAME, Manifest
    from indexer.write.directory import IndexDirectory
    from seine.storage.erasure import erase_first

    with ExitStack() as attempt:
        if files := _open_files(folder, attempt):
            files[NAME].seek(0)
        if not (files and Manifest.parse(files[NAME].read(), NAME).unerased):
            stack.push(attempt.pop_all())
            return files
    try:
        with IndexDirectory(folder).locked(lambda: None), ProcessPool(1) as worker:
            worker.submit(erase_first, folder).result()
            return _open_files(folder, stack)
    except (IndexFailure, WorkerDied, OSError) as error:
        log.error(f"Removed pages cannot be erased from {folder}: {error}")
        raise HttpError(503, "removed pages could not be erased first; the server's log says why") from None


def _open_all(folders: Sequence[Path], stack: ExitStack) -> dict[str, BinaryIO]:
    indexes = [files for folder in folders if (files := _open_erased(folder, stack))]
    return {
        f"{_NAME}/{f'{number}/' * (len(indexes) > 1)}{name}": file
        for number, files in enumerate(indexes, 1)
        for name, file in files.items()
    }


def _archive(files: dict[str, BinaryIO]) -> Iterator[bytes]:
    for name, file in files.items():
        entry, status = tarfile.TarInfo(name), os.fstat(file.fileno())
        entry.size, entry.mtime = status.st_size, int(status.st_mtime)
        entry.mode &= status.st_mode  # a private chunk stays its owner's
        yield entry.tobuf()
        file.seek(0)
        while piece := file.read(_PIECE_BYTES):
            yield piece
        yield bytes(-entry.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


async def download(request: web.Request) -> web.StreamResponse:
    """The index as a tar file of chunk folders."""
    service = request.app[SERVICE]
    await service.index.current()
    with ExitStack() as stack:
        files = await asyncio.to_thread(_open_all, service.config.searched, stack)
        if not files:
            raise HttpError(404, "there is no index yet")
        disposition = f'attachment; filename="{_NAME}.tar"'
        response = web.StreamResponse(
            headers={"Content-Type": "application/x-tar", "Content-Disposition": disposition}
        )
        await response.prepare(request)
        pieces = _archive(files)
        while request.method == "GET" and (piece := await asyncio.to_thread(next, pieces, None)) is not None:
            await response.write(piece)
        return response
