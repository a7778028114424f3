"""The server's two tokens, and the sessions of the browsers that have signed in with one."""

import hmac
import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from seine.errors import BadInput
from seine.folder import Folder, replace_file
from seine.settings import Settings

SESSION_S = 30 * 86_400
MAX_SESSIONS = 10_000  # for each role; past that, the oldest is signed out


class Role(Enum):
    OPERATOR = "operator"
    READER = "reader"


def kept_token(folder: Folder, name: str, create: bool) -> str:
    """The same after a restart. With no folder to write to, it lasts for this run."""
    path = folder.run / name
    with suppress(OSError, UnicodeDecodeError):
        if token := path.read_text("ascii").strip():
            return token
    token = secrets.token_hex(20)
    if create or folder.root.is_dir():
        with suppress(OSError):
            replace_file(path, token + "\n", mode=0o600)
    return token


@dataclass(frozen=True)
class Credentials:
    """A session is an empty file, so every process of the server sees at once that it has ended.

    Its name is a hash of its cookie, keyed by its role's token. So a new token ends that role's sessions.
    """

    tokens: dict[Role, str]
    sessions: Path
    # A host's cookies go to all its ports, so two servers on one host need two names. Anyone can learn it,
    # so it is not made from a token, which could then be guessed offline.
    cookie_name: str

    @classmethod
    def of(cls, folder: Folder, settings: Settings, create: bool, scratch: Path) -> "Credentials":
        """Sessions are kept in `scratch` where the folder cannot have them."""
        operator = settings.token or kept_token(folder, "token", create)
        reader = settings.reader_token or kept_token(folder, "reader-token", create)
        if reader == operator:
            raise BadInput("reader_token is the same as token, so readers could steer the crawl: change one")
        home = folder.run if os.access(folder.run, os.W_OK) else scratch
        cookie_name = "seine-" + kept_token(folder, "cookie-name", create)[:8]
        return cls({Role.OPERATOR: operator, Role.READER: reader}, home / "sessions", cookie_name)

    def role_of_token(self, given: str) -> Role | None:
        typed = given.strip().encode(errors="replace")
        return next((role for role in Role if hmac.compare_digest(typed, self.tokens[role].encode())), None)

    def role_of_session(self, cookie: str) -> Role | None:
        for role in Role:
            with suppress(OSError):
                if time.time() < self._file(role, cookie).stat().st_mtime + SESSION_S:
                    return role
        return None

    def begin_session(self, role: Role) -> str:
        """Returns its cookie."""
        file = self._file(role, cookie := secrets.token_urlsafe(24))
        file.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another process is clearing up too
            for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[: 1 - MAX_SESSIONS]:
                old.unlink()
        file.touch(0o600)
        return cookie

    def end_session(self, cookie: str) -> None:
        for role in Role:
            self._file(role, cookie).unlink(missing_ok=True)

    def _file(self, role: Role, cookie: str) -> Path:
        return self.sessions / role.value / self._hash(role, f"session {cookie}")

    def _hash(self, role: Role, text: str) -> str:
        return hmac.digest(self.tokens[role].encode(), text.encode(errors="replace"), "sha256").hex()
