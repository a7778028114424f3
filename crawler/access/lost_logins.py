"""The lost logins of one run, as a file for each host, so that they outlast a worker and reach the driver."""

import json
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple
from urllib.parse import quote

from checkpoint.atomic import atomic_write


class LostLogin(NamedTuple):
    host: str
    reason: str  # it holds no secret
    is_final: bool  # no worker may try the login again


class LostLogins:
    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "lost-logins"

    def record(self, lost: LostLogin) -> None:
        self._folder.mkdir(exist_ok=True)
        with atomic_write(self._path(lost.host), durable=False) as file:
            file.write(json.dumps(lost).encode())

    def revoke(self, host: str) -> None:
        self._path(host).unlink(missing_ok=True)

    def of(self, host: str) -> LostLogin | None:
        return _read(path) if (path := self._path(host)).exists() else None

    def reasons(self) -> dict[str, str]:
        return {lost.host: lost.reason for lost in map(_read, sorted(self._folder.glob("*.json")))}

    def clear(self) -> None:
        """A new run tries every login anew."""
        if self._folder.exists():
            rmtree(self._folder)

    def _path(self, host: str) -> Path:
        return self._folder / f"{quote(host, safe='')}.json"


def _read(path: Path) -> LostLogin:
    return LostLogin(*json.loads(path.read_bytes()))
