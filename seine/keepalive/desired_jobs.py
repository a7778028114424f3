"""Desired state: the jobs that a folder keeps running. Without it, the folder stays stopped."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path

from seine.errors import Failure
from seine.folder import Folder, replace_file

VERSION = 1


class Purpose(StrEnum):
    """A folder has at most one `DesiredJobs`, and one cron entry, for each of these."""

    KEEPALIVE = "keepalive"
    SCHEDULE = "schedule"
    REDIS = "redis"


class Job(StrEnum):
    """The programs of supervisord.conf."""

    CRAWL = "crawl"
    SERVE = "serve"


@dataclass(frozen=True)
class DesiredJobs:
    variables: dict[str, str]  # the whole environment of the jobs, the same from a shell as from cron
    umask: int
    jobs: list[str] = field(default_factory=list)
    refresh_after: int | None = None  # refresh while this is the newest generation, so only once
    due: bool = False  # a refresh asks only for the pages that are due
    inputs: str = ""  # a digest of the settings that the jobs were started with
    public_search: bool = False  # for this start alone: as a setting it would open a later login's pages too


def _path(folder: Folder, purpose: Purpose) -> Path:
    return folder.run / f"{purpose}.json"


def load_desired(folder: Folder, purpose: Purpose) -> DesiredJobs | None:
    path = _path(folder, purpose)
    try:
        values = json.loads(path.read_bytes())
        if (version := values.pop("version")) != VERSION:
            raise Failure(f"{path} has format {version}, from a newer Seine; this one reads {VERSION}")
        return DesiredJobs(**values)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Failure(f"{path} is damaged: delete it") from None


def save_desired(folder: Folder, purpose: Purpose, desired: DesiredJobs | None) -> None:
    """None deletes the file. Only its owner can read it, since variables may hold secrets."""
    if desired is None:
        _path(folder, purpose).unlink(missing_ok=True)
    else:
        replace_file(_path(folder, purpose), json.dumps({"version": VERSION} | asdict(desired)), mode=0o600)


def kept_jobs(folder: Folder) -> tuple[str, ...]:
    """The jobs that supervisor is to keep running."""
    desired = load_desired(folder, Purpose.KEEPALIVE)
    return tuple(desired.jobs) if desired else ()


def failure_file(folder: Folder, job: str) -> Path:
    return folder.run / f"{job}.failure"


def failure_of(folder: Folder, job: str) -> str | None:
    """Why a job is waiting to be tried again."""
    try:
        return failure_file(folder, job).read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
