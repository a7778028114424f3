"""Pydantic field types that the groups of settings share."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


def _split(value: Any) -> Any:
    items = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return items
    items = [item for item in items if item != ""]
    return [] if len(items) == 1 and _none_by_name(items[0]) is None else items


def _none_by_name(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip().lower() in ("", "none") else value


def _locate(path: Path, info: ValidationInfo) -> Path:
    path = Path(os.path.expanduser(path))
    in_folder: Path = (info.context or Path()) / path
    return path.absolute() if path.exists() and not in_folder.exists() else in_folder


#: A file. A relative path starts at the crawl folder or, if the file is only there, at the working folder.
FileSetting = Annotated[Path, AfterValidator(_locate)]

#: A list, or one string with commas or spaces between its items, as a variable has to be. `none` is empty.
WordList = Annotated[tuple[str, ...], BeforeValidator(_split)]

#: Lets `none` lift a setting that the folder remembers.
OrNone = BeforeValidator(_none_by_name)

#: Takes a choice in any letter case.
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
