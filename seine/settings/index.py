"""The settings of the indexer."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from seine.settings.fields import AnyCase, Fields, OrNone


class SourceFields(Fields):
    path: str  # relative to the folder that holds seine.toml
    url_prefix: str | None = None
    crawl: bool = False  # another crawl folder

    def path_from(self, home: Path) -> Path:
        return (home / Path(self.path).expanduser()).resolve()


#: A table, or just a path.
_Source = Annotated[
    SourceFields, BeforeValidator(lambda value: {"path": value} if isinstance(value, str) else value)
]


class IndexFields(Fields):
    sources: tuple[_Source, ...] = ()
    language: Annotated[str, AnyCase] = "english"
    # None: one for each core. The limit is far above any machine, and catches a slip of the finger.
    index_workers: Annotated[Annotated[int, Field(ge=1, le=1024)] | None, OrNone] = None
    semantic: bool | None = None  # None: keep the vectors that the index has
    semantic_model: Annotated[str | None, OrNone] = None  # a name on the hub, or a folder
