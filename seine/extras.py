"""Optional dependencies: a missing one becomes the line that installs it."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from seine.errors import Failure

_EXTRA_OF_MODULE = {
    "pyarrow": "parquet",
    "sqlalchemy": "sql",
    "pymysql": "mysql",
    "psycopg": "postgresql",
    "pymssql": "mssql",
    "fsspec": "s3",
    "s3fs": "s3",
    "distributed": "cluster",
    "mcp": "mcp",
    "opensearchpy": "opensearch",
}
# Each of these extras brings SQLAlchemy along with its driver.
_EXTRA_OF_SCHEME = {
    "mysql": "mysql",
    "mariadb": "mysql",
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mssql": "mssql",
    "sqlserver": "mssql",
}
_INSTALL_CHROMIUM = {"darwin": "brew install --cask chromium"}


@contextmanager
def explaining_extras(database: str | None = None) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it.

    Given the URL of the `database` that is wanted, the command installs its driver too.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module not in _EXTRA_OF_MODULE:
            raise
        extra = _EXTRA_OF_MODULE[module]
        if extra == "sql" and database and "://" in database:
            extra = _EXTRA_OF_SCHEME.get(re.split("[+:]", database.lower())[0], extra)
        command = install_command(extra)
        raise Failure(f"this needs {module}, which is not installed: run {command}") from error


def awaits_extra(problem: str) -> bool:
    """Whether this is the reason of a file that was set aside only for want of the `office` extra."""
    from parser.extractors.office import NEEDS_OFFICE_EXTRA

    return problem.endswith(NEEDS_OFFICE_EXTRA)


def with_install_line(problem: str) -> str:
    return f"{problem}: run {install_command('office')}" if awaits_extra(problem) else problem


def with_remedy(problem: Exception) -> str:
    """Why vectors cannot be made or used, and what mends it, if that is known."""
    from indexer import CorruptIndexError
    from indexer.vectors.model import MissingRuntime

    if isinstance(problem, MissingRuntime):
        return f"{problem}: run {install_command('semantic')}"
    return (
        f"{problem}: run `seine index --semantic`" if isinstance(problem, CorruptIndexError) else str(problem)
    )


def browser_install_command() -> str:
    """Empty if nothing is missing."""
    from crawler.rendering.installation import BROWSER_VARIABLE, find_chromium, has_playwright

    steps = [] if has_playwright() else [install_command("browser")]
    if not find_chromium():
        steps.append(_INSTALL_CHROMIUM.get(sys.platform, "sudo apt install chromium-headless-shell"))
        steps += [f"unset {BROWSER_VARIABLE}"] if os.environ.get(BROWSER_VARIABLE) else []
    return " && ".join(steps)


def install_command(extra: str) -> str:
    """Seine is on no package registry, so the command names the folder or URL that it came from (PEP 610)."""
    from importlib.metadata import distributions

    records = (each.read_text("direct_url.json") for each in distributions(name="seine"))
    origin = json.loads(next(filter(None, records), "{}"))
    url = origin.get("url", "file:///PATH/TO/SEINE")
    if checkout := origin.get("vcs_info"):
        # pip 23, which Debian 12 has, refuses a repository's URL that has no host.
        url = f"{checkout['vcs']}+{url.replace('file:///', 'file://localhost/')}@{checkout['commit_id']}"
    installer = (
        [sys.executable, "-m", "pip", "install"]
        if find_spec("pip")
        else ["uv", "pip", "install", "--python", sys.executable]
    )
    if origin.get("dir_info", {}).get("editable"):
        return shlex.join([*installer, "-e", f"{url}[{extra}]"])
    return shlex.join([*installer, f"seine[{extra}] @ {url}"])
