"""An object store: named blobs under `s3://BUCKET/PREFIX`, or under `file:///FOLDER` on a mounted disk.

Every failure is a `StoreError`, never an `OSError`, so no caller can take a store that is down for a file
that is lost.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO
from urllib.parse import unquote

from xxhash import xxh3_128

from checkpoint.atomic import atomic_write, file_mode
from checkpoint.errors import CheckpointError

# One request brings about a thousand pages, and takes far longer to transfer than to start.
_WINDOW_BYTES = 4 << 20
_ADDRESS = re.compile(r"s3://[a-z0-9][a-z0-9._-]*(/[^?*\[]*)?|file:///[^?*\[]+")
_FILE_SYSTEMS = {"s3": "s3fs:S3FileSystem", "file": "fsspec.implementations.local:LocalFileSystem"}
_KEYS = {
    "key": "AWS_ACCESS_KEY_ID",
    "secret": "AWS_SECRET_ACCESS_KEY",
    "token": "AWS_SESSION_TOKEN",
    "profile": "AWS_PROFILE",
}
_CLIENT = {
    # S3 answers some requests with a 500 or 503 in normal service. s3fs repeats only SlowDown and lost
    # connections, so the others depend on this, the number of tries that the AWS SDKs make.
    "retries": {"mode": "standard", "total_max_attempts": 3},
    # Many S3-compatible servers refuse the SDK's newer checksums, and `put` reads everything back anyway.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}


class StoreError(CheckpointError):
    """The store could not be reached, or refused."""


class MissingObject(StoreError):
    """The store answered that it has nothing of that name."""


class BadStoreAddress(StoreError):
    exit_code = 2


def _aws_variables(crawl_folder: Path) -> dict[str, str]:
    """The process's, over the crawl folder's `.env`, over the working folder's: the order of all settings."""
    from dotenv import dotenv_values

    found: dict[str, str | None] = {}
    for path in filter(Path.is_file, (Path(".env"), crawl_folder / ".env")):
        try:
            found |= dotenv_values(path, interpolate=False, encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise BadStoreAddress(f"cannot read {path} as UTF-8 text, for the store's keys") from error
    found |= os.environ
    return {name: value for name, value in found.items() if value and name.startswith("AWS_")}


def _is_crawl(root: Path, crawl_folder: Path) -> bool:
    """In a crawl folder an object would be the very file that is deleted once it is stored."""
    pages = root / "pages"
    return pages.resolve() == (crawl_folder / "pages").resolve() or any(pages.glob("*.events"))


@dataclass(frozen=True)
class ObjectStore:
    url: str
    endpoint: str  # of an S3-compatible server; empty for AWS's own
    variables: dict[str, str] = field(repr=False, compare=False)

    @classmethod
    def at(cls, url: str, crawl_folder: Path, endpoint: str = "") -> "ObjectStore":
        """The store at `url`. Its keys are the usual `AWS_*` variables, which a `.env` file may hold."""
        if not _ADDRESS.fullmatch(url) or "::" in url:
            raise BadStoreAddress(
                "a store is s3://BUCKET/PREFIX or file:///FOLDER; its server goes in AWS_ENDPOINT_URL, "
                "and its keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        if url.startswith("file:") and _is_crawl(Path(unquote(url.removeprefix("file://"))), crawl_folder):
            raise BadStoreAddress(f"{url} holds a crawl's own pages: give the store a folder to itself")
        variables = _aws_variables(crawl_folder)
        endpoint = variables.get("AWS_ENDPOINT_URL_S3") or variables.get("AWS_ENDPOINT_URL") or endpoint
        if endpoint and not re.fullmatch(r"https?://[^@]+", endpoint):
            raise BadStoreAddress("AWS_ENDPOINT_URL should be http://HOST or https://HOST, without keys")
        return cls(url.rstrip("/"), endpoint if url.startswith("s3:") else "", variables)

    def __str__(self) -> str:
        return self.url + (f" at {self.endpoint}" if self.endpoint else "")

    def names(self, folder: str) -> set[str]:
        """The names of the objects in a folder."""
        with suppress(MissingObject), self._using(folder) as (files, path):
            names = (found.rpartition("/")[2] for found in files.ls(path, detail=False))
            return {name for name in names if name and not name.startswith(".")}
        return set()

    def read(self, name: str, start: int | None = None, end: int | None = None) -> bytes:
        with self._using(name) as (files, path):
            return bytes(files.cat_file(path, start=start, end=end))

    def size(self, name: str) -> int:
        with self._using(name) as (files, path):
            return int(files.size(path))

    def open(self, name: str) -> BinaryIO:
        """An object as a seekable file that reads ahead."""
        return io.BufferedReader(_Object(self, name, self.size(name)), _WINDOW_BYTES)

    def put(self, name: str, source: BinaryIO) -> None:
        """Store all of `source` and read it back. An object appears whole or not at all."""
        written = xxh3_128()
        with self._using(name) as (files, path), self._creating(files, path, source) as target:
            while block := source.read(_WINDOW_BYTES):
                written.update(block)
                target.write(block)
        with self.open(name) as stored:
            found = xxh3_128()
            while block := stored.read(_WINDOW_BYTES):
                found.update(block)
        if found.digest() != written.digest():
            self.delete(name)
            raise StoreError(f"the store {self} returned other bytes for {name} than it was given")

    def delete(self, name: str) -> None:
        with suppress(MissingObject), self._using(name) as (files, path):
            files.rm_file(path)

    @contextmanager
    def _creating(self, files: Any, path: str, source: BinaryIO) -> Iterator[Any]:
        if self.url.startswith("file:"):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            is_private = (
                isinstance(source, io.BufferedReader) and not os.fstat(source.fileno()).st_mode & 0o077
            )
            with atomic_write(Path(path), mode=file_mode(is_private)) as file:
                yield file
            return
        upload = files.open(path, "wb", block_size=4 * _WINDOW_BYTES)
        try:
            yield upload
            upload.close()
        except BaseException:
            # Closing, even by the garbage collector, would publish the part that was written.
            upload.closed = True
            with suppress(Exception):
                upload.discard()
            raise

    @contextmanager
    def _using(self, name: str) -> Iterator[tuple[Any, str]]:
        """The fsspec file system, and the path of `name` in it."""
        protocol, _, root = self.url.partition("://")
        root = unquote(root) if protocol == "file" else root
        file_system = resolve_name(_FILE_SYSTEMS[protocol])
        try:
            yield file_system(**self._options()), f"{root}/{name}"
        except StoreError:
            raise
        except FileNotFoundError as error:
            if "NoSuchBucket" in str(error.__cause__):
                raise StoreError(f"cannot use the store {self}: there is no such bucket") from error
            raise MissingObject(f"the store {self} has no {name}") from error
        except Exception as error:  # botocore, aiohttp and the system each have their own kinds
            raise StoreError(f"cannot use the store {self}: {str(error) or type(error).__name__}") from error

    def _options(self) -> dict[str, Any]:
        if self.url.startswith("file:"):
            return {}
        region = self.variables.get("AWS_REGION") or self.variables.get("AWS_DEFAULT_REGION")
        return {option: self.variables.get(variable) for option, variable in _KEYS.items()} | {
            "endpoint_url": self.endpoint or None,
            "client_kwargs": {"region_name": region},
            "config_kwargs": _CLIENT,
            "use_listings_cache": False,
        }


class _Object(io.RawIOBase):
    """Reads an object by ranges."""

    def __init__(self, store: ObjectStore, name: str, size: int) -> None:
        self._store, self._name, self._size = store, name, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        length = min(len(buffer), self._size - self._position)
        if length <= 0:
            return 0
        data = self._store.read(self._name, self._position, self._position + length)
        if len(data) != length:
            raise StoreError(f"the store {self._store} sent {len(data)} of {length} bytes of {self._name}")
        buffer[:length] = data
        self._position += length
        return length
