"""The Redis that a crawl's instances share, run from one of their folders and kept up by cron.

It is apart from supervisor's jobs, since the other instances need it while this one is stopped or finished.
"""

import os
import secrets
import shutil
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from seine.errors import BadInput, Failure
from seine.folder import Folder, replace_file
from seine.keepalive import cron
from seine.keepalive.control import turn
from seine.keepalive.daemons import end_holder, start_daemon
from seine.keepalive.desired_jobs import DesiredJobs, Purpose, load_desired, save_desired
from seine.locks import holder_of, is_held

_DEFAULT_PORT = 6380  # a system package's own server has 6379
_TEMPLATE = Path(__file__).with_name("redis.conf")


def _home(folder: Folder) -> Path:
    return folder.root / "shared-redis"


def _lock(folder: Folder) -> Path:
    return folder.run / "redis.lock"


def redis_pid(folder: Folder) -> int | None:
    return holder_of(_lock(folder))


def redis_url(folder: Folder) -> str | None:
    """With its password. It outlasts `unshare`, so that the other machines' settings stay right."""
    with suppress(FileNotFoundError):
        return (_home(folder) / "url").read_text()
    return None


def share(folder: Folder, address: str) -> None:
    """Start the server at HOST or HOST:PORT, or restart it there."""
    from frontier.embedded_redis import find_server
    from seine.keepalive.variables import shell_plan
    from seine.settings import load_settings, remember
    from seine.settings.load import without_password

    endpoint, before = _endpoint(address), redis_url(folder)
    if (in_use := load_settings(folder).redis) not in (None, before):
        raise BadInput(
            f"this crawl has a Redis already, {without_password(str(in_use))}: remove that setting"
        )
    password = urlsplit(before).password if before else secrets.token_hex(24)
    url = f"redis://:{password}@{endpoint}"
    if url != before or not redis_pid(folder):
        _check_free(urlsplit(url))
    find_server()
    entry = cron.entry_for(folder, Purpose.REDIS)
    folder.create()
    with turn(folder):
        cron.put(folder, Purpose.REDIS, entry)
        end_holder(_lock(folder))
        _home(folder).mkdir(0o700, exist_ok=True)
        replace_file(_home(folder) / "url", url, mode=0o600)
        remember(folder, redis=url)
        save_desired(folder, Purpose.REDIS, desired := shell_plan())
        _launch(folder, desired)


def unshare(folder: Folder) -> bool:
    """Stop the server for good, and keep its data. True if it was running, or would have come back."""
    if not folder.run.is_dir():
        return cron.put(folder, Purpose.REDIS, None)
    with turn(folder):
        save_desired(folder, Purpose.REDIS, None)
        was_running = end_holder(_lock(folder))
        return cron.put(folder, Purpose.REDIS, None) or was_running


def revive_redis(folder: Folder) -> None:
    """What cron does each minute. So an address that is not up yet, after a reboot, is tried again."""
    if not folder.run.is_dir():
        return
    with turn(folder):
        if (desired := load_desired(folder, Purpose.REDIS)) is None:
            cron.put(folder, Purpose.REDIS, None)
        elif not is_held(_lock(folder)):
            os.environ.update(desired.variables)  # cron's own PATH may lack the server
            _launch(folder, desired)


def _endpoint(address: str) -> str:
    """HOST:PORT. A name will not do: many machines resolve their own to a loopback address."""
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        host = ip_address(parts.hostname or "")
        if parts.netloc == address and "@" not in address and parts.port != 0 and not host.is_unspecified:
            return f"{f'[{host}]' if host.version == 6 else host}:{parts.port or _DEFAULT_PORT}"
    raise BadInput(
        f"{address!r} is not an address: give the IP address at which the other machines reach this one, "
        "such as 10.0.0.10 or 10.0.0.10:6380, or `off`"
    )


def _check_free(url: SplitResult) -> None:
    family = socket.AF_INET6 if "[" in url.netloc else socket.AF_INET
    try:
        socket.create_server((url.hostname, url.port), family=family).close()
    except OSError as error:
        raise BadInput(f"Redis cannot listen on this machine: {error.strerror}") from None


def _launch(folder: Folder, desired: DesiredJobs) -> None:
    from frontier.embedded_redis import find_server

    if not (known := redis_url(folder)):
        raise Failure(f"{_home(folder)} is gone: run `seine redis` again, with an address or `off`")
    home, url = _home(folder), urlsplit(known)
    if not (home / "redis.conf").exists():
        shutil.copyfile(_TEMPLATE, home / "redis.conf")
    # In a file, since `ps` shows a command. Of two lines for one setting the later counts.
    access = f"include redis.conf\nbind {url.hostname}\nport {url.port}\nrequirepass {url.password}\n"
    replace_file(home / "access.conf", access, mode=0o600)
    start_daemon(
        [find_server(), "access.conf"],
        desired,
        cwd=home,
        lock=_lock(folder),
        log=folder.logs / "shared-redis.log",
        is_up=lambda: _answers(known),
    )


def _answers(url: str) -> bool:
    from frontier import REDIS_ERRORS, RedisConnection

    with suppress(*REDIS_ERRORS), RedisConnection(url, "default") as store:
        return bool(store.client.ping())
    return False
