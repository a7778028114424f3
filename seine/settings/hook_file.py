"""The hooks file: Seine runs one only if this user named it, for this crawl folder, on this machine.

Everything in a crawl folder may have come from someone else, the variables of its jobs included. So the
folder's setting only says which file the crawl needs, and the permission is a note in the account's home.
"""

import asyncio
import os
import pwd
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType

from crawler.hooks.process import IN_HOOKS, HookLoadError, HookProcess
from crawler.settings import HookFile
from seine.errors import BadInput
from seine.folder import Folder, replace_file
from seine.terminal import log

_MAX_BYTES = 10_000_000

_named: set[tuple[Path, Path]] = set()  # folders and files, by the flags that this process was given


def name_hooks(folder: Folder, given: object) -> object:
    """Take a flag or keyword as the permission to run its file, which lies where the shell would find it."""
    if callable(given) or isinstance(given, ModuleType):
        raise BadInput("--hooks takes the path of a Python file, as hooks run in the workers' processes")
    if not isinstance(given, str | os.PathLike) or str(given).strip().lower() in ("", "none"):
        return given
    path = Path(os.path.realpath(os.path.expanduser(given)))
    _named.add((folder.root.resolve(), path))
    return str(path)


def remember_hooks(folder: Folder, file: HookFile | None) -> None:
    """Let later commands run the file that was named, and no other."""
    try:
        note = _note_of(folder)
        if file:
            replace_file(note, _permission(folder, file), mode=0o600)
        else:
            note.unlink(missing_ok=True)
    except (OSError, KeyError) as error:
        log.warning(f"--hooks cannot be remembered in your home folder, so give it each time: {error}")


def read_hooks(folder: Folder, path: Path) -> HookFile:
    """The file, loaded once in a process of its own to check it. Raises `BadInput`."""
    if IN_HOOKS in os.environ:
        raise BadInput('a hooks file starts a crawl as it loads: put that under `if __name__ == "__main__":`')
    root, path = folder.root.resolve(), Path(os.path.realpath(path))
    is_named = (root, path) in _named
    try:
        if not path.is_file():
            raise BadInput(f"--hooks: there is no Python file at {path}; name one, or give --hooks none")
        if path.stat().st_size > _MAX_BYTES:
            raise BadInput(f"--hooks: {path} is over {_MAX_BYTES // 10**6} MB: keep its data in another file")
        source = path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    file = HookFile(path, source, f"sha256:{sha256(source).hexdigest()}", not path.is_relative_to(root))
    if not (is_named or _is_permitted(folder, file)):
        raise BadInput(
            f"this crawl uses the hooks in {path}, which you have not named for it on this machine"
            f"{'' if file.imports_beside else ' as they are now'}: read the file, and name it with --hooks. "
            "Or go on without it, with --hooks none"
        )
    return _checked(file)


def _note_of(folder: Folder) -> Path:
    home = Path(pwd.getpwuid(os.getuid()).pw_dir)  # not $HOME, which a folder's jobs set
    return home / ".local/state/seine/hooks" / sha256(os.fsencode(folder.root.resolve())).hexdigest()


def _permission(folder: Folder, file: HookFile) -> str:
    """A file inside the folder can be replaced with it, so only its present content is permitted."""
    return f"{str(folder.root.resolve())!a}\n{str(file.path)!a}\n{'' if file.imports_beside else file.digest}"


def _is_permitted(folder: Folder, file: HookFile) -> bool:
    with suppress(OSError, KeyError):
        return _note_of(folder).read_bytes() == _permission(folder, file).encode()
    return False


def _has_running_loop() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


@lru_cache(maxsize=1)
def _checked(file: HookFile) -> HookFile:
    async def load() -> frozenset[str]:
        process = HookProcess(file, 0)
        try:
            return await process.start()
        finally:
            await process.stop()

    try:
        if not _has_running_loop():
            return replace(file, hooks=asyncio.run(load()))  # which Ctrl-C can stop
        with ThreadPoolExecutor(1) as thread:
            return replace(file, hooks=thread.submit(asyncio.run, load()).result())
    except HookLoadError as error:
        raise BadInput(f"--hooks: {error}") from None
