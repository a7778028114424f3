"""Sidecars that readers make: for several folders together, or for a part of one's pages.

A large one is kept for as long as the folders' own sidecars stand: in the first folder, with a link from each
other one, so that any of their writers can delete it with the text that it erases.
"""

import fcntl
import shutil
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from pathlib import Path

from indexer.codec.container import PARTIAL, SectionFile
from indexer.codec.verified import open_verified
from indexer.errors import CorruptIndexError
from indexer.sidecar.writer import SUFFIX

_JOINT = "joint"
_MAX_REMEMBERED = 8
_remembered: dict[Hashable, tuple[str, SectionFile]] = {}


def _home(folder: Path, sidecar: str) -> Path:
    return folder / _JOINT / Path(sidecar).stem


def stored_sidecar(
    sidecars: Mapping[Path, str], name: str, write: Callable[[Path], Path]
) -> SectionFile | None:
    """`sidecars` has each folder's own, and `write` makes this one in a folder. None if one is read-only."""
    home, *others = (_home(*each) for each in sidecars.items())
    path = home / (name + SUFFIX)
    with suppress(CorruptIndexError, OSError):
        return open_verified(path, writable=True)
    with suppress(CorruptIndexError, OSError):
        for each in (home, *others):
            each.mkdir(parents=True, exist_ok=True)
        with (home / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be making it
            with suppress(CorruptIndexError):
                return open_verified(path, writable=True)
            for draft in home.glob(f"*{PARTIAL}"):
                draft.unlink()
            for other in others:
                with suppress(FileExistsError):
                    (other / path.name).symlink_to(path)
            file = open_verified(write(home).replace(path), writable=True)
            if not all((folder / sidecar).exists() for folder, sidecar in sidecars.items()):
                path.unlink(missing_ok=True)  # a writer has swept meanwhile
            return file
    return None


def remembered_sidecar(purpose: Hashable, name: str, make: Callable[[], SectionFile]) -> SectionFile:
    """For this process only, and one for each purpose."""
    kept = _remembered.pop(purpose, None)
    _remembered[purpose] = kept = kept if kept and kept[0] == name else (name, make())
    for oldest in list(_remembered)[:-_MAX_REMEMBERED]:
        _remembered.pop(oldest, None)
    return kept[1]


def sweep_joint_sidecars(folder: Path, sidecar: str) -> None:
    """Delete those that were made with an earlier sidecar of this folder, wherever they lie."""
    for home in (folder / _JOINT).glob("[0-9a-f]" * 16):
        if home != _home(folder, sidecar):
            for link in filter(Path.is_symlink, home.glob(f"*{SUFFIX}")):
                if (target := link.readlink()).name == link.name and target.parent.parent.name == _JOINT:
                    with suppress(OSError):
                        target.unlink()
            shutil.rmtree(home, ignore_errors=True)
