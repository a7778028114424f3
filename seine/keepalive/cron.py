"""A crawl folder's entries in the user's crontab. Every other line is kept byte for byte."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from string import Template

from seine.errors import BadInput, Failure
from seine.folder import Folder
from seine.keepalive.desired_jobs import Purpose
from seine.locks import exclusive

_EVERY_MINUTE = "* * * * *"
_ACTIONS = {Purpose.KEEPALIVE: "revive", Purpose.REDIS: "revive-redis", Purpose.SCHEDULE: "refresh"}
_MAX_ENTRY_BYTES = 998  # Debian's cron refuses a longer command
_FILE_CLOCK_LAG_S = 0.02  # the kernel stamps files by a coarse clock
# What Vixie's crontab and BusyBox's say to a user who has no table, or may not have one.
_NO_TABLE = re.compile(r"no crontab|No such file|not allowed", re.IGNORECASE)


def is_installed() -> bool:
    return shutil.which("crontab") is not None


def is_running() -> bool:
    import psutil

    # macOS starts its cron on demand.
    names = (process.info["name"] for process in psutil.process_iter(["name"]))
    return sys.platform == "darwin" or any(name in ("cron", "crond", "systemd-cron") for name in names)


def entry_for(folder: Folder, purpose: Purpose, times: str = _EVERY_MINUTE) -> str:
    """`times` is the five fields that start a line of a crontab."""
    if not is_installed():
        raise Failure("cron is not installed: install it (on Debian, `apt install cron`)")
    template = Template(Path(__file__).with_name("runOnCron.txt").read_text().splitlines()[-1])
    command = template.substitute(
        python=_quoted(sys.executable), action=_ACTIONS[purpose], folder=_quoted(str(folder.root.resolve()))
    )
    entry = times + command.removeprefix(_EVERY_MINUTE) + _marker(folder, purpose)
    if len(os.fsencode(entry)) > _MAX_ENTRY_BYTES:
        raise BadInput(f"the path of {folder.root} is too long for cron: use a shorter one")
    return entry


def _quoted(path: str) -> str:
    # No quoting carries a line break, and crons disagree on what a backslash means.
    if re.search(r"[\n\r\\]", path):
        raise BadInput(f"cron cannot be given a path with a backslash or a line break: {path!r}")
    # Vixie's cron needs a backslash before %, and takes it away. BusyBox's leaves that to the shell.
    return r"\%".join(map(shlex.quote, path.split("%")))


def _marker(folder: Folder, purpose: Purpose) -> str:
    return f" # seine-{purpose}-{hashlib.sha256(bytes(folder.root.resolve())).hexdigest()[:12]}"


def find(folder: Folder, purpose: Purpose) -> str | None:
    marker = _marker(folder, purpose)
    return next((line for line in _read() if line.endswith(marker) and line[0] != "#"), None)


def put(folder: Folder, purpose: Purpose, entry: str | None) -> bool:
    """Make `entry` the folder's one line for a purpose, or with None remove it. True if that was a change."""
    if not is_installed():
        return False
    marker = _marker(folder, purpose)
    wanted = [entry] if entry else []
    # crontab can only replace the whole table, so two folders must not edit it at once.
    with exclusive(Path(f"/tmp/seine-crontab-{os.getuid()}.lock")):
        if [line for line in _read() if line.endswith(marker)] == wanted:
            return False
        # cron tells a change by the table's time in whole seconds. If it has read an edit of this second,
        # it would never see ours.
        time.sleep(1 - time.time() % 1 + _FILE_CLOCK_LAG_S)
        others = [line for line in _read() if not line.endswith(marker)]
        done = _crontab("-", "".join(line + "\n" for line in others + wanted))
    if done.returncode:
        raise Failure(f"cannot change the crontab: {os.fsdecode(done.stderr).strip()}")
    return True


def _read() -> list[str]:
    if not is_installed():
        return []
    done = _crontab("-l")
    if done.returncode and not _NO_TABLE.search(complaint := os.fsdecode(done.stderr)):
        raise Failure(f"cannot read the crontab: {complaint.strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n").split("\n") if done.stdout else []


def _crontab(argument: str, table: str = "") -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(
        ["crontab", argument], input=os.fsencode(table), capture_output=True, env=os.environ | {"LC_ALL": "C"}
    )
