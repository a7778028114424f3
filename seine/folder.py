"""The layout of a crawl folder. Nothing in it depends on where it lies, so it can be moved or copied."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from checkpoint.atomic import atomic_write
from seine.errors import BadInput

DEFAULT_NAME = "seine-data"
MAX_TEXT_CHARS = 256_000_000  # the largest such files hold a million queries, in a fifth of this


@dataclass(frozen=True)
class Folder:
    root: Path

    @classmethod
    def find(cls, given: str | os.PathLike[str] | None = None) -> "Folder":
        """The folder given, else `SEINE_DIR` from the environment or `./.env`, else the default."""
        if given is None:
            given = (
                os.environ.get("SEINE_DIR") or read_env_file(Path(".env")).get("SEINE_DIR") or DEFAULT_NAME
            )
        if not os.fspath(given):
            raise BadInput("the crawl folder's name is empty")
        root = Path(os.path.expanduser(given)).absolute()  # which leaves a name like ~drafts as it is
        if root.exists() and not root.is_dir():
            raise BadInput(f"{root} is a file, not a crawl folder")
        return cls(root)

    @property
    def settings_file(self) -> Path:
        return self.root / "seine.toml"

    @property
    def env_file(self) -> Path:
        return self.root / ".env"

    @property
    def pages(self) -> Path:
        return self.root / "pages"

    @property
    def chunks(self) -> Path:
        return self.root / "chunks"

    @property
    def redis(self) -> Path:
        return self.root / "redis"

    @property
    def queues(self) -> Path:
        return self.root / "queues"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def run(self) -> Path:
        return self.root / "run"

    @property
    def crawl_asked(self) -> Path:
        """There while a crawl that was asked for over HTTP is unfinished, and nobody has stopped it."""
        return self.run / "crawl.asked"

    def create(self) -> None:
        try:
            for path in (self.pages, self.logs, self.run):
                path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"cannot use {self.root} as the crawl folder: {error.strerror}") from error

    def make_private(self) -> bool:
        """Close a folder that every account can open. Returns whether it was such a one."""
        is_open = bool(self.root.stat().st_mode & stat.S_IRWXO) and self.root.stat().st_uid == os.geteuid()
        if is_open:
            self.root.chmod(0o700)
        return is_open

    def require_crawl(self) -> None:
        if not self.pages.is_dir():
            raise BadInput(
                f"no crawl in {self.root}: run `seine crawl URL` first, or name its folder with --dir"
            )


def read_text(path: Path) -> str:
    """A text file that the user wrote."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_CHARS + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text: save it as UTF-8") from error
    if len(text) > MAX_TEXT_CHARS:
        raise BadInput(f"{path} has over {MAX_TEXT_CHARS:,} characters: is it the right file?")
    return text


def read_env_file(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from io import StringIO

    from dotenv.parser import parse_stream  # without interpolation: a password may hold `${`

    values = {}
    for entry in parse_stream(StringIO(read_text(path))):
        text = entry.original.string.strip()
        if entry.key and entry.value is not None:
            values[entry.key] = entry.value
        elif found := re.match(r"(?:export |set )?(SEINE_\w+)", text):  # other lines may be another program's
            raise BadInput(f"{path}: {found[1]} should be written as {found[1]}=VALUE")
    return values


def replace_file(path: Path, text: str, *, durable: bool = True, mode: int = 0o666) -> None:
    """Write a small file so that a reader, or a crash, finds the old text or the new.

    A link to it stays a link, and it is open to no more people than it was.
    """
    path = path.resolve()
    with suppress(FileNotFoundError):
        mode &= path.stat().st_mode
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path, durable=durable, mode=mode) as file:
        file.write(text.encode())
