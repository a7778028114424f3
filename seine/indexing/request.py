"""An index build's flags, and the checks that need no work to be done first."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seine.errors import BadInput
from seine.folder import Folder


@dataclass(frozen=True)
class IndexRequest:
    folders: Sequence[Folder]  # the first keeps the settings and the chunks; the others are more crawls
    sources: Sequence[str] = ()  # to add to the remembered ones
    url_prefix: str | None = None  # for those sources
    forget: Sequence[str] = ()
    chunks: Path | None = None  # a chunk folder of its own, which remembers its own sources
    with_crawl: bool = False  # whether such a folder takes the first crawl even beside other sources
    language: str | None = None
    workers: int | None = None
    publish: bool | None = None
    semantic: bool | None = None
    model: str | None = None  # implies `semantic`

    def check(self) -> None:
        """Raises `BadInput`."""
        if self.workers is not None and self.workers < 1:
            raise BadInput(f"--workers must be at least 1, not {self.workers}")
        if self.url_prefix is not None and not self.sources:
            raise BadInput("--url-prefix needs the files that it is for: seine index FOLDER --url-prefix URL")
        if self.model is not None:
            from seine.indexing.model_source import model_named

            if self.semantic is False:
                raise BadInput("--model and --no-semantic do not go together")
            model_named(self.model, Path())
