"""Times for `--since`: as people type them, and as one run hands them to the next."""

import re
import time
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from seine.errors import BadInput
from seine.folder import Folder
from seine.locks import driver_lock_file, is_held

_UNITS_S = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_AGO = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?(?: ago)?")
_UNIX_TIME = re.compile(r"@?(0|\d{9,10}(?:\.\d+)?)")
_DAYS_BACK = {"today": 0, "yesterday": 1}


def read_moment(text: str) -> float:
    """As Unix time. A day starts at midnight, and a time without a zone is local. Raises BadInput."""
    plain = " ".join(text.lower().split())
    if (ago := _AGO.fullmatch(plain)) and not plain.removesuffix(" ago").endswith("ms"):
        unit_s = next(size for name, size in _UNITS_S.items() if name[0] == ago[2][0])
        return max(0.0, time.time() - float(ago[1]) * unit_s)
    if unix := _UNIX_TIME.fullmatch(plain):
        return float(unix[1])
    if plain in _DAYS_BACK:
        plain = str(date.today() - timedelta(_DAYS_BACK[plain]))
    try:
        return max(0.0, datetime.fromisoformat(plain.upper().replace(" UTC", "Z")).timestamp())
    except (ValueError, OverflowError, OSError):
        raise BadInput(
            f"--since takes a time like 2026-03-01, 2026-03-01T14:30Z, 24h, 7d or yesterday, not {text!r}"
        ) from None


def moment_text(moment: float) -> str:
    """In UTC, to the millisecond."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def logged_until(folders: Iterable[Folder]) -> float:
    """A time before which every visit is in the log. Ask before reading the log.

    A visit bears the time of its response, and may wait for its batch or for a probe. So while a crawl runs,
    this is when it signed its lock.
    """
    now = time.time()
    locks = filter(is_held, map(driver_lock_file, folders))
    return min([now, *(lock.stat().st_mtime for lock in locks)])
