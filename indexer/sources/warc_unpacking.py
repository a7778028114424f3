"""Plain copies of WARC files whose records cannot be read singly: gzipped as a whole, or in a WACZ."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import cast
from zipfile import BadZipFile, ZipFile

from indexer.errors import IndexInputError

_ENCRYPTED = 1  # a flag of a ZIP's member


def is_wacz(path: Path) -> bool:
    return path.suffix.lower() == ".wacz"


def unpack(path: Path, copy: Path, problems: list[str]) -> None:
    try:
        with copy.open("wb") as plain:
            for stream in _streams(path):
                while block := stream.read1(1 << 16):
                    plain.write(block)
    except EOFError:
        problems.append(f"{path} is cut short; the rest is left out")
    except (zlib.error, gzip.BadGzipFile, BadZipFile, NotImplementedError) as error:
        # One checksum covers the whole stream, so no page of a damaged one can be trusted.
        raise IndexInputError(f"{path} is damaged: {error}.") from None
    except OSError as error:
        raise IndexInputError(
            f"Cannot unpack {path} in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR."
        ) from None


def _streams(path: Path) -> Iterator[BufferedIOBase]:
    """Of a WACZ, each of its WARC files, in the order of their names."""
    if not is_wacz(path):
        with gzip.open(path) as stream:
            yield stream
        return
    with ZipFile(path) as package:
        names = sorted(name for name in package.namelist() if name.endswith((".warc", ".warc.gz")))
        if not names or any(package.getinfo(name).flag_bits & _ENCRYPTED for name in names):
            raise IndexInputError(f"{path} holds no WARC file that can be read.")
        for name in names:
            with package.open(name) as member:
                yield gzip.GzipFile(fileobj=member) if name.endswith(".gz") else cast(BufferedIOBase, member)
