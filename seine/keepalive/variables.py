"""Environment variables for jobs that cron starts, carried over from the user's shell."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dotenv import set_key

from seine.folder import Folder, read_env_file
from seine.keepalive.desired_jobs import DesiredJobs
from seine.settings import Settings, environment
from seine.settings.crawl import Secret

# What Python, the libraries and the search for a Redis server read from the process's own environment.
_PROCESS_VARIABLE = re.compile(
    r"PATH|HOME|USER|LOGNAME|LANG|TZ|TMPDIR|LD_LIBRARY_PATH|(LC|XDG|SSL_CERT|AWS|FSSPEC|NUMBA)_.*"
    r"|PYTHON.*|(?i:(https?|no)_proxy)"
)
_UNPREFIXED_SETTINGS = ("REDIS_HOST", "REDIS_PORT", "REDIS_PASSWORD", "ENV")


def shell_plan() -> DesiredJobs:
    """No jobs yet, with this process's variables and umask."""
    os.umask(umask := os.umask(0o077))
    return DesiredJobs(
        {name: value for name, value in os.environ.items() if _PROCESS_VARIABLE.fullmatch(name)}, umask
    )


def setting_variables(folder: Folder, settings: Settings, flags: Mapping[str, Any]) -> dict[str, str]:
    """The variables in force that set something which no flag overrides, with paths made absolute."""
    found = {}
    for variable, text in environment(folder).items():
        prefix, _, name = variable.lower().partition("_")
        if prefix == "seine" and name in Settings.model_fields and flags.get(name) is None and text:
            value = getattr(settings, name)
            found[variable] = str(value.expanduser().absolute()) if isinstance(value, Path) else text
    return found | _present(folder, _UNPREFIXED_SETTINGS)


def secret_variables(folder: Folder, settings: Settings) -> dict[str, str]:
    """The variables that the sites' tables name."""
    values = [
        value for site in settings.sites.values() for value in (*dict(site).values(), *site.headers.values())
    ]
    return _present(folder, (value.env for value in values if isinstance(value, Secret) and value.env))


def _present(folder: Folder, names: Iterable[str]) -> dict[str, str]:
    variables = environment(folder)
    return {name: variables[name] for name in names if name in variables}


def save_variables(folder: Folder, variables: Mapping[str, str]) -> list[str]:
    """Write variables to the folder's `.env`, which only its owner may then read. Gives the new names."""
    saved = read_env_file(folder.env_file)
    changed = sorted(name for name, value in variables.items() if saved.get(name) != value)
    for name in changed:
        folder.env_file.touch(0o600)
        folder.env_file.chmod(0o600)
        set_key(folder.env_file, name, variables[name])
    return changed
