"""Reading settings from their sources, and remembering flags in the crawl folder."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from seine.errors import BadInput
from seine.folder import Folder, read_env_file, read_text, replace_file
from seine.settings.crawl import CrawlFields, Secret, SiteFields
from seine.settings.index import IndexFields
from seine.settings.serve import ServeFields
from seine.settings.site_tables import remembered_table
from seine.settings.storage import StorageFields
from seine.settings.tuning import TuningFields

VERSION = 1
_PREFIX = "SEINE_"
_SHOWN_CHARS = 100  # of a refused value
_URL_PASSWORD = re.compile(r"(?<=://)[^/@]*:\S*(?=@)|(?<=://)[^/]*(?=@)|(?<=password=)[^&\s]*")


class Settings(CrawlFields, IndexFields, ServeFields, StorageFields, TuningFields):
    pass


def environment(folder: Folder) -> dict[str, str]:
    """The process's variables, over the crawl folder's `.env`, over the working folder's."""
    return read_env_file(Path(".env")) | read_env_file(folder.env_file) | dict(os.environ)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def without_password(text: str) -> str:
    return _URL_PASSWORD.sub("***", text)


def load_settings(folder: Folder, **flags: Any) -> Settings:
    """The settings in force. A flag that is None was not given."""
    sources = {
        name: (f"{name} in {folder.settings_file}", value) for name, value in _read_file(folder).items()
    }
    for variable, value in environment(folder).items():
        if not variable.upper().startswith(_PREFIX) or not value:
            continue
        name = variable[len(_PREFIX) :].lower()
        # Other SEINE_ variables may be the user's own, such as a site's password, so only a near miss counts.
        if name in Settings.model_fields or get_close_matches(name, Settings.model_fields, cutoff=0.85):
            sources[name] = (variable, value)
    if isinstance(sites := flags.get("sites"), Mapping) and "sites" in sources:  # the other tables stay
        with suppress(TypeError):  # the file's is no table, and gives way
            flags["sites"] = {**sources["sites"][1], **sites}
    sources |= {name: (flag_of(name), value) for name, value in flags.items() if value is not None}
    try:
        return Settings.model_validate(
            {name: value for name, (_, value) in sources.items()}, context=folder.root
        )
    except ValidationError as error:
        problem = error.errors()[0]
        name, *inner = map(str, problem["loc"])
        where = sources[name][0] + (f" ({'.'.join(inner)})" if inner else "")
        if problem["type"] == "extra_forbidden":
            known = [*SiteFields.model_fields, *Secret.model_fields] if inner else Settings.model_fields
            raise BadInput(f"{where} is not a setting{_suggestion(str(problem['loc'][-1]), known)}") from None
        if problem["type"] == "too_long":
            most, found = problem["ctx"]["max_length"], len(problem["input"])
            raise BadInput(f"{where}: should have at most {most:,} entries, not {found:,}") from None
        given = "" if inner else f", not {_shown(problem['input'])}"
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
        raise BadInput(f"{where}: {reason}{given}") from None


def _shown(value: object) -> str:
    text = without_password(repr(value))  # before the cut, which could leave a password without its @
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…"


def _suggestion(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def _setting_name(key: str) -> str:
    return key.lower().replace("-", "_")


def _read_file(folder: Folder) -> dict[str, Any]:
    path = folder.settings_file
    if not path.exists():
        return {}
    try:
        values = {_setting_name(key): value for key, value in tomllib.loads(read_text(path)).items()}
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from None
    if (version := values.pop("version", VERSION)) != VERSION:
        raise BadInput(f"{path} has format {version}, from a newer Seine; this one reads {VERSION}")
    return values


def remember(folder: Folder, **values: Any) -> None:
    """Write settings to `seine.toml`, keeping the user's comments. None removes one.

    A URL with a password goes to the folder's `.env` instead, which only its owner can read.
    """
    import tomlkit
    from dotenv import set_key, unset_key

    path = folder.settings_file
    before = read_text(path) if path.exists() else ""
    document = tomlkit.parse(before)
    document.setdefault("version", VERSION)
    for site, fields in values.pop("sites", {}).items():
        document.setdefault("sites", tomlkit.table(True))[site] = remembered_table(site, fields)
    for name, value in values.items():
        variable = _PREFIX + name.upper()
        if isinstance(value, str) and _URL_PASSWORD.search(value):
            folder.env_file.touch(0o600)
            folder.env_file.chmod(0o600)
            set_key(folder.env_file, variable, value)
            value = None
        elif variable in read_env_file(folder.env_file):
            unset_key(folder.env_file, variable)
        for key in [key for key in document if _setting_name(key) == name and (key != name or value is None)]:
            del document[key]
        if value is not None:
            document[name] = str(value) if isinstance(value, Path) else value
    if (after := tomlkit.dumps(document)) != before:
        try:
            replace_file(path, after)
        except UnicodeEncodeError:
            raise BadInput(f"a flag's value is not UTF-8 text, so {path} cannot remember it") from None
